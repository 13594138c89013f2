//! Adding items to a set, and removing some.

use std::fmt;

use ovuf::PrivateKey;
use ovuf::set::{Change, Contents, Manifest, Segment};

use super::changes::Changes;
use super::encode::{Encoder, LabelLen};
use super::sorter::Sorter;
use super::store::{Store, Tags};
use super::texts::Texts;
use crate::error::{Error, Result};
use crate::keys::KeyRing;
use crate::purpose::{Purpose, Region};
use crate::share::Share;

/// When more segments than this follow the first, they are folded into two. A client that retrieves rows
/// pays for each table, and for each segment that is too small for one.
const MAX_LATER_SEGMENTS: usize = 8;

/// The next version of a set, from [`Publisher::update`](super::Publisher::update). Other writers wait
/// until it is committed or dropped. If it is dropped, or a step fails, the set stays as it was.
#[must_use = "nothing changes until `commit`"]
pub struct Update {
    store: Store,
    set: Contents,
    key: PrivateKey,
    region: Option<Region>,
    additions: Sorter,
    removals: Sorter,
    must_compact: bool,
}

/// What an update did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Updated {
    /// The new version.
    pub manifest: Manifest,
    /// How many items it has that the last did not.
    pub added: u64,
    /// How many the last had that it does not.
    pub removed: u64,
    /// How many have another label than they had.
    pub relabelled: u64,
    /// Whether the set was written again as one segment, which clients will download afresh.
    pub compacted: bool,
}

impl Update {
    pub(super) fn new(
        store: Store,
        set: Contents,
        ring: &KeyRing,
        region: Option<Region>,
    ) -> Result<Self> {
        let path = store.files.path();
        let key = ring.key_for(set.key()).map_err(|error| error.at(path.display()))?;
        store.check(&set)?;
        let (additions, removals) = (Sorter::new(path), Sorter::new(path));
        Ok(Self { store, set, key, region, additions, removals, must_compact: false })
    }

    /// Adds these texts' items. In a set with labels, an item that is there already gets its new label.
    ///
    /// # Errors
    /// [`ErrorKind::Text`](crate::ErrorKind::Text) if the set's rules refuse one or its label is too long,
    /// [`LabelsNeeded`](crate::ErrorKind::LabelsNeeded), [`LabelsUnwanted`](crate::ErrorKind::LabelsUnwanted), or
    /// those of `texts`.
    #[expect(clippy::should_implement_trait, reason = "it pairs with `remove`, and can fail")]
    pub fn add(self, mut texts: impl Texts) -> Result<Self> {
        self.encode(&mut texts, Purpose::List)
    }

    /// Removes these texts' items, even any that this update also adds.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn remove(self, mut texts: impl Texts) -> Result<Self> {
        self.encode(&mut texts, Purpose::Remove)
    }

    /// Folds all updates into one segment. That also happens unasked once removed and relabelled items
    /// are using up the capacity.
    pub fn compact(self) -> Self {
        Self { must_compact: true, ..self }
    }

    /// Publishes the changes. With none, it only renews the expiry and prepares any table that is missing.
    ///
    /// # Errors
    /// [`ErrorKind::OverCapacity`](crate::ErrorKind::OverCapacity), or if the set cannot be read or written.
    pub fn commit(self) -> Result<Updated> {
        let Self { store, mut set, additions, removals, must_compact, .. } = self;
        let unreadable =
            |error: Error| error.at("cannot read the set").at(store.files.path().display());
        let additions = additions.finish();
        store.observer.tell_conflicts(additions.conflicts()?);
        let changes = Changes::to(&set, &store.files, &additions, &removals.finish());
        let changes = changes.map_err(unreadable)?;
        drop(additions);

        let relabelled = changes.relabelled;
        let new = write(&store, &set, changes)?;
        let count =
            |change| new.iter().filter(|s| s.change() == change).map(Segment::count).sum::<u64>();
        let [added, removed] =
            [Change::Add, Change::Remove].map(|change| count(change) - relabelled);

        let mut segments = [set.segments(), &new].concat();
        if let [first, later @ ..] = &*segments
            && later.len() > MAX_LATER_SEGMENTS
            && !must_compact
        {
            let folded = Changes::since(first, later, &store.files).map_err(unreadable)?;
            segments = [vec![first.clone()], write(&store, &set, folded)?].concat();
        }
        set.clear();
        let compacted = must_compact || set.append(&segments).is_err();
        if compacted {
            let all = || -> Tags<'_> { Box::new(set.entries_after(&segments, &store.files)) };
            let whole = store.write(Change::Add, set.parameters(), &all)?;
            set.append(whole.as_slice())?;
        }
        Ok(Updated { manifest: store.commit(&set)?, added, removed, relabelled, compacted })
    }

    fn encode(mut self, texts: &mut dyn Texts, purpose: Purpose) -> Result<Self> {
        let Self { store, set, key, region, additions, removals, .. } = &mut self;
        let (directory, observer) = (store.files.path(), &store.observer);
        let (rules, region, share) = (set.rules(), *region, Share::ALL);
        let sorter = if purpose == Purpose::List { additions } else { removals };
        let label_len = LabelLen::Exactly(set.parameters().label_len());
        Encoder { key, rules, region, purpose, share, directory, observer }
            .encode(texts, label_len, sorter)?;
        Ok(self)
    }
}

impl fmt::Debug for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Update(..)")
    }
}

/// The segments that are not empty.
fn write(store: &Store, set: &Contents, changes: Changes) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    for (change, entries) in changes.finish() {
        segments.extend(store.write(change, set.parameters(), &|| Box::new(entries.iter()))?);
    }
    Ok(segments)
}
