//! An item file, as a publisher takes it.

use std::path::Path;

use tacita_set::{Error, Purpose, Rules, ovuf, publisher};

use super::{Bytes, Limits, Needed, Text, Texts};
use crate::args::set::Format;
use crate::failure::bad_items;

pub(crate) struct Listing {
    file: Texts,
    purpose: Purpose,
    needed: Needed,
    /// That of the last text.
    line: u64,
}

impl Listing {
    pub(crate) fn open(
        path: &Path,
        format: &Format,
        purpose: Purpose,
        needed: Needed,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            file: Texts::open(path, format, Limits::NONE).map_err(bad_items)?,
            purpose,
            needed,
            line: 0,
        })
    }
}

impl publisher::Texts for Listing {
    fn next_text(&mut self) -> Result<Option<Bytes>, Error> {
        let Some(Text { line, bytes }) = self.file.next().map_err(refused)? else {
            return Ok(None);
        };
        self.line = line;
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
