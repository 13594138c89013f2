//! A whole client for a place with no tokio and no files, such as a browser.
//!
//! It decides as the other clients do: which version to accept, whether to download, when to try again. A
//! [`Platform`] brings it the network, storage, the time and randomness. It needs only `alloc`, runs one lookup at a
//! time, and holds what it downloads in memory. The package in `bindings/web` is one such platform.

mod exchanges;
mod platform;
mod records;
mod stock;

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use ovuf::set::Rules;

use self::exchanges::Carrier;
pub use self::platform::{Broken, Platform, Request, Response, Route, Socket};
use self::stock::{Stock, len_of};
use crate::answers::Answers;
use crate::error::{Error, ErrorKind, Result};
use crate::labels;
use crate::machine::{Expected, Lookup, Set, Version};
use crate::policy::{Attempt, Fetch, Shunned, persist, scope};
use crate::query::{Query, Questions};
use crate::tables::Offer;

/// What a [`Client`] is to do.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Give it the last part of the set's URL as an [implied name](Expected::implied_name).
    pub expected: Expected,
    /// The set's URL, without any secret. Messages show it, and storage is kept apart by it.
    pub location: String,
    /// Whether the platform shows the query server a token.
    pub has_token: bool,
    /// Whether to download the set or to retrieve rows of it.
    pub fetch: Fetch,
    /// The most bytes of a set that it downloads and holds. It retrieves rows of a larger one if it may.
    pub max_download: u64,
    /// For how long it may wait between all tries at one request.
    pub timeout: Duration,
    /// For how long lookups use a manifest before one reads it again.
    pub refresh_after: Duration,
}

/// Looks texts up in one published set, on a [`Platform`].
pub struct Client<P> {
    context: Context<P>,
    /// The last version accepted, and when. With it, a running client refuses a rollback even if storage is wiped.
    latest: Option<(Version, u64)>,
    stock: Stock,
}

/// What every part of a client uses, and none changes.
struct Context<P> {
    platform: P,
    settings: Settings,
    /// Opens the name of each thing that is stored for this location.
    scope: String,
}

/// One lookup.
struct Trip<'a, P> {
    client: &'a mut Client<P>,
    query: Query,
    /// The values that have been paid for, which a later version may still take.
    lookup: Option<Lookup>,
    traffic: usize,
}

impl<P: Platform> Client<P> {
    /// It contacts no server until it is used.
    pub fn new(platform: P, settings: Settings) -> Self {
        let signer = settings.expected.publisher().verifying_key();
        let scope = scope(signer, labels::LOCATION, settings.location.as_bytes());
        Self {
            context: Context { platform, settings, scope },
            latest: None,
            stock: Stock::default(),
        }
    }

    /// The rules of the set's current version.
    ///
    /// # Errors
    /// If its manifest cannot be fetched, accepted or recorded.
    pub async fn rules(&mut self) -> Result<Rules> {
        Ok(self.current().await?.manifest().contents().rules())
    }

    /// Looks texts up in the set's current version. An empty query only gets what later ones will need.
    ///
    /// # Errors
    /// Above all [`ErrorKind::Unreachable`], [`ErrorKind::Refused`] and [`ErrorKind::ServerCheated`], or as for
    /// [`rules`](Self::rules). The client stays usable after any of them.
    pub async fn lookup(&mut self, query: Query) -> Result<Answers> {
        let (version, fetch) = (self.current().await?, query.fetch(self.context.settings.fetch)?);
        self.stock.downloaded = 0;
        let mut trip = Trip { client: self, query, lookup: None, traffic: 0 };
        persist(&mut trip, version, true, fetch).await?;
        let mut answers = trip.lookup.ok_or(ErrorKind::OutOfTurn)?.finish()?;
        (answers.traffic, answers.downloaded) = (trip.traffic, self.stock.downloaded);
        Ok(answers)
    }

    async fn current(&mut self) -> Result<Version> {
        let (now, most) = (self.context.platform.now(), self.context.settings.refresh_after);
        let is_recent =
            |read_at| now.checked_sub(read_at).is_some_and(|age| Duration::from_secs(age) < most);
        match &self.latest {
            Some((version, read_at))
                if is_recent(*read_at) && version.manifest().check_fresh(now).is_ok() =>
            {
                Ok(version.clone())
            }
            _ => self.refresh().await,
        }
    }

    async fn refresh(&mut self) -> Result<Version> {
        let now = self.context.platform.now();
        // If this fails, the next lookup tries again.
        let latest = self.latest.as_mut().map(|(version, read_at)| {
            *read_at = 0;
            &*version
        });
        let version = self.context.accept(latest).await?;
        self.latest = Some((version.clone(), now));
        Ok(version)
    }
}

impl<P: Platform> Attempt for Trip<'_, P> {
    async fn ask(&mut self, version: &Version, shunned: &mut Shunned) -> Result<Set> {
        let Client { context, stock, .. } = self.client;
        let (rules, mut prg) = (version.manifest().contents().rules(), context.rng()?);
        let questions = Questions::new(self.query.clone(), rules, &mut prg)?;
        let (items, fetch) =
            (questions.padded_len() as u64, self.query.fetch(context.settings.fetch)?);

        let mut offers: Vec<_> = stock.choose(context, version, fetch, items).await?;
        offers.retain(|offer| shunned.allows(offer));
        for offer in &offers {
            if !stock.locate(context, offer).await? {
                shunned.lack(offer);
            }
        }
        shunned.ensure_none_lacks()?;
        let set = stock.prepare(context, version, &offers).await;
        let set = set.inspect_err(|error| shunned.note_download(error, &offers))?;

        let earlier =
            self.lookup.take().and_then(|mut lookup| lookup.move_to(&set).then_some(lookup));
        let fresh = || Lookup::asking(&set, questions, context.platform.now(), prg);
        let lookup = self.lookup.insert(earlier.map_or_else(fresh, Ok)?);
        let carrier = Carrier { context, hosts: &stock.hosts };
        if let Err(error) = carrier.evaluate(lookup, &mut self.traffic).await {
            shunned.note_exchange(&error, lookup.next_table(), &set);
            stock.hosts.clear();
            return Err(error);
        }
        context.spend(&offers, items).await;
        Ok(set)
    }

    async fn refresh(&mut self) -> Result<Version> {
        self.client.refresh().await
    }

    fn fall_back(&self, version: &Version, shunned: &Shunned, _: &Error) -> bool {
        let set = version.manifest().contents();
        let is_downloaded =
            |segment: &&_| Offer::of(segment).is_none_or(|offer| !shunned.allows(&offer));
        len_of(set.segments().iter().filter(is_downloaded))
            <= self.client.context.settings.max_download
    }
}

impl<P> fmt::Debug for Client<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Client(..)")
    }
}
