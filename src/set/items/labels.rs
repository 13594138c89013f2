//! Cutting a line into its item and its label.

use anyhow::{Result, ensure};

use super::row::DELIMITERS;
use super::sample::is_counted_digest;

/// How a file's lines carry labels.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Labels {
    /// The set lists digests, which may have a count.
    pub(super) has_counts: bool,
    /// The labels will be dropped, as for a removal, so none need be there.
    pub(super) are_ignored: bool,
    /// The texts are fields of a table, which a tab does not cut.
    pub(super) are_fields: bool,
    /// A line that has no tab is an item, whatever it looks like.
    pub(super) is_literal: bool,
}

impl Labels {
    /// A digest keeps its count, since one of zero marks padding.
    pub(super) fn split(self, line: &[u8]) -> Result<(&[u8], &[u8])> {
        let around =
            |separator| memchr::memchr(separator, line).map(|at| (&line[..at], &line[at + 1..]));
        if self.has_counts && (self.are_fields || !line.trim_ascii().contains(&b'\t')) {
            return Ok((line, around(b':').map_or(&[], |(_, count)| count.trim_ascii())));
        }
        if self.are_fields {
            ensure!(self.are_ignored, "its labels need a column: give --label-column");
            return Ok((line, &[]));
        }
        let is_meant =
            self.has_counts || self.are_ignored || self.is_literal || line.contains(&b'\t');
        ensure!(is_meant || !is_counted_digest(line), super::NO_RULE);
        let may_separate = |byte: &u8| DELIMITERS.contains(byte) || b" :".contains(byte);
        ensure!(
            self.are_ignored
                || self.is_literal
                || line.contains(&b'\t')
                || !line.trim_ascii().iter().any(may_separate),
            "it has no tab before its label: end it in a tab if it has none, or give --column and \
             --label-column for CSV"
        );
        Ok(around(b'\t').unwrap_or((line, &[])))
    }
}
