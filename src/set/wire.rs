//! What a query's connection carries around the protocol's own messages.

use std::io;
use std::time::Duration;

use ovuf::{DecodeError, Protocol};
use tacita_core::Secret;
use tacita_core::codec::{Header, Reader, Writer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::net::{Stream, within};

const ACCESS: Header = Header { kind: 0x5e, version: 1 };
const REFUSAL: Header = Header { kind: 0x5f, version: 1 };

pub(super) const MAX_TOKEN_LEN: usize = 1024;
/// Neither the access message nor the request is longer.
pub(super) const MAX_OPENING_LEN: usize = 2048;
/// The time-out applies to each such piece of a message, so it also sets a least speed.
const PIECE_LEN: usize = 1 << 17;

/// The most items in one connection. Either way its longest message has under 13 MB.
pub(super) fn batch_size(protocol: Protocol) -> usize {
    protocol.max_items() / 4
}

/// A client's first message.
pub(super) struct Access<'a> {
    /// Empty if it has none.
    pub(super) token: &'a [u8],
    /// The items in this batch and all later ones, so that a query over its quota spends none of it.
    pub(super) planned: u64,
}

impl<'a> Access<'a> {
    pub(super) fn from_bytes(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Reader::exact(bytes, |reader| {
            reader.header(ACCESS)?;
            Ok(Self { planned: reader.u64()?, token: reader.string()? })
        })
    }

    pub(super) fn to_bytes(&self) -> Secret<Vec<u8>> {
        Secret::new(Writer::new(ACCESS).u64(self.planned).string(self.token).finish())
    }
}

/// What a server sends in place of its next message.
pub(super) fn refusal(reason: &str) -> Vec<u8> {
    Writer::new(REFUSAL).string(reason.as_bytes()).finish()
}

pub(super) fn as_refusal(message: &[u8]) -> Option<String> {
    let reason =
        Reader::exact(message, |reader| reader.header(REFUSAL).and_then(|()| reader.string()));
    Some(String::from_utf8_lossy(reason.ok()?).chars().take(200).collect())
}

/// Messages, each after its length.
pub(super) struct Channel {
    pub(super) stream: Box<dyn Stream>,
    pub(super) timeout: Duration,
    /// Bytes sent and received so far.
    pub(super) traffic: usize,
}

impl Channel {
    pub(super) fn new(stream: impl Stream + 'static, timeout: Duration) -> Self {
        Self { stream: Box::new(stream), timeout, traffic: 0 }
    }

    pub(super) async fn send(&mut self, message: &[u8]) -> io::Result<()> {
        let len = Writer::default().count(message.len()).finish();
        for piece in [&*len].into_iter().chain(message.chunks(PIECE_LEN)) {
            within(self.timeout, self.stream.write_all(piece)).await?;
            self.traffic += piece.len();
        }
        within(self.timeout, self.stream.flush()).await
    }

    pub(super) async fn receive(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let len = within(self.timeout, self.stream.read_u32()).await? as usize;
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
