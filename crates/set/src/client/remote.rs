//! Carrying a lookup's sessions to a query server.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::endpoint::Endpoint;
use super::network::{MAX_IDLE, Network};
use super::retry::{Failure, Tries};
use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};
use crate::machine::{Lookup, Opening};
use crate::socket::{ASK_AGAIN, Channel, Farewell, Socket};
use crate::system::{lock, offload};

pub(super) struct Remote {
    /// As it was given, for messages.
    server: String,
    endpoint: Endpoint,
    timeout: Duration,
    keep_connections: bool,
    /// Sockets between lookups, each with the time when it fell idle.
    idle: Mutex<Vec<(Instant, Socket)>>,
    observer: Observer,
}

/// A lookup whose steps run on other threads, one at a time.
#[derive(Clone)]
struct Shared(Arc<Mutex<Lookup>>);

impl Remote {
    pub(super) fn new(settings: &Settings, network: Network) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::new(settings, network)?,
            server: settings.server.clone(),
            timeout: settings.timeout,
            keep_connections: settings.keep_connections,
            idle: Mutex::default(),
            observer: settings.observer.clone(),
        })
    }

    /// Runs all of a lookup's sessions. Returns it with the bytes that they cost.
    pub(super) async fn evaluate(&self, lookup: Lookup) -> Result<(Lookup, usize)> {
        let lookup = Shared(Mutex::new(lookup).into());
        let traffic = self.sessions(&lookup).await.map_err(|error| {
            let error = match error.kind() {
                ErrorKind::Connection => error.causing(ErrorKind::Unreachable),
                _ => error,
            };
            error.at(format!("the server at {}", self.server))
        })?;
        Ok((lookup.into_inner().ok_or(ErrorKind::OutOfTurn)?, traffic))
    }

    /// The first batch takes an idle socket and the last leaves one. Those between each make their own,
    /// so that a load balancer can spread a large query over its replicas.
    async fn sessions(&self, lookup: &Shared) -> Result<usize> {
        let (_, total) = lookup.progress();
        let progress = self.observer.begin(Task::Ask, 0, Some(total as u64));
        let (mut traffic, mut is_first, mut tries) = (0, true, Tries::new(self.timeout));
        let mut lost_answers = 0;
        // The items are hashed before the server can time it.
        while let Some(opening) = lookup.run(Lookup::open).await? {
            let idle = std::mem::take(&mut is_first).then(|| self.take_idle()).flatten();
            let was_idle = idle.is_some();
            let failure = match self.session(lookup, &opening, idle).await {
                Ok(bytes) => {
                    (traffic, tries, lost_answers) = (traffic + bytes, Tries::new(self.timeout), 0);
                    progress.reach(lookup.progress().0 as u64);
                    continue;
                }
                Err(failure) => failure,
            };
            // A link that always loses the answers would otherwise cost the batch's quota at every try.
            if lookup.awaits_answers()
                && cause_of(failure.error()).is_some_and(|kind| kind != ASK_AGAIN)
            {
                lost_answers += 1;
                if lost_answers == 2 || matches!(failure, Failure::Final(_)) {
                    return Err(failure
                        .into_error()
                        .at("the answers were lost, and may have been charged for"));
                }
            }
            // A server closes an idle socket whenever it likes, and in place of any refusal.
            if !was_idle || *failure.error().kind() != ErrorKind::Connection {
                tokio::time::sleep(tries.after(failure)?).await;
            }
        }
        Ok(traffic)
    }

    /// Returns the bytes of its messages.
    async fn session(
        &self,
        lookup: &Shared,
        opening: &Opening,
        idle: Option<Socket>,
    ) -> Result<usize, Failure> {
        let query = opening.query();
        let (mut socket, first) = match idle {
            Some(socket) => (socket, Some(query.into_bytes())),
            None => (self.endpoint.open(&query).await?, None),
        };
        let mut channel = socket.open(lookup.max_reply_len()).await;
        rounds(lookup, &mut channel, first).await.map_err(|error| match cause_of(&error) {
            Some(io::ErrorKind::InvalidData) => error.causing(ErrorKind::NotAServer).into(),
            kind => {
                Failure::passing_if(kind.is_some_and(|kind| kind != io::ErrorKind::TimedOut), error)
            }
        })?;
        let (traffic, (answered, total)) = (channel.traffic, lookup.progress());
        if answered == total && self.keep_connections {
            drop(channel);
            lock(&self.idle).push((Instant::now(), socket));
        } else {
            channel.close(Farewell::Done).await;
        }
        Ok(opening.request().len() + traffic)
    }

    fn take_idle(&self) -> Option<Socket> {
        let mut idle = lock(&self.idle);
        idle.retain(|(since, _)| since.elapsed() < MAX_IDLE);
        idle.pop().map(|(_, socket)| socket)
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

    fn awaits_answers(&self) -> bool {
        lock(&self.0).awaits_answers()
    }

    fn max_reply_len(&self) -> usize {
        lock(&self.0).max_reply_len()
    }

    /// `None` only while a step is running.
    fn into_inner(self) -> Option<Lookup> {
        Arc::into_inner(self.0)?.into_inner().ok()
    }
}

/// How a connection failed, if that is what did.
fn cause_of(error: &Error) -> Option<io::ErrorKind> {
    let cause = error.get_ref().filter(|_| *error.kind() == ErrorKind::Connection)?;
    cause.downcast_ref().map(io::Error::kind)
}

/// `opening` is there unless the socket's URL has carried it.
async fn rounds(
    lookup: &Shared,
    channel: &mut Channel<'_>,
    opening: Option<Vec<u8>>,
) -> Result<()> {
    if let Some(opening) = opening {
        channel.send(opening).await?;
        // The caller counts it, as it does one that was in the URL.
        channel.traffic = 0;
    }
    loop {
        let reply = channel.receive().await?;
        let Some(message) = lookup.run(move |lookup| lookup.receive(&reply)).await? else {
            return Ok(());
        };
        channel.send(message).await?;
    }
}
