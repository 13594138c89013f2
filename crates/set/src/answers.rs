//! What a lookup found.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;

use ovuf::Value;
use ovuf::set::{Evidence, Label, Manifest};

use crate::error::{Error, ErrorKind, Result};
use crate::query::{Entry, Questions};
use crate::set::Set;

/// For each item that is in the set, its padded label.
pub(crate) type Found = Vec<Option<Label>>;

/// An [`Answer`] for each text of a query, all from one version of the set.
#[must_use]
pub struct Answers {
    set: Set,
    questions: Questions,
    /// One of each for each item.
    values: Vec<Value>,
    found: Found,
    pub(crate) traffic: usize,
    pub(crate) downloaded: u64,
}

/// Whether one text is in the set.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    text: &'a [u8],
    /// It is empty in a set that has none.
    label: Option<&'a [u8]>,
}

impl Answers {
    pub(crate) fn new(set: Set, questions: Questions, values: Vec<Value>, found: Found) -> Self {
        Self { set, questions, values, found, traffic: 0, downloaded: 0 }
    }

    /// One answer for each text, in the query's order.
    #[must_use]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Answer<'_>> {
        let Questions { query, entries, .. } = &self.questions;
        (query.texts.iter().zip(entries)).map(|(text, entry)| Answer {
            text,
            label: self.found_at(entry).map(|(_, label)| label),
        })
    }

    /// The texts that are in the set, each once, in the query's order.
    pub fn matches(&self) -> impl Iterator<Item = &[u8]> {
        self.found().map(|answer| answer.text)
    }

    /// Their answers, which have their labels.
    pub fn found(&self) -> impl Iterator<Item = Answer<'_>> {
        let answers = self.iter().zip(&self.questions.entries);
        answers
            .filter(|(answer, entry)| answer.is_found() && entry.is_new)
            .map(|(answer, _)| answer)
    }

    /// How many texts were looked up, less repeats and those that the rules leave nothing of.
    #[must_use]
    pub fn asked(&self) -> usize {
        self.questions.entries.iter().filter(|entry| entry.is_new).count()
    }

    /// The version of the set that they hold for.
    #[must_use]
    pub fn manifest(&self) -> &Manifest {
        self.set.manifest()
    }

    /// From how many tables rows were retrieved. With none, all came from the set's own files.
    #[must_use]
    pub fn tables(&self) -> usize {
        let segments = self.manifest().contents().segments();
        segments.iter().filter_map(|segment| self.set.table_of(segment)).count()
    }

    /// The bytes of the set's files, tables too, that the client downloaded for these answers. The
    /// [machine](crate::machine) counts none, here or below.
    #[must_use]
    pub fn downloaded(&self) -> u64 {
        self.downloaded
    }

    /// The bytes of the messages that the client and the servers sent each other for them, rows included.
    #[must_use]
    pub fn traffic(&self) -> usize {
        self.traffic
    }

    /// Evidence for each item that decided an answer: a text's item that was found, or else its first.
    /// Each piece fails if the set's files have changed, or if rows were retrieved in their place:
    /// ask [for evidence](crate::Query::for_evidence) beforehand.
    ///
    /// # Security
    /// It reveals the items.
    #[must_use]
    pub fn evidence(&self) -> impl ExactSizeIterator<Item = Result<Evidence>> {
        let entries = self.questions.entries.iter();
        let deciding = entries
            .filter_map(|entry| self.found_at(entry).map(|(place, _)| place).or(entry.places[0]));
        deciding.collect::<BTreeSet<_>>().into_iter().map(|place| {
            if self.tables() > 0 {
                return Err(Error::setting(
                    "evidence needs the whole set, so ask for it in the query",
                ));
            }
            let asked = self.questions.items.get(place).zip(self.values.get(place));
            let (item, value) = asked.ok_or(ErrorKind::OutOfTurn)?;
            Evidence::collect(self.manifest().contents(), item, value, &self.set.files)
        })
    }

    /// The place of a text's item that is in the set, and its label.
    fn found_at(&self, entry: &Entry) -> Option<(usize, &[u8])> {
        let found = |place: usize| Some((place, self.found.get(place)?.as_ref()?.as_slice()));
        entry.places.into_iter().flatten().find_map(found)
    }
}

impl<'a> Answer<'a> {
    pub(crate) fn new(text: &'a [u8], label: Option<&'a [u8]>) -> Self {
        Self { text, label }
    }

    /// The text, as the query had it.
    #[must_use]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// Whether it is in the set. A text that the rules leave nothing of is in none.
    #[must_use]
    pub fn is_found(&self) -> bool {
        self.label.is_some()
    }

    /// Its label without the zeros that pad it, if it is in the set and the set has labels.
    ///
    /// # Security
    /// The publisher chose these bytes, so escape them before they reach a terminal or a page. Whoever sees
    /// you act on a label may learn the item.
    #[must_use]
    pub fn label(&self) -> Option<&'a [u8]> {
        let label = self.padded_label()?;
        label.get(..label.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1))
    }

    /// The same with all of its bytes, for labels that may end in a zero.
    #[must_use]
    pub fn padded_label(&self) -> Option<&'a [u8]> {
        self.label.filter(|label| !label.is_empty())
    }
}

impl fmt::Debug for Answers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Answers(..)")
    }
}

impl fmt::Debug for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Answer(..)")
    }
}
