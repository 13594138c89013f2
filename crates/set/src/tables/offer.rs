//! A segment that has a table, and what it costs to use that.

use alloc::format;
use alloc::string::String;

use base16ct::HexDisplay;
use ovuf::set::{Contents, Segment};
use tacita_pir::{Shape, Table};

use crate::error::Result;
use crate::set::files_of;

/// A segment whose rows can be retrieved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub(crate) segment: Segment,
    pub(crate) shape: Shape,
    id: [u8; 32],
}

impl Offer {
    /// `None` if the segment has no table.
    #[must_use]
    pub fn of(segment: &Segment) -> Option<Self> {
        let table = segment.table()?;
        let shape = Shape::new(table.row_bits, table.blocks.into()).ok()?;
        Some(Self { segment: segment.clone(), shape, id: table.id })
    }

    /// One for each of a set's segments that has a table.
    pub fn all(set: &Contents) -> impl Iterator<Item = Self> {
        set.segments().iter().filter_map(Self::of)
    }

    /// The segment.
    #[must_use]
    pub fn segment(&self) -> &Segment {
        &self.segment
    }

    /// The hash of the table's file.
    #[must_use]
    pub fn id(&self) -> &[u8; 32] {
        &self.id
    }

    /// The name and length of that file, which lies beside the segment's others.
    #[must_use]
    pub fn file(&self) -> (String, u64) {
        (format!("{:x}.table", HexDisplay(&self.id)), self.shape.table_len() as u64)
    }

    /// Checks that file against the manifest, and reads it. Keep the result.
    ///
    /// # Errors
    /// [`ErrorKind::Table`](crate::ErrorKind::Table).
    pub fn read(&self, file: &[u8]) -> Result<Table> {
        Ok(Table::from_bytes(self.shape, &self.id, file)?)
    }

    /// The bytes that it takes to retrieve a row for each of so many items.
    #[must_use]
    pub fn cost(&self, items: u64) -> u64 {
        items.saturating_mul((self.shape.query_len(1) + self.shape.answer_len(1)) as u64)
    }

    /// Whether a client should download the segment for a query of so many items, padding included.
    ///
    /// It takes the bytes that the client lacks of the segment's files and of the table, and what it has
    /// [spent](Self::cost) on this table before. So it never pays much over twice what hindsight would.
    ///
    /// # Security
    /// The servers see the choice. Nothing that goes into it may depend on the items, or on what was found.
    #[must_use]
    pub fn prefers_download(&self, items: u64, [data, table]: [u64; 2], spent: u64) -> bool {
        data <= table.saturating_add(self.cost(items)).saturating_add(spent)
    }

    /// Whether to retrieve. `lacks` takes a file's name and length, and says how much of it the client lacks.
    pub(crate) fn pays(&self, items: u64, lacks: impl Fn(&str, u64) -> u64, spent: u64) -> bool {
        let ([index, data], (table, len)) = (files_of(&self.segment), self.file());
        let data = lacks(index.0, index.1).saturating_add(lacks(data.0, data.1));
        !self.prefers_download(items, [data, lacks(&table, len)], spent)
    }

    pub(crate) fn is_for(&self, table: &Table) -> bool {
        (table.id(), table.shape()) == (&self.id, self.shape)
    }
}
