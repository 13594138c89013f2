//! A text's lines, or what lies between its zero bytes.

use std::io::BufRead;
use std::mem;

use anyhow::{Context, Result, ensure};
use tacita_core::Secret;

use super::text::Text;
use super::{Bytes, MAX_LINE_LEN};
use crate::args::set::{Encoding, Format};

/// How much may be read, blank lines and repeats included.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) lines: u64,
    pub(crate) mebibytes: u64,
}

impl Limits {
    /// For a reader that streams.
    pub(crate) const NONE: Self = Self { lines: u64::MAX, mebibytes: u64::MAX };
}

/// A line ends in LF, CRLF or CR.
pub(super) struct Lines {
    text: Text,
    line: Bytes,
    /// That of the last line, from 1.
    pub(super) number: u64,
    len: u64,
    limits: Limits,
    ends: [u8; 2],
    after_cr: bool,
    /// Files that were joined have a byte-order mark at each seam.
    drops_marks: bool,
}

impl Lines {
    pub(super) fn new(text: Text, format: &Format, limits: Limits) -> Self {
        Self {
            text,
            line: Secret::new(Vec::with_capacity(MAX_LINE_LEN)),
            number: 0,
            len: 0,
            limits,
            ends: if format.null { [0; 2] } else { *b"\r\n" },
            after_cr: false,
            drops_marks: !format.null && format.encoding != Some(Encoding::Raw),
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<&[u8]>> {
        self.number += 1;
        if !self.fill()? {
            return Ok(None);
        }
        self.len += self.line.len() as u64;
        let Limits { lines, mebibytes } = self.limits;
        ensure!(
            self.number <= lines && self.len.div_ceil(1 << 20) <= mebibytes,
            "it is over the limit of {lines} lines or {mebibytes} MiB: split the file"
        );
        let unmarked = self.line.strip_prefix("\u{feff}".as_bytes()).filter(|_| self.drops_marks);
        Ok(Some(unmarked.unwrap_or(&self.line)))
    }

    fn fill(&mut self) -> Result<bool> {
        self.line.clear();
        loop {
            let buffer = self.text.fill_buf().context("cannot read it")?;
            let Some(&first) = buffer.first() else {
                // Only under --null can a line hold a line break.
                ensure!(
                    !self.line.ends_with(b"\n"),
                    "it ends in a line break, and --null expects a zero byte after each item"
                );
                return Ok(!self.line.is_empty());
            };
            if mem::take(&mut self.after_cr) && first == b'\n' {
                self.text.consume(1);
                continue;
            }
            let end = memchr::memchr2(self.ends[0], self.ends[1], buffer);
            let (part, rest) = buffer.split_at(end.unwrap_or(buffer.len()));
            ensure!(self.line.len() + part.len() <= MAX_LINE_LEN, "it is over the limit of 1 MiB");
            self.line.extend_from_slice(part);
            self.after_cr = rest.first() == Some(&b'\r');
            let used = part.len() + usize::from(end.is_some());
            self.text.consume(used);
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
