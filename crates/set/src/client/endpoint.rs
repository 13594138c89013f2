//! A server's URL and the credentials for it, the request that opens a WebSocket, and what a refusal means.

use base64ct::{Base64, Encoding};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use tacita_system::net::with_host;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use url::Url;

use super::fetcher::basic;
use super::network::{self, Connection, Network, Use};
use super::retry::{Failure, retry_after};
use crate::error::{Error, ErrorKind, Result};
use crate::refusal::Refusal;
use crate::socket::{self, Role, Socket};
use crate::system;
use crate::token::bearer;
use crate::wire::{MAX_REFUSAL_LEN, REFUSAL_HEADER, SESSION_PATH};

pub(crate) struct Endpoint {
    pub(super) network: Network,
    base: Url,
    purpose: Use,
    authorization: Option<HeaderValue>,
}

impl Endpoint {
    pub(crate) fn new(server: &str, token: Option<&[u8]>, network: Network) -> Result<Self> {
        if server.contains(['@', '?']) {
            return Err(ErrorKind::PasswordInAddress.into());
        }
        let address = with_host(server);
        let url = parse(&address).ok_or_else(|| {
            let advice = "give HOST:PORT, tls://HOST:PORT, or an HTTP or HTTPS URL";
            Error::caused(ErrorKind::Address, advice).at(server)
        })?;
        // A bare port means this machine, which a proxy would take for its own.
        let network = if address == server { network } else { network.without_proxies() };
        network.ensure_usable(&url)?;
        Ok(Self {
            network,
            base: url,
            purpose: Use::Queries,
            authorization: token.map(bearer).transpose()?,
        })
    }

    /// A set's URL, which is reached as its files are.
    pub(super) fn of_files(url: &Url, network: Network) -> Self {
        Self { network, base: url.clone(), purpose: Use::Files, authorization: basic(url) }
    }

    /// Without a query of its own, it keeps any that the base has.
    pub(super) fn url(&self, path: &str, query: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url.set_query(Some(query).filter(|query| !query.is_empty()).or(self.base.query()));
        url
    }

    pub(super) async fn connect(&self) -> Result<Connection, Failure> {
        let connection = self.network.connect(&self.base, self.purpose).await?;
        if self.authorization.is_some() && self.purpose == Use::Queries && !connection.is_private {
            let advice = "the token would cross the network in the clear: use https:// or tls://";
            return Err(Error::setting(advice).into());
        }
        Ok(connection)
    }

    pub(super) async fn send(
        &self,
        connection: &mut Connection,
        url: &Url,
        mut headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response<Incoming>, Failure> {
        headers.extend(self.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        self.network.send(connection, url, headers, body).await
    }

    /// Asks for a session. The server's first message follows on the socket.
    pub(super) async fn open(&self, opening: &str) -> Result<Socket, Failure> {
        let (mut connection, url) = (self.connect().await?, self.url(SESSION_PATH, opening));
        let key = Base64::encode_string(&system::rng()?.bytes::<16>());
        let headers = HeaderMap::from_iter([
            (header::CONNECTION, HeaderValue::from_static("Upgrade")),
            (header::UPGRADE, HeaderValue::from_static("websocket")),
            (header::SEC_WEBSOCKET_VERSION, HeaderValue::from_static(socket::VERSION)),
            (header::SEC_WEBSOCKET_KEY, key.parse().map_err(Error::setting)?),
        ]);
        let response = self.send(&mut connection, &url, headers, None).await?;
        let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
        if response.status() != StatusCode::SWITCHING_PROTOCOLS
            || accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes()))
        {
            return Err(self.refusal(response).await);
        }
        let upgrade = async { hyper::upgrade::on(response).await.map_err(network::failure) };
        Ok(Socket::new(self.network.in_time(upgrade).await?, Role::Client, self.network.timeout))
    }

    pub(super) async fn refusal(&self, response: Response<Incoming>) -> Failure {
        let (head, body) = response.into_parts();
        let wait = retry_after(&head.headers);
        if let Some(code) = head.headers.get(REFUSAL_HEADER) {
            // The code stands, even if the words do not come.
            let text = Limited::new(body, MAX_REFUSAL_LEN).collect();
            let text =
                tokio::time::timeout(self.network.timeout, text).await.ok().and_then(Result::ok);
            let text = text.map(http_body_util::Collected::to_bytes).unwrap_or_default();
            let refusal = Refusal::from_response(code.to_str().unwrap_or_default(), &text);
            return Failure::of_refusal(refusal, wait);
        }
        Failure::of_stranger(head.status.as_u16(), head.status, wait, self.authorization.is_some())
    }
}

/// The server's URL.
fn parse(server: &str) -> Option<Url> {
    let (scheme, rest) = server.split_once("://").unwrap_or(("", server));
    let scheme = match &*scheme.to_ascii_lowercase() {
        // Without a port, a bare name would more likely be a mistake than a wish for plain HTTP.
        "" => rest.split('/').next()?.rsplit_once(':')?.1.parse::<u16>().ok().map(|_| "http")?,
        "http" | "ws" => "http",
        "https" | "tls" | "wss" => "https",
        _ => return None,
    };
    Url::parse(&format!("{scheme}://{rest}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_server_has_its_url() {
        for (server, base) in [
            ("example.com:7700", "http://example.com:7700"),
            ("[::1]:7700", "http://[::1]:7700"),
            ("tls://example.com:7700/", "https://example.com:7700"),
            ("HTTPS://example.com", "https://example.com"),
            ("http://example.com/a b/c//", "http://example.com/a%20b/c"),
        ] {
            let endpoint =
                Endpoint::of_files(&parse(server).unwrap(), Network::new(&[], <_>::default()));
            assert_eq!(endpoint.url(SESSION_PATH, "").as_str(), format!("{base}/v1/session"));
        }
        for server in ["", "example.com", "[::1]", "ftp://example.com", "http://", "a:65536"] {
            assert_eq!(parse(server), None, "{server}");
        }
    }
}
