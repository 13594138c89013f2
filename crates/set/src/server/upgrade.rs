//! The server's half of a WebSocket's handshake (RFC 6455, section 4.2).

use base64ct::{Base64UrlUnpadded, Encoding};
use hyper::header::HeaderName;
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, StatusCode, header};
use tacita_core::Secret;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::reply::{self, Response};
use crate::socket::VERSION;
use crate::token::bearer;
use crate::wire::MAX_TOKEN_LEN;

/// A browser that offers subprotocols needs one of them named in the response, and that must not be the token.
const SUBPROTOCOL: &str = "tacita.v1";
const TOKEN_PREFIX: &str = "tacita.token.";

/// The response that agrees to a WebSocket, and what yields the socket once that has been sent.
pub(super) fn accept(request: &mut Parts) -> Option<(Response, OnUpgrade)> {
    let lists =
        |name, word: &str| words(request, name).any(|found| found.eq_ignore_ascii_case(word));
    let is_asked_for = request.method == Method::GET
        && lists(header::CONNECTION, "upgrade")
        && lists(header::UPGRADE, "websocket")
        && lists(header::SEC_WEBSOCKET_VERSION, VERSION);
    let key = request.headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| is_asked_for)?;

    let mut response = Response::new("".into());
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    let proof = derive_accept_key(key.as_bytes()).try_into().ok()?;
    response.headers_mut().insert(header::SEC_WEBSOCKET_ACCEPT, proof);
    if lists(header::SEC_WEBSOCKET_PROTOCOL, SUBPROTOCOL) {
        reply::set(&mut response, header::SEC_WEBSOCKET_PROTOCOL, SUBPROTOCOL);
    }
    Some((offering(response), request.extensions.remove()?))
}

/// A browser can give a WebSocket no header but its subprotocols. This moves a token from there to its own.
/// One that is there already stays, since middleware or a proxy may have checked it or put it there.
pub(super) fn adopt_token(request: &mut Parts) {
    let encoded = words(request, header::SEC_WEBSOCKET_PROTOCOL)
        .find_map(|word| word.strip_prefix(TOKEN_PREFIX));
    let mut buffer = Secret::new([0; MAX_TOKEN_LEN]);
    let token = encoded.and_then(|encoded| Base64UrlUnpadded::decode(encoded, &mut *buffer).ok());
    if let Some(Ok(value)) = token.map(bearer) {
        request.headers.entry(header::AUTHORIZATION).or_insert(value);
    }
}

/// For a request that would be answered, if it asked for a WebSocket.
pub(super) fn required() -> Response {
    let mut response = reply::text(StatusCode::UPGRADE_REQUIRED, "a session needs a WebSocket");
    reply::set(&mut response, header::SEC_WEBSOCKET_VERSION, VERSION);
    offering(response)
}

fn words(request: &Parts, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = request.headers.get_all(name).into_iter().flat_map(|line| line.to_str());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

fn offering(mut response: Response) -> Response {
    reply::set(&mut response, header::CONNECTION, "Upgrade");
    reply::set(&mut response, header::UPGRADE, "websocket");
    response
}
