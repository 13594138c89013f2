//! One lookup, from the choice between download and retrieval to its answers.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::local::Local;
use super::remote::{Remote, Shared};
use crate::answers::Answers;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::machine::{Lookup, Set, Version};
use crate::policy::{Attempt, Fetch, Shunned, persist};
use crate::query::{Query, Questions};
use crate::system::{self, offload, offload_unless};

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
        self.query.fetch(self.home.fetch)?;
        let set = self.persist(version).await;
        // The search of a downloaded set takes a time that depends on the items. It begins only now.
        let is_connected = self.home.remote.rest();
        self.find(set?, is_connected).await
    }

    async fn persist(&mut self, fixed: Option<Version>) -> Result<Set> {
        let (home, began, may_move) = (self.home, self.began, fixed.is_none());
        let version = match fixed.or_else(|| home.at_hand(Local::recent)) {
            Some(version) => version,
            None => home.with_local(move |local| local.current(began)).await?,
        };
        persist(self, version, may_move, home.fetch).await
    }

    async fn prepare(
        &mut self,
        version: &Version,
        items: u64,
        shunned: &mut Shunned,
    ) -> Result<Set> {
        let (home, began) = (self.home, self.began);
        let fetch = self.query.fetch(home.fetch)?;
        let chosen = version.clone();
        let mut offers = home.with_local(move |local| local.choose(&chosen, fetch, items)).await?;
        offers.retain(|offer| shunned.allows(offer));
        for offer in &offers {
            if !home.remote.retrieves(offer).await? {
                shunned.lack(offer);
            }
        }
        shunned.ensure_none_lacks()?;
        let (version, tables) = (version.clone(), offers.clone());
        let prepared = home.with_local(move |local| local.prepare(began, &version, &tables)).await;
        let (set, downloaded) =
            prepared.inspect_err(|error| shunned.note_download(error, &offers))?;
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

impl Attempt for Trip<'_> {
    async fn ask(&mut self, version: &Version, shunned: &mut Shunned) -> Result<Set> {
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
            None => self.prepare(version, items, shunned).await?,
        };
        let lookup = match self.lookup.take().filter(|lookup| lookup.move_to(&set)) {
            Some(lookup) => lookup,
            None => {
                Shared::new(Lookup::asking(&set, questions, tacita_system::now(), system::rng()?)?)
            }
        };
        let lookup = self.lookup.insert(lookup);
        if let Err(error) = self.home.remote.evaluate(lookup, &mut self.traffic).await {
            shunned.note_exchange(&error, lookup.next_table(), &set);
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

    async fn refresh(&mut self) -> Result<Version> {
        self.home.with_local(Local::refresh).await
    }

    fn fall_back(&self, _: &Version, _: &Shunned, reason: &Error) -> bool {
        self.home.observer.tell(Event::Downloading(reason));
        true
    }
}
