//! One row of a CSV file, quoted as RFC 4180 says.

use anyhow::{Result, ensure};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use tacita_core::Secret;

use super::lines::Lines;
use super::{Bytes, MAX_LINE_LEN};

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_COLUMNS: usize = 1 << 16;

/// A row as the file has it, with LF after each of its lines.
pub(super) struct Row(Bytes);

/// The fields of a row, under one delimiter.
pub(super) struct Fields {
    pub(super) delimiter: u8,
    parser: Reader,
    /// The fields back to back, and where each ends.
    bytes: Bytes,
    ends: Vec<usize>,
}

impl Row {
    pub(super) fn new() -> Self {
        Self(Secret::new(Vec::with_capacity(MAX_LINE_LEN + 1)))
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Reads lines until no quoted field is open. False at the end of the file.
    pub(super) fn read(&mut self, lines: &mut Lines, delimiters: &[u8]) -> Result<bool> {
        self.0.clear();
        let mut is_open = false;
        while let Some(line) = lines.next()? {
            ensure!(
                self.0.len() + line.len() <= MAX_LINE_LEN,
                "it is over the limit of 1 MiB: is a quote open?"
            );
            self.0.extend_from_slice(line);
            self.0.push(b'\n');
            for at in memchr::memchr_iter(b'"', line) {
                let before = line[..at].last();
                is_open = !is_open && before.is_none_or(|b| *b == b'"' || delimiters.contains(b));
            }
            if !is_open {
                return Ok(true);
            }
        }
        ensure!(!is_open, "a quote is never closed");
        Ok(false)
    }
}

impl Fields {
    pub(super) fn new(delimiter: u8) -> Self {
        Self {
            delimiter,
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            bytes: Secret::new(vec![0; MAX_LINE_LEN + 1]),
            ends: Vec::new(),
        }
    }

    /// The parser makes something of any quote, so each field is compared with what it was made from.
    pub(super) fn split(&mut self, mut row: &[u8]) -> Result<()> {
        self.parser.reset();
        self.ends.clear();
        let mut written = 0;
        while !matches!(row, [] | [b'\n']) || (!row.is_empty() && !self.ends.is_empty()) {
            ensure!(self.ends.len() < MAX_COLUMNS, "it has over {MAX_COLUMNS} fields");
            let (result, read, len) = self.parser.read_field(row, &mut self.bytes[written..]);
            ensure!(
                matches!(result, ReadFieldResult::Field { .. }) && is_well_quoted(&row[..read - 1]),
                "field {} has a stray quote: CSV puts quotes around a whole field, and doubles those inside",
                self.ends.len() + 1
            );
            (row, written) = (&row[read..], written + len);
            self.ends.push(written);
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }

    /// Those that are not blank, trimmed, each with its index.
    pub(super) fn filled(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.iter().map(<[u8]>::trim_ascii).enumerate().filter(|(_, field)| !field.is_empty())
    }

    pub(super) fn is_blank_from(&self, column: usize) -> bool {
        self.filled().all(|(at, _)| at < column)
    }

    /// Those of exactly this name or, if there are none, of this name in another case or with spaces.
    pub(super) fn named(&self, name: &str) -> Vec<usize> {
        let matching = |same: &dyn Fn(&[u8]) -> bool| -> Vec<_> {
            (0..).zip(self.iter()).filter(|(_, field)| same(field)).map(|(at, _)| at).collect()
        };
        let exact = matching(&|field| field == name.as_bytes());
        let fold = |text: &str| Secret::new(text.trim().to_lowercase());
        if exact.is_empty() {
            matching(&|field| str::from_utf8(field).is_ok_and(|field| *fold(field) == *fold(name)))
        } else {
            exact
        }
    }
}

fn is_well_quoted(field: &[u8]) -> bool {
    let [b'"', inner @ .., b'"'] = field else { return !field.contains(&b'"') };
    let mut quotes = memchr::memchr_iter(b'"', inner);
    while let Some(first) = quotes.next() {
        if quotes.next() != Some(first + 1) {
            return false;
        }
    }
    true
}
