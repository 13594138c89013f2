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
use crate::tables::Offer;

/// So many times a lookup moves on to a newer version, before it gives up on a publisher that outruns it.
const RESTARTS: usize = 4;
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
        Self { home, query, began: Instant::now(), lookup: None, traffic: 0, downloaded: 0 }
    }

    /// In this version, or else in the current one.
    pub(super) async fn run(mut self, version: Option<Version>) -> Result<Answers> {
        if self.query.is_for_evidence && self.home.fetch == Fetch::Private {
            return Err(Error::setting("evidence needs the whole set, and not rows of it"));
        }
        let set = match version {
            Some(version) => self.ask(&version).await,
            None => self.ask_in_current().await,
        };
        // The search of a downloaded set takes a time that depends on the items. It begins only now.
        let is_connected = self.home.remote.rest();
        self.find(set?, is_connected).await
    }

    /// No failure here depends on the items, so neither does the choice to try again.
    async fn ask_in_current(&mut self) -> Result<Set> {
        let (home, began) = (self.home, self.began);
        let mut version = match home.at_hand(Local::recent) {
            Some(version) => version,
            None => home.with_local(move |local| local.current(began)).await?,
        };
        for _ in 0..RESTARTS {
            let error = match self.ask(&version).await {
                Err(error) if is_of_the_key(&error) || is_of_the_files(&error) => error,
                set => return set,
            };
            let latest = home.with_local(Local::refresh).await?;
            let [old, new] = [&version, &latest].map(Version::manifest);
            if old.id() == new.id()
                || is_of_the_key(&error) && old.contents().key() == new.contents().key()
            {
                return Err(error);
            }
            version = latest;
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

        let set = match self.home.at_hand(|local| local.downloaded(version)) {
            Some(set) => set,
            None => self.prepare(version, questions.padded_len() as u64).await?,
        };
        let lookup = match self.lookup.take().filter(|lookup| lookup.move_to(&set)) {
            Some(lookup) => lookup,
            None => {
                Shared::new(Lookup::asking(&set, questions, tacita_system::now(), system::rng()?)?)
            }
        };
        self.home.remote.evaluate(self.lookup.insert(lookup), &mut self.traffic).await?;
        Ok(set)
    }

    async fn prepare(&mut self, version: &Version, items: u64) -> Result<Set> {
        let (home, began) = (self.home, self.began);
        let fetch = if self.query.is_for_evidence { Fetch::Download } else { home.fetch };
        let chosen = version.clone();
        let wanted = home.with_local(move |local| local.choose(&chosen, fetch, items)).await?;
        let mut offers: Vec<Offer> = Vec::new();
        for offer in &wanted {
            if home.remote.retrieves(offer).await? {
                offers.push(offer.clone());
            }
        }
        if offers.len() < wanted.len() {
            if fetch == Fetch::Private {
                return Err(ErrorKind::NoRetrieval.into());
            }
            home.observer.tell(Event::NoRetrieval);
        }
        let version = version.clone();
        let prepare = move |local: &mut Local| local.prepare(began, &version, &offers, items);
        let (set, downloaded) = home.with_local(prepare).await?;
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
