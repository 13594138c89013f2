//! The blocking client.

use std::fmt;
use std::pin::pin;
use std::time::Duration;

use super::asynchronous::AsyncClient;
use super::runtime::Runtime;
use crate::answers::Answers;
use crate::error::Result;
use crate::machine::Version;
use crate::query::Query;

const PULSE: Duration = Duration::from_millis(50);

/// Looks texts up in one published set, without showing them to its server.
///
/// Make one with a [`ClientBuilder`](crate::ClientBuilder), and keep it: it holds the set's manifest, its
/// open files and its connections, so later lookups cost one session and nothing else. Threads can share it.
///
/// # Panics
/// Its methods panic if an async task calls them. There, use an [`AsyncClient`].
///
/// ```
/// use tacita_set::{ClientBuilder, Rule, Rules};
/// # use tacita_set::{keys, publisher::Publisher, server::Server};
/// # let home = tempfile::tempdir()?;
/// # let (set, cache) = (home.path().join("trees"), home.path().join("cache"));
/// # let keys = keys::generate(home.path().join("key"))?;
/// # let rules = Rules::new(&[Rule::Lowercase])?;
/// # Publisher::new(&keys.ring, &set).rules(rules).publish(["ash", "oak"].iter())?;
/// # let runtime = tokio::runtime::Runtime::new()?;
/// # let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
/// # let (publisher, server) = (keys.publisher, listener.local_addr()?.to_string());
/// # runtime.spawn(Server::open(&keys.ring)?.state(home.path()).serve(listener));
///
/// // The set lists ash and oak, under the rule `lowercase`.
/// let client = ClientBuilder::new(publisher, set, &server).cache(cache).build()?;
/// assert!(client.contains("Oak")?);
///
/// let answers = client.lookup(["fir", "ASH"])?;
/// assert!(answers.iter().map(|answer| answer.is_found()).eq([false, true]));
/// # Ok::<(), tacita_set::Error>(())
/// ```
pub struct Client {
    client: AsyncClient,
    runtime: Runtime,
}

impl Client {
    pub(super) fn over(client: AsyncClient) -> Result<Self> {
        Ok(Self { client, runtime: Runtime::new()? })
    }

    /// Whether one text is in the set.
    ///
    /// # Errors
    /// As for [`lookup`](Self::lookup). An error never means that the text is absent.
    pub fn contains(&self, text: impl AsRef<[u8]>) -> Result<bool> {
        Ok(self.lookup([text])?.matches().next().is_some())
    }

    /// Looks texts up in the set's current version.
    ///
    /// The first lookup downloads and checks the set, or [only its tables](crate::Fetch), and one after an update
    /// only what is new. An empty query does just that, and spends no quota.
    ///
    /// A request that fails in passing is tried up to five more times, after waits that grow or that the
    /// server asks for. If the publisher deletes a file in mid-download, the lookup moves to the new version.
    ///
    /// # Errors
    /// Those of [`refresh`](Self::refresh) whenever the manifest is due to be read again, and above all
    /// [`Unreachable`], [`Refused`] and [`ServerCheated`]. The client stays usable after any of them.
    ///
    /// [`Unreachable`]: crate::ErrorKind::Unreachable
    /// [`Refused`]: crate::ErrorKind::Refused
    /// [`ServerCheated`]: crate::ErrorKind::ServerCheated
    pub fn lookup(&self, query: impl Into<Query>) -> Result<Answers> {
        self.in_current(query.into())
    }

    /// The same, but it calls `go_on` every 50 ms, on this thread. That lets a caller notice an interrupt.
    ///
    /// # Errors
    /// As for [`lookup`](Self::lookup), or that of `go_on`. A download that has begun goes on for the next lookup.
    pub fn lookup_while(
        &self,
        query: Query,
        go_on: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Answers> {
        let mut lookup = pin!(self.client.lookup(query));
        self.runtime.wait_for(async {
            loop {
                match tokio::time::timeout(PULSE, &mut lookup).await {
                    Ok(answers) => return answers,
                    Err(_) => go_on()?,
                }
            }
        })
    }

    /// Reads the set's manifest now, and remembers it. No other file is downloaded yet.
    ///
    /// # Errors
    /// Above all [`Fetch`], [`NotSigned`], [`Expired`], [`NoCache`], and [`NotASuccessor`] for a fork or
    /// a rollback. A web server that lags is no error while the newer version seen before is valid.
    ///
    /// [`Fetch`]: crate::ErrorKind::Fetch
    /// [`NotSigned`]: crate::ErrorKind::NotSigned
    /// [`Expired`]: crate::ErrorKind::Expired
    /// [`NoCache`]: crate::ErrorKind::NoCache
    /// [`NotASuccessor`]: crate::ErrorKind::NotASuccessor
    pub fn refresh(&self) -> Result<Version> {
        self.runtime.wait_for(self.client.refresh())
    }

    /// Looks texts up in one version, even if there is a later one. That is for a caller that needs the
    /// set's rules before it can make its query, or several answers from the same version.
    ///
    /// Keep a version only briefly. The client holds the files of one at a time, and the publisher deletes
    /// files one version after their last use.
    ///
    /// # Errors
    /// As for [`lookup`](Self::lookup).
    pub fn lookup_in(&self, version: &Version, query: impl Into<Query>) -> Result<Answers> {
        self.in_version(version, query.into())
    }

    fn in_current(&self, query: Query) -> Result<Answers> {
        self.runtime.wait_for(self.client.lookup(query))
    }

    fn in_version(&self, version: &Version, query: Query) -> Result<Answers> {
        self.runtime.wait_for(self.client.lookup_in(version, query))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Client(..)")
    }
}
