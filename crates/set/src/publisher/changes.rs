//! Which entries a new segment needs. Each list is in order, so one pass over it will do.

use ovuf::Tag;
use ovuf::set::{Change, Contents, Entry, Segment, merged};

use super::sorter::{Sorted, Sorter};
use crate::directory::Directory;
use crate::error::Result;

/// What to remove, and then what to add. A tag that gets another label is in both, so that the segments'
/// counts add up to the set's size.
pub(super) struct Changes {
    removed: Sorter,
    added: Sorter,
    pub(super) relabelled: u64,
}

impl Changes {
    /// The additions that are not in the set yet, and the removals that are. Any others would cost capacity
    /// and downloads, and would tell clients about items that were never listed.
    pub(super) fn to(
        set: &Contents,
        files: &Directory,
        add: &Sorted,
        remove: &Sorted,
    ) -> Result<Self> {
        let (mut changes, parameters) = (Self::new(files), set.parameters());
        let mut listed = finder(set.entries_after(&[], files));
        let mut unwanted = finder(remove.shortened(parameters));
        for entry in add.shortened(parameters) {
            let entry = entry?;
            if unwanted(entry.tag)?.is_none() {
                changes.note(listed(entry.tag)?, Some(entry))?;
            }
        }
        let mut listed = finder(set.entries_after(&[], files));
        for entry in remove.shortened(parameters) {
            changes.note(listed(entry?.tag)?, None)?;
        }
        Ok(changes)
    }

    /// What some later segments come to, against the first.
    pub(super) fn since(first: &Segment, later: &[Segment], files: &Directory) -> Result<Self> {
        let added = merged([first], files).filter(|next| !matches!(next, Ok((Change::Remove, _))));
        let (mut changes, mut listed) = (Self::new(files), finder(added.map(|next| Ok(next?.1))));
        for next in merged(later, files) {
            let (change, entry) = next?;
            changes.note(listed(entry.tag)?, (change == Change::Add).then_some(entry))?;
        }
        Ok(changes)
    }

    pub(super) fn finish(self) -> [(Change, Sorted); 2] {
        [(Change::Remove, self.removed.finish()), (Change::Add, self.added.finish())]
    }

    fn new(files: &Directory) -> Self {
        Self { removed: Sorter::new(files.path()), added: Sorter::new(files.path()), relabelled: 0 }
    }

    /// Takes what the set has for a tag, and what it is to have.
    fn note(&mut self, old: Option<Entry>, new: Option<Entry>) -> Result<()> {
        if old != new {
            self.relabelled += u64::from(old.is_some() && new.is_some());
            old.map_or(Ok(()), |old| self.removed.push(old.tag.into()))?;
            new.map_or(Ok(()), |new| self.added.push(new))?;
        }
        Ok(())
    }
}

/// Finds rising tags in a sorted list.
fn finder(list: impl Iterator<Item = Result<Entry>>) -> impl FnMut(Tag) -> Result<Option<Entry>> {
    let (mut list, mut head) = (list.fuse(), None::<Entry>);
    move |tag| {
        while head.as_ref().is_none_or(|head| head.tag < tag) {
            let Some(next) = list.next() else { break };
            head = Some(next?);
        }
        Ok(head.take_if(|head| head.tag == tag))
    }
}
