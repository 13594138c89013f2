//! The async client, which the blocking one runs too.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::local::Local;
use super::remote::Remote;
use super::settings::Settings;
use crate::answers::Answers;
use crate::error::{ErrorKind, Result};
use crate::machine::{Lookup, Set, Version};
use crate::query::Query;
use crate::refusal::Refusal;
use crate::system::{self, offload};

/// Boxed, so that it is compiled here and not in each caller.
type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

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
        let remote = Remote::new(settings)?.into();
        Ok(Self { local: Mutex::new(Local::new(settings)?).into(), remote })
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
            let error = match self.in_set(set.clone(), query.clone()).await {
                Ok(answers) => return Ok(answers),
                Err(error) => error,
            };
            // Since the manifest was read, the publisher may have rotated its key, or deleted the files
            // from which single buckets were to come.
            let is_of_key =
                matches!(error.kind(), ErrorKind::Refused(Refusal::UnknownKey | Refusal::WornKey));
            if !is_of_key && !error.is_missing_file() {
                return Err(error);
            }
            let latest = self.refresh().await?;
            let [old, new] = [set.manifest(), latest.manifest()];
            if old.id() == new.id() || is_of_key && old.contents().key() == new.contents().key() {
                return Err(error);
            }
            self.in_version(latest, query).await
        })
    }

    fn in_version(&self, version: Version, query: Query) -> Pending<'_, Answers> {
        Box::pin(async move {
            let set = self.with_local(move |local| local.prepare(&version)).await?;
            self.in_set(set, query).await
        })
    }

    async fn in_set(&self, set: Set, query: Query) -> Result<Answers> {
        let asked = set.clone();
        let start = move || Lookup::new(&asked, query, tacita_system::now(), &mut system::rng()?);
        let (lookup, traffic) = self.remote.evaluate(offload(start).await?).await?;
        match offload(|| lookup.finish()).await {
            Ok(mut answers) => {
                answers.traffic = traffic;
                Ok(answers)
            }
            Err(error) if matches!(error.kind(), ErrorKind::Set(_) | ErrorKind::Io) => {
                let error = self.with_local(move |local| Ok(local.distrust(&set, error))).await?;
                Err(error.at("cannot look the items up"))
            }
            Err(error) => Err(error.at("cannot look the items up")),
        }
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

impl fmt::Debug for AsyncClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AsyncClient(..)")
    }
}
