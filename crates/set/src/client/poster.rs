//! Requests with a body, each of which has one reply, on connections that are kept.

use std::io;
use std::sync::Mutex;
use std::time::Instant;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use url::Url;

use super::endpoint::Endpoint;
use super::network::{Connection, MAX_IDLE};
use super::retry::Failure;
use crate::error::{Error, ErrorKind};
use crate::policy::may_follow_work;
use crate::socket::patience;
use crate::system::lock;

pub(crate) struct Poster {
    pub(super) endpoint: Endpoint,
    /// Each with the time when it fell idle.
    idle: Mutex<Vec<(Instant, Connection)>>,
}

/// How far a request got before it failed.
#[derive(Default)]
pub(crate) struct Trace {
    /// A server closes an idle connection whenever it likes, so that failure says nothing of it.
    pub(crate) was_idle: bool,
    pub(crate) was_sent: bool,
    pub(crate) status: Option<StatusCode>,
}

impl Trace {
    /// Whether the server may have done the work.
    pub(super) fn may_have_arrived(&self) -> bool {
        self.was_sent && self.status.map(u16::from).is_none_or(may_follow_work)
    }
}

impl Poster {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, idle: Mutex::default() }
    }

    pub(crate) fn url(&self, path: &str, query: &str) -> Url {
        self.endpoint.url(path, query)
    }

    /// A POST, or a GET if there is no body. The reply has at most `limit` bytes.
    pub(crate) async fn exchange(
        &self,
        url: &Url,
        body: Option<Bytes>,
        limit: usize,
        trace: &mut Trace,
    ) -> Result<Response<Bytes>, Failure> {
        let idle = self.take_idle();
        trace.was_idle = idle.is_some();
        let mut connection = match idle {
            Some(connection) => connection,
            None => self.endpoint.connect().await?,
        };
        let mut headers = HeaderMap::new();
        if body.is_some() {
            headers
                .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
        }
        trace.was_sent = true;
        let response = self.endpoint.send(&mut connection, url, headers, body).await;
        // Any others have been idle for longer.
        let response = response.inspect_err(|_| self.hang_up())?;
        trace.status = Some(response.status());
        if response.status() != StatusCode::OK {
            return Err(self.endpoint.refusal(response).await);
        }
        let (head, body) = response.into_parts();
        let body = Limited::new(body, limit).collect();
        let body = tokio::time::timeout(patience(self.endpoint.network.timeout, limit), body).await;
        let body = body.map_err(|_| Failure::of_connection(io::ErrorKind::TimedOut.into()))?;
        let body = body.map_err(|error| match error.downcast_ref::<LengthLimitError>() {
            Some(_) => Error::caused(ErrorKind::NotAServer, "its reply is too long").into(),
            None => Failure::of_connection(io::Error::other(error)),
        })?;
        lock(&self.idle).push((Instant::now(), connection));
        Ok(Response::from_parts(head, body.to_bytes()))
    }

    pub(super) fn hang_up(&self) {
        lock(&self.idle).clear();
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = lock(&self.idle);
        idle.retain(|(since, _)| since.elapsed() < MAX_IDLE);
        idle.pop().map(|(_, connection)| connection)
    }
}
