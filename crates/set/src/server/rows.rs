//! Requests for a table's rows.

use std::sync::Arc;

use base16ct::lower::encode_string as hex;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use super::admission::{Caller, Work};
use super::ledger::Order;
use super::posts::{self, Upload};
use super::reply::{self, Response};
use super::service::Service;
use super::tables::Slot;
use crate::error::{ErrorKind, Result};
use crate::refusal::Refusal;
use crate::share::Share;
use crate::system::offload;
use crate::wire::{self, SHARE_HEADER};

/// Where a server's rows come from.
pub(super) enum Retrieval {
    /// It only hosts the sets' files.
    Off,
    /// Its own memory, which holds this share of each table's blocks.
    Own(Share),
    #[cfg(feature = "client")]
    Workers(super::workers::Workers),
}

impl Service {
    /// A GET only asks whether it has the table.
    pub(super) async fn rows(&self, id: &str, head: &Parts, mut upload: Upload) -> Response {
        let (policy, mut caller) = (&*self.policy, self.policy.caller(head));
        let found = async {
            let account = policy.account(head, &mut caller).await?;
            Ok((account, self.find_table(id, head).await))
        };
        let outcome = match found.await {
            Ok((_, None)) if head.method != Method::POST => {
                return reply::failure(&ErrorKind::TurnedAway(Refusal::UnknownTable).into());
            }
            Ok((_, Some(slot))) if head.method != Method::POST => {
                return reply::text(StatusCode::OK, hex(slot.offer.id()));
            }
            Ok((_, None)) => Err(ErrorKind::TurnedAway(Refusal::UnknownTable).into()),
            Ok((account, Some(slot))) => self.retrieve(&slot, account, &caller, &mut upload).await,
            Err(error) => Err(error),
        };
        posts::conclude(policy, &caller, upload, outcome).await
    }

    /// A part of an answer goes only to one who has asked for it, and knows how many parts there are.
    async fn find_table(&self, id: &str, head: &Parts) -> Option<Arc<Slot>> {
        let shares = wire::parameter(head.uri.query().unwrap_or_default(), "shares=");
        if shares.map_or(Ok(1), str::parse) != Ok(self.site.retrieval.share().count) {
            return None;
        }
        let id: [u8; 32] = base16ct::lower::decode_vec(id).ok()?.try_into().ok()?;
        for set in &self.site.sets {
            if let Some(slot) =
                set.tables(&self.site.retrieval, &self.policy.observer).await.find(&id)
            {
                return Some(slot);
            }
        }
        None
    }

    async fn retrieve(
        &self,
        slot: &Slot,
        account: Option<super::Account>,
        caller: &Caller,
        upload: &mut Upload,
    ) -> Result<(Work, Response)> {
        let (policy, shape) = (&*self.policy, slot.offer.shape);
        let turn = policy.turn(account.as_ref(), caller).await?;
        let responder = slot.responder().await?;
        let message = upload.read(shape.query_len(shape.max_batch()), policy.timeout).await?;
        let request = responder.read(&message)?;
        let work = Work::Rows(request.rows());
        if let Some(account) = account {
            policy
                .ledger
                .settle(Order::rows(account, slot.offer.id(), request.rows() as u64))
                .await?;
        }
        // The turn lasts for as long as the work does, and then for as long as the answer takes memory.
        let (answer, turn) = match &self.site.retrieval {
            #[cfg(feature = "client")]
            Retrieval::Workers(workers) => {
                (workers.answer(&slot.offer, &request, message.into()).await?, turn)
            }
            _ => offload(move || Ok((responder.answer_to(&request)?, turn))).await?,
        };
        let mut response = reply::bytes(answer);
        response.headers_mut().insert(SHARE_HEADER, self.site.retrieval.share().index.into());
        response.body_mut().hold(turn);
        Ok((work, response))
    }
}

impl Retrieval {
    /// How much of each answer it gives.
    fn share(&self) -> Share {
        if let Self::Own(share) = self { *share } else { Share::ALL }
    }
}
