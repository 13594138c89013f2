//! Messages over a stream, each after its length.

use std::io;
use std::time::Duration;

use tacita_core::codec::Writer;
use tacita_system::net::within;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::error::{Error, ErrorKind};

/// The time-out applies to each such piece of a message, so it also sets a least speed.
const PIECE_LEN: usize = 1 << 17;

/// A connection, with or without TLS.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Channel {
    stream: Box<dyn Stream>,
    pub(crate) timeout: Duration,
    /// Bytes sent and received so far.
    pub(crate) traffic: usize,
    /// The next message's length, if it has been read.
    announced: Option<u32>,
}

impl Channel {
    pub(crate) fn new(stream: impl Stream + 'static, timeout: Duration) -> Self {
        Self { stream: Box::new(stream), timeout, traffic: 0, announced: None }
    }

    pub(crate) async fn send(&mut self, message: &[u8]) -> io::Result<()> {
        let len = Writer::default().count(message.len()).finish();
        for piece in [&*len].into_iter().chain(message.chunks(PIECE_LEN)) {
            within(self.timeout, self.stream.write_all(piece)).await?;
            self.traffic += piece.len();
        }
        within(self.timeout, self.stream.flush()).await
    }

    /// Waits for another message to begin. False if the peer leaves, or stays silent.
    pub(crate) async fn has_more(&mut self) -> bool {
        self.announced = within(self.timeout, self.stream.read_u32()).await.ok();
        self.announced.is_some()
    }

    pub(crate) async fn receive(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let len = match self.announced.take() {
            Some(len) => len,
            None => within(self.timeout, self.stream.read_u32()).await?,
        } as usize;
        if len > limit {
            let hint = "the peer speaks another protocol: does only one side use TLS?";
            return Err(io::Error::new(io::ErrorKind::InvalidData, hint));
        }
        // The pages cost nothing until the peer has sent what fills them.
        let mut message = vec![0; len];
        for piece in message.chunks_mut(PIECE_LEN) {
            within(self.timeout, self.stream.read_exact(piece)).await?;
        }
        self.traffic += 4 + len;
        Ok(message)
    }
}

/// A socket's error, as against a file's.
pub(crate) fn broken(error: io::Error) -> Error {
    Error::caused(ErrorKind::Connection, error)
}
