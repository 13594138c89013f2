//! Deciding on a request, before any work is done for it.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use hyper::http::request::Parts;
use ovuf::{Function, Protocol, Request};

use super::access::{Access, Account};
use super::address::Addresses;
use super::keys::Keys;
use super::ledger::{Ledger, Order};
use super::metrics::{Counted, Metrics};
use super::origins::Origins;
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
    pub(super) origins: Origins,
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

/// A request that has passed every check but the ledger's.
pub(super) struct Admitted {
    pub(super) request: Request,
    pub(super) keys: Keys,
    /// What to check now, and to charge later.
    pub(super) order: Order,
}

/// What a request was answered with.
#[derive(Clone, Copy)]
pub(super) enum Work {
    Items(usize),
    Rows(usize),
}

impl Policy {
    pub(super) fn caller(&self, head: &Parts) -> Caller {
        Caller { client: self.addresses.client(head), token: None, began: Instant::now() }
    }

    /// This comes first, so that a stranger learns nothing of the keys, the protocols or the tables.
    pub(super) async fn account(
        &self,
        head: &Parts,
        caller: &mut Caller,
    ) -> Result<Option<Account>> {
        let account = self
            .access
            .account(head, &self.origins, &self.observer)
            .await
            .map_err(ErrorKind::TurnedAway)?;
        caller.token = account.and_then(|account| account.token);
        Ok(account)
    }

    /// For a session, which passes the ledger's check too.
    pub(super) async fn admit(
        &self,
        head: &Parts,
        opening: &str,
        caller: &mut Caller,
    ) -> Result<Admitted> {
        let account = self.account(head, caller).await?;
        let admitted = self.consider(account, Wish::parse(opening), Function::Ovuf).await?;
        self.ledger.settle(admitted.order.clone()).await?;
        Ok(admitted)
    }

    /// Each function has its own path, and only the paper's has a choice of protocols.
    pub(super) async fn consider(
        &self,
        account: Option<Account>,
        wish: Option<Wish>,
        function: Function,
    ) -> Result<Admitted> {
        let refuse = |refusal| Error::from(ErrorKind::TurnedAway(refusal));
        let Wish { request, planned } = wish.ok_or_else(|| refuse(Refusal::BadRequest))?;
        let protocol = request.protocol();
        if protocol.function() != function
            || protocol != Protocol::Voprf && !self.protocols.contains(&protocol)
        {
            return Err(refuse(Refusal::Protocol));
        }
        if request.items() > wire::batch_size(request.protocol()) {
            return Err(refuse(Refusal::BatchTooLarge));
        }
        let keys = self.keys.get(&self.observer).await;
        let (_, key) = keys.find(&request).ok_or_else(|| refuse(Refusal::UnknownKey))?;
        let order = Order::items(key, account, request.items() as u64, planned);
        Ok(Admitted { request, keys, order })
    }

    pub(super) async fn turn(&self, account: Option<&Account>, caller: &Caller) -> Result<Turn> {
        let _waiting = Counted::new(&self.metrics.waiting);
        let turn = self.turns.session(account, caller.client).await;
        Ok(turn.map_err(ErrorKind::TurnedAway)?)
    }

    /// Takes what a request was answered with, or why it was not.
    pub(super) fn report(&self, caller: &Caller, outcome: Result<Work, &Error>) {
        let &Caller { client, token, began } = caller;
        let event = match outcome {
            Ok(Work::Items(items)) => {
                Event::Answered { client, items, token, elapsed: began.elapsed() }
            }
            Ok(Work::Rows(rows)) => {
                Event::Retrieved { client, rows, token, elapsed: began.elapsed() }
            }
            Err(error) => Event::Failed { client, token, error },
        };
        self.metrics.record(&event);
        self.observer.tell(event);
    }
}
