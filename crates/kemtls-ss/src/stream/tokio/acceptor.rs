//! A server's handshakes, under settings that can change.

use alloc::sync::Arc;
use core::time::Duration;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncWrite};

use super::{DEFAULT_TIMEOUT, Stream, system_rng, within};
use crate::ServerConfig;

/// Runs a server's handshakes. Clones share one configuration.
///
/// For a TCP port, [`Listener`](super::Listener) does the accepting too.
#[derive(Clone, Debug)]
pub struct Acceptor {
    config: Arc<Mutex<Arc<ServerConfig>>>,
    timeout: Duration,
}

impl Acceptor {
    /// Gives each handshake ten seconds.
    #[must_use]
    pub fn new(config: ServerConfig) -> Self {
        Self { config: Arc::new(Mutex::new(Arc::new(config))), timeout: DEFAULT_TIMEOUT }
    }

    /// How long a handshake may take.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Changes the configuration for later handshakes, in every clone. Open connections go on.
    pub fn replace(&self, config: ServerConfig) {
        *self.config() = Arc::new(config);
    }

    /// Runs one handshake.
    ///
    /// # Errors
    /// The socket's, a time-out, or one that holds an [`Error`](crate::Error).
    pub async fn accept<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        socket: T,
    ) -> io::Result<Stream<T>> {
        let config = Arc::clone(&self.config());
        within(self.timeout, Stream::accept(&config, socket, &mut system_rng())).await
    }

    fn config(&self) -> MutexGuard<'_, Arc<ServerConfig>> {
        self.config.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<ServerConfig> for Acceptor {
    fn from(config: ServerConfig) -> Self {
        Self::new(config)
    }
}
