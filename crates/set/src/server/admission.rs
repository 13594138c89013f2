//! Deciding on a request for a session, before any work is done for it.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use hyper::http::request::Parts;
use ovuf::{Protocol, Request};

use super::access::Access;
use super::address::Addresses;
use super::keys::Keys;
use super::ledger::{Ledger, Order};
use super::metrics::{Counted, Metrics};
use super::turns::{Turn, Turns};
use super::watched::Watched;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::refusal::Refusal;
use crate::wire::{self, Wish};

/// What all of a server's sessions share.
pub(super) struct Policy {
    pub(super) keys: Watched<Keys>,
    pub(super) protocols: Vec<Protocol>,
    pub(super) access: Access,
    pub(super) addresses: Addresses,
    pub(super) ledger: Ledger,
    pub(super) turns: Turns,
    pub(super) timeout: Duration,
    pub(super) metrics: Metrics,
    pub(super) observer: Observer,
}

/// Who asks, as far as is known yet.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    client: Option<IpAddr>,
    token: Option<usize>,
    began: Instant,
}

/// A request that has passed every check, though it has not paid.
pub(super) struct Admitted {
    pub(super) request: Request,
    pub(super) keys: Keys,
    /// What to charge.
    pub(super) order: Order,
}

impl Policy {
    pub(super) fn caller(&self, head: &Parts) -> Caller {
        Caller { client: self.addresses.client(head), token: None, began: Instant::now() }
    }

    pub(super) async fn admit(
        &self,
        head: &Parts,
        opening: &str,
        caller: &mut Caller,
    ) -> Result<Admitted> {
        let refuse = |refusal| Error::from(ErrorKind::TurnedAway(refusal));
        // The token comes first, so that a stranger learns nothing of the keys or the protocols.
        let account = self.access.account(head, &self.observer).await.map_err(refuse)?;
        caller.token = account.and_then(|account| account.token);
        let Wish { request, planned } =
            Wish::parse(opening).ok_or_else(|| refuse(Refusal::BadRequest))?;
        if !self.protocols.contains(&request.protocol()) {
            return Err(refuse(Refusal::Protocol));
        }
        if request.items() > wire::batch_size(request.protocol()) {
            return Err(refuse(Refusal::BatchTooLarge));
        }
        let keys = self.keys.get(&self.observer).await;
        let (_, key) = keys.find(&request).ok_or_else(|| refuse(Refusal::UnknownKey))?;
        let order =
            Order { key: key.clone(), account, items: request.items() as u64, planned: None };
        self.ledger.settle(Order { planned: Some(planned), ..order.clone() }).await?;
        Ok(Admitted { request, keys, order })
    }

    pub(super) async fn turn(&self, admitted: &Admitted, caller: &Caller) -> Result<Turn> {
        let _waiting = Counted::new(&self.metrics.waiting);
        let turn = self.turns.session(admitted.order.account.as_ref(), caller.client).await;
        Ok(turn.map_err(ErrorKind::TurnedAway)?)
    }

    /// Takes how many items a session answered, or why it did not.
    pub(super) fn report(&self, caller: &Caller, outcome: Result<usize, &Error>) {
        let &Caller { client, token, began } = caller;
        let event = match outcome {
            Ok(items) => Event::Answered { client, items, token, elapsed: began.elapsed() },
            Err(error) => Event::Failed { client, token, error },
        };
        self.metrics.record(&event);
        self.observer.tell(event);
    }
}
