//! An item file, as a publisher takes it.

use std::path::Path;

use tacita_set::{Error, Purpose, Rules, ovuf, publisher};

use super::{Bytes, Limits, Needed, Text, Texts, ensure_region_counts};
use crate::args::set::{Format, Labels};
use crate::failure::{Failure, bad_items};

pub(crate) struct Listing<'a> {
    format: &'a Format,
    labels: &'a Labels,
    file: Texts,
    purpose: Purpose,
    needed: Needed,
    /// Those of the last text.
    line: u64,
    label: Bytes,
}

impl<'a> Listing<'a> {
    pub(crate) fn open(
        path: &Path,
        format: &'a Format,
        labels: &'a Labels,
        purpose: Purpose,
        needed: Needed,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            file: Texts::open(path, format, Limits::NONE).map_err(bad_items)?,
            purpose,
            needed,
            format,
            labels,
            line: 0,
            label: Bytes::default(),
        })
    }
}

impl publisher::Texts for Listing<'_> {
    fn start(&mut self, rules: Rules, has_labels: bool) -> Result<bool, Error> {
        let region = ensure_region_counts(self.format.region, rules);
        region.map_err(|error| Error::other(Failure::of(&error, error.to_string())))?;
        let column = self.labels.label_column.as_deref();
        let reads_labels = has_labels || self.labels.labels || column.is_some();
        if reads_labels {
            self.file.read_labels(rules, self.purpose, column);
        }
        Ok(reads_labels)
    }

    fn label(&mut self) -> Bytes {
        std::mem::take(&mut self.label)
    }

    fn next_text(&mut self) -> Result<Option<Bytes>, Error> {
        let Some(Text { line, bytes, label }) = self.file.next().map_err(refused)? else {
            return Ok(None);
        };
        (self.line, self.label) = (line, label);
        Ok(Some(bytes))
    }

    fn review(
        &mut self,
        rules: Rules,
        text: &[u8],
        made: Result<bool, ovuf::Error>,
    ) -> Result<(), Error> {
        self.file.review(rules, self.purpose, self.line, text, made).map_err(refused)
    }

    fn finish(&mut self, rules: Rules) -> Result<(), Error> {
        self.file.finish(rules, self.purpose).map_err(refused)?;
        self.file.ensure_has(self.needed).map_err(refused)
    }
}

/// A fault in the file, as the publisher passes it on.
fn refused(error: anyhow::Error) -> Error {
    Error::other(bad_items(error))
}
