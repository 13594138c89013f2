//! The query server. It needs the publisher's [key ring](KeyRing), and not the set.

mod connection;
mod quotas;
mod ring;
mod session;

use std::fmt;
use std::net::IpAddr;
use std::num::NonZero;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use ovuf::Protocol;
use tacita_system::net::{self, Notice};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};

use self::connection::Connections;
pub use self::quotas::Quotas;
use self::ring::Ring;
use self::session::Policy;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::keys::KeyRing;

type Pending<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

/// Answers queries for every set under its keys, as a task on the caller's tokio runtime.
///
/// # Security
/// Each item in a query tests one guess, so only [`Quotas`] protect a set of guessable items. Rotate a key
/// before it has answered 2^30 items.
///
/// ```
/// use tacita_set::server::{Quotas, Server};
/// use tokio::net::TcpListener;
///
/// # let home = tempfile::tempdir()?;
/// # let key = tacita_set::keys::generate(home.path().join("key"))?.ring;
/// # let shutdown = async {};
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let quotas = Quotas::new([("0123456789abcdef", 10_000)])?;
/// let server = Server::open(key)?.quotas(quotas).on_event(|event| eprintln!("{event:?}"));
/// server.serve_until(TcpListener::bind("127.0.0.1:0").await?, shutdown).await
/// # })?;
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[must_use]
pub struct Server {
    policy: Policy,
    is_public: bool,
    #[cfg(feature = "tls")]
    tls: Option<tokio_rustls::TlsAcceptor>,
    timeout: Duration,
    max_connections: NonZero<usize>,
}

impl Server {
    /// A server whose keys never change.
    pub fn new(keys: KeyRing) -> Self {
        Self::with(Ring::fixed(keys))
    }

    /// A server that reads its key file again whenever that changes, so that a rotation needs no restart.
    ///
    /// # Errors
    /// Those of [`KeyRing::read`].
    pub fn open(key_file: impl AsRef<Path>) -> Result<Self> {
        Ring::following(key_file.as_ref()).map(Self::with)
    }

    /// Answers only the holders of these tokens, and each only up to its quota.
    pub fn quotas(mut self, quotas: Quotas) -> Self {
        self.policy.quotas = Some(quotas);
        self
    }

    /// Lets a server without quotas listen beyond loopback, and so answer anyone about any number of items.
    pub fn public(self) -> Self {
        Self { is_public: true, ..self }
    }

    /// The protocols to run. By default, only [`Protocol::Vole`].
    pub fn protocols(mut self, protocols: &[Protocol]) -> Self {
        self.policy.protocols = protocols.into();
        self
    }

    /// Speaks TLS.
    #[cfg(feature = "tls")]
    pub fn tls(self, config: Arc<rustls::ServerConfig>) -> Self {
        Self { tls: Some(config.into()), ..self }
    }

    /// How long to wait for a client's next 128 KiB or its next session, and for open sessions when the
    /// server stops. By default, 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How many clients to serve at once, each with up to 30 MB. More wait their turn. By default, 64.
    pub fn max_connections(self, max_connections: NonZero<usize>) -> Self {
        Self { max_connections, ..self }
    }

    /// Tells `handler` of each session, each failure and each change of keys.
    pub fn on_event(mut self, handler: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.policy.observer = Observer::new(Arc::new(handler));
        self
    }

    /// Checks an address as [`serve`](Self::serve) will, for a caller that has not bound it yet.
    ///
    /// # Errors
    /// [`ErrorKind::Unguarded`] beyond loopback, unless the server has quotas or is [public](Self::public).
    pub fn may_listen_on(&self, address: IpAddr) -> Result<()> {
        if address.to_canonical().is_loopback() || self.policy.quotas.is_some() || self.is_public {
            Ok(())
        } else {
            Err(ErrorKind::Unguarded(address).into())
        }
    }

    /// Serves until the future is dropped, which also closes every connection.
    ///
    /// # Errors
    /// Those of [`may_listen_on`](Self::may_listen_on). A client's failure is an [`Event`].
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        self.serve_until(listener, std::future::pending()).await
    }

    /// Serves until `stop` ends. Sessions that are open then get the [time-out](Self::timeout) to finish.
    ///
    /// # Errors
    /// As for [`serve`](Self::serve).
    pub async fn serve_until(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<()> {
        self.may_listen_on(listener.local_addr()?.ip())?;
        self.run(listener, Box::pin(stop)).await;
        Ok(())
    }

    fn with(ring: Ring) -> Self {
        let (protocols, observer) = (vec![Protocol::Vole], Observer::default());
        Self {
            policy: Policy { ring, protocols, quotas: None, observer },
            is_public: false,
            #[cfg(feature = "tls")]
            tls: None,
            timeout: Duration::from_secs(30),
            max_connections: NonZero::<usize>::MIN.saturating_add(63),
        }
    }

    /// Boxed, so that it is compiled here and not in each caller.
    fn run(self, listener: TcpListener, stop: Pending<'_>) -> Pending<'_> {
        let (observer, (stopping, is_stopping)) =
            (self.policy.observer.clone(), watch::channel(false));
        let connections = Arc::new(Connections {
            policy: self.policy,
            #[cfg(feature = "tls")]
            tls: self.tls,
            timeout: self.timeout,
            seats: Semaphore::new((self.max_connections.get() / 2).min(Semaphore::MAX_PERMITS)),
            is_stopping,
        });
        let serve = move |stream, peer| Arc::clone(&connections).serve(stream, peer);
        let notify = move |notice| match notice {
            Notice::CannotAccept(error) => observer.tell(Event::CannotAccept(&error)),
            Notice::Stopping(open) => {
                stopping.send_replace(true);
                observer.tell(Event::Stopping(open));
            }
        };
        Box::pin(net::accept_until(
            listener,
            stop,
            self.max_connections,
            self.timeout,
            serve,
            notify,
        ))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Server(..)")
    }
}
