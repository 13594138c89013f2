//! Item files, as users have them.

mod column;
mod lines;
mod text;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use ovuf::set::{Rule, Rules};
use tacita_core::Secret;

use self::column::Column;
use self::lines::Lines;
use crate::input;
use crate::output::{count, note};

/// The longest line, or row of a CSV file. A fuzzer would never reach it, and spend its time wiping the buffer.
const MAX_LINE_LEN: usize = if cfg!(fuzzing) { 1 << 10 } else { 1 << 20 };
/// A query holds its items in memory. So many would send 50 GB.
pub(super) const MAX_QUERY_ITEMS: usize = 1 << 24;
/// So many texts decide whether a file is a list of digests.
const SAMPLE: u64 = 1000;

pub(super) type Bytes = Secret<Vec<u8>>;

/// The texts in a file that are not empty, before any rule.
pub(super) struct Texts {
    name: String,
    records: Records,
    /// Where the last text was.
    line: u64,
    seen: u64,
    digests: u64,
    not_utf8: u64,
    /// How many the rules left nothing of.
    emptied: u64,
    /// How many have spaces at an end that the rules keep.
    padded: u64,
}

enum Records {
    Lines(Lines),
    Column(Box<Column>),
}

impl Texts {
    pub(super) fn open(path: &Path, column: Option<&str>) -> Result<Self> {
        let name = input::name(path);
        let lowercase = name.to_lowercase();
        if column.is_none() && [".csv", ".csv.gz"].iter().any(|end| lowercase.ends_with(end)) {
            note(format!(
                "warning: {name}: each whole line is an item: did you mean --column NAME?"
            ));
        }
        let source = input::open(path).with_context(|| crate::files::cannot_read(path))?;
        Self::new(name, source, column)
    }

    pub(super) fn new(
        name: String,
        source: Box<dyn Read + Send>,
        column: Option<&str>,
    ) -> Result<Self> {
        let records = text::open(source).and_then(|text| match column {
            Some(column) => Ok(Records::Column(Box::new(Column::new(text, column)?))),
            None => Ok(Records::Lines(Lines::new(text))),
        });
        let records = records.with_context(|| name.clone())?;
        Ok(Self { name, records, line: 0, seen: 0, digests: 0, not_utf8: 0, emptied: 0, padded: 0 })
    }

    pub(super) fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            let record;
            (self.line, record) = match &mut self.records {
                Records::Lines(lines) => lines.next(),
                Records::Column(column) => column.next(),
            };
            let text = match record.map(|text| text.map(|text| Secret::new(text.to_vec()))) {
                Ok(Some(text)) if text.is_empty() => continue,
                Ok(Some(text)) => text,
                Ok(None) => return Ok(None),
                Err(error) => return Err(error.context(self.place())),
            };
            self.seen += 1;
            self.digests += u64::from(self.seen <= SAMPLE && is_digest(&text));
            self.not_utf8 += u64::from(str::from_utf8(&text).is_err());
            return Ok(Some(text));
        }
    }

    /// The item for the last text, as a publisher lists it or else as a client asks for it.
    pub(super) fn item(
        &mut self,
        rules: Rules,
        text: &[u8],
        is_listed: bool,
    ) -> Result<Option<Bytes>> {
        let item = if is_listed { rules.listed_item(text) } else { Ok(rules.query_item(text)) };
        let item = item.with_context(|| {
            format!("{}: under sha1 or ntlm, this file must list digests in hex", self.place())
        })?;
        self.emptied += u64::from(item.is_none() && !text.trim_ascii().is_empty());
        let keeps_spaces = !is_listed || !rules.hashes();
        let keeps_spaces =
            keeps_spaces && !rules.rules().any(|rule| matches!(rule, Rule::Trim | Rule::Digits));
        self.padded += u64::from(keeps_spaces && text.trim_ascii().len() < text.len());
        Ok(item)
    }

    /// The file and the line of the last text.
    pub(super) fn place(&self) -> String {
        format!("{}: line {}", self.name, self.line)
    }

    /// Says what could make items miss. `if_digests` is the warning for a list of digests, if any is due.
    pub(super) fn warn(&self, if_digests: Option<&str>) {
        if self.seen == 0 {
            note(format!("warning: {}: it holds no items", self.name));
        }
        if let Some(warning) = if_digests.filter(|_| 2 * self.digests > self.seen.min(SAMPLE)) {
            note(format!("warning: {}: it looks like a list of digests: {warning}", self.name));
        }
        if self.padded > 0 {
            note(format!(
                "warning: {}: the set does not trim, so outer spaces count in {}",
                self.name,
                count(self.padded, "item")
            ));
        }
        if self.emptied > 0 {
            note(format!(
                "warning: {}: the set's rules leave nothing of {}",
                self.name,
                count(self.emptied, "item")
            ));
        }
        if let Records::Column(column) = &self.records
            && let Some(line) = column.first_long_row
        {
            note(format!(
                "warning: {}: line {line}: the row spans lines: is its quote meant?",
                self.name
            ));
        }
        if self.not_utf8 > 0 {
            note(format!(
                "warning: {}: {} not in UTF-8 will match only the same bytes: iconv converts a file",
                self.name,
                count(self.not_utf8, "item")
            ));
        }
    }
}

/// An item in UTF-8. Any other is most likely from Windows.
pub(super) fn to_text(item: &[u8]) -> String {
    let legacy = |_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(item).0.into();
    str::from_utf8(item).map_or_else(legacy, String::from)
}

fn is_digest(text: &[u8]) -> bool {
    let is_listed = |rules: Rules| matches!(rules.listed_item(text), Ok(Some(_)));
    [Rule::Sha1, Rule::Ntlm].iter().any(|&rule| Rules::new(&[rule]).is_ok_and(is_listed))
        || (text.len() == 64 && text.iter().all(u8::is_ascii_hexdigit))
}
