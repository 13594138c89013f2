//! The client's checked copy of a set, and keeping it up to date. All of this blocks.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tacita_system::now;

use super::accept::accept;
use super::cache::Cache;
use super::network::Network;
use super::origin::Origin;
use super::settings::Settings;
use super::stock::Stock;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Observer;
use crate::machine::{Expected, MANIFEST, Set, Version};
use crate::policy::Fetch;
use crate::tables::{Offer, Table};

pub(super) struct Local {
    pub(super) origin: Origin,
    expected: Expected,
    cache_root: Option<PathBuf>,
    refresh_after: Duration,
    keep_connections: bool,
    observer: Observer,
    /// The last version accepted. With it, a running client refuses a rollback even if its cache is wiped.
    latest: Option<Version>,
    /// When that was read, unless a later try has failed.
    read_at: Option<Instant>,
    /// The last version whose files were opened.
    prepared: Option<Set>,
    /// Those that it retrieves from. They take long to read, and so outlast a refresh.
    tables: Vec<Table>,
    /// When and how the last try to get the manifest or the files failed, if it did.
    failure: Option<(Instant, ErrorKind, String)>,
}

impl Local {
    pub(super) fn new(settings: &Settings, network: Network) -> Result<Self> {
        Ok(Self {
            origin: Origin::new(settings, network)?,
            expected: settings.expected.clone(),
            cache_root: settings.cache.clone(),
            refresh_after: settings.refresh_after,
            keep_connections: settings.keep_connections,
            tables: Vec::new(),
            observer: settings.observer.clone(),
            latest: None,
            read_at: None,
            prepared: None,
            failure: None,
        })
    }

    /// The last version, unless it is time to read the manifest again.
    pub(super) fn recent(&self) -> Option<Version> {
        let is_recent = self.read_at.is_some_and(|time| time.elapsed() < self.refresh_after);
        self.latest
            .clone()
            .filter(|latest| is_recent && latest.manifest().check_fresh(now()).is_ok())
    }

    /// This version, if all of its files are open already.
    pub(super) fn downloaded(&self, version: &Version) -> Option<Set> {
        self.prepared_with(version, &[])
    }

    /// The version for a lookup that began at `began`.
    pub(super) fn current(&mut self, began: Instant) -> Result<Version> {
        self.in_turn(began, |local| local.recent().map_or_else(|| local.refresh(), Ok))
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
        let version = accept(&file, (&origin, &cache), expected, latest.as_ref(), observer)
            .map_err(|error| match error.kind() {
                ErrorKind::DamagedCache | ErrorKind::NoCache | ErrorKind::Io => error,
                _ => error.at(origin.show(MANIFEST)),
            })?;
        (self.latest, self.read_at) = (Some(version.clone()), Some(read_at));
        Ok(version)
    }

    /// The segments whose rows a query of so many items had better retrieve.
    pub(super) fn choose(&self, version: &Version, fetch: Fetch, items: u64) -> Result<Vec<Offer>> {
        let (origin, cache) = self.locate()?;
        fetch.choose(version.manifest().contents(), |offer| {
            matches!(origin, Origin::Web(_))
                && offer.pays(items, |name, len| cache.lacks(name, len), cache.spent(offer))
        })
    }

    /// Gets and checks these tables, and the files of all other segments. Returns the set
    /// with the bytes that were downloaded.
    pub(super) fn prepare(
        &mut self,
        began: Instant,
        version: &Version,
        offers: &[Offer],
    ) -> Result<(Set, u64)> {
        let prepared = self.in_turn(began, |local| {
            if let Some(set) = local.prepared_with(version, offers) {
                return Ok((set, 0));
            }
            let (origin, cache) = local.locate()?;
            let stock = Stock::open(&origin, &cache, &local.observer, version)?;
            let mut tables: Vec<Table> = Vec::new();
            for offer in offers {
                let known = tables.iter().chain(&local.tables).find(|table| offer.is_for(table));
                tables.push(known.cloned().map_or_else(|| stock.table(offer), Ok)?);
            }
            let version = version.retrieving(tables.clone());
            version.downloads().try_for_each(|segment| stock.segment(segment))?;
            let (downloaded, set) =
                (stock.downloaded.get(), version.assume_checked(stock.directory));
            (local.prepared, local.tables) = (Some(set.clone()), tables);
            Ok((set, downloaded))
        });
        // The host may be the query server too, which must not see when the search ends.
        if let (Origin::Web(web), false) = (&self.origin, self.keep_connections) {
            web.hang_up();
        }
        prepared
    }

    /// Notes that each of this set's tables has given rows for so many items.
    pub(super) fn spend(&self, set: &Set, items: u64) {
        let Ok((_, cache)) = self.locate() else { return };
        let offers = Offer::all(set.manifest().contents());
        for offer in offers.filter(|offer| set.table_of(offer.segment()).is_some()) {
            cache.spend(&offer, items);
        }
    }

    /// Checks all of the current version, and each table against its segment.
    pub(super) fn audit(&mut self) -> Result<Version> {
        let (version, (origin, cache)) = (self.refresh()?, self.locate()?);
        let stock = Stock::open(&origin, &cache, &self.observer, &version)?;
        version.downloads().try_for_each(|segment| stock.segment(segment))?;
        Offer::all(version.manifest().contents()).try_for_each(|offer| stock.audit(&offer))?;
        Ok(version)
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
            Origin::Web(_) => {
                let advice = "its files have been dropped, so try again";
                Error::caused(ErrorKind::DamagedCache, advice).at(cache.path().display())
            }
            Origin::Disk(_) => error,
        }
    }

    fn locate(&self) -> Result<(Origin, Cache)> {
        let (origin, publisher) = (self.origin.resolve()?, self.expected.publisher());
        let cache = Cache::open(self.cache_root.as_deref(), publisher, origin.location())?;
        Ok((origin, cache))
    }

    fn prepared_with(&self, version: &Version, offers: &[Offer]) -> Option<Set> {
        self.prepared.clone().filter(|set| {
            set.manifest().id() == version.manifest().id()
                && set.tables.iter().map(Table::id).eq(offers.iter().map(Offer::id))
        })
    }

    /// Lookups wait their turn here. Those that waited through a failure share it, or a silent host would
    /// hold each of them for a whole time-out, one after another.
    fn in_turn<T>(
        &mut self,
        began: Instant,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if let Some((_, kind, text)) = self.failure.as_ref().filter(|(at, ..)| *at > began) {
            return Err(Error::caused(kind.clone(), text.clone()));
        }
        let done = work(self);
        // A file that is missing costs no wait, and each lookup must be free to move on to a later version.
        let error = done.as_ref().err().filter(|error| !error.is_missing_file());
        self.failure = error.map(|e| (Instant::now(), e.kind().clone(), format!("{e:#}")));
        done
    }
}
