//! What a lookup found.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;

use ovuf::Value;
use ovuf::set::{Evidence, Manifest};
use tacita_core::Secret;

use crate::error::{ErrorKind, Result};
use crate::query::{Entry, Questions};
use crate::set::Set;

/// An [`Answer`] for each text of a query, all from one version of the set.
#[must_use]
pub struct Answers {
    set: Set,
    questions: Questions,
    /// One of each for each item.
    values: Vec<Value>,
    found: Secret<Vec<bool>>,
    pub(crate) traffic: usize,
}

/// Whether one text is in the set.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    text: &'a [u8],
    is_found: bool,
}

impl Answers {
    pub(crate) fn new(
        set: Set,
        questions: Questions,
        values: Vec<Value>,
        found: Secret<Vec<bool>>,
    ) -> Self {
        Self { set, questions, values, found, traffic: 0 }
    }

    /// One answer for each text, in the query's order.
    #[must_use]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Answer<'_>> {
        let Questions { query, entries, .. } = &self.questions;
        (query.texts.iter().zip(entries))
            .map(|(text, entry)| Answer { text, is_found: self.found_at(entry).is_some() })
    }

    /// The texts that are in the set, each once, in the query's order.
    pub fn matches(&self) -> impl Iterator<Item = &[u8]> {
        let answers = self.iter().zip(&self.questions.entries);
        answers.filter(|(answer, entry)| answer.is_found && entry.is_new).map(|(a, _)| a.text)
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

    /// The bytes that the client and the query server sent each other for these answers.
    #[cfg(feature = "client")]
    #[must_use]
    pub fn traffic(&self) -> usize {
        self.traffic
    }

    /// Evidence for each item that decided an answer: a text's item that was found, or else its first.
    /// Each piece fails if the set's files have changed.
    ///
    /// # Security
    /// It reveals the items.
    #[must_use]
    pub fn evidence(&self) -> impl ExactSizeIterator<Item = Result<Evidence>> {
        let entries = self.questions.entries.iter();
        let deciding = entries.filter_map(|entry| self.found_at(entry).or(entry.places[0]));
        deciding.collect::<BTreeSet<_>>().into_iter().map(|place| {
            let asked = self.questions.items.get(place).zip(self.values.get(place));
            let (item, value) = asked.ok_or(ErrorKind::OutOfTurn)?;
            Evidence::collect(self.manifest().contents(), item, value, &self.set.files)
        })
    }

    /// The place of a text's item that is in the set.
    fn found_at(&self, entry: &Entry) -> Option<usize> {
        entry.places.into_iter().flatten().find(|&place| self.found.get(place) == Some(&true))
    }
}

impl<'a> Answer<'a> {
    /// The text, as the query had it.
    #[must_use]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// Whether it is in the set. A text that the rules leave nothing of is in none.
    #[must_use]
    pub fn is_found(&self) -> bool {
        self.is_found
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
