//! A block of the matrix M, as a server keeps it: d columns, in strips that its kernels read straight through.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use tacita_kernels::spread;

use crate::backend::{Pair, WIDTH};
use crate::constants::Polynomials;
use crate::ring::D;
use crate::shape::KEY_ROWS;
use crate::{Error, Shape, pack};

/// One block's bytes of every row, while they are being filled in. They start as zeros.
#[must_use]
pub struct Cells(Block);

/// [`Shape::BLOCK_LEN`] bytes of every row, ready to answer queries. It takes [`Shape::block_memory`].
///
/// Blocks do not depend on each other, so separate machines can prepare and serve them.
pub struct Block {
    pub(crate) shape: Shape,
    pub(crate) number: usize,
    /// The strips, one after another.
    pairs: Vec<Pair>,
    /// m and m′.
    pub(crate) masks: Vec<u32>,
}

/// [`WIDTH`] columns. A key row's entry is its low plane's, and 2^16 times its high plane's.
pub(crate) struct Strip<'a> {
    pub(crate) cells: &'a [Pair],
    pub(crate) key: [&'a [Pair]; 2],
}

impl Cells {
    /// For the block with this number, from 0.
    ///
    /// # Errors
    /// [`Error::OtherTable`] if the shape has no such block.
    pub fn new(shape: Shape, number: usize) -> Result<Self, Error> {
        if number >= shape.blocks() {
            return Err(Error::OtherTable);
        }
        let pairs = vec![Pair::default(); shape.block_memory() / size_of::<Pair>()];
        Ok(Self(Block { shape, number, pairs, masks: Vec::new() }))
    }

    /// Takes this block's part of a whole row, which must not have been set before.
    ///
    /// # Errors
    /// [`Error::BadRow`] if the table has no such row, or none so long.
    pub fn set_row(&mut self, row: usize, bytes: &[u8]) -> Result<(), Error> {
        let Self(block) = self;
        if row >= block.shape.rows() || bytes.len() > block.shape.row_len() {
            return Err(Error::BadRow);
        }
        let own = bytes.get(block.number * Shape::BLOCK_LEN..).unwrap_or_default();
        let strip_len = block.strip_len();
        let pairs = block.pairs.iter_mut().skip(row / 2).step_by(strip_len);
        for (pair, bytes) in pairs.zip(own.chunks(2 * WIDTH)) {
            let mut padded = [[0; 2]; WIDTH];
            padded.as_flattened_mut().split_at_mut(bytes.len()).0.copy_from_slice(bytes);
            pair.set_row(row, padded.map(i16::from_be_bytes));
        }
        Ok(())
    }

    /// Derives the rest of the block. That needs some 70 MB for a moment.
    #[must_use]
    #[expect(clippy::cast_possible_truncation, reason = "an entry is cut into its planes")]
    pub fn prepare(self) -> Block {
        let Self(mut block) = self;
        let cells: Vec<_> = block.strips().map(|strip| strip.cells).collect();
        let (key_rows, masks) = pack::pack(&cells, &Polynomials::new(block.shape));

        let (strip_len, cells_len) = (block.strip_len(), block.shape.rows() / 2);
        spread::map(block.pairs.chunks_mut(strip_len).enumerate(), |(number, strip)| {
            let (low, high) = strip.split_at_mut(cells_len).1.split_at_mut(KEY_ROWS / 2);
            let columns = key_rows.iter().filter_map(|row| row.as_chunks::<WIDTH>().0.get(number));
            for (row, entries) in columns.enumerate() {
                if let (Some(low), Some(high)) = (low.get_mut(row / 2), high.get_mut(row / 2)) {
                    low.set_row(row, entries.map(|entry| entry as i16));
                    high.set_row(row, entries.map(|entry| ((entry + (1 << 15)) >> 16) as i16));
                }
            }
        });
        Block { masks, ..block }
    }
}

impl Block {
    /// Every block of these rows. For rows that are not all in memory, fill [`Cells`].
    ///
    /// # Errors
    /// [`Error::BadRow`] if there are too many, or one is too long.
    pub fn all(shape: Shape, rows: &[impl AsRef<[u8]>]) -> Result<Vec<Self>, Error> {
        let block = |number| {
            let mut cells = Cells::new(shape, number)?;
            (0..).zip(rows).try_for_each(|(row, bytes)| cells.set_row(row, bytes.as_ref()))?;
            Ok(cells.prepare())
        };
        (0..shape.blocks()).map(block).collect()
    }

    /// Its place among the table's blocks, from 0.
    #[must_use]
    pub fn number(&self) -> usize {
        self.number
    }

    pub(crate) fn strips(&self) -> impl Iterator<Item = Strip<'_>> {
        self.pairs.chunks(self.strip_len()).map(|strip| {
            let (cells, key) = strip.split_at(self.shape.rows() / 2);
            Strip { cells, key: key.split_at(KEY_ROWS / 2).into() }
        })
    }

    /// An entry of M, by its column within this block.
    #[inline]
    pub(crate) fn entry(&self, row: usize, column: usize) -> i32 {
        let plane = |row: usize| {
            let pair = self.pairs.get(column / WIDTH * self.strip_len() + row / 2);
            pair.map_or(0, |pair| pair.cell(row, column).into())
        };
        plane(row) + if row < self.shape.rows() { 0 } else { plane(row + KEY_ROWS) << 16 }
    }

    #[inline]
    fn strip_len(&self) -> usize {
        self.pairs.len() / (D / WIDTH)
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cells(..)")
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block").field("number", &self.number).finish_non_exhaustive()
    }
}
