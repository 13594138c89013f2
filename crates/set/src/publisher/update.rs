//! Adding items to a set, and removing some.

use std::fmt;

use ovuf::Tag;
use ovuf::set::{Change, Contents, Manifest, Segment};

use super::encode::Encoder;
use super::share::Share;
use super::sorter::{Sorted, Sorter};
use super::store::Store;
use super::texts::Texts;
use crate::error::Result;
use crate::keys::KeyRing;
use crate::purpose::Purpose;

/// The next version of a set, from [`Publisher::update`](super::Publisher::update). Other writers wait
/// until it is committed or dropped. If it is dropped, or a step fails, the set stays as it was.
#[must_use = "nothing changes until `commit`"]
pub struct Update {
    store: Store,
    set: Contents,
    ring: KeyRing,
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
    /// Whether the set was written again as one segment, which clients will download afresh.
    pub compacted: bool,
}

impl Update {
    pub(super) fn new(store: Store, set: Contents, ring: KeyRing) -> Result<Self> {
        let path = store.files.path();
        ring.key_for(set.key()).map_err(|error| error.at(path.display()))?;
        store.check(&set)?;
        let (additions, removals) = (Sorter::new(path), Sorter::new(path));
        Ok(Self { store, set, ring, additions, removals, must_compact: false })
    }

    /// Adds these texts' items.
    ///
    /// # Errors
    /// [`ErrorKind::Text`](crate::ErrorKind::Text) if the set's rules refuse one, or those of `texts`.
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

    /// Folds all updates into one segment. That also happens unasked once there would be too many
    /// segments, or removed items are using up the capacity.
    pub fn compact(self) -> Self {
        Self { must_compact: true, ..self }
    }

    /// Publishes the changes. With none, it only renews the expiry.
    ///
    /// # Errors
    /// [`ErrorKind::OverCapacity`](crate::ErrorKind::OverCapacity), or if the set cannot be read or written.
    pub fn commit(self) -> Result<Updated> {
        let Self { store, mut set, additions, removals, must_compact, .. } = self;
        let [added, removed] =
            effective_changes(&set, &store, &additions.finish(), &removals.finish()).map_err(
                |error| error.at("cannot read the set").at(store.files.path().display()),
            )?;

        let parameters = set.parameters();
        let added = store.write(Change::Add, parameters, &|| Box::new(added.iter()))?;
        let removed = store.write(Change::Remove, parameters, &|| Box::new(removed.iter()))?;
        let changes: Vec<_> = added.iter().chain(&removed).cloned().collect();
        let compacted = must_compact || set.append(&changes).is_err();
        if compacted {
            let whole = store.write(Change::Add, parameters, &|| {
                Box::new(set.tags_after(&changes, &store.files))
            })?;
            set.clear();
            set.append(whole.as_slice())?;
        }
        let [added, removed] = [added, removed].map(|new| new.as_ref().map_or(0, Segment::count));
        Ok(Updated { manifest: store.commit(&set)?, added, removed, compacted })
    }

    fn encode(mut self, texts: &mut dyn Texts, purpose: Purpose) -> Result<Self> {
        let (key, rules) = (self.ring.key_for(self.set.key())?, self.set.rules());
        let sorter =
            if purpose == Purpose::List { &mut self.additions } else { &mut self.removals };
        Encoder { key, rules, purpose, share: Share::ALL, observer: &self.store.observer }
            .encode(texts, sorter)?;
        Ok(self)
    }
}

impl fmt::Debug for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Update(..)")
    }
}

/// The additions that are not in the set yet, and the removals that are. Any others would cost capacity
/// and downloads, and would tell clients about items that were never listed.
fn effective_changes(
    set: &Contents,
    store: &Store,
    add: &Sorted,
    remove: &Sorted,
) -> Result<[Sorted; 2]> {
    let [mut added, mut removed] = [(); 2].map(|()| Sorter::new(store.files.path()));
    let mut is_listed = membership(set.tags(&store.files));
    let mut is_unwanted = membership(remove.shortened(set.parameters()));
    for tag in add.shortened(set.parameters()) {
        let tag = tag?;
        if !is_listed(tag)? && !is_unwanted(tag)? {
            added.push(tag)?;
        }
    }
    let mut is_listed = membership(set.tags(&store.files));
    for tag in remove.shortened(set.parameters()) {
        let tag = tag?;
        if is_listed(tag)? {
            removed.push(tag)?;
        }
    }
    Ok([added.finish(), removed.finish()])
}

/// Tests rising tags against a sorted list, in one pass over it.
fn membership(list: impl Iterator<Item = Result<Tag>>) -> impl FnMut(Tag) -> Result<bool> {
    let (mut list, mut head) = (list.fuse(), None);
    move |tag| {
        while head < Some(tag) {
            let Some(next) = list.next() else { break };
            head = Some(next?);
        }
        Ok(head == Some(tag))
    }
}
