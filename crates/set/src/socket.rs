//! The WebSocket that carries a session's messages.

use std::io;
use std::pin::Pin;
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use hyper::body::Bytes;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tacita_system::net::within;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_io_timeout::TimeoutStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError::{
    ResetWithoutClosingHandshake, SendAfterClosing,
};
pub(crate) use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::error::{Error, ErrorKind, Result};
use crate::refusal::Refusal;

/// The version of WebSocket in RFC 6455.
pub(crate) const VERSION: &str = "13";
/// A deadline must fit the clock.
pub(crate) const MAX_TIMEOUT: Duration = Duration::from_hours(100 * 366 * 24);
/// What the peer's [`Farewell::AskAgain`] is read as.
pub(crate) const ASK_AGAIN: io::ErrorKind = io::ErrorKind::Interrupted;
const READ_LEN: usize = 1 << 16;
/// A frame that closes a socket has room for no longer a reason.
const MAX_REASON_LEN: usize = 123;

/// A connection, with or without TLS.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

type Timed = Pin<Box<TimeoutStream<TokioIo<Upgraded>>>>;

/// A socket between sessions. It has no buffers then, however large its last messages were.
pub(crate) struct Socket {
    stream: Timed,
    role: Role,
    /// For how long the peer may be silent.
    timeout: Duration,
}

/// A socket in use. The two sides take turns, so no message is left in its buffers when it is dropped.
pub(crate) struct Channel<'a> {
    socket: WebSocketStream<&'a mut Timed>,
    /// How much longer the peer may keep this side waiting, in all.
    patience: Duration,
    /// The bytes of all messages so far.
    pub(crate) traffic: usize,
}

/// Why a socket is closed.
pub(crate) enum Farewell {
    Done,
    /// The client should ask again on a new connection, where any refusal has its status. It has not paid.
    AskAgain,
    Cheated(String),
}

impl Socket {
    pub(crate) fn new(stream: Upgraded, role: Role, timeout: Duration) -> Self {
        Self { stream: Box::pin(TimeoutStream::new(TokioIo::new(stream))), role, timeout }
    }

    /// For a session in which no message is longer than `limit`.
    pub(crate) async fn open(&mut self, limit: usize) -> Channel<'_> {
        self.stream.as_mut().set_read_timeout_pinned(Some(self.timeout));
        self.stream.as_mut().set_write_timeout_pinned(Some(self.timeout));
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_LEN.min(limit))
            .write_buffer_size(0)
            // Answers to pings would pile up, if the peer did not read them.
            .max_write_buffer_size(limit + 1024)
            .max_frame_size(Some(limit))
            .max_message_size(Some(limit));
        Channel {
            socket: WebSocketStream::from_raw_socket(&mut self.stream, self.role, Some(config))
                .await,
            patience: patience(self.timeout, limit),
            traffic: 0,
        }
    }
}

impl Channel<'_> {
    pub(crate) async fn send(&mut self, message: Vec<u8>) -> Result<()> {
        self.traffic += message.len();
        let sent = self.socket.send(Message::Binary(message.into()));
        patiently(&mut self.patience, sent).await
    }

    pub(crate) async fn receive(&mut self) -> Result<Bytes> {
        loop {
            let next = async { self.socket.next().await.transpose() };
            match patiently(&mut self.patience, next).await? {
                Some(Message::Binary(message)) => {
                    self.traffic += message.len();
                    return Ok(message);
                }
                Some(Message::Close(Some(CloseFrame { code: CloseCode::Policy, reason }))) => {
                    let refusal = Refusal::from_response("", reason.as_bytes());
                    return Err(ErrorKind::Refused(refusal).into());
                }
                Some(Message::Close(Some(CloseFrame { code: CloseCode::Again, .. }))) => {
                    return Err(broken(io::Error::new(ASK_AGAIN, "it gave the session up")));
                }
                Some(Message::Close(_)) | None => {
                    let closed = "the peer closed the connection in mid-session";
                    return Err(broken(io::Error::new(io::ErrorKind::UnexpectedEof, closed)));
                }
                Some(Message::Text(_)) => {
                    return Err(broken(io::Error::new(
                        io::ErrorKind::InvalidData,
                        "the peer sent text",
                    )));
                }
                Some(_) => {}
            }
        }
    }

    /// Does not wait for the peer's own farewell.
    pub(crate) async fn close(mut self, farewell: Farewell) {
        let (code, mut reason) = match farewell {
            Farewell::Done => (CloseCode::Normal, String::new()),
            Farewell::AskAgain => (CloseCode::Again, String::new()),
            Farewell::Cheated(reason) => (CloseCode::Policy, reason),
        };
        reason.truncate(reason.floor_char_boundary(MAX_REASON_LEN));
        let closed = self.socket.close(Some(CloseFrame { code, reason: reason.into() }));
        // The peer may have gone already.
        let _ = patiently(&mut self.patience, closed).await;
    }
}

/// A peer gets two time-outs for a whole exchange, and one more for each megabyte of its longest message.
/// Without that deadline it could send a byte now and then for ever.
pub(crate) fn patience(timeout: Duration, longest: usize) -> Duration {
    timeout.saturating_mul(u32::try_from(2 + longest / 1_000_000).unwrap_or(u32::MAX))
}

/// A socket's error, as against a file's.
pub(crate) fn broken(error: io::Error) -> Error {
    Error::caused(ErrorKind::Connection, error)
}

async fn patiently<T>(
    patience: &mut Duration,
    step: impl Future<Output = tungstenite::Result<T>>,
) -> Result<T> {
    // A peer that always has another ping ready would never let the timer be asked.
    if patience.is_zero() {
        return Err(broken(io::ErrorKind::TimedOut.into()));
    }
    let began = Instant::now();
    let step = async {
        step.await.map_err(|error| match error {
            tungstenite::Error::Io(error) => error,
            tungstenite::Error::ConnectionClosed
            | tungstenite::Error::AlreadyClosed
            | tungstenite::Error::Protocol(ResetWithoutClosingHandshake | SendAfterClosing) => {
                io::Error::new(io::ErrorKind::ConnectionReset, "the peer dropped the connection")
            }
            error => io::Error::new(io::ErrorKind::InvalidData, error),
        })
    };
    let result = within(*patience, step).await;
    *patience = patience.saturating_sub(began.elapsed());
    result.map_err(broken)
}
