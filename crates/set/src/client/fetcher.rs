//! One GET of a file, for code that blocks: redirects, passwords, kept connections and compression.

use std::io::{self, Read};
use std::sync::Mutex;
use std::time::Instant;

use base64ct::{Base64, Encoding};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use hyper::body::{Buf, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use percent_encoding::percent_decode_str;
use tacita_system::net::within;
use url::{Origin, Url};

use super::network::{Connection, MAX_IDLE, Network, Use};
use super::retry::{Failure, retry_after};
use super::runtime::Runtime;
use crate::error::{Error, ErrorKind, Result};
use crate::system::lock;

const MAX_REDIRECTS: usize = 10;
/// A host may redirect to several others.
const MAX_KEPT: usize = 16;

pub(super) struct Fetcher {
    pub(super) network: Network,
    /// Each with the time of its last use.
    idle: Mutex<Vec<(Instant, Origin, Connection)>>,
    runtime: Runtime,
}

/// A response of 200 or 206.
pub(super) struct Reply<'a> {
    /// Where in the file its body starts, as the host stores the file.
    pub(super) start: u64,
    pub(super) is_compressed: bool,
    /// Not compressed any more, and so of any length.
    pub(super) body: Box<dyn Read + 'a>,
}

/// A body as it comes. Reading it to its end lets its connection be used again.
struct Body<'a> {
    fetcher: &'a Fetcher,
    frames: Incoming,
    unread: Bytes,
    /// How much more may come. Compressed data can go on for ever, and yield nothing.
    allowed: u64,
    connection: Option<(Origin, Connection)>,
}

impl Fetcher {
    pub(super) fn new(network: Network) -> Result<Self> {
        Ok(Self { network, idle: Mutex::default(), runtime: Runtime::new()? })
    }

    /// The caller will read no more than `len` bytes.
    pub(super) fn get(
        &self,
        url: &Url,
        headers: &HeaderMap,
        len: u64,
    ) -> Result<Reply<'_>, Failure> {
        let (response, connection) = self.runtime.wait_for(self.follow(url, headers))?;
        let (head, frames) = response.into_parts();
        let value = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let start = match head.status {
            StatusCode::OK => Some(0),
            StatusCode::PARTIAL_CONTENT => value(header::CONTENT_RANGE)
                .and_then(|range| range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()),
            status => {
                return Err(Failure::of_file(status.as_u16(), status, retry_after(&head.headers)));
            }
        };
        let start = start.ok_or_else(|| invalid("the web server's range is invalid"))?;

        let (unread, allowed) = (Bytes::new(), len.saturating_mul(2).saturating_add(1 << 20));
        let body = Body { fetcher: self, frames, unread, allowed, connection: Some(connection) };
        // None was asked for, but some hosts store their files compressed.
        let coding = value(header::CONTENT_ENCODING).unwrap_or_default().to_ascii_lowercase();
        let (is_compressed, body): (_, Box<dyn Read>) = match &*coding {
            "gzip" | "x-gzip" => (true, Box::new(MultiGzDecoder::new(body))),
            "deflate" => (true, Box::new(ZlibDecoder::new(body))),
            "br" | "compress" | "zstd" => {
                return Err(
                    invalid("the web server compresses, and not with gzip or deflate").into()
                );
            }
            // Some stores put other words here. Every byte will be checked.
            _ => (false, Box::new(body)),
        };
        Ok(Reply { start, is_compressed, body })
    }

    /// Closes its idle connections, whose tasks must run once more for that.
    pub(super) fn hang_up(&self) {
        lock(&self.idle).clear();
        let _ = self.runtime.wait_for(async {
            tokio::task::yield_now().await;
            Ok::<_, Error>(())
        });
    }

    async fn follow(
        &self,
        first: &Url,
        headers: &HeaderMap,
    ) -> Result<(Response<Incoming>, (Origin, Connection)), Failure> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut headers = headers.clone();
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            if url.origin() == first.origin() {
                headers.extend(basic(first).map(|value| (header::AUTHORIZATION, value)));
            }
            let (response, connection) = self.send(&url, headers).await?;
            let location = response.headers().get(header::LOCATION);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok((response, (url.origin(), connection)));
            };
            // It is never quoted, since it may repeat our secrets.
            url = match url.join(&String::from_utf8_lossy(location.as_bytes())) {
                Ok(next) if [url.scheme(), "https"].contains(&next.scheme()) => next,
                Ok(next) if next.scheme() == "http" => {
                    return Err(invalid("the web server redirects to plain HTTP").into());
                }
                _ => return Err(invalid("the web server's redirect is invalid").into()),
            };
        }
        Err(invalid("the web server redirects too often").into())
    }

    async fn send(
        &self,
        url: &Url,
        headers: HeaderMap,
    ) -> Result<(Response<Incoming>, Connection), Failure> {
        if let Some(mut connection) = self.take_idle(&url.origin()) {
            match self.network.send(&mut connection, url, headers.clone(), None).await {
                // A server closes an idle connection whenever it likes.
                Err(Failure::Passing(_)) => {}
                response => return Ok((response?, connection)),
            }
        }
        let mut connection = self.network.connect(url, Use::Files).await?;
        Ok((self.network.send(&mut connection, url, headers, None).await?, connection))
    }

    fn take_idle(&self, origin: &Origin) -> Option<Connection> {
        let mut idle = lock(&self.idle);
        idle.retain(|(since, ..)| since.elapsed() < MAX_IDLE);
        let place = idle.iter().rposition(|(_, other, _)| other == origin)?;
        Some(idle.remove(place).2)
    }
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Fetcher { network, idle, runtime } = self.fetcher;
        while self.unread.is_empty() {
            let next = async { self.frames.frame().await.transpose().map_err(io::Error::other) };
            let next =
                runtime.wait_for(async { Ok::<_, Error>(within(network.timeout, next).await) });
            let Some(frame) = next.map_err(io::Error::other)?? else {
                let mut idle = lock(idle);
                let kept = self.connection.take().filter(|_| idle.len() < MAX_KEPT);
                idle.extend(kept.map(|(origin, connection)| (Instant::now(), origin, connection)));
                return Ok(0);
            };
            self.unread = frame.into_data().unwrap_or_default();
            let allowed = self.allowed.checked_sub(self.unread.len() as u64);
            self.allowed =
                allowed.ok_or_else(|| io::Error::other("the web server sends too much"))?;
        }
        (&mut self.unread).reader().read(buffer)
    }
}

/// The cause of an [`ErrorKind::Fetch`], which is the host's doing.
pub(super) fn invalid(what: &str) -> Error {
    Error::caused(ErrorKind::Connection, what)
}

/// A store that does not list its files says 403 for one that it lacks.
/// The header for a URL's user and password.
pub(super) fn basic(url: &Url) -> Option<HeaderValue> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let encoded = Base64::encode_string(&percent_decode_str(&pair).collect::<Vec<_>>());
    let mut value: HeaderValue = format!("Basic {encoded}").parse().ok().filter(|_| pair != ":")?;
    value.set_sensitive(true);
    Some(value)
}
