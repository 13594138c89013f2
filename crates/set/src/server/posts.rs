//! Requests with a body: reading one, and answering one under the VOPRF.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Bytes;
use hyper::http::request::Parts;
use ovuf::{Function, Protocol};
use tacita_system::net::within;

use super::admission::{Admitted, Caller, Policy, Work};
use super::ledger::Order;
use super::reply::{self, Response};
use crate::error::{ErrorKind, Result};
use crate::refusal::Refusal;
use crate::socket::{broken, patience};
use crate::system::{self, offload_unless};
use crate::wire::{self, QUICK_ITEMS, Wish};

/// A refused request may be silent for so long, and gets three times that in all.
const LINGER: Duration = Duration::from_millis(500);

/// A request's body, as it comes.
pub(super) struct Upload(UnsyncBoxBody<Bytes, io::Error>);

impl Upload {
    pub(super) fn new<B>(body: B) -> Self
    where
        B: hyper::body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>>
            + Send
            + 'static,
    {
        Self(body.map_err(io::Error::other).boxed_unsync())
    }

    pub(super) async fn read(&mut self, limit: usize, timeout: Duration) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.each(limit, timeout, |bytes| all.extend_from_slice(bytes)).await?;
        Ok(all)
    }

    /// If a socket closes while its client is still sending, the client may never see the refusal. It has
    /// no turn, so it gets only a moment.
    async fn skip(&mut self) {
        let _ = self.each(tacita_pir::Shape::MAX_QUERY_LEN, LINGER, |_| {}).await;
    }

    async fn each(
        &mut self,
        mut limit: usize,
        timeout: Duration,
        mut take: impl FnMut(&[u8]),
    ) -> Result<()> {
        let (patience, body) = (patience(timeout, limit), &mut self.0);
        let frames = async {
            while let Some(frame) =
                within(timeout, async { body.frame().await.transpose() }).await?
            {
                let bytes = frame.into_data().unwrap_or_default();
                let Some(rest) = limit.checked_sub(bytes.len()) else { return Ok(false) };
                take(&bytes);
                limit = rest;
            }
            Ok(true)
        };
        let fits = within(patience, frames).await.map_err(broken)?;
        Ok(fits.then_some(()).ok_or(ErrorKind::TurnedAway(Refusal::BatchTooLarge))?)
    }
}

/// Logs how a request ended, and makes its response.
pub(super) async fn conclude(
    policy: &Policy,
    caller: &Caller,
    mut upload: Upload,
    outcome: Result<(Work, Response)>,
) -> Response {
    policy.report(caller, outcome.as_ref().map(|(work, _)| *work));
    match outcome {
        Ok((_, response)) => response,
        Err(error) => {
            if *error.kind() != ErrorKind::Connection {
                upload.skip().await;
            }
            reply::failure(&error)
        }
    }
}

pub(super) async fn voprf(policy: &Arc<Policy>, head: &Parts, mut upload: Upload) -> Response {
    let mut caller = policy.caller(head);
    let outcome = answer(policy, head, &mut upload, &mut caller).await;
    conclude(policy, &caller, upload, outcome).await
}

async fn answer(
    policy: &Policy,
    head: &Parts,
    upload: &mut Upload,
    caller: &mut Caller,
) -> Result<(Work, Response)> {
    let account = policy.account(head, caller).await?;
    let limit = 64 + 32 * wire::batch_size(Protocol::Voprf);
    let turn = policy.turn(account.as_ref(), caller).await?;
    let message = upload.read(limit, policy.timeout).await?;
    let (is_quick, query) =
        (message.len() <= 64 + 32 * QUICK_ITEMS, head.uri.query().unwrap_or_default().to_owned());
    let (wish, turn) =
        offload_unless(is_quick, move || Ok((Wish::posted(&message, &query), turn))).await?;

    let charge = async {
        let Admitted { request, keys, order } =
            policy.consider(account, wish, Function::Voprf).await?;
        if order.planned > Some(order.items) {
            policy.ledger.settle(order.clone()).await?;
        }
        // It pays first, since a client that hung up could otherwise have the work done for nothing.
        policy.ledger.settle(Order { planned: None, ..order }).await.map(|()| (request, keys))
    };
    let (request, keys) = match charge.await {
        Ok(charged) => charged,
        Err(error) if is_quick => return Err(error),
        Err(error) => {
            turn.forfeit();
            return Err(error);
        }
    };
    offload_unless(is_quick, move || {
        let ((key, _), _turn) =
            (keys.find(&request).ok_or(ErrorKind::TurnedAway(Refusal::UnknownKey))?, turn);
        let answer = ovuf::Server::answer(key, &request, &mut system::rng()?)?;
        Ok((Work::Items(request.items()), reply::bytes(answer)))
    })
    .await
}
