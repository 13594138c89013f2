//! HTTP connections, through any proxy and with any TLS. Files and sessions both use them.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::{Request, Response, StatusCode};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tower_service::Service;
use url::{Host, Position, Url};

use super::proxy::{Proxies, Proxy, uri_of};
use super::retry::Failure;
use crate::error::{Error, ErrorKind, Result};
use crate::socket::Stream;

/// A connection that has been idle for longer is not used again. By default our server waits 30 seconds.
pub(super) const MAX_IDLE: Duration = Duration::from_secs(25);

/// Clones share the trusted certificates.
#[derive(Clone)]
pub(crate) struct Network {
    proxies: Proxies,
    #[cfg(feature = "tls")]
    tls: std::sync::Arc<super::tls::Tls>,
    pub(super) timeout: Duration,
}

/// What a connection is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Files,
    /// A proxy must not take part in a WebSocket (RFC 6455, section 4.1) nor see a token, so it is always tunnelled.
    Queries,
}

pub(super) struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// The proxy that it ends at, and that forwards each request.
    forwarder: Option<Proxy>,
    /// It has TLS, or does not leave this machine.
    pub(super) is_private: bool,
}

impl Network {
    /// `roots` are certificates in DER, to trust as well as the system's.
    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub(crate) fn new(roots: &[Vec<u8>], timeout: Duration) -> Self {
        Self {
            proxies: Proxies::from_env(),
            #[cfg(feature = "tls")]
            tls: super::tls::Tls::new(roots).into(),
            timeout,
        }
    }

    pub(crate) fn without_proxies(self) -> Self {
        Self { proxies: Proxies::default(), ..self }
    }

    /// Fails now for what would fail every connection to `url`.
    pub(super) fn ensure_usable(&self, url: &Url) -> Result<()> {
        if url.scheme() == "https" && !cfg!(feature = "tls") {
            return Err(ErrorKind::NoTls.into());
        }
        self.proxies.for_url(url).map(drop)
    }

    pub(super) async fn connect(&self, url: &Url, purpose: Use) -> Result<Connection, Failure> {
        self.in_time(Box::pin(self.connect_at_leisure(url, purpose))).await
    }

    /// Sends a POST, or a GET if there is no body, and waits for the head of its response.
    pub(super) async fn send(
        &self,
        connection: &mut Connection,
        url: &Url,
        mut headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response<Incoming>, Failure> {
        let invalid = |_| Error::setting("the URL is invalid");
        let (host, path) = (
            &url[Position::BeforeHost..Position::AfterPort],
            &url[Position::BeforePath..Position::AfterQuery],
        );
        let target = match &connection.forwarder {
            Some(proxy) => {
                headers.extend(
                    proxy.authorization().map(|value| (PROXY_AUTHORIZATION, value.clone())),
                );
                format!("http://{host}{path}")
            }
            None => path.into(),
        };
        headers.insert(USER_AGENT, HeaderValue::from_static("tacita"));
        let request = if body.is_some() { Request::post(target) } else { Request::get(target) };
        let mut request =
            request.header(HOST, host).body(body.unwrap_or_default().into()).map_err(invalid)?;
        request.headers_mut().extend(headers);
        let sent = self.in_time(async {
            connection.sender.ready().await.map_err(failure)?;
            connection.sender.send_request(request).await.map_err(failure)
        });
        match (sent.await?, &connection.forwarder) {
            (response, Some(proxy))
                if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED =>
            {
                Err(proxy.failure(true, io::Error::other(format!("it says {}", response.status()))))
            }
            (response, _) => Ok(response),
        }
    }

    pub(super) async fn in_time<T>(
        &self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let timed_out = |_| Failure::of_connection(io::ErrorKind::TimedOut.into());
        tokio::time::timeout(self.timeout, step).await.map_err(timed_out)?
    }

    async fn connect_at_leisure(&self, url: &Url, purpose: Use) -> Result<Connection, Failure> {
        let (is_secure, mut forwarder) = (url.scheme() == "https", None);
        let (stream, is_local) = match self.proxies.for_url(url)? {
            None => self.dial(url).await?.map_err(Failure::of_connection)?,
            Some(proxy) => {
                let dialled = self.dial(&proxy.url).await?;
                let (stream, is_local) = dialled.map_err(|error| proxy.failure(false, error))?;
                let mut stream = self.secure(stream, &proxy.url).await?;
                if purpose == Use::Files && !is_secure && proxy.speaks_http() {
                    forwarder = Some(proxy);
                } else {
                    stream = proxy.tunnel(stream, url).await?;
                }
                (stream, is_local && names_loopback(url))
            }
        };
        let stream = TokioIo::new(self.secure(stream, url).await?);
        let (sender, driver) = handshake(stream).await.map_err(failure)?;
        // It ends with the sender, and its errors reach the request that they concern.
        tokio::spawn(driver.with_upgrades());
        Ok(Connection { sender, forwarder, is_private: is_secure || is_local })
    }

    /// Connects to a URL's host, and says whether that is this machine.
    async fn dial(&self, url: &Url) -> Result<io::Result<(Box<dyn Stream>, bool)>> {
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        connector.set_nodelay(true);
        // It is shared among the host's addresses, so that a silent one does not hide the rest.
        connector.set_connect_timeout(Some(self.timeout));
        let stream = connector.call(uri_of(url)?).await.map_err(|error| {
            match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
                Some(cause) => io::Error::new(cause.kind(), cause.to_string()),
                None => io::Error::other(error),
            }
        });
        Ok(stream.and_then(|stream| {
            let is_local = stream.inner().peer_addr()?.ip().to_canonical().is_loopback();
            Ok((Box::new(stream.into_inner()) as Box<dyn Stream>, is_local))
        }))
    }

    #[cfg_attr(not(feature = "tls"), expect(clippy::unused_async))]
    async fn secure(&self, stream: Box<dyn Stream>, url: &Url) -> Result<Box<dyn Stream>, Failure> {
        match url.scheme() {
            #[cfg(feature = "tls")]
            "https" => self.tls.secure(stream, url).await,
            "http" => Ok(stream),
            _ => Err(Error::from(ErrorKind::NoTls).into()),
        }
    }
}

pub(super) fn failure(error: hyper::Error) -> Failure {
    if error.is_parse() {
        let hint = "its answer is not HTTP: does it need TLS?";
        return Error::caused(ErrorKind::NotAServer, hint).into();
    }
    Failure::of_connection(io::Error::other(error))
}

fn names_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
