//! The record layer of RFC 8446, section 5.

mod cipher;
mod incoming;
mod outgoing;

pub(crate) use self::incoming::{Incoming, Record};
pub(crate) use self::outgoing::Outgoing;

const HEADER_LEN: usize = 5;
const TAG_LEN: usize = 16;
const VERSION: [u8; 2] = [3, 3];

/// What protection adds to the data of a record.
pub const RECORD_OVERHEAD: usize = HEADER_LEN + 1 + TAG_LEN;
/// No record is longer, with all of its overhead. It is also the most that a connection buffers of its input.
pub const MAX_RECORD_LEN: usize = HEADER_LEN + MAX_INNER_LEN + TAG_LEN;

/// Data, its type and any padding. Record size limits count the same.
pub(crate) const MAX_INNER_LEN: usize = (1 << 14) + 1;
pub(crate) const MIN_RECORD_LIMIT: usize = 512;

/// A record's type. A protected record says `Data` outside, and has its true type inside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    Alert = 21,
    Handshake = 22,
    Data = 23,
}

impl Content {
    fn from_byte(byte: u8) -> Option<Self> {
        [Self::Alert, Self::Handshake, Self::Data]
            .into_iter()
            .find(|&content| content as u8 == byte)
    }
}
