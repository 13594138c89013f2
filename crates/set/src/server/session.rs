//! Whom a server answers, and the rounds of one session. Nothing here knows how messages travel.

use std::time::Instant;

use ovuf::{Protocol, Request, ServerStep};

use super::quotas::{Charge, Quotas};
use super::ring::Ring;
use crate::error::{ErrorKind, Result};
use crate::event::Observer;
use crate::system::{self, offload};
use crate::wire::{self, Access, Refusal};

pub(super) struct Policy {
    pub(super) ring: Ring,
    pub(super) protocols: Vec<Protocol>,
    pub(super) quotas: Option<Quotas>,
    pub(super) observer: Observer,
}

/// A session that waits for the client's next message. Dropping it gives the client its quota back.
pub(super) struct Session<'a> {
    server: ovuf::Server,
    charge: Option<Charge<'a>>,
    protocol: Protocol,
    items: usize,
}

/// What follows a client's message.
pub(super) enum Reply<'a> {
    More(Session<'a>, Vec<u8>),
    Last { answers: Vec<u8>, items: usize, token: Option<usize> },
}

impl Policy {
    /// Decides on a request, charges for it, and makes the first reply.
    pub(super) async fn admit(&self, access: &Access<'_>, request: &[u8]) -> Result<Reply<'_>> {
        let request = Request::from_bytes(request).map_err(ErrorKind::ClientCheated)?;
        let (protocol, items) = (request.protocol(), request.items());
        // The token comes first, so that a stranger learns nothing of the keys or the protocols.
        let charge = |quotas| Quotas::charge(quotas, access, items as u64, Instant::now());
        let charge = self.quotas.as_ref().map(charge).transpose().map_err(ErrorKind::TurnedAway)?;
        if !self.protocols.contains(&protocol) {
            return Err(ErrorKind::TurnedAway(Refusal::Protocol).into());
        }
        if items > wire::batch_size(protocol) {
            return Err(ErrorKind::TurnedAway(Refusal::BatchTooLarge).into());
        }
        let ring = self.ring.keys(&self.observer);
        let (server, offer) = offload(move || {
            let key = ring.keys().iter().find(|key| request.is_for(key.public_key()));
            let key = key.ok_or(ErrorKind::TurnedAway(Refusal::UnknownKey))?;
            Ok(ovuf::Server::start(key, &request, &mut system::rng()?)?)
        })
        .await?;
        Ok(Reply::More(Session { server, charge, protocol, items }, offer))
    }
}

impl<'a> Session<'a> {
    pub(super) fn max_message_len(&self) -> usize {
        self.protocol.max_message_len(self.items)
    }

    pub(super) async fn step(self, message: Vec<u8>) -> Result<Reply<'a>> {
        let Self { server, charge, protocol, items } = self;
        let last = match offload(move || Ok(server.step(&message))).await? {
            Ok(ServerStep::Send(server, reply)) => {
                return Ok(Reply::More(Self { server, charge, protocol, items }, reply));
            }
            Ok(ServerStep::Done(answers)) => Ok(answers),
            Err(error) => Err(ErrorKind::ClientCheated(error)),
        };
        // The client has its answers, or has cheated. Either way it pays.
        let token = charge.map(Charge::keep);
        Ok(Reply::Last { answers: last?, items, token })
    }
}
