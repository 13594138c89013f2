//! What a query's connection carries around the protocol's own messages.

use alloc::string::String;
use alloc::vec::Vec;

use ovuf::{DecodeError, Protocol};
use tacita_core::Secret;
use tacita_core::codec::{Header, Reader, Writer};

const ACCESS: Header = Header { kind: 0x5e, version: 1 };
const REFUSAL: Header = Header { kind: 0x5f, version: 1 };

/// The most bytes in a token.
pub const MAX_TOKEN_LEN: usize = 1024;
/// Neither the access message nor the request is longer.
pub(crate) const MAX_OPENING_LEN: usize = 2048;
/// A client keeps so many characters of a server's reason.
const MAX_REASON_LEN: usize = 200;

// Version 1 of a refusal has no code, only words. So these are as fixed as any other bytes on the wire.
const NO_TOKEN: &str = "it needs a token: give --token-file";
const UNKNOWN_TOKEN: &str = "it does not know this token";
const PROTOCOL: &str = "it does not run this --protocol";
const BATCH_TOO_LARGE: &str = "the batch is too large";
const UNKNOWN_KEY: &str = "it does not hold the key of this set";
pub(crate) const OVER_QUOTA_START: &str = "the query has ";

/// Why a query server would not answer.
///
/// Any text in it is the server's own. Escape it before it reaches a terminal or a log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It answers only those who show a token.
    #[error("it needs a token")]
    NoToken,
    /// It does not know the token.
    #[error("{UNKNOWN_TOKEN}")]
    UnknownToken,
    /// The query has more items than the token's quota has left. The text says when it fills up.
    #[error("{0}")]
    OverQuota(String),
    /// It does not run the protocol that was asked for.
    #[error("it does not run this protocol")]
    Protocol,
    /// One session had too many items.
    #[error("{BATCH_TOO_LARGE}")]
    BatchTooLarge,
    /// It lacks the set's key: it has not got the new one yet, or has dropped the old one.
    #[error("{UNKNOWN_KEY}")]
    UnknownKey,
    /// Any other reason.
    #[error("{0}")]
    Other(String),
}

/// A session's first message.
pub(crate) struct Access<'a> {
    /// Empty if the client has none.
    pub(crate) token: &'a [u8],
    /// The items in this batch and all later ones, so that a query over its quota spends none of it.
    pub(crate) planned: u64,
}

/// The most items in one session. Either way its longest message has under 13 MB.
pub(crate) fn batch_size(protocol: Protocol) -> usize {
    protocol.max_items() / 4
}

impl Refusal {
    /// The words that stand for it on the wire.
    #[must_use]
    pub fn reason(&self) -> &str {
        match self {
            Self::NoToken => NO_TOKEN,
            Self::UnknownToken => UNKNOWN_TOKEN,
            Self::Protocol => PROTOCOL,
            Self::BatchTooLarge => BATCH_TOO_LARGE,
            Self::UnknownKey => UNKNOWN_KEY,
            Self::OverQuota(reason) | Self::Other(reason) => reason,
        }
    }

    /// What a server sends in place of its next message.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        Writer::new(REFUSAL).string(self.reason().as_bytes()).finish()
    }

    /// `None` if the message is anything else.
    pub(crate) fn from_bytes(message: &[u8]) -> Option<Self> {
        let reason =
            Reader::exact(message, |reader| reader.header(REFUSAL).and_then(|()| reader.string()));
        let reason: String =
            String::from_utf8_lossy(reason.ok()?).chars().take(MAX_REASON_LEN).collect();
        Some(match &*reason {
            NO_TOKEN => Self::NoToken,
            UNKNOWN_TOKEN => Self::UnknownToken,
            PROTOCOL => Self::Protocol,
            BATCH_TOO_LARGE => Self::BatchTooLarge,
            UNKNOWN_KEY => Self::UnknownKey,
            _ if reason.starts_with(OVER_QUOTA_START) => Self::OverQuota(reason),
            _ => Self::Other(reason),
        })
    }
}

impl<'a> Access<'a> {
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Reader::exact(bytes, |reader| {
            reader.header(ACCESS)?;
            Ok(Self { planned: reader.u64()?, token: reader.string()? })
        })
    }

    pub(crate) fn to_bytes(&self) -> Secret<Vec<u8>> {
        Secret::new(Writer::new(ACCESS).u64(self.planned).string(self.token).finish())
    }
}
