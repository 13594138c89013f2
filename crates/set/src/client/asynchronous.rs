//! The async client, which the blocking one runs too.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::local::Local;
use super::network::Network;
use super::remote::Remote;
use super::settings::Settings;
use super::trip::{Home, Trip};
use crate::answers::Answers;
use crate::error::Result;
use crate::machine::Version;
use crate::query::Query;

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
pub struct AsyncClient(Arc<Home>);

impl AsyncClient {
    pub(super) fn new(settings: &Settings, is_blocking: bool) -> Result<Self> {
        let network = Network::new(&settings.roots, settings.timeout);
        let local = Local::new(settings, network.clone())?;
        let remote = Remote::new(settings, &local.origin, network)?;
        let (local, observer) = (Mutex::new(local).into(), settings.observer.clone());
        Ok(Self(Home { local, remote, fetch: settings.fetch, is_blocking, observer }.into()))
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
        self.run(None, query.into()).await
    }

    /// Reads the set's manifest now, and remembers it. No other file is downloaded yet.
    ///
    /// # Errors
    /// As for [`Client::refresh`](crate::Client::refresh).
    pub async fn refresh(&self) -> Result<Version> {
        self.0.with_local(Local::refresh).await
    }

    /// Looks texts up in one version, even if there is a later one.
    ///
    /// # Errors
    /// As for [`Client::lookup`](crate::Client::lookup).
    pub async fn lookup_in(&self, version: &Version, query: impl Into<Query>) -> Result<Answers> {
        self.run(Some(version.clone()), query.into()).await
    }

    fn run(&self, version: Option<Version>, query: Query) -> Pending<'_, Answers> {
        Box::pin(Trip::new(&self.0, query).run(version))
    }
}

impl fmt::Debug for AsyncClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AsyncClient(..)")
    }
}
