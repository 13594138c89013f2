//! A table in the making.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use curve25519_dalek::RistrettoPoint;
use tacita_core::codec::Writer;

use crate::{Block, Error, Shape, Table, commit, wire};

/// What some of its blocks give to a table. Several machines can each make one, for one of them to
/// [join](Self::join). [The crate](crate) has an example.
#[derive(Clone)]
#[must_use]
pub struct Draft {
    shape: Shape,
    commitments: Vec<RistrettoPoint>,
    /// By the number of their block.
    masks: BTreeMap<usize, Vec<u32>>,
}

impl Draft {
    /// No draft's file is longer.
    pub const MAX_LEN: usize = 1 << 24;

    /// One with no block yet.
    pub fn new(shape: Shape) -> Self {
        let commitments = vec![RistrettoPoint::default(); shape.height()];
        Self { shape, commitments, masks: BTreeMap::new() }
    }

    /// Commits to a block, which can then be dropped. This is nearly all of a publisher's work.
    ///
    /// # Errors
    /// [`Error::OtherTable`] if it has another shape, or [`Error::RepeatedBlock`].
    pub fn add(&mut self, block: &Block) -> Result<(), Error> {
        self.ensure_room(block.shape, [&block.number])?;
        commit::add_block(&mut self.commitments, block);
        self.masks.insert(block.number, block.masks.clone());
        Ok(())
    }

    /// Takes over the blocks of another draft.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn join(&mut self, other: Self) -> Result<(), Error> {
        self.ensure_room(other.shape, other.masks.keys())?;
        self.commitments.iter_mut().zip(other.commitments).for_each(|(sum, part)| *sum += part);
        self.masks.extend(other.masks);
        Ok(())
    }

    /// The size of its table.
    #[must_use]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The table's id and its file.
    ///
    /// # Errors
    /// [`Error::MissingBlock`].
    pub fn finish(self) -> Result<([u8; 32], Vec<u8>), Error> {
        let mut file = Writer::new(wire::TABLE);
        wire::write_points(&mut file, &self.commitments);
        for number in 0..self.shape.blocks() {
            wire::write_masks(
                &mut file,
                self.masks.get(&number).ok_or(Error::MissingBlock(number))?,
            );
        }
        let file = file.finish();
        Ok((Table::id_of(&file), file))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. Only an [`Audit`](crate::Audit) of the finished table
    /// shows that its numbers are right.
    ///
    /// # Errors
    /// [`Error::Malformed`], [`Error::BadShape`] or [`Error::RepeatedBlock`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        wire::read(bytes, wire::DRAFT, |reader| {
            let &[row_bits] = reader.array()?;
            let shape = Shape::new(row_bits, reader.count(Shape::MAX_BLOCKS)?)?;
            let mut masks = BTreeMap::new();
            for _ in 0..reader.count(shape.blocks())? {
                let number = reader.count(shape.blocks() - 1)?;
                if masks.insert(number, wire::read_masks(reader)?).is_some() {
                    return Err(Error::RepeatedBlock(number));
                }
            }
            Ok(Self { shape, commitments: wire::read_points(reader, shape.height())?, masks })
        })
    }

    /// The draft, for another machine.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = Writer::new(wire::DRAFT);
        file.bytes(&[self.shape.row_bits()]).count(self.shape.blocks()).count(self.masks.len());
        for (&number, masks) in &self.masks {
            wire::write_masks(file.count(number), masks);
        }
        wire::write_points(&mut file, &self.commitments);
        file.finish()
    }

    fn ensure_room<'a>(
        &self,
        shape: Shape,
        numbers: impl IntoIterator<Item = &'a usize>,
    ) -> Result<(), Error> {
        if shape != self.shape {
            return Err(Error::OtherTable);
        }
        let repeated = numbers.into_iter().find(|number| self.masks.contains_key(number));
        repeated.map_or(Ok(()), |&number| Err(Error::RepeatedBlock(number)))
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("blocks", &self.masks.keys()).finish_non_exhaustive()
    }
}
