//! Responses.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame, SizeHint};
use hyper::header::{self, HeaderName, HeaderValue};

use crate::error::{Error, ErrorKind};
use crate::refusal::Refusal;
use crate::wire::REFUSAL_HEADER;

const PIECE_LEN: usize = 1 << 15;

pub(super) type Response = hyper::Response<Body>;

/// The body of a [`Service`](super::Service)'s response.
pub struct Body {
    frames: UnsyncBoxBody<Bytes, io::Error>,
    /// What must last until it has been sent.
    held: Vec<Box<dyn Send>>,
}

impl Body {
    pub(super) fn new(
        frames: impl hyper::body::Body<Data = Bytes, Error = io::Error> + Send + 'static,
    ) -> Self {
        Self { frames: frames.boxed_unsync(), held: Vec::new() }
    }

    pub(super) fn hold(&mut self, guard: impl Send + 'static) {
        self.held.push(Box::new(guard));
    }
}

impl<T: Into<String>> From<T> for Body {
    fn from(text: T) -> Self {
        Self::new(Full::from(text.into()).map_err(|never| match never {}))
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Pin::new(&mut self.frames).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.frames.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.frames.size_hint()
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Body(..)")
    }
}

/// A line of text that no cache keeps.
pub(super) fn text(status: StatusCode, line: impl fmt::Display) -> Response {
    let mut response = Response::new(format!("{line}\n").into());
    *response.status_mut() = status;
    set(&mut response, header::CONTENT_TYPE, "text/plain; charset=utf-8");
    set(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    set(&mut response, header::CACHE_CONTROL, "no-store");
    response
}

/// A message of a protocol, which no cache keeps or changes.
pub(super) fn bytes(message: Vec<u8>) -> Response {
    // In pieces, or the server would queue all of it at once, and let go of what the body holds.
    let (len, starts) = (message.len(), (0..message.len()).step_by(PIECE_LEN));
    let piece = move |start: usize| {
        let piece = message.get(start..len.min(start + PIECE_LEN)).unwrap_or_default();
        Ok(Frame::data(Bytes::copy_from_slice(piece)))
    };
    let mut response = Response::new(Body::new(StreamBody::new(stream::iter(starts.map(piece)))));
    response.headers_mut().insert(header::CONTENT_LENGTH, len.into());
    set(&mut response, header::CONTENT_TYPE, "application/octet-stream");
    set(&mut response, header::CACHE_CONTROL, "no-store, no-transform");
    response
}

pub(super) fn not_found() -> Response {
    text(StatusCode::NOT_FOUND, "there is nothing here")
}

/// Only a refusal is put into words, since any other error may name the server's own files.
pub(super) fn failure(error: &Error) -> Response {
    let ErrorKind::TurnedAway(refusal) = error.kind() else {
        return text(StatusCode::INTERNAL_SERVER_ERROR, "the server failed");
    };
    let mut response = text(refusal.status().try_into().unwrap_or(StatusCode::FORBIDDEN), refusal);
    set(&mut response, HeaderName::from_static(REFUSAL_HEADER), refusal.code());
    match refusal {
        Refusal::NoToken => set(&mut response, header::WWW_AUTHENTICATE, "Bearer"),
        Refusal::UnknownToken => {
            set(&mut response, header::WWW_AUTHENTICATE, "Bearer error=\"invalid_token\"");
        }
        _ => {}
    }
    let wait = error.retry_after().map(|wait| wait.as_secs()).or(refusal.is_passing().then_some(1));
    response.headers_mut().extend(wait.map(|seconds| (header::RETRY_AFTER, seconds.into())));
    response
}

pub(super) fn set(response: &mut Response, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}
