//! The end that takes plain connections or a pipe, and carries them to a server.

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kemtls_ss::tokio::Connector;
use kemtls_ss::{
    Authorities, ClientConfig, Identity, Kem, KnownServer, Mode, PublicKey, RetryPolicy, Suite,
    Time,
};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::admin::{self, Inspected};
use crate::relay::Secure;
use crate::socket::Socket;
use crate::{Address, Content, Error, Event, KeyLog, Listener, Station, Watched, station};

/// Which server a client trusts.
#[derive(Clone, Debug)]
pub enum Trusted {
    /// The one with this key.
    Key(PublicKey),
    /// One that these have certified.
    Authorities(Arc<Authorities>),
}

/// Who the client is, and whom it trusts.
type Credentials = (Option<Identity>, Trusted);

/// What a client is started with, and keeps.
pub struct ClientSettings {
    /// Where the server is.
    pub server: Address,
    /// The KEM of the ephemeral key. Without one, it is that of the server's key, or else of the client's.
    pub group: Option<Kem>,
    /// The cipher.
    pub suite: Suite,
    /// When to show the client's identity.
    pub retry: RetryPolicy,
    /// For debugging.
    pub key_log: Option<KeyLog>,
}

/// A tunnel's client.
pub struct Client {
    station: Arc<Station>,
    settings: ClientSettings,
    connector: Connector,
    credentials: Mutex<Credentials>,
}

impl Client {
    /// Of what is `stored`, it takes as much as is still trusted. `store` is given each change to that.
    pub fn new(
        station: Arc<Station>,
        settings: ClientSettings,
        credentials: Credentials,
        stored: KnownServer,
        store: impl Fn(&KnownServer) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (config, known) = settings.config(&credentials, stored);
        let connector =
            Connector::new(config, known).timeout(station.limits.timeout).on_change(store);
        Arc::new(Self { station, settings, connector, credentials: credentials.into() })
    }

    /// Keeps the files current. Open tunnels go on.
    pub async fn maintain(
        &self,
        identity: Watched<Option<Identity>>,
        trusted: Watched<Trusted>,
    ) -> Infallible {
        let change = |edit: &mut dyn FnMut(&mut Credentials)| {
            let mut credentials = self.credentials();
            edit(&mut credentials);
            let (config, known) = self.settings.config(&credentials, self.connector.known_server());
            self.connector.replace(config, known);
            Ok(())
        };
        tokio::select! {
            never = self.station.follow(Content::Identity, identity, |new| change(&mut |own| own.0.clone_from(&new))) => never,
            never = self.station.follow(Content::Trust, trusted, |new| change(&mut |own| own.1.clone_from(&new))) => never,
        }
    }

    /// Ends when the server has closed, and the input has ended or has nothing ready. Returns which handshake ran.
    pub async fn pipe(
        &self,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
    ) -> Result<Mode, Error> {
        let (secure, mode) = self.connect().await?;
        self.station.relay().pipe(secure, input, output).await.map(|()| mode)
    }

    /// Tunnels each connection until `stop` ends, and then gives those that are open the time-out to finish.
    pub async fn serve(self: &Arc<Self>, listener: Listener, stop: impl Future<Output = ()>) {
        let serve = |plain, from: String| {
            let client = Arc::clone(self);
            async move {
                let result = client.tunnel(plain, &from).await;
                (from, result)
            }
        };
        self.station.accept(listener, stop, serve).await;
    }

    /// Serves `/metrics` and `/healthz`, until the future is dropped.
    pub async fn serve_admin(self: &Arc<Self>, listener: Listener) {
        admin::serve(Arc::clone(self), listener).await;
    }

    async fn tunnel(&self, plain: Socket, from: &str) -> Result<(), Error> {
        plain.reset_on_close(true).map_err(Error::Output)?;
        let (mut secure, mode) = Box::pin(self.connect()).await?;
        self.station.tell(&Event::Opened { from, mode, peer: secure.connection().peer() });
        self.station.relay().tunnel(secure, plain).await
    }

    async fn connect(&self) -> Result<(Secure, Mode), Error> {
        let dial = || self.settings.server.connect(self.station.limits.timeout);
        let mut secure = self.connector.connect(dial).await.map_err(Error::Handshake)?;
        let mode = secure.connection().mode().unwrap_or(Mode::Full);
        Ok((secure, mode))
    }

    fn credentials(&self) -> MutexGuard<'_, Credentials> {
        self.credentials.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientSettings {
    fn config(
        &self,
        (identity, trusted): &Credentials,
        stored: KnownServer,
    ) -> (ClientConfig, KnownServer) {
        let known = trusted.adopt(stored);
        let like = known.key().or(identity.as_ref().map(Identity::public_key)).map(PublicKey::kem);
        let group = self.group.or(like).unwrap_or(Kem::MlKem768);
        let mut config =
            ClientConfig::new().group(group).suites(&[self.suite]).retry_policy(self.retry);
        if let Some(identity) = identity {
            config = config.identity(identity.clone());
        }
        if let Trusted::Authorities(authorities) = trusted {
            config = config.verifier(Arc::clone(authorities));
        }
        if let Some(log) = self.key_log.clone() {
            config = config.key_log(move |line| log(line));
        }
        (config, known)
    }
}

impl Trusted {
    /// What is stored never outranks what is trusted.
    fn adopt(&self, stored: KnownServer) -> KnownServer {
        match self {
            Self::Authorities(authorities) => Some(stored)
                .filter(|stored| stored.is_trusted_by(authorities, Time::now()))
                .unwrap_or_default(),
            // Any certificate that came with the key is of no account now.
            Self::Key(key) => {
                let pinned = KnownServer::pinned(key.clone());
                let semi_static = stored.semi_static().filter(|_| stored.key() == Some(key));
                semi_static
                    .and_then(|own| pinned.clone().with_semi_static(own.clone()).ok())
                    .unwrap_or(pinned)
            }
        }
    }
}

impl Inspected for Client {
    fn station(&self) -> &Station {
        &self.station
    }

    fn metrics(&self) -> String {
        self.station
            .metrics
            .to_text(station::readings(self.expiry(), self.connector.known_server().period()))
    }

    fn expiry(&self) -> Option<Time> {
        station::expiry(&self.credentials().0)
    }

    fn target(&self) -> Option<&Address> {
        Some(&self.settings.server)
    }
}

impl fmt::Debug for ClientSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientSettings").field("server", &self.server).finish_non_exhaustive()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.settings).finish()
    }
}
