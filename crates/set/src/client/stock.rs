//! Getting the files of one version into the cache, and checking them. All of this blocks.

use std::cell::Cell;
use std::fs;

use ovuf::set::{Segment, Source};
use tacita_system::files;

use super::cache::Cache;
use super::origin::Origin;
use crate::directory::Directory;
use crate::error::{Error, Result};
use crate::event::{Observer, Progress, Task};
use crate::machine::Version;
use crate::set::files_of;
use crate::system;
use crate::tables::{Blocks, Offer, Table};

pub(super) struct Stock<'a> {
    origin: &'a Origin,
    cache: &'a Cache,
    observer: &'a Observer,
    /// The set's own, or else the cache's.
    pub(super) directory: Directory,
    /// The bytes that have been downloaded.
    pub(super) downloaded: Cell<u64>,
    /// Once the files are open, no other client's sweep can take them away.
    _lock: files::Lock,
}

/// Tells how far the check of a data file has come.
struct Watched<'a> {
    directory: &'a Directory,
    data: &'a str,
    progress: Progress<'a>,
}

impl<'a> Stock<'a> {
    pub(super) fn open(
        origin: &'a Origin,
        cache: &'a Cache,
        observer: &'a Observer,
        version: &Version,
    ) -> Result<Self> {
        let lock = cache.lock(observer)?;
        cache.sweep(version.manifest());
        let directory = Directory::new(match origin {
            Origin::Disk(path) => path,
            Origin::Web(_) => cache.path(),
        });
        Ok(Self { origin, cache, observer, directory, downloaded: Cell::new(0), _lock: lock })
    }

    /// Downloads and checks a segment unless that has been done, and opens its files.
    pub(super) fn segment(&self, segment: &Segment) -> Result<()> {
        let Self { origin, cache, directory, .. } = self;
        let files @ [(index, _), (data, data_len)] = files_of(segment);
        let open = || [index, data].into_iter().try_for_each(|name| directory.open(name).map(drop));
        if cache.is_checked(segment, directory.path()) {
            return open();
        }
        let check = || {
            let progress = self.observer.begin(Task::Check, 0, Some(data_len));
            let watched = Watched { directory, data, progress };
            let checked = cache
                .check(segment, directory.path(), || open().and_then(|()| segment.check(&watched)));
            checked.map_err(|error| error.at(origin.show(data)))
        };
        self.fetch(&files, check, || cache.forget(segment))
    }

    /// Downloads a table unless it is here, and checks it.
    pub(super) fn table(&self, offer: &Offer) -> Result<Table> {
        let (name, len) = offer.file();
        let path = self.directory.path().join(&name);
        let read = || {
            let file = files::read(&path, offer.shape.table_len())?;
            offer.read(&file).map_err(|error| error.at(self.origin.show(&name)))
        };
        self.fetch(&[(&name, len)], read, || _ = fs::remove_file(&path))
    }

    /// Confirms that a table was made from its segment, whose files must be open.
    pub(super) fn audit(&self, offer: &Offer) -> Result<()> {
        let (table, read) = (self.table(offer)?, self.directory.reader());
        let progress = self.observer.begin(Task::Audit, 0, Some(offer.shape.blocks() as u64));
        let blocks = Blocks::new(&offer.segment, offer.shape, &read)?;
        let audited = blocks.audit(&table, &mut system::rng()?, &|done| progress.reach(done));
        audited.map_err(|error| error.at(self.origin.show(&offer.file().0)))
    }

    /// `forget` deletes the cache's copy of the files.
    fn fetch<T>(
        &self,
        files: &[(&str, u64)],
        check: impl Fn() -> Result<T>,
        forget: impl Fn(),
    ) -> Result<T> {
        let Origin::Web(web) = self.origin else { return check() };
        let download = || {
            files.iter().try_for_each(|&(name, len)| {
                self.downloaded.update(|bytes| bytes + self.cache.lacks(name, len));
                web.download(name, len, self.directory.path())
            })
        };
        let check = || check().inspect_err(|_| forget());
        download()?;
        // The damage may have been in the cache, so a failed check earns one fresh download.
        check().or_else(|_| download().and_then(|()| check()))
    }
}

impl Source for Watched<'_> {
    type Error = Error;

    fn read(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        if name == self.data {
            self.progress.reach(offset);
        }
        self.directory.read(name, offset, buffer)
    }
}
