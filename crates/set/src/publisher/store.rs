//! A set's directory, from the publisher's side.
//!
//! Every file is whole and on disk before the manifest names it, and the manifest changes in one rename.
//! So a process that is killed at any moment leaves the earlier version as it was.

use std::path::Path;

use ovuf::PublicKey;
use ovuf::set::{Change, Contents, Entry, Manifest, Parameters, Rules, Segment, SigningKey};
use tacita_system::files::{self, Draft, Readers};

use super::settings::Settings;
use super::sorter::{self, Sorted};
use super::tabulate::{Tables, Tabulator};
use crate::directory::{self, Directory};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};
use crate::keys;
use crate::machine::MANIFEST;

/// Ninety days.
const FIRST_LIFETIME: u64 = 90 * 24 * 60 * 60;
/// So many tags are written between two events.
const TAGS_PER_EVENT: u64 = 1 << 16;

pub(super) type Tags<'a> = Box<dyn Iterator<Item = Result<Entry>> + 'a>;

pub(super) struct Store {
    pub(super) files: Directory,
    pub(super) observer: Observer,
    signer: SigningKey,
    current: Option<Manifest>,
    name: String,
    tables: Tables,
    /// For how many seconds the next version is valid.
    lifetime: u64,
    /// Two writers would sign two successors of one manifest.
    _lock: files::Lock,
}

impl Store {
    /// Opens a directory that may or may not hold a set, and makes it if need be.
    pub(super) fn create(
        path: &Path,
        key_file: &Path,
        settings: &Settings,
        observer: &Observer,
    ) -> Result<Self> {
        let signer = keys::signer(key_file)?;
        files::create_directory(path)?;
        Self::lock(path, key_file, signer, settings, observer)
    }

    /// Opens a directory that holds a set.
    pub(super) fn open(
        path: &Path,
        key_file: &Path,
        settings: &Settings,
        observer: &Observer,
    ) -> Result<(Self, Contents)> {
        let store = Self::lock(path, key_file, keys::signer(key_file)?, settings, observer)?;
        let set = store.current().cloned();
        Ok((store, set.ok_or_else(|| Error::from(ErrorKind::NoSet).at(path.display()))?))
    }

    /// Checks a set's files as a client will, so that nothing is signed that clients would refuse.
    pub(super) fn check(&self, set: &Contents) -> Result<()> {
        set.segments().iter().try_for_each(|segment| {
            segment.check(&self.files).map_err(|error| {
                error
                    .at("it or its index is missing or damaged: restore it, or publish the set again")
                    .at(self.files.path().join(segment.data_file().0).display())
            })
        })
    }

    pub(super) fn current(&self) -> Option<&Contents> {
        self.current.as_ref().map(Manifest::contents)
    }

    /// Writes all of a set, as one segment.
    pub(super) fn write_whole(
        &self,
        key: &PublicKey,
        rules: Rules,
        parameters: Parameters,
        tags: &Sorted,
    ) -> Result<Contents> {
        let mut set = Contents::new(&self.name, key, rules, parameters)?;
        let segment =
            self.write(Change::Add, parameters, &|| Box::new(tags.shortened(parameters)))?;
        set.append(&[segment.ok_or(ErrorKind::NoItems)?])?;
        Ok(set)
    }

    /// Writes a segment, unless it would be empty. `tags` are shortened, distinct and in order. They are
    /// read twice, since a segment's shape depends on their number.
    pub(super) fn write<'a>(
        &self,
        change: Change,
        parameters: Parameters,
        tags: &dyn Fn() -> Tags<'a>,
    ) -> Result<Option<Segment>> {
        let (count, capacity) = (sorter::count(tags())?, parameters.capacity());
        if count > capacity {
            return Err(ErrorKind::OverCapacity { count, capacity }.into());
        }
        if count == 0 {
            return Ok(None);
        }
        let (path, progress) =
            (self.files.path(), self.observer.begin(Task::Write, 0, Some(count)));
        let tags = tags().zip(1..).map(|(tag, position): (_, u64)| {
            if position % TAGS_PER_EVENT == 0 {
                progress.reach(position);
                self.observer.go_on()?;
            }
            tag
        });
        let mut data = Draft::new(path, Readers::Anyone)?;
        let (segment, index) =
            Segment::write(change, parameters, count, tags, |part| Ok(data.write(part)?))?;
        data.replace(&path.join(segment.data_file().0))?;
        files::replace(&path.join(segment.index_file().0), &index, Readers::Anyone)?;
        Ok(Some(segment))
    }

    /// Gives a set the tables that it lacks. That can take minutes.
    pub(super) fn tabulate(&self, set: &Contents) -> Result<Contents> {
        let tabulator = Tabulator { files: &self.files, observer: &self.observer };
        tabulator.complete(set, self.current(), &self.tables)
    }

    /// Makes `set` the current version, with its tables.
    pub(super) fn commit(self, set: &Contents) -> Result<Manifest> {
        let set = &self.tabulate(set)?;
        let (path, now) = (self.files.path(), tacita_system::now());
        let validity = now..now.saturating_add(self.lifetime);
        let manifest = Manifest::sign(set, validity, self.current.as_ref(), &self.signer)?;
        self.observer.go_on()?;
        if let Some(current) = &self.current {
            files::replace(
                &path.join(current.archive_name()),
                current.as_bytes(),
                Readers::Anyone,
            )?;
        }
        files::replace(&path.join(MANIFEST), manifest.as_bytes(), Readers::Anyone)?;
        sweep(path, &manifest, self.current.as_ref());
        Ok(manifest)
    }

    fn lock(
        path: &Path,
        key_file: &Path,
        signer: SigningKey,
        settings: &Settings,
        observer: &Observer,
    ) -> Result<Self> {
        let lock = observer.lock(path)?;
        let read = |name: &str| {
            let file = path.join(name);
            let bytes = files::read(&file, Manifest::MAX_LEN)?;
            Manifest::from_bytes(&bytes, &signer.verifying_key()).map_err(|error| {
                Error::setting(format!("{error}: use its own key, or another directory"))
                    .at(file.display())
            })
        };
        let current =
            path.join(MANIFEST).symlink_metadata().is_ok().then(|| read(MANIFEST)).transpose()?;

        // What a killed process left may be taking the room that this one needs.
        files::sweep_drafts(files::parent(key_file), "");
        directory::sweep_drafts(path);
        if let Some(current) = &current
            && let Ok(previous) = current.previous_name().map(|name| read(&name)).transpose()
        {
            sweep(path, current, previous.as_ref());
        }

        let name: String = match (&settings.name, &current) {
            (Some(name), _) => name.clone(),
            (None, Some(manifest)) => manifest.contents().name().into(),
            (None, None) => {
                path.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into()
            }
        };
        if name.len() > Contents::MAX_NAME_LEN {
            return Err(ErrorKind::NameTooLong.into());
        }
        let last = current.as_ref().map(Manifest::validity);
        let last = last.map_or(FIRST_LIFETIME, |last| last.end.saturating_sub(last.start));
        let lifetime = settings.lifetime.map_or(last, |time| time.as_secs());
        if lifetime == 0 {
            return Err(Error::setting("a version must last for at least a second"));
        }
        let (files, observer) = (Directory::new(path), observer.clone());
        let tables = settings.tables.clone();
        Ok(Self { files, observer, signer, current, name, tables, lifetime, _lock: lock })
    }
}

/// Deletes the segments of all versions but these. The one before the current stays whole, for clients that
/// are in the middle of it.
fn sweep(path: &Path, current: &Manifest, previous: Option<&Manifest>) {
    directory::sweep_segments(path, &[current, previous.unwrap_or(current)]);
}
