//! A segment, and reading from it.
//!
//! Its data file holds the buckets. Its index holds where each begins, and the Merkle tree over them. Every
//! read of a bucket is checked against the root, which is in the manifest.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use base16ct::HexDisplay;
use tacita_core::Transcript;
use tacita_core::codec::{Reader, Writer};

use super::bucket::{Bucket, Shape};
use super::merkle::{self, Hash};
use super::source::{Read, reading};
use super::{Parameters, Source, TableInfo};
use crate::{DecodeError, Error, labels, wire};

pub(super) const HEADER_LEN: u64 = 2;
/// What [`Source::read`] promises.
const MAX_READ_LEN: usize = 1 << 18;

/// What a segment does to the set. The last segment that holds a tag decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// Its items are in the set.
    Add,
    /// Its items are not.
    Remove,
}

/// The description of two immutable files that hold some tags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub(super) change: Change,
    pub(super) parameters: Parameters,
    pub(super) count: u64,
    data_len: u64,
    root: Hash,
    data_name: String,
    index_name: String,
    pub(super) table: Option<TableInfo>,
}

/// A bucket, and its path to the root.
#[derive(Clone)]
pub(super) struct Opening {
    pub(super) bucket: Vec<u8>,
    pub(super) path: Vec<Hash>,
}

impl Segment {
    /// What it does to the set.
    #[must_use]
    pub fn change(&self) -> Change {
        self.change
    }

    /// How many tags it holds.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The name and length of its data file. The name is a hash, so it never changes its meaning.
    #[must_use]
    pub fn data_file(&self) -> (&str, u64) {
        (&self.data_name, self.data_len)
    }

    /// The name and length of its index.
    #[must_use]
    pub fn index_file(&self) -> (&str, u64) {
        (&self.index_name, self.node_offset(2 * self.shape().buckets()))
    }

    /// Reads all of the segment, and confirms that every lookup in it will succeed.
    ///
    /// # Security
    /// Do this once before the first lookup. Otherwise a publisher can spoil one bucket, and learn from
    /// a client's failure that it has an item there.
    ///
    /// # Errors
    /// [`Error::ChangedSet`], [`Error::Malformed`], or the source's.
    pub fn check<S: Source>(&self, source: &S) -> Result<(), S::Error> {
        reading(source, |read| self.check_all(read))
    }

    fn check_all(&self, read: &mut Read<'_>) -> Result<(), Error> {
        for (name, header) in [(&self.data_name, wire::DATA), (&self.index_name, wire::INDEX)] {
            let mut bytes = [0; 2];
            read(name, 0, &mut bytes)?;
            wire::read(&bytes, header, |_| Ok(()))?;
        }
        let mut count = 0;
        for number in 0..self.shape().buckets() {
            count += self.bucket(number, read)?.tags.len() as u64;
        }
        // More tags than the manifest admits would mean more false positives than it promises.
        if count == self.count { Ok(()) } else { Err(Error::ChangedSet) }
    }

    pub(super) fn new(
        change: Change,
        parameters: Parameters,
        count: u64,
        data_len: u64,
        root: Hash,
    ) -> Self {
        let mut writer = Writer::default();
        writer.u64(parameters.tag_bits().into()).u64(count).u64(data_len).bytes(&root);
        // The name must fix how the files are read, since a client remembers by name which it has checked.
        if let len @ 1.. = Shape::new(change, parameters, count).sealed_len {
            writer.u64(len as u64);
        }
        let id = Transcript::new(labels::PROTOCOL)
            .absorb(labels::SEGMENT, &writer.finish())
            .digest(labels::ID);
        let [data_name, index_name] =
            ["data", "index"].map(|kind| format!("{:x}.{kind}", HexDisplay(&id)));
        Self { change, parameters, count, data_len, root, data_name, index_name, table: None }
    }

    pub(super) fn decode(reader: &mut Reader<'_>, parameters: Parameters) -> Result<Self, Error> {
        let change = match reader.array()? {
            [0] => Change::Add,
            [1] => Change::Remove,
            _ => return Err(DecodeError::InvalidField("change").into()),
        };
        let (count, data_len) = (reader.u64()?, reader.u64()?);
        parameters.ensure_room(count)?;
        if data_len > HEADER_LEN + Shape::new(change, parameters, count).max_total_len(count) {
            return Err(DecodeError::InvalidField("data length").into());
        }
        Ok(Self::new(change, parameters, count, data_len, *reader.array()?))
    }

    pub(super) fn encode(&self, writer: &mut Writer) {
        let change = u8::from(self.change == Change::Remove);
        writer.bytes(&[change]).u64(self.count).u64(self.data_len).bytes(&self.root);
        self.encode_table(writer);
    }

    pub(super) fn shape(&self) -> Shape {
        Shape::new(self.change, self.parameters, self.count)
    }

    pub(super) fn bucket(&self, number: u64, read: &mut Read<'_>) -> Result<Bucket, Error> {
        self.verify(number, &self.open(number, read)?)
    }

    pub(super) fn open(&self, number: u64, read: &mut Read<'_>) -> Result<Opening, Error> {
        let mut bounds = [[0; 8]; 2];
        read(&self.index_name, HEADER_LEN + 8 * number, bounds.as_flattened_mut())?;
        let [start, end] = bounds.map(u64::from_be_bytes);
        let len = end.checked_sub(start).and_then(|len| usize::try_from(len).ok());
        let len = len.filter(|&len| len <= self.shape().max_len() && end <= self.data_len);

        let mut opening = Opening { bucket: vec![0; len.ok_or(Error::ChangedSet)?], path: vec![] };
        for (part, offset) in
            opening.bucket.chunks_mut(MAX_READ_LEN).zip((start..).step_by(MAX_READ_LEN))
        {
            read(&self.data_name, offset, part)?;
        }
        for node in merkle::siblings(self.shape().buckets(), number) {
            let mut hash = [0; 32];
            read(&self.index_name, self.node_offset(node), &mut hash)?;
            opening.path.push(hash);
        }
        Ok(opening)
    }

    pub(super) fn verify(&self, number: u64, opening: &Opening) -> Result<Bucket, Error> {
        // With paths of two lengths, a lopsided tree could open one bucket in two ways.
        if opening.path.len() != self.shape().prefix_bits as usize
            || merkle::root(number, merkle::leaf(&opening.bucket), &opening.path) != self.root
        {
            return Err(Error::ChangedSet);
        }
        Ok(self.shape().decode(number, &opening.bucket)?)
    }

    fn node_offset(&self, node: u64) -> u64 {
        HEADER_LEN + 8 * (self.shape().buckets() + 1) + 32 * (node - 2)
    }
}
