//! A portable client's requests: for files, and for a lookup's exchanges.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base16ct::lower::encode_string as hex;
use tacita_core::{Prg, Secret};

use super::{Broken, Context, Platform, Request, Response, Route, Socket};
use crate::error::{Error, ErrorKind, Result};
use crate::machine::{Exchange, Lookup, Opening};
use crate::policy::{Failure, Tries, may_follow_work, unreachable};
use crate::refusal::Refusal;
use crate::task::Task;
use crate::wire::{MAX_REFUSAL_LEN, ROWS_ENDING, ROWS_PATH, VOPRF_PATH};

/// Who retrieves the rows of each table.
pub(super) type Hosts = BTreeMap<[u8; 32], Route>;

pub(super) struct Carrier<'a, P> {
    pub(super) context: &'a Context<P>,
    pub(super) hosts: &'a Hosts,
}

/// A failure, and whether it may have come after the server's work.
struct Mishap(Failure, bool);

impl<P: Platform> Context<P> {
    pub(super) fn rng(&self) -> Result<Prg> {
        let mut seed = Secret::new([0; 32]);
        self.platform.fill(&mut seed)?;
        Ok(Prg::new(&seed))
    }

    /// One of the set's files. On [`Route::Download`] it has just so many bytes.
    pub(super) async fn file(&self, route: Route, name: &str, limit: usize) -> Result<Vec<u8>> {
        let request = Request { route, path: &format!("/{name}"), body: None, limit };
        let mut tries = Tries::new(self.settings.timeout);
        loop {
            let failure = match self.platform.fetch(request).await {
                Ok(Response { status: 200, body, .. })
                    if route == Route::Download && body.len() < limit =>
                {
                    Broken::Lost(format!("it ends after {} of {limit} bytes", body.len())).into()
                }
                Ok(Response { status: 200, body, .. }) => return Ok(body),
                Ok(Response { status, retry_after, .. }) => {
                    Failure::of_file(status, status, retry_after)
                }
                Err(broken) => broken.into(),
            };
            let waited = self.wait(&mut tries, failure).await;
            waited.map_err(|error| error.causing(ErrorKind::Fetch).at(self.show(name)))?;
        }
    }

    pub(super) fn show(&self, name: &str) -> String {
        format!("{}/{name}", self.settings.location)
    }

    /// A host that has a table says its id. Any other failure of the query server will show in the query.
    pub(super) async fn has_table(&self, route: Route, id: &[u8; 32]) -> Result<bool> {
        let (expected, mut tries) = (hex(id) + "\n", Tries::new(self.settings.timeout));
        let request =
            Request { route, path: &rows_path(route, id), body: None, limit: expected.len() };
        loop {
            let failure = match self.exchange(request).await {
                Ok(body) => return Ok(body == expected.as_bytes()),
                Err(Mishap(failure, _)) => failure,
            };
            let Err(error) = self.wait(&mut tries, failure).await else { continue };
            let is_fatal = route == Route::Server && self.ends_the_query(&error).await;
            return if is_fatal { Err(blame(route, error)) } else { Ok(false) };
        }
    }

    /// Whether a query would fail as a request for rows has, so that no download is worth making.
    async fn ends_the_query(&self, error: &Error) -> bool {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(Broken::Unsent(_) | Broken::TimedOut) => true,
            // To a browser, a server that is gone looks like a proxy that refuses this one path.
            Some(Broken::Lost(_)) => {
                let request =
                    Request { route: Route::Server, path: VOPRF_PATH, body: None, limit: 0 };
                self.platform.fetch(request).await.is_err()
            }
            _ => {
                matches!(error.kind(), ErrorKind::Refused(Refusal::NoToken | Refusal::UnknownToken))
            }
        }
    }

    async fn exchange(&self, request: Request<'_>) -> Result<Vec<u8>, Mishap> {
        let limit = request.limit.max(MAX_REFUSAL_LEN);
        let Response { status, refusal, retry_after, body } =
            self.platform.fetch(Request { limit, ..request }).await?;
        let failure = match refusal {
            _ if status == 200 && body.len() <= request.limit => return Ok(body),
            _ if status == 200 => {
                Error::caused(ErrorKind::NotAServer, "its reply is too long").into()
            }
            Some(code) => Failure::of_refusal(Refusal::from_response(&code, &body), retry_after),
            // The answer to a session's path, from a server that would have let the session in.
            None if status == 426 => Broken::Unsent(
                "no WebSocket opens: it is busy, or a proxy does not pass them on".into(),
            )
            .into(),
            None => Failure::of_stranger(status, status, retry_after, self.settings.has_token),
        };
        let may_have_cost =
            *failure.error().kind() == ErrorKind::Connection && may_follow_work(status);
        Err(Mishap(failure, may_have_cost))
    }

    /// Until the next try, unless there is to be none.
    async fn wait(&self, tries: &mut Tries, failure: Failure) -> Result<()> {
        self.platform.sleep(tries.after(failure, self.rng()?.bytes())?).await;
        Ok(())
    }
}

impl<P: Platform> Carrier<'_, P> {
    /// Runs all the exchanges that a lookup still needs, and adds their bytes to `traffic`.
    pub(super) async fn evaluate(&self, lookup: &mut Lookup, traffic: &mut usize) -> Result<()> {
        let Context { platform, settings, .. } = self.context;
        let mut tries = Tries::new(settings.timeout);
        loop {
            let (done, total) = lookup.progress();
            platform.report(Task::Ask, done as u64, total as u64);
            let Some(opening) = lookup.open()? else { return Ok(()) };
            let (route, path) = match opening.exchange() {
                Exchange::Rows(id) => {
                    let route = *self.hosts.get(&id).ok_or(ErrorKind::OutOfTurn)?;
                    (route, rows_path(route, &id))
                }
                _ => (Route::Server, format!("{}?{}", opening.path(), opening.query())),
            };
            let request = Request { route, path: &path, body: None, limit: lookup.max_reply_len() };
            match self.carry(lookup, &opening, request).await {
                Ok(bytes) => {
                    (*traffic, tries) =
                        (*traffic + opening.request().len() + bytes, Tries::new(settings.timeout));
                }
                Err(Mishap(mut failure, may_have_cost)) => {
                    let blame = |error| blame(route, error);
                    if may_have_cost && route == Route::Server && lookup.awaits_answers() {
                        failure = tries.lose_answers(failure).map_err(blame)?;
                    }
                    self.context.wait(&mut tries, failure).await.map_err(blame)?;
                }
            }
        }
    }

    /// Returns the bytes of the messages after the first.
    async fn carry(
        &self,
        lookup: &mut Lookup,
        opening: &Opening,
        request: Request<'_>,
    ) -> Result<usize, Mishap> {
        if opening.exchange() != Exchange::Session {
            let reply =
                self.context.exchange(Request { body: Some(opening.request()), ..request }).await?;
            lookup.receive(&reply)?;
            return Ok(reply.len());
        }
        match self.context.platform.connect(request.path, request.limit).await {
            Ok(mut socket) => {
                let outcome = rounds(lookup, &mut socket).await;
                socket.close().await;
                outcome
            }
            Err(broken @ Broken::TimedOut) => Err(broken.into()),
            // A browser does not say why. The same request without a WebSocket has the refusal.
            Err(_) => {
                self.context.exchange(request).await?;
                Err(Error::from(ErrorKind::NotAServer).into())
            }
        }
    }
}

impl From<Broken> for Mishap {
    fn from(broken: Broken) -> Self {
        let may_have_cost = broken.may_have_cost();
        Self(broken.into(), may_have_cost)
    }
}

impl From<Error> for Mishap {
    fn from(error: Error) -> Self {
        Self(error.into(), false)
    }
}

async fn rounds(lookup: &mut Lookup, socket: &mut impl Socket) -> Result<usize, Mishap> {
    let mut traffic = 0;
    loop {
        let reply = socket.receive().await?;
        traffic += reply.len();
        let Some(message) = lookup.receive(&reply)? else { return Ok(traffic) };
        traffic += message.len();
        socket.send(&message);
    }
}

fn rows_path(route: Route, id: &[u8; 32]) -> String {
    match route {
        Route::Server => format!("{ROWS_PATH}{}", hex(id)),
        _ => format!("/{}.{ROWS_ENDING}", hex(id)),
    }
}

fn blame(route: Route, error: Error) -> Error {
    unreachable(error).at(if route == Route::Server {
        "the query server"
    } else {
        "the set's host, asked for rows"
    })
}
