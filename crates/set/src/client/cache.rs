//! What a client keeps between runs: the last manifest, downloaded files, and which it has checked.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use ovuf::set::{Manifest, Segment, VerifyingKey};
use tacita_system::files::{self, Draft, Readers, cannot_write};

use crate::directory;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Observer;
use crate::keys::PublisherKey;
use crate::machine::MANIFEST;
use crate::policy::{parse_spent, record_spent, scope};
use crate::set::files_of;
use crate::tables::Offer;
use crate::{labels, system};

/// Names the layout, so that a later one can sit beside it.
const VERSION: &str = "v1";
const MAX_MARK_LEN: usize = 1 << 10;

pub(super) struct Cache {
    root: PathBuf,
    signer: VerifyingKey,
    /// The directory for this publisher at this location.
    path: PathBuf,
}

/// The files with the last manifest from this location, and the last of a name wherever it came from.
///
/// With only the first, a host could roll a set back by moving it. With only the second, by renaming it.
pub(super) struct Records<'a> {
    cache: &'a Cache,
    paths: [PathBuf; 2],
}

impl Cache {
    pub(super) fn open(
        root: Option<&Path>,
        publisher: &PublisherKey,
        location: &[u8],
    ) -> Result<Self> {
        let signer = *publisher.verifying_key();
        let open = || -> Result<Self> {
            let root = root.map_or_else(default_root, |root| Ok(root.into()))?.join(VERSION);
            let path = root.join(scope(&signer, labels::LOCATION, location));
            files::create_private_directory(&path).map_err(cannot_write(&root))?;
            Draft::new(&path, Readers::Owner)?;
            Ok(Self { root, signer, path })
        };
        open().map_err(|error| Error::caused(ErrorKind::NoCache, error))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Keeps other clients from changing this publisher's part of the cache.
    pub(super) fn lock(&self, observer: &Observer) -> Result<files::Lock> {
        let path = self.root.join(scope(&self.signer, labels::ID, b"") + ".lock");
        File::options().append(true).create(true).open(&path).map_err(cannot_write(&path))?;
        Ok(observer.lock(&path)?)
    }

    /// The last manifest from this location, if that can be read.
    pub(super) fn last_here(&self) -> Option<Manifest> {
        let bytes = files::read(&self.path.join(MANIFEST), Manifest::MAX_LEN).ok()?;
        Manifest::from_bytes(&bytes, &self.signer).ok()
    }

    pub(super) fn records(&self, set: &str) -> Records<'_> {
        let by_name = format!("{}.{MANIFEST}", scope(&self.signer, labels::NAME, set.as_bytes()));
        Records { cache: self, paths: [self.path.join(MANIFEST), self.root.join(by_name)] }
    }

    /// Deletes what neither this version needs, nor a later one that another client has recorded since.
    pub(super) fn sweep(&self, manifest: &Manifest) {
        directory::sweep_drafts(&self.path);
        let recorded = self.last_here();
        directory::sweep_segments(&self.path, &[manifest, recorded.as_ref().unwrap_or(manifest)]);
    }

    /// Whether the segment's files in `directory` passed a check, and have not been touched since.
    pub(super) fn is_checked(&self, segment: &Segment, directory: &Path) -> bool {
        let noted = files::read(&self.mark(segment), MAX_MARK_LEN).ok();
        noted
            .zip(stamp(segment, directory))
            .is_some_and(|(noted, stamp)| stamp.as_bytes() == *noted)
    }

    /// How much of a file has not been downloaded.
    pub(super) fn lacks(&self, name: &str, len: u64) -> u64 {
        let have = |name: &str| Some(self.path.join(name).metadata().ok()?.len());
        let have = have(name).filter(|&have| have == len).or_else(|| have(&format!("{name}.part")));
        len.checked_sub(have.unwrap_or(0)).unwrap_or(len)
    }

    pub(super) fn spent(&self, offer: &Offer) -> u64 {
        parse_spent(&files::read(&self.record_of(offer), MAX_MARK_LEN).unwrap_or_default())
    }

    /// The record only guides a choice, so this takes no lock, and may fail.
    pub(super) fn spend(&self, offer: &Offer, items: u64) {
        let record = record_spent(self.spent(offer).saturating_add(offer.cost(items)));
        let _ = files::replace(&self.record_of(offer), record.as_bytes(), Readers::Owner);
    }

    /// Runs a check, and notes it if it passes.
    pub(super) fn check(
        &self,
        segment: &Segment,
        directory: &Path,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // Taken first, so that a change during the check voids it.
        let stamp = stamp(segment, directory);
        check()?;
        Ok(files::replace(
            &self.mark(segment),
            stamp.unwrap_or_default().as_bytes(),
            Readers::Owner,
        )?)
    }

    /// Deletes all that is cached of a segment.
    pub(super) fn forget(&self, segment: &Segment) {
        let [index, data] = files_of(segment).map(|(name, _)| self.path.join(name));
        for path in [index, data, self.mark(segment)] {
            let _ = fs::remove_file(path);
        }
    }

    fn record_of(&self, offer: &Offer) -> PathBuf {
        self.path.join(offer.file().0).with_extension("spent")
    }

    fn mark(&self, segment: &Segment) -> PathBuf {
        self.path.join(segment.data_file().0).with_extension("checked")
    }
}

impl Records<'_> {
    /// A record that is there but cannot be read is an error, since it may have been of a later version.
    pub(super) fn read(&self) -> Result<Vec<Manifest>> {
        let read = |path: &PathBuf| {
            let damaged = || {
                let advice = "delete this file, which records the last version seen";
                Error::caused(ErrorKind::DamagedCache, advice).at(path.display())
            };
            let bytes =
                files::read(path, Manifest::MAX_LEN).map_err(|error| match error.kind() {
                    io::ErrorKind::FileTooLarge => damaged(),
                    _ => Error::caused(ErrorKind::NoCache, error),
                })?;
            Manifest::from_bytes(&bytes, &self.cache.signer).map_err(|_| damaged())
        };
        self.paths.iter().filter(|path| !matches!(path.try_exists(), Ok(false))).map(read).collect()
    }

    pub(super) fn write(&self, manifest: &Manifest) -> Result<()> {
        for path in &self.paths {
            if !files::read(path, Manifest::MAX_LEN).is_ok_and(|old| *old == manifest.as_bytes()) {
                files::replace(path, manifest.as_bytes(), Readers::Owner)?;
            }
        }
        Ok(())
    }
}

fn stamp(segment: &Segment, directory: &Path) -> Option<String> {
    files_of(segment).iter().map(|(name, _)| files::stamp(&directory.join(name))).collect()
}

fn default_root() -> Result<PathBuf> {
    Ok(system::own_directory("XDG_CACHE_HOME", ".cache")?.join("sets"))
}
