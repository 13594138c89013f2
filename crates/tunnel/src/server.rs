//! The end that takes KEMTLS, and passes each connection on to a service.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use kemtls_ss::tokio::Acceptor;
use kemtls_ss::{
    ClientAuth, Clock, Fleet, Identity, Mode, Peer, Refusal, Schedule, ServerConfig, Time, Verify,
};
use tacita_system::net::within;
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::admin::{self, Inspected};
use crate::relay::Secure;
use crate::socket::{Route, Socket};
use crate::{
    Address, Content, Error, Event, KeyLog, Listener, Sharing, Station, Watched, proxy_header,
    sharing, station,
};

/// Whom a server admits. `None` is anyone.
pub type Admitted = Option<Arc<dyn Verify>>;

/// What a server is started with, and keeps.
pub struct ServerSettings {
    /// The service. Without one, each client's data is sent back.
    pub forward: Option<Address>,
    /// When the semi-static keys change.
    pub schedule: Schedule,
    /// Whether a key with no certificate is shown to anyone who asks.
    pub shows_raw_keys: bool,
    /// Whether each connection starts with a balancer's PROXY header.
    pub reads_proxy_header: bool,
    /// Whether the service gets one.
    pub writes_proxy_header: bool,
    /// For debugging.
    pub key_log: Option<KeyLog>,
}

/// A tunnel's server. It serves only while [`maintain`](Self::maintain) runs too.
pub struct Server {
    station: Arc<Station>,
    settings: ServerSettings,
    fleet: Fleet,
    acceptor: Acceptor,
    identities: Mutex<Vec<Identity>>,
    /// Each open tunnel listens for a change.
    admitted: watch::Sender<Admitted>,
}

impl Server {
    /// The first identity is the one that new clients are shown.
    pub fn new(
        station: Arc<Station>,
        settings: ServerSettings,
        identities: Vec<Identity>,
        admitted: Admitted,
    ) -> io::Result<Arc<Self>> {
        let fleet = Fleet::new(settings.schedule);
        let config = fleet.join(settings.config(&identities, admitted.clone())?)?;
        let acceptor = Acceptor::new(config).timeout(station.limits.timeout);
        let (identities, admitted) = (identities.into(), watch::Sender::new(admitted));
        Ok(Arc::new(Self { station, settings, fleet, acceptor, identities, admitted }))
    }

    /// Keeps the semi-static keys and the files current.
    pub async fn maintain(
        &self,
        sharing: Sharing,
        identities: Watched<Vec<Identity>>,
        admitted: Watched<Admitted>,
    ) -> Infallible {
        let take_identities = |identities: Vec<Identity>| {
            self.configure(&identities, self.admitted.borrow().clone())?;
            *self.identities() = identities;
            Ok(())
        };
        let take_admitted = |admitted: Admitted| {
            // In this order, no handshake can end under the old settings and miss the news.
            self.configure(&self.identities(), admitted.clone())?;
            self.admitted.send_replace(admitted);
            Ok(())
        };
        tokio::select! {
            never = sharing.run(&self.fleet, &self.station) => never,
            never = self.station.follow(Content::Identity, identities, take_identities) => never,
            never = self.station.follow(Content::Trust, admitted, take_admitted) => never,
        }
    }

    /// Waits a moment for a semi-static key. A replica that listened sooner would cost its clients a round trip, and
    /// would make them drop the key that they have.
    pub async fn ready(&self) {
        let _ = timeout(sharing::PATIENCE, self.fleet.ready()).await;
    }

    /// Serves until `stop` ends, and then gives open connections the time-out to finish.
    pub async fn serve(self: &Arc<Self>, listener: Listener, stop: impl Future<Output = ()>) {
        let serve = |socket, mut from| {
            let server = Arc::clone(self);
            async move {
                let result = server.connection(socket, &mut from).await;
                (from, result)
            }
        };
        self.station.accept(listener, stop, serve).await;
    }

    /// Serves `/metrics` and `/healthz`, until the future is dropped.
    pub async fn serve_admin(self: &Arc<Self>, listener: Listener) {
        admin::serve(Arc::clone(self), listener).await;
    }

    fn configure(&self, identities: &[Identity], admitted: Admitted) -> io::Result<()> {
        self.fleet
            .join(self.settings.config(identities, admitted)?)
            .map(|config| self.acceptor.replace(config))
    }

    async fn connection(&self, socket: Socket, from: &mut String) -> Result<(), Error> {
        let mut changes = self.admitted.subscribe();
        let handshake =
            timeout(self.station.limits.timeout, Box::pin(self.handshake(socket, from))).await;
        let handshake = handshake.map_err(|_| Error::Handshake(io::ErrorKind::TimedOut.into()));
        let Some((mut secure, route)) = handshake?? else { return Ok(()) };

        let (mode, peer) =
            (secure.connection().mode().unwrap_or(Mode::Full), secure.connection().peer().cloned());
        self.station.tell(&Event::Opened { from, mode, peer: peer.as_ref() });
        tokio::select! {
            biased;
            cause = removal(&mut changes, peer.as_ref()) => Err(Error::Removed(cause)),
            result = self.pass_on(secure, route, peer.as_ref()) => result,
        }
    }

    /// A balancer's health check says nothing, or only its header. It gives `None`, and no line in the log.
    async fn handshake(
        &self,
        mut socket: Socket,
        from: &mut String,
    ) -> Result<Option<(Secure, Option<Route>)>, Error> {
        let mut route = self.settings.writes_proxy_header.then(|| socket.route()).flatten();
        if !socket.read_ahead().await.unwrap_or(false) {
            return Ok(None);
        }
        if self.settings.reads_proxy_header {
            if let Some(stated) = proxy_header::read(&mut socket).await? {
                (*from, route) = (stated.source.to_string(), Some(stated));
            }
            if socket.ahead.is_empty() && !socket.read_ahead().await.unwrap_or(false) {
                return Ok(None);
            }
        } else if socket.ahead.len() > 1 && proxy_header::is_started_by(&socket.ahead) {
            return Err(Error::ProxyHeader("it sent a PROXY header: give --accept-proxy-protocol"));
        }
        Ok(Some((self.acceptor.accept(socket).await.map_err(Error::Handshake)?, route)))
    }

    async fn pass_on(
        &self,
        mut secure: Secure,
        route: Option<Route>,
        client: Option<&Peer>,
    ) -> Result<(), Error> {
        let (relay, limit) = (self.station.relay(), self.station.limits.timeout);
        let Some(forward) = &self.settings.forward else { return relay.echo(secure).await };
        let open = async {
            let mut plain = forward.connect(limit).await?;
            if self.settings.writes_proxy_header {
                within(limit, plain.write_all(&proxy_header::write(route, client)?)).await?;
            }
            Ok(plain)
        };
        match open.await {
            Ok(plain) => relay.tunnel(secure, plain).await,
            Err(error) => {
                secure.connection().abort();
                let _ = within(limit, secure.flush()).await;
                Err(Error::Unreachable(forward.clone(), error))
            }
        }
    }

    fn identities(&self) -> MutexGuard<'_, Vec<Identity>> {
        self.identities.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends once new files no longer admit the client. A date that has passed ends no open tunnel, and nor does a list that
/// cannot be used. Either would hide a revocation, so the verifier is also asked without dates.
async fn removal(
    changes: &mut watch::Receiver<Admitted>,
    client: Option<&Peer>,
) -> kemtls_ss::Error {
    use Refusal::{Expired, ExpiredList, NoList, NotValidYet, UnverifiableList};

    let is_removal = |cause: &kemtls_ss::Error| {
        !matches!(
            cause,
            kemtls_ss::Error::Refused(
                Expired | NotValidYet | NoList | ExpiredList | UnverifiableList
            )
        )
    };
    while let (Some(client), Ok(())) = (client, changes.changed().await) {
        let Some(verifier) = changes.borrow_and_update().clone() else { continue };
        let refusals = [Time::now().into(), Clock::SkipDateChecks]
            .into_iter()
            .map_while(|clock| client.verify_again(&*verifier, clock).err());
        if let Some(cause) = { refusals }.find(is_removal) {
            return cause;
        }
    }
    std::future::pending().await
}

impl ServerSettings {
    fn config(&self, identities: &[Identity], admitted: Admitted) -> io::Result<ServerConfig> {
        let mut identities = identities.iter().cloned();
        let first = identities.next().ok_or(kemtls_ss::Error::Misuse("a server needs a key"))?;
        let config =
            ServerConfig::new(first, admitted.map_or_else(ClientAuth::none, ClientAuth::required));
        let mut config = identities.fold(config, ServerConfig::add_identity);
        if self.shows_raw_keys {
            config = config.show_raw_keys();
        }
        if let Some(log) = self.key_log.clone() {
            config = config.key_log(move |line| log(line));
        }
        Ok(config)
    }
}

impl Inspected for Server {
    fn station(&self) -> &Station {
        &self.station
    }

    fn metrics(&self) -> String {
        let mut readings =
            station::readings(station::expiry(&*self.identities()), self.fleet.period());
        readings.push((
            "linked_replicas",
            "Replicas that share keys with this one",
            Some(self.fleet.links() as u64),
        ));
        self.station.metrics.to_text(readings)
    }

    fn expiry(&self) -> Option<Time> {
        self.identities().iter().find_map(|identity| station::expiry([identity]))
    }

    fn target(&self) -> Option<&Address> {
        self.settings.forward.as_ref()
    }
}

impl fmt::Debug for ServerSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerSettings").field("forward", &self.forward).finish_non_exhaustive()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.settings).finish()
    }
}
