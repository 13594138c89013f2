//! `tacita set update`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ovuf::Tag;
use ovuf::set::{Change, Contents};

use super::{Sorted, Sorter, Store, encode, key_for};
use crate::args::set::{Share, Update};
use crate::input;
use crate::output::{Report, count, note};
use crate::set::items::{Limits, Purpose, Texts};
use crate::set::keys;

pub(crate) fn update(args: &Update) -> Result<Report> {
    input::ensure_one_stdin(args.add.iter().chain(&args.remove).chain([&args.existing.key]))?;
    let (ring, path) = (keys::ring(&args.existing.key)?, &args.existing.set);
    let (store, mut set) = Store::open(&args.existing)?;
    let key = key_for(&ring, set.key()).with_context(|| path.display().to_string())?;
    store.check(&set)?;

    let encode_all = |files: &[PathBuf], purpose| {
        let mut sorter = Sorter::new(path);
        for file in files {
            let texts = &mut Texts::open(file, &args.format, Limits::NONE)?;
            encode(texts, set.rules(), purpose, Share::ALL, key, &mut sorter)?;
        }
        anyhow::Ok(sorter.finish())
    };
    let (add, remove) =
        (encode_all(&args.add, Purpose::List)?, encode_all(&args.remove, Purpose::Remove)?);
    let changes = effective_changes(&set, &store, &add, &remove, path)
        .with_context(|| format!("{}: cannot read the set", path.display()))?;

    let (mut counts, mut new) = (Vec::new(), Vec::new());
    for (change, tags) in [Change::Add, Change::Remove].into_iter().zip(&changes) {
        let segment = store.write(change, set.parameters(), || tags.iter())?;
        counts.push(segment.as_ref().map_or(0, ovuf::set::Segment::count));
        new.extend(segment);
    }
    if args.compact || set.append(&new).is_err() {
        let whole =
            store.write(Change::Add, set.parameters(), || set.tags_after(&new, &store.files))?;
        set.clear();
        set.append(whole.as_slice())?;
        note("compacted the set, so clients will download it afresh");
    }

    let mut report = store.commit(&set)?;
    note(format!("added {} and removed {}", count(counts[0], "item"), counts[1]));
    (report.json["added"], report.json["removed"]) = (counts[0].into(), counts[1].into());
    Ok(report)
}

/// The additions that are not in the set yet, and the removals that are. Any others would cost capacity
/// and downloads, and would tell clients about items that were never listed.
fn effective_changes(
    set: &Contents,
    store: &Store,
    add: &Sorted,
    remove: &Sorted,
    path: &Path,
) -> Result<[Sorted; 2]> {
    let [mut added, mut removed] = [(); 2].map(|()| Sorter::new(path));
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
