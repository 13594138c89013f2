//! Item files, as users have them. One that could be read in two ways is an error, since a wrong item
//! would be reported as not found.

mod column;
mod labels;
mod lines;
mod listing;
mod row;
mod sample;
mod text;

use std::fmt::{Display, Write as _};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use ovuf::set::Parameters;
use tacita_core::Secret;
use tacita_set::{Purpose, Region, Rule, Rules, ovuf};

use self::column::Column;
use self::labels::Labels;
pub(crate) use self::lines::Limits;
use self::lines::Lines;
pub(super) use self::listing::Listing;
use self::sample::Sample;
use crate::args::set::{Encoding, Format};
use crate::failure::usage;
use crate::input;
use crate::output::{count, note};

/// The longest line, or row of a CSV file. A fuzzer would never reach it, and spend its time wiping the buffer.
const MAX_LINE_LEN: usize = if cfg!(fuzzing) { 1 << 10 } else { 1 << 20 };
const TABLE_ENDINGS: [&str; 2] = [".csv", ".tsv"];

const NO_ITEMS: &str = "it holds no items";
const TABLE: &str =
    "it looks like a table: give --column NAME, or --literal if each whole line is an item";
const NO_LABELS: &str = "no item has a label, and the set needs them: put each after a tab, or give \
                         --label-column, or publish with --no-labels";
const HASHED_TWICE: &str = "it looks like a digest, which would be hashed again: give --digests, or \
                            --literal if it is a password";
const NO_RULE: &str = "it looks like a list of digests, in which no password would be found: publish \
                       it with --normalize sha1 or ntlm, or give --literal";
const PADDED: &str = "it has spaces at an end, as most items here do, and the set does not trim: remove \
                      them, or give --literal if they count";

pub(crate) type Bytes = Secret<Vec<u8>>;

/// What a file must have at least.
#[derive(Clone, Copy)]
pub(crate) enum Needed {
    Nothing,
    /// For one share of it, which may have no item.
    AText,
    AnItem,
}

/// A line or a field that is not empty, before any rule.
pub(crate) struct Text {
    pub(super) line: u64,
    pub(crate) bytes: Bytes,
    label: Bytes,
}

/// The texts in a file.
pub(crate) struct Texts {
    name: String,
    lines: Lines,
    column: Option<Box<Column>>,
    labels: Option<Labels>,
    /// The one of [`TABLE_ENDINGS`] that its name has.
    table_ending: Option<&'static str>,
    is_raw: bool,
    is_literal: bool,
    sample: Sample,
    /// How many gave an item.
    items: u64,
    /// How many had a label that is not empty.
    labelled: u64,
    /// How many the rules left nothing of.
    emptied: u64,
    /// How many have spaces at an end that the rules keep.
    padded: u64,
}

impl Texts {
    pub(crate) fn open(path: &Path, format: &Format, limits: Limits) -> Result<Self> {
        let (name, is_literal) = (input::name(path), format.literal || format.null);
        let source = input::open(path)?;
        let lowercase = name.to_lowercase();
        let table_ending =
            TABLE_ENDINGS.into_iter().find(|end| lowercase.trim_end_matches(".gz").ends_with(end));
        Ok(Self {
            lines: Lines::new(
                text::open(source, format).with_context(|| name.clone())?,
                format,
                limits,
            ),
            name,
            column: format.column.as_ref().map(|name| Box::new(Column::new(name, is_literal))),
            labels: None,
            labelled: 0,
            table_ending,
            is_raw: format.encoding == Some(Encoding::Raw),
            is_literal,
            sample: Sample::default(),
            items: 0,
            emptied: 0,
            padded: 0,
        })
    }

    /// From now on each text has a label, in this column or else in its own line.
    pub(crate) fn read_labels(
        &mut self,
        rules: Rules,
        purpose: Purpose,
        label_column: Option<&str>,
    ) {
        let are_ignored = purpose != Purpose::List;
        self.labels = Some(Labels {
            has_counts: rules.hashes(),
            are_ignored,
            are_fields: self.column.is_some(),
            is_literal: self.is_literal,
        });
        if let Some(column) = &mut self.column {
            column.label_name = label_column.filter(|_| !are_ignored).map(String::from);
        }
    }

    pub(crate) fn next(&mut self) -> Result<Option<Text>> {
        let is_read_as_such =
            |ending| self.column.is_some() || self.labels.is_some() && ending == ".tsv";
        let is_table = self.table_ending.is_some_and(|ending| !is_read_as_such(ending));
        self.refuse_unless_literal(is_table.then_some(1), TABLE)?;
        let parts = self.read();
        let line = self.column.as_ref().map_or(self.lines.number, |column| column.line);
        let parts = parts.map_err(|error| self.fault(line, error))?;
        let text = parts.map(|[bytes, label]| Text { line, bytes, label });
        if let Some(text) = &text {
            self.sample.add(line, &text.bytes, &text.label);
            self.labelled += u64::from(!text.label.is_empty());
        }
        if (text.is_none() || self.sample.seen == sample::LEN) && self.column.is_none() {
            self.refuse_unless_literal(self.sample.table(), TABLE)?;
        }
        Ok(text)
    }

    /// Judges a text, given whether the rules made an item of it or why they refused it.
    pub(super) fn review(
        &mut self,
        rules: Rules,
        purpose: Purpose,
        line: u64,
        bytes: &[u8],
        made: Result<bool, ovuf::Error>,
    ) -> Result<()> {
        if purpose == Purpose::Ask {
            let is_digest = sample::is_digest(rules, bytes);
            self.refuse_unless_literal(is_digest.then_some(line), HASHED_TWICE)?;
        }
        let has_item = made.map_err(|error| match error {
            ovuf::Error::NotADigest(_) => self.fault(
                line,
                format_args!("under sha1 or ntlm, this file must list digests in hex: {error}"),
            ),
            ovuf::Error::LabelTooLong { found, .. } if found <= Parameters::MAX_LABEL_LEN => self
                .fault(line, format_args!("{error}: publish the set with a larger --label-length")),
            ovuf::Error::NotAPhoneNumber(reason) if reason.contains("region") => {
                self.fault(line, format_args!("{error}: --region names its country"))
            }
            error => self.fault(line, error),
        })?;
        let is_plain = purpose == Purpose::Ask || !rules.hashes();
        let trims =
            rules.rules().any(|rule| matches!(rule, Rule::Trim | Rule::Digits | Rule::Phone));
        self.items += u64::from(has_item);
        self.emptied += u64::from(!has_item && !bytes.trim_ascii().is_empty());
        self.padded += u64::from(is_plain && !trims && bytes.trim_ascii().len() < bytes.len());
        Ok(())
    }

    /// Judges the file as a whole, once its items are made.
    pub(super) fn finish(&self, rules: Rules, purpose: Purpose) -> Result<()> {
        match (rules.hashes(), purpose) {
            (true, Purpose::Ask) => {
                self.refuse_unless_literal(self.sample.digests(), HASHED_TWICE)?;
            }
            (false, Purpose::List) => {
                self.refuse_unless_literal(self.sample.breach_list(), NO_RULE)?;
            }
            _ => {}
        }
        self.refuse_unless_literal(self.sample.padded().filter(|_| self.padded > 1), PADDED)?;
        if purpose == Purpose::List && !rules.hashes() && self.sample.digests().is_some() {
            note(format!(
                "{}: it looks like a list of digests, and clients must ask for the digests themselves: \
                 --normalize sha1 or ntlm has them hash their passwords",
                self.name
            ));
        }
        match (purpose, self.labels) {
            (Purpose::List, Some(_)) => {
                ensure!(self.labelled > 0 || self.sample.seen == 0, "{}: {NO_LABELS}", self.name);
            }
            (Purpose::List, None) if rules.hashes() && self.sample.breach_list().is_some() => {
                note(format!(
                    "{}: its counts are dropped: a set published with --labels keeps them",
                    self.name
                ));
            }
            _ => {}
        }
        if self.padded > 0 && !self.is_literal {
            let items = count(self.padded, "item");
            note(format!("{}: the set does not trim, so outer spaces count in {items}", self.name));
        }
        if self.emptied > 0 {
            note(format!(
                "{}: the set's rules leave nothing of {}",
                self.name,
                count(self.emptied, "item")
            ));
        }
        Ok(())
    }

    pub(super) fn ensure_has(&self, needed: Needed) -> Result<()> {
        let found = match needed {
            Needed::Nothing => return Ok(()),
            Needed::AText => self.sample.seen,
            Needed::AnItem => self.items,
        };
        ensure!(found > 0, "{}: {NO_ITEMS}", self.name);
        Ok(())
    }

    /// The next text and its label.
    fn read(&mut self) -> Result<Option<[Bytes; 2]>> {
        loop {
            let record = match &mut self.column {
                Some(column) => column.next(&mut self.lines)?,
                None => self.lines.next()?,
            };
            let Some(bytes) = record else { return Ok(None) };
            if !self.is_raw {
                text::ensure_text(bytes)?;
            }
            if bytes.is_empty() {
                continue;
            }
            let whole = Secret::new(bytes.to_vec());
            let in_column =
                self.column.as_ref().map(|column| column.label()).transpose()?.flatten();
            let (bytes, label) = match (in_column, self.labels) {
                (Some(label), _) => (&whole[..], label),
                (None, Some(labels)) => labels.split(&whole)?,
                (None, None) => return Ok(Some([whole, Bytes::default()])),
            };
            if !self.is_raw {
                text::ensure_text(label)?;
            }
            if !bytes.is_empty() {
                return Ok(Some([bytes, label].map(|part| Secret::new(part.into()))));
            }
        }
    }

    fn refuse_unless_literal(&self, line: Option<u64>, cause: &str) -> Result<()> {
        line.filter(|_| !self.is_literal).map_or(Ok(()), |line| Err(self.fault(line, cause)))
    }

    fn fault(&self, line: u64, cause: impl Display) -> anyhow::Error {
        anyhow!("{}: line {line}: {cause:#}", self.name)
    }
}

/// Under any other rules, one number's spellings would not match each other.
pub(super) fn ensure_region_counts(region: Option<Region>, rules: Rules) -> Result<()> {
    let advice = "--region is for a set published with --normalize phone";
    ensure!(region.is_none() || rules.has(Rule::Phone), usage(advice));
    Ok(())
}

/// An item or a label as text, with any byte that is not UTF-8 spelled out.
pub(super) fn to_text(item: &[u8]) -> String {
    item.utf8_chunks().fold(String::new(), |mut text, chunk| {
        let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        text
    })
}
