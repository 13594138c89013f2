//! A client's handshakes with one server, and what they learn of it.

use alloc::sync::Arc;
use core::fmt;
use core::time::Duration;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncWrite};

use super::{DEFAULT_TIMEOUT, Stream, system_rng, within};
use crate::{Alert, ClientConfig, Connection, Error, KnownServer, Time};

/// Runs a client's handshakes with one server. Clones share one [`KnownServer`], so what any connection of a pool
/// learns saves a round trip for the rest.
///
/// If the server refuses a key that came with a certificate, the connector dials again and asks for the current one,
/// with [`Connection::client_afresh`]. A forged refusal costs only that time. A pinned key is never given up.
///
/// With the feature `hyper`, it is a connector for hyper-util's client and for tonic's `Endpoint`. It dials the host
/// and port of each URI, speaks KEMTLS whatever the scheme, and takes no other server than its own.
#[derive(Clone)]
pub struct Connector {
    trust: Arc<Mutex<Trust>>,
    timeout: Duration,
    on_change: Arc<OnChange>,
}

type OnChange = dyn Fn(&KnownServer) + Send + Sync;

#[derive(Clone)]
struct Trust {
    config: Arc<ClientConfig>,
    known: Arc<KnownServer>,
}

impl Connector {
    /// Gives each connection ten seconds for its dialling and its handshake.
    #[must_use]
    pub fn new(config: ClientConfig, known: KnownServer) -> Self {
        let trust = Trust { config: config.into(), known: known.into() };
        Self {
            trust: Arc::new(Mutex::new(trust)),
            timeout: DEFAULT_TIMEOUT,
            on_change: Arc::new(|_| ()),
        }
    }

    /// How long the dialling and the handshake may take.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Is called with each change that a handshake makes to what is known, so that you can store it. Calls come one at
    /// a time, and must not use the connector.
    #[must_use]
    pub fn on_change(self, store: impl Fn(&KnownServer) + Send + Sync + 'static) -> Self {
        Self { on_change: Arc::new(store), ..self }
    }

    /// What is known of the server now.
    #[must_use]
    pub fn known_server(&self) -> KnownServer {
        KnownServer::clone(&self.trust().known)
    }

    /// Changes both for later handshakes, in every clone. Open connections go on.
    pub fn replace(&self, config: ClientConfig, known: KnownServer) {
        *self.trust() = Trust { config: config.into(), known: known.into() };
    }

    /// Dials, and runs a handshake.
    ///
    /// # Errors
    /// The socket's, a time-out, or one that holds an [`Error`].
    pub async fn connect<T, F>(&self, mut dial: impl FnMut() -> F) -> io::Result<Stream<T>>
    where
        T: AsyncRead + AsyncWrite + Unpin,
        F: Future<Output = io::Result<T>>,
    {
        let before = self.trust().clone();
        let (config, mut known) = (&*before.config, KnownServer::clone(&before.known));
        let handshakes = async {
            match Stream::connect(config, &mut known, &mut dial, &mut system_rng()).await {
                Err(error) if before.may_be_outdated(&error) => {}
                other => return other,
            }
            let connection = Connection::client_afresh(config, Time::now(), &mut system_rng())?;
            let result = Stream::handshake(connection, dial().await?, Some(&mut known)).await;
            if known.key() == before.known.key() && known.semi_static.is_none() {
                known.semi_static.clone_from(&before.known.semi_static);
            }
            result
        };
        let result = within(self.timeout, handshakes).await;
        if known != *before.known {
            self.learn(&before, known);
        }
        result
    }

    /// A slow handshake must not undo what a quicker one has learnt, nor bring back a server that is no longer trusted.
    fn learn(&self, before: &Trust, news: KnownServer) {
        let mut trust = self.trust();
        let is_later = Arc::ptr_eq(&trust.known, &before.known)
            || news.key() == trust.known.key() && news.period() > trust.known.period();
        if is_later && Arc::ptr_eq(&trust.config, &before.config) {
            (self.on_change)(&news);
            trust.known = news.into();
        }
    }

    fn trust(&self) -> MutexGuard<'_, Trust> {
        self.trust.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Trust {
    /// In the paper's flights, a server with another key can only say that a record does not decrypt.
    fn may_be_outdated(&self, error: &io::Error) -> bool {
        let is_certified = self.known.peer.as_ref().is_some_and(|peer| !peer.chain.is_empty());
        let error = error.get_ref().and_then(|inner| inner.downcast_ref());
        is_certified
            && self.config.verifier.is_some()
            && matches!(
                error,
                Some(Error::PeerAlert(Alert::HANDSHAKE_FAILURE | Alert::BAD_RECORD_MAC))
            )
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connector").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
