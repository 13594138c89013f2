//! Which keys take part in one login.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::SystemTime;

use mkem::PublicKey;
use sha2::{Digest, Sha256};
use tacita_core::Secret;
use tacita_core::ct::{self, Block};

use super::options::{Options, Restrictions};
use super::{AuthorizedKeys, Entry, SkipReason, Skipped};
use crate::Origin;

/// The keys that take part in one login, and the options that they share.
#[derive(Debug)]
pub struct Selection {
    keys: Vec<PublicKey>,
    restrictions: Restrictions,
    skipped: Vec<Skipped>,
    depends_on_origin: bool,
    /// The line of the only key, if that has a forced command: a backup's, say, or gitolite's first.
    #[cfg_attr(not(feature = "setup"), expect(dead_code, reason = "only the setup reads it"))]
    pub(crate) lone_command: Option<usize>,
    /// The lines, in order, whose options no other key has.
    #[cfg_attr(not(feature = "setup"), expect(dead_code, reason = "only the setup reads it"))]
    pub(crate) lone_options: Vec<usize>,
}

impl AuthorizedKeys {
    /// Skips each key that has options in `earlier`. sshd would have stopped at that line.
    pub(crate) fn yield_to(&mut self, earlier: &Self) {
        let limited = earlier.entries.iter().filter(|entry| entry.has_options());
        let keys = limited.clone().map(|entry| &entry.key).chain(self.keys());
        let repeats = ct::repeats(&keys.map(key_id).collect::<Secret<Vec<_>>>());
        let own = repeats.iter().skip(limited.count());
        self.skip(own.map(|repeat| repeat.declassify().then_some(SkipReason::Repeated)).collect());
    }

    /// Selects the keys for a client at `origin`, at the time `now`.
    ///
    /// As in sshd, a key's line is the first whose `from=` and `expiry-time=` admit the client. The
    /// server will not know whose other options to apply, so of those lines it takes one class with
    /// the same options: the unrestricted keys or, if there are none, the largest class. Between
    /// classes of one size, the earlier wins.
    #[must_use]
    pub fn select(mut self, origin: &Origin, now: SystemTime) -> Selection {
        let depends_on_origin = self.entries.iter().any(|entry| entry.options.from.is_some());
        self.sift(|entry| entry.refusal(origin, now));

        // Which lines repeat is public, since it is reported. What they hold is not.
        let ids: Secret<Vec<Block>> = self.keys().map(key_id).collect();
        let repeats = ct::repeats(&ids);
        self.skip(
            repeats
                .iter()
                .map(|repeat| repeat.declassify().then_some(SkipReason::Repeated))
                .collect(),
        );
        self.sift(|entry| entry.options.unclear.clone());

        let classes = classes(&self.entries);
        let is_lone =
            |entry: &&Entry| matches!(classes.get(&entry.options.restrictions), Some((1, _)));
        let lone_options = self.entries.iter().filter(is_lone).map(|entry| entry.line).collect();
        let (restrictions, first_selected) = chosen_class(classes).unwrap_or_default();
        self.sift(|entry| {
            (entry.options.restrictions != restrictions)
                .then_some(SkipReason::OtherOptions { first_selected })
        });

        self.skipped.sort_by_key(|skipped| skipped.line);
        let is_lone_command = self.entries.len() == 1 && restrictions.has_command();
        Selection {
            lone_command: is_lone_command.then_some(first_selected),
            lone_options,
            keys: self.keys().cloned().collect(),
            restrictions,
            skipped: self.skipped,
            depends_on_origin,
        }
    }
}

impl Selection {
    /// The keys, in the order of the file, each once.
    #[must_use]
    pub fn keys(&self) -> &[PublicKey] {
        &self.keys
    }

    /// The options that all the keys have, less `from=` and `expiry-time=`, as they would stand on a
    /// line. They are empty for unrestricted keys.
    ///
    /// # Security
    /// Whoever admits the client must apply them.
    #[must_use]
    pub fn options(&self) -> Vec<u8> {
        self.restrictions.to_bytes()
    }

    /// Every line that was left out, in the order of the file.
    #[must_use]
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// Whether any line has a `from=`, so that another client might get other keys.
    #[must_use]
    pub fn depends_on_origin(&self) -> bool {
        self.depends_on_origin
    }
}

impl Entry {
    fn has_options(&self) -> bool {
        let Options { restrictions, from, expiry, unclear, .. } = &self.options;
        *restrictions != Restrictions::default()
            || from.is_some()
            || expiry.is_some()
            || unclear.is_some()
    }

    fn refusal(&self, origin: &Origin, now: SystemTime) -> Option<SkipReason> {
        // sshd counts whole seconds, and admits a key during its last one.
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        if self.options.expiry.is_some_and(|expiry| expiry < now) {
            Some(SkipReason::Expired)
        } else if self.options.from.as_ref().is_some_and(|patterns| !origin.matches(patterns)) {
            Some(SkipReason::WrongOrigin)
        } else {
            None
        }
    }
}

/// The hash in the key's fingerprint.
pub(crate) fn key_id(key: &PublicKey) -> Block {
    ct::to_block(&Sha256::digest(key.as_blob()).into())
}

/// For each set of options, how many lines have it, and the first of them.
type Classes<'a> = HashMap<&'a Restrictions, (usize, usize)>;

fn classes(entries: &[Entry]) -> Classes<'_> {
    let mut classes = Classes::new();
    for entry in entries {
        classes.entry(&entry.options.restrictions).or_insert((0, entry.line)).0 += 1;
    }
    classes
}

/// The class's options, and its first line.
fn chosen_class(classes: Classes<'_>) -> Option<(Restrictions, usize)> {
    let unrestricted = Restrictions::default();
    (classes.into_iter())
        .max_by_key(|&(class, (size, first))| (*class == unrestricted, size, Reverse(first)))
        .map(|(class, (_, first))| (class.clone(), first))
}
