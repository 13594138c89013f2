//! The message that opens a session, and the protocols that it can ask for.

use alloc::vec::Vec;

use tacita_core::codec::Writer;

use crate::key::Kind;
use crate::{DecodeError, Error, Function, PublicKey, ot, paper, vole, voprf, wire};

/// A way to evaluate a function obliviously. The first two are for [`Function::Ovuf`], and give the same values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Protocol {
    /// Three round trips, and 3.1 kB for an item. It is our own design, with no outside review.
    #[default]
    Vole,
    /// Figures 6 and 7 of the paper: four round trips, and 55.5 kB for an item.
    ///
    /// # Security
    /// **A server can test one guess at each item**, by answering so that the session succeeds only if
    /// every guess is right. It is here for comparison with the paper.
    Paper,
    /// RFC 9497, for [`Function::Voprf`]: one round trip, with 105 bytes and 64 for an item.
    Voprf,
}

/// A client's first message. It tells a server what the session will cost.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) protocol: Protocol,
    pub(crate) key_id: [u8; 32],
    pub(crate) items: usize,
    /// A nonce and the client's key for oblivious transfers, or else the blinded inputs.
    pub(crate) body: Kind<([u8; 32], ot::SenderKey), voprf::Elements>,
}

impl Protocol {
    /// The function that it evaluates.
    #[must_use]
    pub fn function(self) -> Function {
        if self == Self::Voprf { Function::Voprf } else { Function::Ovuf }
    }

    /// The most items in one session.
    #[must_use]
    pub fn max_items(self) -> usize {
        match self {
            Self::Vole => 1 << 14,
            Self::Paper => 1 << 10,
            Self::Voprf => voprf::MAX_ITEMS,
        }
    }

    /// No message of a session for so many items is longer. Check it before reading one into memory.
    #[must_use]
    pub fn max_message_len(self, items: usize) -> usize {
        let each = match self {
            Self::Vole => vole::MESSAGE_LEN_PER_ITEM,
            Self::Paper => paper::MESSAGE_LEN_PER_ITEM,
            Self::Voprf => 32,
        };
        (1 << 15) + each * items.min(self.max_items())
    }

    pub(crate) fn ensure_size(self, items: usize) -> Result<(), Error> {
        Error::ensure_range(
            "a session's number of items",
            items as u64,
            1..=self.max_items() as u64,
        )
    }
}

impl Request {
    /// Reads the message that [`Client::start`](crate::Client::start) made.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::OutOfRange`] if it is for no items or too many.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        wire::read(bytes, wire::REQUEST, |reader| {
            let protocol = match reader.array()? {
                [1] => Protocol::Vole,
                [2] => Protocol::Paper,
                [3] => Protocol::Voprf,
                _ => return Err(DecodeError::InvalidField("protocol").into()),
            };
            let (key_id, items) = (*reader.array()?, reader.count(usize::MAX)?);
            protocol.ensure_size(items)?;
            let body = match protocol.function() {
                Function::Ovuf => {
                    Kind::Ovuf((*reader.array()?, ot::SenderKey::decode(reader.array()?)?))
                }
                Function::Voprf => Kind::Voprf(voprf::Elements::decode(reader.arrays(items)?)?),
            };
            Ok(Self { protocol, key_id, items, body })
        })
    }

    /// The protocol that the client wants to run.
    #[must_use]
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// How many items the client may test. Charge its quota for these.
    #[must_use]
    pub fn items(&self) -> usize {
        self.items
    }

    /// Whether the client wants the values under this key.
    #[must_use]
    pub fn is_for(&self, key: &PublicKey) -> bool {
        self.key_id == *key.id() && self.protocol.function() == key.function()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let protocol = match self.protocol {
            Protocol::Vole => 1,
            Protocol::Paper => 2,
            Protocol::Voprf => 3,
        };
        let mut writer = Writer::new(wire::REQUEST);
        writer.bytes(&[protocol]).bytes(&self.key_id).count(self.items);
        match &self.body {
            Kind::Ovuf((nonce, ot_key)) => _ = writer.bytes(nonce).bytes(&ot_key.encode()),
            Kind::Voprf(blinded) => _ = writer.bytes(blinded.bytes.as_flattened()),
        }
        writer.finish()
    }
}
