//! One item on each line.

use std::io::BufRead;
use std::mem;

use anyhow::{Context, Result, ensure};
use tacita_core::Secret;

use super::text::Text;
use super::{Bytes, MAX_LINE_LEN};

/// A line ends in LF, CRLF or CR.
pub(super) struct Lines {
    text: Text,
    line: Bytes,
    number: u64,
    after_cr: bool,
}

impl Lines {
    pub(super) fn new(text: Text) -> Self {
        Self {
            text,
            line: Secret::new(Vec::with_capacity(MAX_LINE_LEN)),
            number: 0,
            after_cr: false,
        }
    }

    /// The next line, after its number.
    pub(super) fn next(&mut self) -> (u64, Result<Option<&[u8]>>) {
        self.number += 1;
        let found = self.fill();
        // Files that were joined have a byte-order mark at each seam.
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        (self.number, found.map(|found| found.then_some(line)))
    }

    fn fill(&mut self) -> Result<bool> {
        self.line.clear();
        loop {
            let buffer = self.text.fill_buf().context("cannot read it")?;
            let Some(&first) = buffer.first() else { return Ok(!self.line.is_empty()) };
            if mem::take(&mut self.after_cr) && first == b'\n' {
                self.text.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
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
