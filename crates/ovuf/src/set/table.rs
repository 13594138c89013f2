//! A segment cut into rows, of which a client can retrieve one privately. The retrieval is another crate's.

use alloc::vec::Vec;

use tacita_core::codec::{Reader, Writer};

use super::bucket::{Bucket, Shape};
use super::row::{self, Sighting};
use super::source::{Read, reading};
use super::{Segment, Source};
use crate::{DecodeError, Error, Tag};

/// A smaller segment costs less to download than the smallest table and one query.
const MAX_PLAIN_LEN: u64 = 256 << 10;

/// What a manifest says of a segment's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TableInfo {
    /// The logarithm of its number of rows.
    pub row_bits: u8,
    /// How many blocks each row takes.
    pub blocks: u16,
    /// The hash of its file.
    pub id: [u8; 32],
}

/// The rows of a segment, from [`Segment::rows`]. Each is encoded as a bucket is, and may be of any length.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    segment: &'a Segment,
    bits: u8,
}

impl Segment {
    /// Its rows, unless it is too small for a table.
    #[must_use]
    pub fn rows(&self) -> Option<Rows<'_>> {
        let len = self.data_file().1;
        let bits = (11..17).find(|bits| 4 << (2 * bits) >= len).unwrap_or(17);
        (len > MAX_PLAIN_LEN && u32::from(bits) <= self.parameters.tag_bits())
            .then_some(Rows { segment: self, bits })
    }

    /// Its table, if the publisher has prepared one.
    #[must_use]
    pub fn table(&self) -> Option<TableInfo> {
        self.table
    }

    /// The same segment, with a table of its [rows](Self::rows).
    ///
    /// # Errors
    /// [`Error::Malformed`] if it is too small for one, or if `blocks` is 0 or over [the most](Rows::max_blocks).
    pub fn with_table(&self, blocks: usize, id: [u8; 32]) -> Result<Self, Error> {
        let rows = self.rows().filter(|rows| (1..=rows.max_blocks()).contains(&blocks));
        let (rows, blocks) =
            rows.zip(u16::try_from(blocks).ok()).ok_or(DecodeError::InvalidField("table"))?;
        let mut segment = self.clone();
        segment.table = Some(TableInfo { row_bits: rows.bits, blocks, id });
        Ok(segment)
    }

    pub(super) fn decode_table(self, reader: &mut Reader<'_>) -> Result<Self, Error> {
        let (&[row_bits], blocks, id) = (reader.array()?, reader.array()?, *reader.array()?);
        match (row_bits, u16::from_be_bytes(*blocks)) {
            (0, 0) if id == [0; 32] => Ok(self),
            (_, blocks) if self.rows().is_some_and(|rows| rows.bits == row_bits) => {
                self.with_table(blocks.into(), id)
            }
            _ => Err(DecodeError::InvalidField("table").into()),
        }
    }

    pub(super) fn encode_table(&self, writer: &mut Writer) {
        let table = self.table.unwrap_or(TableInfo { row_bits: 0, blocks: 0, id: [0; 32] });
        writer.bytes(&[table.row_bits]).bytes(&table.blocks.to_be_bytes()).bytes(&table.id);
    }
}

impl Rows<'_> {
    /// The logarithm of their number.
    #[must_use]
    pub fn bits(&self) -> u8 {
        self.bits
    }

    /// The most blocks of 4096 bytes that their table may have: four more than twice the mean row, up to 256. So
    /// a small segment cannot claim a huge table.
    #[must_use]
    pub fn max_blocks(&self) -> usize {
        usize::try_from(4 + (self.segment.data_file().1 >> (self.bits + 11)))
            .map_or(256, |most| most.min(256))
    }

    /// The row that would hold a tag. It is as secret as the tag.
    #[must_use]
    #[expect(clippy::cast_possible_truncation, reason = "a row's number has at most 17 bits")]
    pub fn place_of(&self, tag: Tag) -> usize {
        self.shape().bucket_of(tag) as usize
    }

    /// Looks for a tag in the bytes that were retrieved for [its row](Self::place_of).
    ///
    /// It cannot fail, and its time depends only on their length. A row that does not parse is empty. So a
    /// publisher gains nothing by spoiling one.
    #[must_use]
    pub fn search(&self, tag: Tag, row: &[u8]) -> Sighting {
        row::search(self.shape(), tag, row)
    }

    /// Into how many equal groups they are cut for reading.
    #[must_use]
    pub fn groups(&self) -> usize {
        1 << self.group_bits()
    }

    /// The rows of one group, in order, from the segment's files.
    ///
    /// # Errors
    /// [`Error::ChangedSet`], [`Error::Malformed`], or the source's.
    pub fn read<S: Source>(&self, group: usize, source: &S) -> Result<Vec<Vec<u8>>, S::Error> {
        reading(source, |read| self.read_group(group as u64, read))
    }

    fn read_group(&self, group: u64, read: &mut Read<'_>) -> Result<Vec<Vec<u8>>, Error> {
        let shape = self.shape();
        let [buckets, rows] =
            [self.segment.shape(), shape].map(|s| s.buckets() >> self.group_bits());
        let mut all = Bucket::default();
        for number in group * buckets..(group + 1) * buckets {
            all.append(self.segment.bucket(number, read)?);
        }
        let (mut tags, mut sealed) = (&*all.tags, &*all.sealed);
        let encode = |row| {
            let count = tags.partition_point(|&tag| shape.bucket_of(tag) <= row);
            let own = tags.split_off(..count).zip(sealed.split_off(..count * shape.sealed_len));
            let (tags, sealed) = own.ok_or(Error::ChangedSet)?;
            Ok(shape.encode(tags, sealed))
        };
        (group * rows..(group + 1) * rows).map(encode).collect()
    }

    fn group_bits(&self) -> u32 {
        self.segment.shape().prefix_bits.min(self.bits.into())
    }

    fn shape(&self) -> Shape {
        Shape { prefix_bits: self.bits.into(), ..self.segment.shape() }
    }
}
