//! One lookup, from the choice between download and retrieval to its answers.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::local::Local;
use super::remote::{Remote, Shared};
use super::settings::Fetch;
use crate::answers::Answers;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::machine::{Lookup, Set, Version};
use crate::query::{Query, Questions};
use crate::refusal::Refusal;
use crate::system::{self, offload, offload_unless};
use crate::tables::{Offer, Table};

/// So many times a lookup moves on to a newer version or to a download, before it gives up.
const RESTARTS: usize = 5;
/// Texts of so many bytes in all are normalised in less time than it takes to wake another thread.
const QUICK_LEN: usize = 256;

/// What all of a client's lookups share.
pub(super) struct Home {
    pub(super) local: Arc<Mutex<Local>>,
    pub(super) remote: Remote,
    pub(super) fetch: Fetch,
    /// Each lookup has its caller's thread to itself, and so may read files there.
    pub(super) is_blocking: bool,
    pub(super) observer: Observer,
}

pub(super) struct Trip<'a> {
    home: &'a Home,
    query: Query,
    began: Instant,
    /// The values that have been paid for, which a later version may still take.
    lookup: Option<Shared>,
    /// The tables that the last try could get no rows of, and those that are downloaded for that reason.
    failed: Vec<[u8; 32]>,
    shunned: Vec<[u8; 32]>,
    traffic: usize,
    downloaded: u64,
}

impl Home {
    /// The lock goes with the work, so it is held to the end even if this future is dropped.
    pub(super) async fn with_local<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Local) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut local = Arc::clone(&self.local).lock_owned().await;
        offload(move || work(&mut local)).await
    }

    /// What a resident client has at hand, with no need to wake another thread.
    fn at_hand<T>(&self, look: impl FnOnce(&Local) -> Option<T>) -> Option<T> {
        look(&*self.local.try_lock().ok()?)
    }
}

impl<'a> Trip<'a> {
    pub(super) fn new(home: &'a Home, query: Query) -> Self {
        let (began, failed, shunned) = (Instant::now(), Vec::new(), Vec::new());
        Self { home, query, began, lookup: None, failed, shunned, traffic: 0, downloaded: 0 }
    }

    /// In this version, or else in the current one.
    pub(super) async fn run(mut self, version: Option<Version>) -> Result<Answers> {
        if self.query.is_for_evidence && self.home.fetch == Fetch::Private {
            return Err(Error::setting("evidence needs the whole set, and not rows of it"));
        }
        let set = self.persist(version).await;
        // The search of a downloaded set takes a time that depends on the items. It begins only now.
        let is_connected = self.home.remote.rest();
        self.find(set?, is_connected).await
    }

    /// No failure here depends on the items, so neither does the choice to try again.
    async fn persist(&mut self, fixed: Option<Version>) -> Result<Set> {
        let (home, began, may_move) = (self.home, self.began, fixed.is_none());
        let mut version = match fixed.or_else(|| home.at_hand(Local::recent)) {
            Some(version) => version,
            None => home.with_local(move |local| local.current(began)).await?,
        };
        for _ in 0..RESTARTS {
            let error = match self.ask(&version).await {
                Ok(set) => return Ok(set),
                Err(error) => error,
            };
            let failed = std::mem::take(&mut self.failed);
            if may_move && (is_of_the_key(&error) || is_of_the_files(&error)) {
                let latest = home.with_local(Local::refresh).await?;
                let [old, new] = [&version, &latest].map(Version::manifest);
                let has_new_key = old.contents().key() != new.contents().key();
                if old.id() != new.id() && (has_new_key || !is_of_the_key(&error)) {
                    version = latest;
                    continue;
                }
            }
            if failed.is_empty() || home.fetch != Fetch::Auto {
                return Err(error);
            }
            home.observer.tell(Event::Downloading(&error));
            self.shunned.extend(failed);
        }
        self.ask(&version).await
    }

    /// Gets all that a lookup in this version needs from others.
    async fn ask(&mut self, version: &Version) -> Result<Set> {
        let (query, rules) = (self.query.clone(), version.manifest().contents().rules());
        let texts = &query.texts;
        let is_quick =
            texts.len() <= QUICK_LEN && texts.iter().map(|t| t.len()).sum::<usize>() <= QUICK_LEN;
        let normalise = move || Questions::new(query, rules, &mut system::rng()?);
        // The first phone number loads every numbering plan.
        let questions =
            offload_unless(is_quick && !rules.has(crate::Rule::Phone), normalise).await?;

        let items = questions.padded_len() as u64;
        let set = match self.home.at_hand(|local| local.downloaded(version)) {
            Some(set) => set,
            None => self.prepare(version, items).await?,
        };
        let lookup = match self.lookup.take().filter(|lookup| lookup.move_to(&set)) {
            Some(lookup) => lookup,
            None => {
                Shared::new(Lookup::asking(&set, questions, tacita_system::now(), system::rng()?)?)
            }
        };
        let lookup = self.lookup.insert(lookup);
        if let Err(error) = self.home.remote.evaluate(lookup, &mut self.traffic).await {
            // A proxy may pass the question whether there are rows, and not the request for them. A lie stays an error.
            match lookup.next_table().filter(|_| !matches!(error.kind(), ErrorKind::WrongRows(_))) {
                Some(table) if self.shunned.is_empty() => self.failed.push(table),
                Some(_) => self.failed.extend(set.tables.iter().map(Table::id)),
                None => {}
            }
            return Err(error);
        }
        if set.tables.is_empty() {
            return Ok(set);
        }
        self.home
            .with_local(move |local| {
                local.spend(&set, items);
                Ok(set)
            })
            .await
    }

    async fn prepare(&mut self, version: &Version, items: u64) -> Result<Set> {
        let (home, began) = (self.home, self.began);
        let fetch = if self.query.is_for_evidence { Fetch::Download } else { home.fetch };
        let chosen = version.clone();
        let mut offers = home.with_local(move |local| local.choose(&chosen, fetch, items)).await?;
        offers.retain(|offer| !self.shunned.contains(offer.id()));
        let mut missing = Vec::new();
        for offer in &offers {
            if !home.remote.retrieves(offer).await? {
                missing.push(*offer.id());
            }
        }
        if !missing.is_empty() {
            self.failed = missing;
            return Err(ErrorKind::NoRetrieval.into());
        }
        let (version, tables) = (version.clone(), offers.clone());
        let prepared = home.with_local(move |local| local.prepare(began, &version, &tables)).await;
        if prepared.as_ref().is_err_and(Error::is_missing_file) {
            // Whoever copied the set to its host may have left the tables out.
            self.failed.extend(offers.iter().map(Offer::id));
        }
        let (set, downloaded) = prepared?;
        self.downloaded += downloaded;
        Ok(set)
    }

    async fn find(self, set: Set, is_connected: bool) -> Result<Answers> {
        let mut lookup = self.lookup.and_then(Shared::into_inner).ok_or(ErrorKind::OutOfTurn)?;
        // A connection that is to close does so only while this thread is free.
        let is_quick = self.home.is_blocking && is_connected && lookup.is_quick();
        let (found, lookup) = offload_unless(is_quick, move || Ok((lookup.find(), lookup))).await?;
        let found = match found {
            Err(error) if matches!(error.kind(), ErrorKind::Set(_) | ErrorKind::Io) => {
                Err(self.home.with_local(move |local| Ok(local.distrust(&set, error))).await?)
            }
            found => found,
        };
        let mut answers =
            lookup.into_answers(found.map_err(|error| error.at("cannot look the items up"))?);
        (answers.traffic, answers.downloaded) = (self.traffic, self.downloaded);
        Ok(answers)
    }
}

/// The publisher may have rotated its key since the manifest was read.
fn is_of_the_key(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Refused(Refusal::UnknownKey | Refusal::WornKey))
}

/// Or it may have compacted the set, which deletes earlier files and tables.
fn is_of_the_files(error: &Error) -> bool {
    error.is_missing_file()
        || matches!(
            error.kind(),
            ErrorKind::NoRetrieval | ErrorKind::Refused(Refusal::UnknownTable)
        )
}
