//! The server's parsers, for the fuzzers.

use hyper::Request;
use hyper::header::HeaderValue;

use super::access::Access;
use super::origins::Origins;
use super::tokens::Tokens;
use super::{Addresses, ledger, upgrade};
use crate::event::Observer;

/// Reads `bytes` as a count of answers, as an origin, as a damaged file of tokens, and as each header that a server reads.
pub(crate) fn parse_as_everything(bytes: &[u8]) {
    let mut origins = Origins::default();
    let _ = (ledger::parse_count(bytes), origins.allow(&String::from_utf8_lossy(bytes)));
    let (Ok(tokens), Ok(value)) = (Tokens::new([([b'a'; 16], 1)]), HeaderValue::from_bytes(bytes))
    else {
        return;
    };
    let _ = tokens.still_in(bytes);
    let names = [
        "authorization",
        "connection",
        "origin",
        "sec-websocket-key",
        "sec-websocket-protocol",
        "upgrade",
        "x-forwarded-for",
    ];
    let request =
        names.into_iter().fold(Request::builder(), |request, name| request.header(name, &value));
    let (Ok(request), Ok(addresses)) =
        (request.body(()), Addresses::default().trust_proxy("0.0.0.0/0"))
    else {
        return;
    };
    let mut head = request.into_parts().0;
    upgrade::adopt_token(&mut head);
    let _ = origins.preflight(&head);
    let _ = (addresses.peer(|_| Some([0; 4].into())).client(&head), upgrade::accept(&mut head));
    for access in [
        Access::Tokens(super::watched::Watched::fixed(tokens)),
        Access::Accounts(Box::new(|_| None)),
    ] {
        let _ = futures_util::FutureExt::now_or_never(access.account(
            &head,
            &origins,
            &Observer::default(),
        ));
    }
}
