//! Setting a server up.

use std::fmt;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hyper::http::request::Parts;
use ovuf::Protocol;
use tokio::net::TcpListener;

use super::access::{Access, Account};
use super::address::Addresses;
use super::admission::Policy;
use super::files::Hosted;
use super::keys::Keys;
#[cfg(feature = "valkey")]
use super::ledger::Store;
use super::ledger::{Book, Counts, Ledger};
use super::metrics::Metrics;
use super::origins::Origins;
use super::rows::Retrieval;
use super::service::{Service, Site};
use super::tokens::Tokens;
use super::turns::{Caps, Turns};
use super::watched::Watched;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::keys::KeyRing;
use crate::share::Share;
use crate::socket::MAX_TIMEOUT;
use crate::system;

/// The settings of a server, which answers queries for every set under its keys.
///
/// Without [tokens](Self::tokens) or [accounts](Self::accounts), and unless it is [public](Self::public), it
/// answers only programs on its own machine. Of those three, the last one given holds.
///
/// # Security
/// Each item in a query tests one guess, so only quotas protect a set of guessable items.
///
/// ```
/// use tacita_set::server::{Server, Tokens};
/// use tokio::net::TcpListener;
///
/// # let home = tempfile::tempdir()?;
/// # let (key, state) = (tacita_set::keys::generate(home.path().join("key"))?.ring, home.path());
/// # let shutdown = async {};
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let tokens = Tokens::new([("0123456789abcdef", 10_000)])?;
/// let server = Server::open(key)?.tokens(tokens).state(state).on_event(|event| eprintln!("{event:?}"));
/// server.into_service()?.serve_until(TcpListener::bind("127.0.0.1:0").await?, shutdown).await
/// # })?;
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[must_use]
pub struct Server {
    keys: Watched<Keys>,
    protocols: Vec<Protocol>,
    access: Access,
    origins: Origins,
    addresses: Addresses,
    period: Duration,
    state: Option<PathBuf>,
    #[cfg(feature = "valkey")]
    store: Option<Store>,
    site: Site,
    #[cfg(feature = "client")]
    workers: Vec<String>,
    timeout: Duration,
    max_sessions: usize,
    max_per_account: Option<NonZero<usize>>,
    max_per_address: Option<NonZero<usize>>,
    observer: Observer,
}

impl Server {
    /// A server whose keys never change.
    #[expect(clippy::needless_pass_by_value, reason = "it takes the keys over")]
    pub fn new(keys: KeyRing) -> Self {
        Self::with(Watched::fixed(Keys::new(&keys)))
    }

    /// A server with no key, which only hosts [sets](Self::set) and retrieves their rows. Clients check those
    /// against the manifest, so anyone can run one.
    pub fn mirror() -> Self {
        Self::with(Watched::fixed(Keys::default()))
    }

    /// A server that reads its key file again whenever that changes, so that a rotation needs no restart.
    ///
    /// # Errors
    /// Those of [`KeyRing::read`].
    pub fn open(key_file: impl AsRef<Path>) -> Result<Self> {
        let path = key_file.as_ref().to_owned();
        Watched::new(vec![path.clone()], move || KeyRing::read(&path).map(|ring| Keys::new(&ring)))
            .map(Self::with)
    }

    /// Answers only the holders of these tokens, and each only up to its quota.
    ///
    /// A query over its quota is refused whole, and a session that breaks off unanswered costs nothing.
    pub fn tokens(self, tokens: Tokens) -> Self {
        Self { access: Access::Tokens(Watched::fixed(tokens)), ..self }
    }

    /// The same, with a [file of tokens](Tokens::from_file_contents) that is read again whenever it changes.
    ///
    /// While the file has an error, no token is added and no quota changes. A token that was deleted from
    /// it stops working even so, unless it has none of the old tokens left.
    ///
    /// # Errors
    /// If it cannot be read now, or holds no token.
    pub fn tokens_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let (path, file) = (path.as_ref(), path.as_ref().to_owned());
        let mut tokens = Watched::new(vec![path.into()], move || Tokens::read(&file))?;
        drop(tokens.peek().clone().unless_empty().map_err(|error| error.at(path.display()))?);
        Ok(Self { access: Access::Tokens(tokens), ..self })
    }

    /// Charges each session to the account that `name` finds in its request, and refuses one that has none.
    ///
    /// `name` must not block. To look a user up, do so in middleware and leave the result in the request's
    /// extensions. A request whose `Origin` is not its `Host` is refused unless it is [allowed](Self::allow_origin), since a
    /// browser would send another site's request with this one's cookies.
    pub fn accounts(
        self,
        name: impl Fn(&Parts) -> Option<Account> + Send + Sync + 'static,
    ) -> Self {
        Self { access: Access::Accounts(Box::new(name)), ..self }
    }

    /// Answers anyone about any number of items.
    pub fn public(self) -> Self {
        Self { access: Access::Public, ..self }
    }

    /// Lets pages of this origin, such as `https://example.com`, use the server and its files from a browser.
    /// They still need whatever token others need.
    ///
    /// `*` stands for all origins. Only a server that is [public](Self::public) or has tokens starts with it,
    /// since any other would serve every site in its visitor's name.
    ///
    /// # Errors
    /// If it is not an origin.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self> {
        self.origins.allow(origin)?;
        Ok(self)
    }

    /// How often a quota fills up again. By default, once a day, and at most once a second.
    pub fn quota_period(self, period: Duration) -> Self {
        Self { period: period.clamp(Duration::from_secs(1), MAX_TIMEOUT), ..self }
    }

    /// Keeps quotas and counts of answers in a store that replicas share, and refuses while that is down.
    /// Without one, quotas are in memory, and a restart resets them.
    #[cfg(feature = "valkey")]
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Where a server counts the answers of each key, which may give
    /// [so many](super::MAX_ANSWERS). By default it is `tacita/answers` in `$XDG_STATE_HOME` or
    /// `~/.local/state`. It must outlast the process, and several can share it.
    ///
    /// With a store, a server that listens by itself keeps a copy of the counts here, twice a minute.
    pub fn state(self, directory: impl Into<PathBuf>) -> Self {
        Self { state: Some(directory.into()), ..self }
    }

    /// Also serves the files of the set in this directory, to anyone, under `/sets/` and its name.
    ///
    /// It retrieves the set's rows too, for those whom it answers, and holds each table in memory for that.
    ///
    /// # Errors
    /// If it holds no set, or one with the name of another.
    pub fn set(mut self, directory: impl AsRef<Path>) -> Result<Self> {
        let set = Hosted::open(directory.as_ref(), &mut self.site.sets)?;
        self.site.sets.push(set);
        Ok(self)
    }

    /// Only hosts the files of its sets, and holds no table.
    pub fn without_tables(mut self) -> Self {
        self.site.retrieval = Retrieval::Off;
        self
    }

    /// Holds only this share of each table's blocks, as one of another server's workers. Clients cannot use it.
    ///
    /// That server is its only client, so by default one address may have all of its sessions.
    pub fn share(mut self, share: Share) -> Self {
        self.site.retrieval = Retrieval::Own(share);
        self.max_per_account = self.max_per_account.or(Some(NonZero::<usize>::MAX));
        self.max_per_address = self.max_per_address.or(Some(NonZero::<usize>::MAX));
        self
    }

    /// Holds no table, and passes each request for rows on to these servers, which have one
    /// [share](Self::share) each. They get no token, so make them [public](Self::public) on a private network.
    #[cfg(feature = "client")]
    pub fn workers(mut self, addresses: &[impl AsRef<str>]) -> Self {
        self.workers = addresses.iter().map(|address| address.as_ref().into()).collect();
        self
    }

    /// Serves everything under this path, for a proxy that does not take it off.
    pub fn prefix(mut self, path: &str) -> Self {
        let parts = path.split('/').filter(|part| !part.is_empty());
        self.site.prefix = parts.flat_map(|part| ["/", part]).collect();
        self
    }

    /// How to learn a client's address.
    pub fn addresses(self, addresses: Addresses) -> Self {
        Self { addresses, ..self }
    }

    /// The protocols to run for the paper's function. By default, only [`Protocol::Vole`].
    pub fn protocols(self, protocols: &[Protocol]) -> Self {
        Self { protocols: protocols.into(), ..self }
    }

    /// Speaks TLS, with what `read` makes of these files. It is called again whenever one of them changes.
    ///
    /// # Errors
    /// Those of `read`, which is called now.
    #[cfg(feature = "tls")]
    pub fn tls(
        mut self,
        files: &[&Path],
        read: impl Fn() -> Result<Arc<rustls::ServerConfig>> + Send + Sync + 'static,
    ) -> Result<Self> {
        self.site.tls = Some(Watched::new(files.iter().map(PathBuf::from).collect(), read)?);
        Ok(self)
    }

    /// For how long a client may be silent, and how long open sessions get when the server stops. By
    /// default, 30 seconds.
    ///
    /// In a whole session a client may keep the server waiting for twice that, and once more for each
    /// megabyte of the session's longest message.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(MAX_TIMEOUT), ..self }
    }

    /// How many sessions to run at once, each with up to 30 MB. More wait their turn. By default, 64.
    pub fn max_sessions(self, sessions: NonZero<usize>) -> Self {
        Self { max_sessions: sessions.get(), ..self }
    }

    /// How many of those one token or account may have, or an address that shows none. By default, a quarter.
    pub fn max_per_account(self, sessions: NonZero<usize>) -> Self {
        Self { max_per_account: Some(sessions), ..self }
    }

    /// How many of those one address may have. By default, half.
    pub fn max_per_address(self, sessions: NonZero<usize>) -> Self {
        Self { max_per_address: Some(sessions), ..self }
    }

    /// Tells `handler` of each session, each failure and each file that is read again.
    pub fn on_event(self, handler: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Observer::new(Arc::new(handler)), ..self }
    }

    /// Ends the setting up, and loads and audits the tables of its sets. For 10^8 items that blocks for seconds.
    ///
    /// # Errors
    /// [`ErrorKind::NoState`] if it cannot write its [state](Self::state). With a store, the default
    /// directory is not needed. [`ErrorKind::Table`] or another if a table cannot be loaded. Also if it
    /// [allows](Self::allow_origin) `*` and may not.
    pub fn into_service(self) -> Result<Service> {
        let Self {
            mut keys,
            protocols,
            access,
            origins,
            addresses,
            timeout,
            observer,
            mut site,
            ..
        } = self;
        origins.suit(&access)?;
        let default =
            || Ok(system::own_directory("XDG_STATE_HOME", ".local/state")?.join("answers"));
        #[cfg(feature = "valkey")]
        let is_given = self.state.is_some();
        let has_keys = !keys.peek().ids.is_empty();
        let counts = has_keys
            .then(|| self.state.map_or_else(default, Ok).and_then(Counts::open))
            .transpose();
        #[cfg(feature = "valkey")]
        let book = match (self.store, counts) {
            (Some(store), Err(_)) if !is_given => Ok(Book::shared(store, None)),
            (Some(store), counts) => counts.map(|counts| Book::shared(store, counts)),
            (None, counts) => counts.map(Book::own),
        };
        #[cfg(not(feature = "valkey"))]
        let book = counts.map(Book::own);
        let book = book.map_err(|error| error.causing(ErrorKind::NoState))?;

        #[cfg(feature = "client")]
        if !self.workers.is_empty() {
            site.retrieval =
                Retrieval::Workers(super::workers::Workers::new(&self.workers, timeout)?);
        }
        site.sets.iter_mut().try_for_each(|set| set.load_tables(&site.retrieval))?;

        let all = self.max_sessions;
        let share = |given: Option<NonZero<usize>>, part| {
            given.map_or(all.div_ceil(part), |given| given.get().min(all))
        };
        let caps = Caps {
            all,
            per_account: share(self.max_per_account, 4),
            per_address: share(self.max_per_address, 2),
        };
        let (ledger, turns) =
            (Ledger::new(book, self.period, observer.clone()), Turns::new(caps, timeout));
        let metrics = Metrics::new();
        let policy = Policy {
            keys,
            protocols,
            access,
            origins,
            addresses,
            ledger,
            turns,
            timeout,
            metrics,
            observer,
        };
        Ok(Service { policy: policy.into(), site: site.into() })
    }

    /// Serves until the future is dropped.
    ///
    /// # Errors
    /// Those of [`into_service`](Self::into_service) and of [`Service::serve_until`].
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        self.into_service()?.serve_until(listener, std::future::pending()).await
    }

    fn with(keys: Watched<Keys>) -> Self {
        Self {
            keys,
            protocols: vec![Protocol::Vole],
            access: Access::Local,
            origins: Origins::default(),
            addresses: Addresses::default(),
            period: Duration::from_hours(24),
            state: None,
            #[cfg(feature = "valkey")]
            store: None,
            site: Site {
                prefix: String::new(),
                sets: Vec::new(),
                retrieval: Retrieval::Own(Share::ALL),
                #[cfg(feature = "tls")]
                tls: None,
            },
            #[cfg(feature = "client")]
            workers: Vec::new(),
            timeout: Duration::from_secs(30),
            max_sessions: 64,
            max_per_account: None,
            max_per_address: None,
            observer: Observer::default(),
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Server(..)")
    }
}
