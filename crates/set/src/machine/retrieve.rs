//! The part of a lookup that retrieves a row for each item from each table.
//!
//! Every item gets its row: padding, items that share one, and items that a later segment has settled. Once
//! an answer has passed its check nothing can fail, and all runs in constant time.

use alloc::vec::Vec;
use core::ops::Range;

use ovuf::set::{Retrieved, Segment};
use ovuf::{Tag, Value};
use tacita_core::{Buffer, Prg};
use tacita_pir::{Query, Table};

use crate::error::{ErrorKind, Result};
use crate::set::Set;

pub(super) struct Retriever {
    /// The segments that have rows left to ask for, last first, each with its place in the set.
    tables: Vec<(usize, Segment, Table)>,
    /// How many rows to ask each table for, and how many of the next table's have come.
    rows: usize,
    done: usize,
    pub(super) retrieved: Retrieved,
}

/// Rows that have been asked for, and the tag to look for in each.
pub(super) struct Asked {
    pub(super) query: Query,
    tags: Buffer<[u8; 16]>,
}

impl Retriever {
    pub(super) fn new(set: &Set, rows: usize) -> Self {
        let segments = set.manifest().contents().segments().iter().enumerate().rev();
        let with_table = |(place, segment)| {
            Some((place, Segment::clone(segment), set.table_of(segment)?.clone()))
        };
        let mut tables: Vec<_> = segments.filter_map(with_table).collect();
        let retrieved = tables.iter().map(|(place, ..)| (*place, Vec::new())).collect();
        tables.retain(|_| rows > 0);
        Self { tables, rows, done: 0, retrieved }
    }

    /// How many rows have come, and how many there are.
    pub(super) fn progress(&self) -> (usize, usize) {
        let total = self.rows.saturating_mul(self.retrieved.len());
        (total.saturating_sub(self.rows.saturating_mul(self.tables.len()) - self.done), total)
    }

    /// The table of the next batch, unless all have come.
    pub(super) fn table(&self) -> Option<&Table> {
        self.tables.last().map(|(.., table)| table)
    }

    /// Asks for the next batch, under fresh keys.
    pub(super) fn ask(&self, values: &[Value], prg: &mut Prg) -> Result<(Asked, Vec<u8>)> {
        let (_, segment, table) = self.tables.last().ok_or(ErrorKind::OutOfTurn)?;
        let (rows, batch) = (segment.rows().ok_or(ErrorKind::OutOfTurn)?, self.batch(table));
        let tag = |place| {
            let filler = prg.bytes();
            values.get(place).map_or(filler, |value: &Value| value.tag().to_bytes())
        };
        let tags = Buffer::collect(batch.len(), batch.map(tag));
        let places = Buffer::collect(
            tags.len(),
            tags.iter().map(|&tag| rows.place_of(Tag::from_bytes(tag))),
        );
        let (query, message) = Query::new(table, &places, prg)?;
        Ok((Asked { query, tags }, message))
    }

    /// Takes the answer. The first `values` rows of each table are for items, and the rest for padding.
    pub(super) fn receive(
        &mut self,
        asked: Asked,
        answer: &[u8],
        values: usize,
    ) -> Result<(), ErrorKind> {
        let (place, segment, table) = self.tables.last().ok_or(ErrorKind::OutOfTurn)?;
        let rows = segment.rows().ok_or(ErrorKind::OutOfTurn)?;
        let contents = asked.query.finish(answer).map_err(ErrorKind::WrongRows)?;
        let sightings = self.retrieved.entry(*place).or_default();
        let tags = asked.tags.iter().copied().map(Tag::from_bytes);
        sightings.extend(tags.zip(&contents).map(|(tag, row)| rows.search(tag, row)));
        sightings.truncate(values);

        self.done = self.batch(table).end;
        if self.done == self.rows {
            (self.done, _) = (0, self.tables.pop());
        }
        Ok(())
    }

    fn batch(&self, table: &Table) -> Range<usize> {
        self.done..self.rows.min(self.done + table.shape().max_batch())
    }
}
