//! What a client keeps between queries: the last manifest, downloaded files, and which it has checked.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ovuf::Error;
use ovuf::set::{Manifest, Segment, VerifyingKey};
use tacita_core::Label;

use crate::files::{self, Draft, Readers};
use crate::input;
use crate::set::directory::files_of;
use crate::set::{MANIFEST, hex, labels};

/// Names the layout, so that a later one can sit beside it.
const VERSION: &str = "v1";

pub(super) struct Cache {
    root: PathBuf,
    signer: VerifyingKey,
    /// The directory for this publisher at this location.
    pub(super) path: PathBuf,
}

impl Cache {
    pub(super) fn open(
        root: Option<&Path>,
        signer: &VerifyingKey,
        location: &[u8],
    ) -> Result<Self> {
        let open = || {
            let root = root.map_or_else(default_root, |root| Ok(root.into()))?.join(VERSION);
            let path = root.join(name(signer, labels::LOCATION, location));
            let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
            made.with_context(|| files::cannot_write(&root))?;
            Draft::new(&path, Readers::Owner)?;
            anyhow::Ok(Self { root, signer: *signer, path })
        };
        open().context(
            "an old version of the set would go unnoticed: give --cache a directory that lasts",
        )
    }

    /// Whether this place has served the set of this name before.
    pub(super) fn has_seen(&self, name: &str) -> bool {
        let bytes = input::read(&self.path.join(MANIFEST), Manifest::MAX_LEN);
        let seen = bytes.ok().and_then(|bytes| Manifest::from_bytes(&bytes, &self.signer).ok());
        seen.is_some_and(|seen| seen.contents().name() == name)
    }

    /// Checks a manifest against the last one from this place and the last one of its name, wherever that
    /// came from. Then it takes their place.
    pub(super) fn advance(
        &self,
        manifest: &Manifest,
        fetch: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let by_name = name(&self.signer, labels::NAME, manifest.contents().name().as_bytes());
        let records = [self.path.join(MANIFEST), self.root.join(format!("{by_name}.{MANIFEST}"))];
        let advice = || {
            let [first, second] = records.each_ref().map(|path| path.display());
            format!(
                "it does not follow the version seen before (if the publisher did start over, delete \
                 {first} and {second})"
            )
        };
        let mut seen = Vec::new();
        for record in records.iter().filter(|record| !matches!(record.try_exists(), Ok(false))) {
            let bytes = input::read(record, Manifest::MAX_LEN)?;
            let earlier = Manifest::from_bytes(&bytes, &self.signer).with_context(advice)?;
            if !seen.contains(earlier.id()) {
                manifest.check_follows(&earlier, &fetch).map_err(|error| {
                    match error.downcast_ref() {
                        Some(
                            Error::Rollback { .. } | Error::Fork(_) | Error::OutOfRange { .. },
                        ) => error.context(advice()),
                        _ => {
                            error.context("cannot follow the chain back to the version seen before")
                        }
                    }
                })?;
            }
            seen.push(*earlier.id());
        }
        if seen != [*manifest.id(); 2] {
            for record in &records {
                files::replace(record, manifest.as_bytes(), Readers::Owner)?;
            }
        }
        Ok(())
    }

    /// Keeps other queries from changing this publisher's part of the cache.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.root.join(name(&self.signer, labels::ID, b"") + ".lock");
        File::options()
            .append(true)
            .create(true)
            .open(&path)
            .with_context(|| files::cannot_write(&path))?;
        files::lock(&path)
    }

    /// Whether the segment's files in `directory` passed a check, and have not been touched since.
    pub(super) fn is_checked(&self, segment: &Segment, directory: &Path) -> bool {
        let noted = input::read(&self.mark(segment), 1 << 10);
        noted.is_ok_and(|noted| {
            stamp(segment, directory).is_some_and(|now| now.as_bytes() == *noted)
        })
    }

    /// Runs a check, and notes it if it passes.
    pub(super) fn check(
        &self,
        segment: &Segment,
        directory: &Path,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let stamp = stamp(segment, directory).unwrap_or_default();
        check()?;
        files::replace(&self.mark(segment), stamp.as_bytes(), Readers::Owner)
    }

    /// Deletes all that is cached of a segment.
    pub(super) fn forget(&self, segment: &Segment) {
        for path in files_of(segment)
            .map(|(name, _)| self.path.join(name))
            .iter()
            .chain([&self.mark(segment)])
        {
            let _ = fs::remove_file(path);
        }
    }

    fn mark(&self, segment: &Segment) -> PathBuf {
        self.path.join(segment.data_file().0).with_extension("checked")
    }
}

fn stamp(segment: &Segment, directory: &Path) -> Option<String> {
    files_of(segment).iter().map(|(name, _)| files::stamp(&directory.join(name))).collect()
}

fn name(signer: &VerifyingKey, label: Label, value: &[u8]) -> String {
    let mut hash = labels::transcript();
    hex(&hash.absorb(labels::SIGNER, &signer.to_bytes()).absorb(label, value).digest(labels::ID)
        [..16])
}

fn default_root() -> Result<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let root = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(root.context("there is no home directory")?.join("tacita/sets"))
}
