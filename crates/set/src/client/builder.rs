//! Setting a client up.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tacita_core::Secret;

use super::asynchronous::AsyncClient;
use super::blocking::Client;
use super::local::Local;
use super::network::Network;
use super::settings::Settings;
use crate::error::Result;
use crate::event::{Event, Observer};
use crate::keys::PublisherKey;
use crate::machine::{Expected, Version};
use crate::policy::Fetch;
use crate::socket::MAX_TIMEOUT;

/// The settings of a [`Client`] or an [`AsyncClient`].
///
/// ```
/// use tacita_set::ClientBuilder;
///
/// let publisher = "tacita-set-public-key YgHqSmxj4pxSCr71UHsTLsX5lUd2rr6+e5JCHuppFEbSLA==";
/// let client = ClientBuilder::new(publisher.parse()?, "/srv/sets/leaks", "127.0.0.1:7700")
///     .token("0123456789abcdef")
///     .cache("/var/cache/leaks")
///     .on_event(|event| eprintln!("{event:?}"));
/// # drop(client);
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder(Settings);

impl ClientBuilder {
    /// `set` is a directory, or an HTTP or HTTPS URL. `server` is such a URL too, or `HOST:PORT` or
    /// `tls://HOST:PORT` for one with no path.
    ///
    /// Both are reached through the proxy that the environment names, as curl would reach them.
    pub fn new(publisher: PublisherKey, set: impl Into<PathBuf>, server: &str) -> Self {
        Self(Settings {
            expected: Expected::new(publisher),
            set: set.into(),
            server: server.into(),
            token: None,
            roots: Vec::new(),
            cache: None,
            timeout: Duration::from_mins(1),
            refresh_after: Duration::from_mins(1),
            keep_connections: true,
            fetch: Fetch::Auto,
            observer: Observer::default(),
        })
    }

    /// Shows the query server this token, in `Authorization`. It goes without TLS only to loopback.
    pub fn token(mut self, token: impl AsRef<[u8]>) -> Self {
        self.0.token = Some(Secret::new(token.as_ref().into()));
        self
    }

    /// Accepts only the publisher's set of this name. By default, that is the last part of its URL.
    pub fn name(mut self, name: &str) -> Self {
        self.0.expected = self.0.expected.name(name);
        self
    }

    /// Accepts only the version with this [id](crate::Manifest::id).
    pub fn id(mut self, id: [u8; 32]) -> Self {
        self.0.expected = self.0.expected.id(id);
        self
    }

    /// Trusts a certificate, in DER, as well as the system's, for both servers.
    pub fn root_certificate(mut self, der: impl Into<Vec<u8>>) -> Self {
        self.0.roots.push(der.into());
        self
    }

    /// Keeps sets, and the last version seen of each, in this directory. By default it is `tacita/sets` in
    /// `$XDG_CACHE_HOME` or `~/.cache`. Any number of clients and processes can share one.
    ///
    /// # Security
    /// It must outlast the process: that is how the next one refuses a rollback.
    pub fn cache(mut self, directory: impl Into<PathBuf>) -> Self {
        self.0.cache = Some(directory.into());
        self
    }

    /// How long to wait for each step of either server, and between all tries at one request. By default, a
    /// minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout.min(MAX_TIMEOUT);
        self
    }

    /// For how long lookups use a manifest before one reads it again, and so how late the client may learn
    /// of an update. By default, a minute.
    ///
    /// The manifest is also read again once it has expired, or if the query server has dropped its key.
    pub fn refresh_after(mut self, age: Duration) -> Self {
        self.0.refresh_after = age;
        self
    }

    /// Whether a connection to the query server stays open for the next lookup. By default it does.
    ///
    /// # Security
    /// The server can tell which lookups share a connection, and sees when a client is dropped.
    pub fn keep_connections(mut self, keep: bool) -> Self {
        self.0.keep_connections = keep;
        self
    }

    /// Whether to download the set or to retrieve rows of it. By default, whichever takes fewer bytes.
    pub fn fetch(mut self, fetch: Fetch) -> Self {
        self.0.fetch = fetch;
        self
    }

    /// Tells `handler` how downloads, checks and queries are going.
    pub fn on_event(mut self, handler: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.0.observer = Observer::new(Arc::new(handler));
        self
    }

    /// Makes a blocking client. It contacts no server until it is used.
    ///
    /// # Errors
    /// If the set's location, the server's address, the token or a proxy is not usable.
    pub fn build(self) -> Result<Client> {
        Client::over(AsyncClient::new(&self.0, true)?)
    }

    /// Makes an async client. It contacts no server until it is used.
    ///
    /// # Errors
    /// As for [`build`](Self::build).
    pub fn build_async(self) -> Result<AsyncClient> {
        AsyncClient::new(&self.0, false)
    }

    /// Downloads the set's current version, and confirms that each table was made from its segment. So a client
    /// that retrieves rows finds what one that downloads would. This blocks.
    ///
    /// It needs no query server, whose address may be empty.
    ///
    /// # Errors
    /// [`ErrorKind::Table`](crate::ErrorKind::Table) or [`ErrorKind::Set`](crate::ErrorKind::Set) if the set is
    /// not what its publisher signed it as, or those of [`Client::refresh`].
    pub fn audit(self) -> Result<Version> {
        Local::new(&self.0, Network::new(&self.0.roots, self.0.timeout))?.audit()
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ClientBuilder(..)")
    }
}
