//! A set's directory, from the publisher's side.
//!
//! Every file is whole and on disk before the manifest names it, and the manifest changes in one rename.
//! So a command that is killed at any moment leaves the earlier version as it was.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use ovuf::Tag;
use ovuf::set::{Change, Contents, Manifest, Parameters, Segment, SigningKey};

use super::sorter;
use crate::args::set::{Destination, Existing};
use crate::files::{self, DRAFT_PREFIX, Draft, Readers};
use crate::input;
use crate::output::{self, Report, note};
use crate::set::directory::{self, Directory};
use crate::set::{MANIFEST, describe, keys, now};

/// Ninety days.
const FIRST_LIFETIME: u64 = 90 * 24 * 60 * 60;

pub(super) struct Store {
    pub(super) files: Directory,
    signer: SigningKey,
    current: Option<Manifest>,
    name: String,
    /// For how many seconds the next version is valid.
    lifetime: u64,
    /// Two writers would sign two successors of one manifest.
    _lock: File,
}

impl Store {
    /// Opens a directory that may or may not hold a set.
    pub(super) fn create(args: &Destination) -> Result<Self> {
        let signer = keys::signer(&args.key)?;
        files::create_directory(&args.out)?;
        let mut store = Self::lock(&args.out, &args.key, signer, args.expires)?;
        store.name = args.name.clone().unwrap_or(store.name);
        let most = Contents::MAX_NAME_LEN;
        ensure!(store.name.len() <= most, "give a --name of at most {most} bytes");
        Ok(store)
    }

    /// Opens a directory that holds a set.
    pub(super) fn open(args: &Existing) -> Result<(Self, Contents)> {
        let store = Self::lock(&args.set, &args.key, keys::signer(&args.key)?, args.expires)?;
        let set = store.current().cloned().with_context(|| {
            format!("{}: it holds no set: make one with `tacita set publish`", args.set.display())
        })?;
        Ok((store, set))
    }

    /// Checks a set's files as a client will, so that nothing is signed that clients would refuse.
    pub(super) fn check(&self, set: &Contents) -> Result<()> {
        set.segments().iter().try_for_each(|segment| {
            segment.check(&self.files).with_context(|| {
                let path = self.files.path().join(segment.data_file().0);
                format!("{}: it or its index is missing or damaged: restore it, or publish the set again", path.display())
            })
        })
    }

    pub(super) fn current(&self) -> Option<&Contents> {
        self.current.as_ref().map(Manifest::contents)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Writes a segment, unless it would be empty. `tags` are shortened, distinct and in order.
    pub(super) fn write<T: Iterator<Item = Result<Tag>>>(
        &self,
        change: Change,
        parameters: Parameters,
        tags: impl Fn() -> T,
    ) -> Result<Option<Segment>> {
        let (count, capacity) = (sorter::count(tags())?, parameters.capacity());
        ensure!(
            count <= capacity,
            "{count} items do not fit a capacity of {capacity}: publish them all with a larger --capacity"
        );
        if count == 0 {
            return Ok(None);
        }
        let (path, progress) = (self.files.path(), output::progress("Writing", count));
        let tags = tags().zip(0..).map(|(tag, position): (_, u64)| {
            if position % (1 << 16) == 0 {
                progress.set_position(position);
            }
            tag
        });
        let mut data = Draft::new(path, Readers::Anyone)?;
        let (segment, index) =
            Segment::write(change, parameters, count, tags, |part| data.write(part))?;
        data.replace(&path.join(segment.data_file().0))?;
        files::replace(&path.join(segment.index_file().0), &index, Readers::Anyone)?;
        Ok(Some(segment))
    }

    /// Makes `set` the current version.
    pub(super) fn commit(self, set: &Contents) -> Result<Report> {
        let (path, now) = (self.files.path(), now());
        let validity = now..now.saturating_add(self.lifetime);
        let manifest = Manifest::sign(set, validity, self.current.as_ref(), &self.signer)?;
        if let Some(current) = &self.current {
            files::replace(
                &path.join(current.archive_name()),
                current.as_bytes(),
                Readers::Anyone,
            )?;
        }
        files::replace(&path.join(MANIFEST), manifest.as_bytes(), Readers::Anyone)?;

        sweep(path, self.current.iter().chain([&manifest]));
        let (text, json) = describe(&manifest);
        note(format!("published {text}"));
        Ok(Report::done(json))
    }

    fn lock(
        path: &Path,
        key: &Path,
        signer: SigningKey,
        expires: Option<Duration>,
    ) -> Result<Self> {
        let lock = files::lock(path)?;
        let read = |name: &str| {
            let file = path.join(name);
            let bytes = input::read(&file, Manifest::MAX_LEN)?;
            Manifest::from_bytes(&bytes, &signer.verifying_key()).map_err(|error| {
                anyhow!("{}: {error}: use its own key, or another directory", file.display())
            })
        };
        let current =
            path.join(MANIFEST).symlink_metadata().is_ok().then(|| read(MANIFEST)).transpose()?;

        // What a killed command left may be taking the room that this one needs.
        files::sweep_drafts(files::parent(key), "");
        files::sweep(path, |name| name.starts_with(DRAFT_PREFIX));
        if let Some(current) = &current
            && let Ok(previous) = current.previous_name().map(|name| read(&name)).transpose()
        {
            sweep(path, previous.iter().chain([current]));
        }

        let name = match &current {
            Some(manifest) => manifest.contents().name().into(),
            None => path.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into(),
        };
        let last = current.as_ref().map(Manifest::validity);
        let last = last.map_or(FIRST_LIFETIME, |last| last.end.saturating_sub(last.start));
        let lifetime = expires.map_or(last, |time| time.as_secs());
        Ok(Self { files: Directory::new(path), signer, current, name, lifetime, _lock: lock })
    }
}

/// Deletes the segments of all versions but these. The one before the current stays whole, for clients that
/// are in the middle of it.
fn sweep<'a>(path: &Path, kept: impl Iterator<Item = &'a Manifest>) {
    let kept: Vec<_> = kept.map(Manifest::contents).collect();
    files::sweep(path, |name| directory::is_obsolete(name, &kept));
}
