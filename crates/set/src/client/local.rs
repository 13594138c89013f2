//! The client's checked copy of a set, and keeping it up to date. All of this blocks.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ovuf::set::{Segment, Source};
use tacita_system::now;

use super::accept::Judge;
use super::cache::Cache;
use super::network::Network;
use super::origin::Origin;
use super::settings::Settings;
use super::web::Web;
use crate::directory::{Directory, files_of};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Progress, Task};
use crate::machine::{Expected, MANIFEST, Set, Version};

/// So many times a download moves on to a newer version, before it gives up on a publisher that outruns it.
const RESTARTS: usize = 4;

pub(super) struct Local {
    origin: Origin,
    expected: Expected,
    cache_root: Option<PathBuf>,
    refresh_after: Duration,
    fetch_buckets: bool,
    observer: Observer,
    /// The last version accepted. With it, a running client refuses a rollback even if its cache is wiped.
    latest: Option<Version>,
    /// When that was read, unless a later try has failed.
    read_at: Option<Instant>,
    /// The last version whose files were opened.
    prepared: Option<Set>,
    /// When and how the last try to get the current set failed, if it did.
    failure: Option<(Instant, ErrorKind, String)>,
}

/// The set's own directory or else the cache's, and a web server for the files that were not downloaded.
struct Files {
    directory: Directory,
    buckets: Option<Arc<Web>>,
}

/// Tells how far the check of a data file has come.
struct Watched<'a> {
    directory: &'a Directory,
    data: &'a str,
    progress: Progress<'a>,
}

impl Local {
    pub(super) fn new(settings: &Settings, network: Network) -> Result<Self> {
        Ok(Self {
            origin: Origin::new(settings, network)?,
            expected: settings.expected.clone(),
            cache_root: settings.cache.clone(),
            refresh_after: settings.refresh_after,
            fetch_buckets: settings.fetch_buckets,
            observer: settings.observer.clone(),
            latest: None,
            read_at: None,
            prepared: None,
            failure: None,
        })
    }

    /// The set for a lookup that began at `began`.
    ///
    /// Lookups wait their turn here. Those that waited through a failure share it, or a silent host would
    /// hold each of them for a whole time-out, one after another.
    pub(super) fn current(&mut self, began: Instant) -> Result<Set> {
        if let Some((_, kind, text)) = self.failure.as_ref().filter(|(at, ..)| *at > began) {
            return Err(Error::caused(kind.clone(), text.clone()));
        }
        let set = self.fetch_current();
        let error = set.as_ref().err();
        self.failure = error.map(|e| (Instant::now(), e.kind().clone(), format!("{e:#}")));
        set
    }

    fn fetch_current(&mut self) -> Result<Set> {
        let is_recent = self.read_at.is_some_and(|time| time.elapsed() < self.refresh_after);
        let mut version = match &self.latest {
            Some(latest) if is_recent && latest.manifest().check_fresh(now()).is_ok() => {
                latest.clone()
            }
            _ => self.refresh()?,
        };
        for _ in 0..RESTARTS {
            let error = match self.prepare(&version) {
                Err(error) if error.is_missing_file() => error,
                set => return set,
            };
            // A compaction deletes the files of earlier versions.
            let latest = self.refresh()?;
            if latest.manifest().id() == version.manifest().id() {
                return Err(error);
            }
            version = latest;
        }
        self.prepare(&version)
    }

    /// Reads the manifest, and accepts it only if it is fresh and follows what was seen before.
    pub(super) fn refresh(&mut self) -> Result<Version> {
        // Even if the manifest is the same, its files are looked at again, in case they have been touched.
        (self.read_at, self.prepared) = (None, None);
        let (origin, cache) = self.locate()?;
        // Without the lock, another client could record a later version between our reading and our check.
        let _lock = cache.lock(&self.observer)?;
        let (read_at, file) = (Instant::now(), origin.read_manifest(MANIFEST)?);
        let Self { expected, latest, observer, .. } = &*self;
        let judge =
            Judge { origin: &origin, cache: &cache, expected, latest: latest.as_ref(), observer };
        let version = judge.accept(&file).map_err(|error| match error.kind() {
            ErrorKind::DamagedCache | ErrorKind::NoCache | ErrorKind::Io => error,
            _ => error.at(origin.show(MANIFEST)),
        })?;
        (self.latest, self.read_at) = (Some(version.clone()), Some(read_at));
        Ok(version)
    }

    /// Downloads and checks the segments that are new, and opens them all.
    pub(super) fn prepare(&mut self, version: &Version) -> Result<Set> {
        let manifest = version.manifest();
        if let Some(set) = self.prepared.as_ref().filter(|set| set.manifest().id() == manifest.id())
        {
            return Ok(set.clone());
        }
        let (origin, cache) = self.locate()?;
        // Once the files are open, no other client's sweep can take them away.
        let _lock = cache.lock(&self.observer)?;
        cache.sweep(manifest);
        let files = match &origin {
            Origin::Disk(path) => Files { directory: Directory::new(path), buckets: None },
            Origin::Web(web) => Files {
                directory: Directory::new(cache.path()),
                buckets: self.fetch_buckets.then(|| Arc::clone(web)),
            },
        };
        for segment in manifest.contents().segments() {
            self.prepare_segment(segment, &files.directory, &origin, &cache)?;
        }
        Ok(self.prepared.insert(version.assume_checked(files)).clone())
    }

    /// A lookup found damage, so the next will download and check afresh. Returns whose fault that was.
    pub(super) fn distrust(&mut self, set: &Set, error: Error) -> Error {
        self.prepared = None;
        let Ok((origin, cache)) = self.locate() else { return error };
        if let Ok(_lock) = cache.lock(&self.observer) {
            set.manifest().contents().segments().iter().for_each(|segment| cache.forget(segment));
        }
        match origin {
            // These very files have passed their check.
            Origin::Web(_) if !self.fetch_buckets => {
                let advice = "its files have been dropped, so try again";
                Error::caused(ErrorKind::DamagedCache, advice).at(cache.path().display())
            }
            _ => error,
        }
    }

    fn locate(&self) -> Result<(Origin, Cache)> {
        let (origin, publisher) = (self.origin.resolve()?, self.expected.publisher());
        let cache = Cache::open(self.cache_root.as_deref(), publisher, origin.location())?;
        Ok((origin, cache))
    }

    fn prepare_segment(
        &self,
        segment: &Segment,
        directory: &Directory,
        origin: &Origin,
        cache: &Cache,
    ) -> Result<()> {
        let files @ [(index, index_len), (data, data_len)] = files_of(segment);
        let path = directory.path();
        let open = || [index, data].into_iter().try_for_each(|name| directory.open(name).map(drop));
        if cache.is_checked(segment, path) {
            return open();
        }
        let check = || {
            let progress = self.observer.begin(Task::Check, 0, Some(data_len));
            let watched = Watched { directory, data, progress };
            let checked =
                cache.check(segment, path, || open().and_then(|()| segment.check(&watched)));
            checked.map_err(|error| error.at(origin.show(data)))
        };
        let Origin::Web(web) = origin else { return check() };
        if self.fetch_buckets {
            cache.keep_index(segment, || web.download(index, index_len, path))?;
            return directory.open(index).map(drop);
        }
        let download = || files.iter().try_for_each(|&(name, len)| web.download(name, len, path));
        let check = || check().inspect_err(|_| cache.forget(segment));
        download()?;
        // The damage may have been in the cache, so a failed check earns one fresh download.
        check().or_else(|_| download().and_then(|()| check()))
    }
}

impl Source for Files {
    type Error = Error;

    fn read(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match &self.buckets {
            Some(web) if !self.directory.is_open(name) => web.read_range(name, offset, buffer),
            _ => self.directory.read(name, offset, buffer),
        }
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
