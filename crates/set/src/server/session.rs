//! The sessions on one WebSocket.
//!
//! The server's state between rounds lives only in this socket's task, and each round consumes it. It must
//! never go to the client, even sealed: one that could run a round twice would read the key.

use std::sync::Arc;

use hyper::body::Bytes;
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use ovuf::ServerStep;
use tacita_system::net::within;

use super::admission::{Admitted, Caller, Policy, Work};
use super::ledger::Order;
use super::link::{Busy, Link, Sequel};
use super::reply::{self, Response};
use super::turns::Turn;
use super::upgrade;
use crate::error::{Error, ErrorKind, Result};
use crate::refusal::Refusal;
use crate::socket::{Channel, Farewell, Role, Socket, broken};
use crate::system::{self, offload};
use crate::wire::MAX_OPENING_LEN;

/// A session whose turn has come.
struct Session {
    admitted: Admitted,
    caller: Caller,
    turn: Turn,
    _busy: Option<Busy>,
}

/// Answers a request for a session. Every refusal comes here, where it can have a status.
pub(super) async fn open(policy: &Arc<Policy>, head: Parts) -> Response {
    let mut caller = policy.caller(&head);
    grant(policy, head, &mut caller).await.unwrap_or_else(|error| {
        policy.report(&caller, Err(&error));
        reply::failure(&error)
    })
}

async fn grant(policy: &Arc<Policy>, mut head: Parts, caller: &mut Caller) -> Result<Response> {
    upgrade::adopt_token(&mut head);
    let (upgrade, sequel) = (upgrade::accept(&mut head), head.extensions.remove::<Sequel>());
    let opening = head.uri.query().unwrap_or_default();
    let Some((response, upgrade)) = upgrade else {
        return policy.admit(&head, opening, caller).await.map(|_| upgrade::required());
    };
    let first = Session::begin(policy, &head, opening, caller).await?;
    let sessions = Box::pin(serve(Arc::clone(policy), head, upgrade, first));
    match sequel {
        Some(sequel) => sequel.leave(sessions),
        None => drop(tokio::spawn(sessions)),
    }
    Ok(response)
}

async fn serve(policy: Arc<Policy>, head: Parts, upgrade: OnUpgrade, mut session: Session) {
    let upgrade = async { upgrade.await.map_err(std::io::Error::other) };
    let mut socket = match within(policy.timeout, upgrade).await {
        Ok(stream) => Socket::new(stream, Role::Server, policy.timeout),
        Err(error) => return policy.report(&session.caller, Err(&broken(error))),
    };
    let farewell = loop {
        match session.run(&policy, &mut socket).await {
            Ok(()) => {}
            Err(error) => match error.kind() {
                ErrorKind::Connection => return,
                ErrorKind::ClientCheated(error) => break Farewell::Cheated(error.to_string()),
                _ => break Farewell::AskAgain,
            },
        }
        // Under another HTTP server, each session must pass its middleware, and so needs a request of its own.
        let Some(link) = Link::of(&head) else { break Farewell::Done };
        let Some(opening) = next_opening(&mut socket, link).await else { break Farewell::Done };
        // The token is checked anew, since it may have been deleted.
        let opening = String::from_utf8_lossy(&opening);
        match Session::begin(&policy, &head, &opening, &mut policy.caller(&head)).await {
            Ok(next) => session = next,
            Err(_) => break Farewell::AskAgain,
        }
    };
    socket.open(MAX_OPENING_LEN).await.close(farewell).await;
}

/// The socket is idle while it waits, and has no turn.
async fn next_opening(socket: &mut Socket, link: &Link) -> Option<Bytes> {
    let mut channel = socket.open(MAX_OPENING_LEN).await;
    tokio::select! {
        biased;
        () = link.stopping() => None,
        opening = channel.receive() => opening.ok(),
    }
}

impl Session {
    async fn begin(
        policy: &Policy,
        head: &Parts,
        opening: &str,
        caller: &mut Caller,
    ) -> Result<Self> {
        let busy = Link::of(head).map(Link::busy);
        let admitted = policy.admit(head, opening, caller).await?;
        let turn = policy.turn(admitted.order.account.as_ref(), caller).await?;
        Ok(Self { admitted, caller: *caller, turn, _busy: busy })
    }

    async fn run(self, policy: &Policy, socket: &mut Socket) -> Result<()> {
        let (protocol, items) = (self.admitted.request.protocol(), self.admitted.request.items());
        let mut channel = socket.open(protocol.max_message_len(items)).await;
        let outcome =
            rounds(policy, self.admitted, &mut channel).await.map_err(|error| match error.kind() {
                // A client's words for closing are not for the log.
                ErrorKind::Refused(_) => Error::caused(ErrorKind::Connection, "the client gave up"),
                _ => error,
            });
        policy.report(&self.caller, outcome.as_ref().map(|()| Work::Items(items)));
        outcome.inspect_err(|_| self.turn.forfeit())
    }
}

async fn rounds(policy: &Policy, admitted: Admitted, channel: &mut Channel<'_>) -> Result<()> {
    let Admitted { request, keys, order } = admitted;
    let (mut server, mut reply) = offload(move || {
        let (key, _) = keys.find(&request).ok_or(ErrorKind::TurnedAway(Refusal::UnknownKey))?;
        Ok(ovuf::Server::start(key, &request, &mut system::rng()?)?)
    })
    .await?;
    let last = loop {
        channel.send(reply).await?;
        let message = channel.receive().await?;
        match offload(move || Ok(server.step(&message))).await? {
            Ok(ServerStep::Send(next, bytes)) => (server, reply) = (next, bytes),
            Ok(ServerStep::Done(answers)) => break Ok(answers),
            Err(error) => break Err(ErrorKind::ClientCheated(error)),
        }
    };
    // The client is about to get its answers, or has cheated. Either way it pays. Of sessions that raced
    // for the last of a quota, those that come too late get nothing.
    policy.ledger.settle(Order { planned: None, ..order }).await?;
    channel.send(last?).await
}
