//! Carrying a lookup's exchanges to its servers.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hyper::body::Bytes;

use super::endpoint::Endpoint;
use super::network::{MAX_IDLE, Network};
use super::origin::Origin;
use super::poster::{Poster, Trace};
use super::retrieval::Hosts;
use super::retry::{Failure, Tries, cause_of};
use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};
use crate::machine::{Exchange, Lookup, Opening, Set};
use crate::policy::unreachable;
use crate::refusal::Refusal;
use crate::socket::{ASK_AGAIN, Channel, Farewell, Socket};
use crate::system::{lock, offload_unless};
use crate::tables::Offer;

pub(super) struct Remote {
    /// As it was given, for messages.
    server: String,
    hosts: Hosts,
    timeout: Duration,
    keep_connections: bool,
    /// Sockets between lookups, each with the time when it fell idle.
    idle: Mutex<Vec<(Instant, Socket)>>,
    observer: Observer,
}

/// A lookup whose steps run on other threads, one at a time.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<Lookup>>);

impl Remote {
    pub(super) fn new(settings: &Settings, origin: &Origin, network: Network) -> Result<Self> {
        let token = settings.token.as_ref().map(|token| token.as_slice());
        let server = Poster::new(Endpoint::new(&settings.server, token, network.clone())?);
        let mirror = match origin {
            Origin::Web(web) => Some(Poster::new(Endpoint::of_files(web.url(), network))),
            Origin::Disk(_) => None,
        };
        Ok(Self {
            hosts: Hosts::new(server, mirror),
            server: settings.server.clone(),
            timeout: settings.timeout,
            keep_connections: settings.keep_connections,
            idle: Mutex::default(),
            observer: settings.observer.clone(),
        })
    }

    /// Whether a server has this table.
    pub(super) async fn retrieves(&self, offer: &Offer) -> Result<bool> {
        self.hosts.find(offer.id()).await.map_err(|error| self.blame(error))
    }

    /// Runs all the exchanges that a lookup still needs, and adds their bytes to `traffic`.
    ///
    /// The first session takes an idle socket and the last leaves one. Those between each make their own,
    /// so that a load balancer can spread a large query over its replicas.
    pub(super) async fn evaluate(&self, lookup: &Shared, traffic: &mut usize) -> Result<()> {
        let (done, total) = lookup.progress();
        let progress = self.observer.begin(Task::Ask, done as u64, Some(total as u64));
        let (mut is_first, mut tries) = (true, Tries::new(self.timeout));
        // The items are hashed before the server can time it.
        while let Some(opening) = lookup.run(Lookup::open).await? {
            let (mut trace, is_first) = (Trace::default(), std::mem::take(&mut is_first));
            let outcome = if opening.exchange() == Exchange::Session {
                let idle = is_first.then(|| self.take_idle()).flatten();
                trace.was_idle = idle.is_some();
                self.session(lookup, &opening, idle).await
            } else {
                self.post(lookup, &opening, &mut trace).await
            };
            let mut failure = match outcome {
                Ok(bytes) => {
                    (*traffic, tries) = (*traffic + bytes, Tries::new(self.timeout));
                    progress.reach(lookup.progress().0 as u64);
                    continue;
                }
                Err(failure) => failure,
            };
            let blame = |error| self.blame_for(&opening, error);
            let is_lost = match opening.exchange() {
                Exchange::Session => {
                    cause_of(failure.error()).is_some_and(|kind| kind != ASK_AGAIN)
                }
                Exchange::Rows(id) if self.hosts.is_at_mirror(&id) => false,
                _ => trace.may_have_arrived() && *failure.error().kind() == ErrorKind::Connection,
            };
            if is_lost && lookup.awaits_answers() {
                failure = tries.lose_answers(failure).map_err(blame)?;
            }
            // A server closes an idle socket whenever it likes, and in place of any refusal.
            if !trace.was_idle || *failure.error().kind() != ErrorKind::Connection {
                tokio::time::sleep(tries.wait_after(failure).map_err(blame)?).await;
            }
        }
        Ok(())
    }

    /// Closes its connections unless they are to be kept, and says whether they are.
    pub(super) fn rest(&self) -> bool {
        if !self.keep_connections {
            self.hosts.hang_up();
        }
        self.keep_connections
    }

    /// Returns the bytes of its two messages.
    async fn post(
        &self,
        lookup: &Shared,
        opening: &Opening,
        trace: &mut Trace,
    ) -> Result<usize, Failure> {
        let (poster, url) = match opening.exchange() {
            Exchange::Rows(id) => self.hosts.of(&id)?,
            _ => (&self.hosts.server, self.hosts.server.url(&opening.path(), &opening.query())),
        };
        let request = Some(Bytes::copy_from_slice(opening.request()));
        let reply =
            poster.exchange(&url, request, lookup.max_reply_len(), trace).await?.into_body();
        let len = opening.request().len() + reply.len();
        lookup.run(move |lookup| lookup.receive(&reply)).await?;
        Ok(len)
    }

    fn blame_for(&self, opening: &Opening, error: Error) -> Error {
        let Exchange::Rows(id) = opening.exchange() else { return self.blame(error) };
        let is_mirror = self.hosts.is_at_mirror(&id);
        if *error.kind() == ErrorKind::Refused(Refusal::UnknownTable) || is_mirror {
            self.hosts.doubt(&id);
        }
        if is_mirror {
            unreachable(error).at("the set's host, asked for rows")
        } else {
            self.blame(error)
        }
    }

    fn blame(&self, error: Error) -> Error {
        unreachable(error).at(format!("the server at {}", self.server))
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
            None => (self.hosts.server.endpoint.open(&query).await?, None),
        };
        let mut channel = socket.open(lookup.max_reply_len()).await;
        rounds(lookup, &mut channel, first).await.map_err(|error| match cause_of(&error) {
            Some(io::ErrorKind::InvalidData) => error.causing(ErrorKind::NotAServer).into(),
            kind => {
                Failure::passing_if(kind.is_some_and(|kind| kind != io::ErrorKind::TimedOut), error)
            }
        })?;
        let traffic = channel.traffic;
        if opening.is_last_batch && self.keep_connections {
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
    pub(super) fn new(lookup: Lookup) -> Self {
        Self(Mutex::new(lookup).into())
    }

    pub(super) fn move_to(&self, set: &Set) -> bool {
        lock(&self.0).move_to(set)
    }

    async fn run<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Lookup) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (Self(lookup), is_quick) = (self.clone(), lock(&self.0).is_quick());
        offload_unless(is_quick, move || step(&mut lock(&lookup))).await
    }

    fn progress(&self) -> (usize, usize) {
        lock(&self.0).progress()
    }

    pub(super) fn next_table(&self) -> Option<[u8; 32]> {
        lock(&self.0).next_table()
    }

    fn awaits_answers(&self) -> bool {
        lock(&self.0).awaits_answers()
    }

    fn max_reply_len(&self) -> usize {
        lock(&self.0).max_reply_len()
    }

    /// `None` only while a step is running.
    pub(super) fn into_inner(self) -> Option<Lookup> {
        Arc::into_inner(self.0)?.into_inner().ok()
    }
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
