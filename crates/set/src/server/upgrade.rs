//! The server's half of a WebSocket's handshake (RFC 6455, section 4.2).

use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, StatusCode, header};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::reply::{self, Response};
use crate::socket::VERSION;

/// The response that agrees to a WebSocket, and what yields the socket once that has been sent.
pub(super) fn accept(request: &mut Parts) -> Option<(Response, OnUpgrade)> {
    let lists = |name, word: &str| {
        let mut words = request
            .headers
            .get_all(name)
            .iter()
            .flat_map(|line| line.to_str())
            .flat_map(|line| line.split(','));
        words.any(|found| found.trim().eq_ignore_ascii_case(word))
    };
    let is_asked_for = request.method == Method::GET
        && lists(header::CONNECTION, "upgrade")
        && lists(header::UPGRADE, "websocket")
        && lists(header::SEC_WEBSOCKET_VERSION, VERSION);
    let key = request.headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| is_asked_for)?;

    let mut response = Response::new("".into());
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    let proof = derive_accept_key(key.as_bytes()).try_into().ok()?;
    response.headers_mut().insert(header::SEC_WEBSOCKET_ACCEPT, proof);
    Some((offering(response), request.extensions.remove()?))
}

/// For a request that would be answered, if it asked for a WebSocket.
pub(super) fn required() -> Response {
    let mut response = reply::text(StatusCode::UPGRADE_REQUIRED, "a session needs a WebSocket");
    reply::set(&mut response, header::SEC_WEBSOCKET_VERSION, VERSION);
    offering(response)
}

fn offering(mut response: Response) -> Response {
    reply::set(&mut response, header::CONNECTION, "Upgrade");
    reply::set(&mut response, header::UPGRADE, "websocket");
    response
}
