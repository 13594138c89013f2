//! The async client, which the blocking one runs too.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use tacita_core::Secret;
use tokio::sync::Mutex;

use super::local::Local;
use super::network::Network;
use super::remote::Remote;
use super::settings::Settings;
use crate::answers::Answers;
use crate::error::{Error, ErrorKind, Result};
use crate::machine::{Lookup, Set, Version};
use crate::query::Query;
use crate::refusal::Refusal;
use crate::system::{self, offload};

/// Boxed, so that it is compiled here and not in each caller.
type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// For each item, whether it is in the set.
type Found = Result<Secret<Vec<bool>>>;

/// A [`Client`](crate::Client) for tokio, from [`ClientBuilder::build_async`](crate::ClientBuilder::build_async).
///
/// Clones share the set and the connections, and any number of lookups can run at once. Computing and the
/// set's files are left to tokio's blocking threads. A lookup can be dropped at any point: its connection
/// closes, and a download that has begun goes on for the next.
///
/// ```
/// use tacita_set::{AsyncClient, Error};
///
/// async fn reject_if_leaked(client: &AsyncClient, password: &str) -> Result<&'static str, Error> {
///     Ok(if client.contains(password).await? { "choose another" } else { "welcome" })
/// }
/// ```
#[derive(Clone)]
pub struct AsyncClient {
    local: Arc<Mutex<Local>>,
    remote: Arc<Remote>,
}

impl AsyncClient {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let network = Network::new(settings);
        let remote = Remote::new(settings, network.clone())?.into();
        Ok(Self { local: Mutex::new(Local::new(settings, network)?).into(), remote })
    }

    /// Whether one text is in the set.
    ///
    /// # Errors
    /// As for [`Client::lookup`](crate::Client::lookup).
    pub async fn contains(&self, text: impl AsRef<[u8]>) -> Result<bool> {
        Ok(self.lookup([text]).await?.matches().next().is_some())
    }

    /// Looks texts up in the set's current version.
    ///
    /// # Errors
    /// As for [`Client::lookup`](crate::Client::lookup).
    pub async fn lookup(&self, query: impl Into<Query>) -> Result<Answers> {
        self.in_current(query.into()).await
    }

    /// Reads the set's manifest now, and remembers it. No other file is downloaded yet.
    ///
    /// # Errors
    /// As for [`Client::refresh`](crate::Client::refresh).
    pub async fn refresh(&self) -> Result<Version> {
        self.with_local(Local::refresh).await
    }

    /// Looks texts up in one version, even if there is a later one.
    ///
    /// # Errors
    /// As for [`Client::lookup`](crate::Client::lookup).
    pub async fn lookup_in(&self, version: &Version, query: impl Into<Query>) -> Result<Answers> {
        self.in_version(version.clone(), query.into()).await
    }

    fn in_current(&self, query: Query) -> Pending<'_, Answers> {
        Box::pin(async move {
            let began = Instant::now();
            let set = self.with_local(move |local| local.current(began)).await?;
            let (lookup, traffic) = match self.ask(&set, query.clone()).await {
                Ok(asked) => asked,
                Err(error) if is_of_the_key(&error) => {
                    // The publisher may have rotated its key since the manifest was read.
                    let latest = self.refresh().await?;
                    if latest.manifest().contents().key() == set.manifest().contents().key() {
                        return Err(error);
                    }
                    return self.in_version(latest, query).await;
                }
                Err(error) => return Err(error),
            };
            let (mut lookup, mut found) = self.find(lookup, set.clone()).await?;
            // A compaction may have deleted the files from which single buckets were to come.
            if found.as_ref().is_err_and(Error::is_missing_file) {
                let version = self.refresh().await?;
                if version.manifest().id() != set.manifest().id() {
                    let latest = self.prepare(version.clone()).await?;
                    if !lookup.move_to(&latest) {
                        return self.in_version(version, query).await;
                    }
                    (lookup, found) = self.find(lookup, latest).await?;
                }
            }
            answers(lookup, found, traffic)
        })
    }

    fn in_version(&self, version: Version, query: Query) -> Pending<'_, Answers> {
        Box::pin(async move {
            let set = self.prepare(version).await?;
            let (lookup, traffic) = self.ask(&set, query).await?;
            let (lookup, found) = self.find(lookup, set).await?;
            answers(lookup, found, traffic)
        })
    }

    async fn prepare(&self, version: Version) -> Result<Set> {
        self.with_local(move |local| local.prepare(&version)).await
    }

    /// Returns a lookup that has all of its values, and the bytes that they cost.
    async fn ask(&self, set: &Set, query: Query) -> Result<(Lookup, usize)> {
        let set = set.clone();
        let start = move || Lookup::new(&set, query, tacita_system::now(), &mut system::rng()?);
        self.remote.evaluate(offload(start).await?).await
    }

    async fn find(&self, mut lookup: Lookup, set: Set) -> Result<(Lookup, Found)> {
        let (found, lookup) = offload(move || Ok((lookup.find(), lookup))).await?;
        let found = match found {
            Err(error) if matches!(error.kind(), ErrorKind::Set(_) | ErrorKind::Io) => {
                Err(self.with_local(move |local| Ok(local.distrust(&set, error))).await?)
            }
            found => found,
        };
        Ok((lookup, found))
    }

    /// The lock goes with the work, so it is held to the end even if this future is dropped.
    async fn with_local<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Local) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut local = Arc::clone(&self.local).lock_owned().await;
        offload(move || work(&mut local)).await
    }
}

fn is_of_the_key(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Refused(Refusal::UnknownKey | Refusal::WornKey))
}

fn answers(lookup: Lookup, found: Found, traffic: usize) -> Result<Answers> {
    let mut answers =
        lookup.into_answers(found.map_err(|error| error.at("cannot look the items up"))?);
    answers.traffic = traffic;
    Ok(answers)
}

impl fmt::Debug for AsyncClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AsyncClient(..)")
    }
}
