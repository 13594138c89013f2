//! Answering for a table whose blocks are spread over other machines.

use std::time::Duration;

use base16ct::lower::encode_string as hex;
use futures_util::future::try_join_all;
use hyper::body::Bytes;
use tacita_pir::Request;

use crate::client::{Endpoint, Failure, Network, Poster, Trace};
use crate::error::{Error, ErrorKind, Result};
use crate::refusal::Refusal;
use crate::tables::Offer;
use crate::wire::{ROWS_PATH, SHARE_HEADER};

/// One for each share, in any order, each with its address for the log.
pub(super) struct Workers(Vec<(String, Poster)>);

impl Workers {
    pub(super) fn new(addresses: &[String], timeout: Duration) -> Result<Self> {
        let network = Network::new(&[], timeout).without_proxies();
        let worker = |address: &String| {
            Ok((address.clone(), Poster::new(Endpoint::new(address, None, network.clone())?)))
        };
        addresses.iter().map(worker).collect::<Result<_>>().map(Self)
    }

    /// Each gets the whole message. Nothing is checked but the parts' sizes, since the client checks all.
    pub(super) async fn answer(
        &self,
        offer: &Offer,
        request: &Request,
        message: Bytes,
    ) -> Result<Vec<u8>> {
        let (path, query) =
            (format!("{ROWS_PATH}{}", hex(offer.id())), format!("shares={}", self.0.len()));
        let limit = offer.shape.answer_len(request.rows());
        let asked = self.0.iter().map(|(address, poster)| {
            let (url, message) = (poster.url(&path, &query), message.clone());
            async move {
                let trace = &mut Trace::default();
                let mut response = poster.exchange(&url, Some(message.clone()), limit, trace).await;
                if trace.was_idle && matches!(response, Err(Failure::Passing(_))) {
                    response = poster.exchange(&url, Some(message), limit, trace).await;
                }
                response
                    .map_err(|failure| failure.into_error().at(format!("the worker at {address}")))
            }
        });
        let joined = async {
            let mut parts = Vec::new();
            for response in try_join_all(asked).await? {
                let share =
                    response.headers().get(SHARE_HEADER).and_then(|share| share.to_str().ok());
                parts.push((
                    share.and_then(|share| share.parse::<usize>().ok()),
                    response.into_body(),
                ));
            }
            parts.sort_by_key(|(share, _)| *share);
            let (shares, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            if !shares.into_iter().eq((0..parts.len()).map(Some)) {
                return Err(Error::setting("the workers do not each have a share of their own"));
            }
            Ok(request.join(&parts)?)
        };
        joined.await.map_err(|error: Error| {
            let refusal = match error.kind() {
                ErrorKind::Connection => Refusal::Overloaded,
                ErrorKind::Refused(refusal) if refusal.is_passing() => Refusal::Overloaded,
                _ => Refusal::UnknownTable,
            };
            Error::caused(ErrorKind::TurnedAway(refusal), error)
        })
    }
}
