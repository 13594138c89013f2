//! Carrying a lookup's sessions to a query server.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tacita_core::Secret;
use tacita_system::net;

use super::proxy;
use super::settings::Settings;
use crate::channel::{Channel, broken};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};
use crate::machine::{Lookup, Opening};
use crate::system::{lock, offload};
use crate::wire::MAX_TOKEN_LEN;

/// The waits before a batch is tried again, perhaps on another replica.
const RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
/// A connection that has been idle for longer is not used again. By default a server waits 30 seconds.
const MAX_IDLE: Duration = Duration::from_secs(25);

pub(super) struct Remote {
    /// As it was given, for messages.
    server: String,
    address: String,
    #[cfg(feature = "tls")]
    tls: Option<super::tls::Connector>,
    /// Empty if there is none.
    token: Secret<Vec<u8>>,
    timeout: Duration,
    keep_connections: bool,
    /// Connections between lookups, each with the time when it fell idle.
    idle: Mutex<Vec<(Instant, Channel)>>,
    observer: Observer,
}

/// A lookup whose steps run on other threads, one at a time.
#[derive(Clone)]
struct Shared(Arc<Mutex<Lookup>>);

impl Remote {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let server = settings.server.as_str();
        if server.contains(['@', '?']) {
            return Err(ErrorKind::PasswordInAddress.into());
        }
        let (address, is_secure) = match server.trim_end_matches('/').split_once("://") {
            None => (server, false),
            Some(("tls", address)) => (address, true),
            Some(_) => {
                let advice = "give HOST:PORT or tls://HOST:PORT";
                return Err(Error::caused(ErrorKind::Address, advice).at(server));
            }
        };
        if is_secure && !cfg!(feature = "tls") {
            return Err(ErrorKind::NoTls.into());
        }
        #[cfg(feature = "tls")]
        let tls = is_secure.then(|| super::tls::Connector::new(address, &settings.roots));
        #[cfg(feature = "tls")]
        let tls = tls.transpose().map_err(|error| error.at(server))?;
        proxy::ensure_none_for(&net::with_host(address))?;
        if settings.token.as_ref().is_some_and(|token| !(1..=MAX_TOKEN_LEN).contains(&token.len()))
        {
            return Err(Error::setting(format!("a token has from 1 to {MAX_TOKEN_LEN} bytes")));
        }
        Ok(Self {
            server: server.into(),
            address: address.into(),
            #[cfg(feature = "tls")]
            tls,
            token: settings.token.clone().unwrap_or_default(),
            timeout: settings.timeout,
            keep_connections: settings.keep_connections,
            idle: Mutex::default(),
            observer: settings.observer.clone(),
        })
    }

    /// Runs all of a lookup's sessions. Returns it with the bytes that they cost.
    pub(super) async fn evaluate(&self, lookup: Lookup) -> Result<(Lookup, usize)> {
        let lookup = Shared(Mutex::new(lookup).into());
        let traffic = self.sessions(&lookup).await;
        let traffic =
            traffic.map_err(|error| error.at(format!("the server at {}", self.server)))?;
        Ok((lookup.into_inner().ok_or(ErrorKind::OutOfTurn)?, traffic))
    }

    /// The first batch takes an idle connection and the last leaves one. Those between each make their own,
    /// so that a load balancer can spread a large query over its replicas.
    async fn sessions(&self, lookup: &Shared) -> Result<usize> {
        let (_, total) = lookup.progress();
        let progress = self.observer.begin(Task::Ask, 0, Some(total as u64));
        let (mut traffic, mut is_first, mut waits) = (0, true, RETRIES.into_iter());
        // The items are hashed before the server can time it.
        while let Some(opening) = lookup.run(Lookup::open).await? {
            let idle = std::mem::take(&mut is_first).then(|| self.take_idle()).flatten();
            let was_idle = idle.is_some();
            match self.session(lookup, &opening, idle).await {
                Ok(channel) => {
                    let (answered, _) = lookup.progress();
                    (traffic, waits) = (traffic + channel.traffic, RETRIES.into_iter());
                    progress.reach(answered as u64);
                    if answered == total && self.keep_connections {
                        lock(&self.idle).push((Instant::now(), channel));
                    }
                }
                // A server may close an idle connection whenever it likes.
                Err(error) if was_idle && *error.kind() == ErrorKind::Connection => {}
                Err(error) if is_dropped(&error) => match waits.next() {
                    Some(wait) => tokio::time::sleep(wait).await,
                    None => return Err(Error::caused(ErrorKind::Unreachable, error)),
                },
                Err(error) => return Err(error),
            }
        }
        Ok(traffic)
    }

    async fn session(
        &self,
        lookup: &Shared,
        opening: &Opening,
        idle: Option<Channel>,
    ) -> Result<Channel> {
        let mut channel = match idle {
            Some(channel) => channel,
            None => self.connect().await?,
        };
        channel.traffic = 0;
        unless_gone(channel.send(&opening.access(&self.token)).await)?;
        let (mut next, limit) = (Some(opening.request().to_vec()), lookup.max_reply_len());
        while let Some(message) = next {
            unless_gone(channel.send(&message).await)?;
            let reply = channel.receive(limit).await.map_err(broken)?;
            next = lookup.run(move |lookup| lookup.receive(&reply)).await?;
        }
        Ok(channel)
    }

    fn take_idle(&self) -> Option<Channel> {
        let mut idle = lock(&self.idle);
        idle.retain(|(since, _)| since.elapsed() < MAX_IDLE);
        idle.pop().map(|(_, channel)| channel)
    }

    async fn connect(&self) -> Result<Channel> {
        let stream = net::connect(&self.address, self.timeout).await.map_err(broken)?;
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            let stream = net::within(self.timeout, tls.connect(stream)).await;
            let stream = stream.map_err(|error| Error::caused(ErrorKind::Tls, error))?;
            return Ok(Channel::new(stream, self.timeout));
        }
        if !self.token.is_empty()
            && !stream.peer_addr().map_err(broken)?.ip().to_canonical().is_loopback()
        {
            return Err(Error::setting(
                "the token would cross the network in the clear: use tls://",
            ));
        }
        Ok(Channel::new(stream, self.timeout))
    }
}

impl Shared {
    async fn run<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Lookup) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self(lookup) = self.clone();
        offload(move || step(&mut lock(&lookup))).await
    }

    fn progress(&self) -> (usize, usize) {
        lock(&self.0).progress()
    }

    fn max_reply_len(&self) -> usize {
        lock(&self.0).max_reply_len()
    }

    /// `None` only while a step is running.
    fn into_inner(self) -> Option<Lookup> {
        Arc::into_inner(self.0)?.into_inner().ok()
    }
}

/// A server that has gone may have said why. The next read finds that, or else fails too.
fn unless_gone(sent: io::Result<()>) -> Result<()> {
    sent.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
        _ => Err(broken(error)),
    })
}

/// Whether the server went away, as a replica does when it restarts.
fn is_dropped(error: &Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, UnexpectedEof};
    let kind = error.get_ref().and_then(|cause| cause.downcast_ref()).map(io::Error::kind);
    matches!(kind, Some(BrokenPipe | ConnectionRefused | ConnectionReset | UnexpectedEof))
}
