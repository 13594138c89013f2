//! The kinds of message and file, and the request that opens a session.
//!
//! The request fixes the length of every later message, so each is read by the round that expects it.

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::codec::{Header, Reader, Writer};

use crate::scalar::{self, Scalar};
use crate::{DecodeError, Error, PublicKey, ot};

const fn header(kind: u8) -> Header {
    Header { kind, version: 1 }
}

pub(crate) const REQUEST: Header = header(0x50);
pub(crate) const OFFER: Header = header(0x51);
pub(crate) const ANSWERS: Header = header(0x52);

pub(crate) const VOLE_CORRECTIONS: Header = header(0x53);
pub(crate) const VOLE_KEY: Header = header(0x54);
pub(crate) const VOLE_INPUTS: Header = header(0x55);

pub(crate) const PAPER_COLUMNS: Header = header(0x56);
pub(crate) const PAPER_CORRECTIONS: Header = header(0x57);
pub(crate) const PAPER_GADGETS: Header = header(0x58);
pub(crate) const PAPER_SERVER_SHARES: Header = header(0x59);
pub(crate) const PAPER_CLIENT_SHARES: Header = header(0x5a);

pub(crate) const PRIVATE_KEY: Header = header(0x60);
pub(crate) const SIGNING_KEY: Header = header(0x61);
pub(crate) const VERIFYING_KEY: Header = header(0x62);
pub(crate) const MANIFEST: Header = header(0x63);
pub(crate) const DATA: Header = header(0x64);
pub(crate) const INDEX: Header = header(0x65);
pub(crate) const EVIDENCE: Header = header(0x66);

/// A way to evaluate the function obliviously. All give the same values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
}

/// A client's first message. It tells a server what the session will cost.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) protocol: Protocol,
    pub(crate) key_id: [u8; 32],
    pub(crate) items: usize,
    pub(crate) nonce: [u8; 32],
    pub(crate) ot_key: ot::SenderKey,
}

impl Protocol {
    /// The most items in one session.
    #[must_use]
    pub fn max_items(self) -> usize {
        match self {
            Self::Vole => 1 << 14,
            Self::Paper => 1 << 10,
        }
    }

    /// No message of a session for so many items is longer. Check it before reading one into memory.
    #[must_use]
    pub fn max_message_len(self, items: usize) -> usize {
        let each = match self {
            Self::Vole => crate::vole::MESSAGE_LEN_PER_ITEM,
            Self::Paper => crate::paper::MESSAGE_LEN_PER_ITEM,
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
        read(bytes, REQUEST, |reader| {
            let protocol = match reader.array()? {
                [1] => Protocol::Vole,
                [2] => Protocol::Paper,
                _ => return Err(DecodeError::InvalidField("protocol").into()),
            };
            let (key_id, items) = (*reader.array()?, reader.count(usize::MAX)?);
            protocol.ensure_size(items)?;
            let (nonce, ot_key) = (*reader.array()?, ot::SenderKey::decode(reader.array()?)?);
            Ok(Self { protocol, key_id, items, nonce, ot_key })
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
        self.key_id == key.id
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let protocol = match self.protocol {
            Protocol::Vole => 1,
            Protocol::Paper => 2,
        };
        let mut writer = Writer::new(REQUEST);
        writer.bytes(&[protocol]).bytes(&self.key_id).count(self.items).bytes(&self.nonce);
        writer.bytes(&self.ot_key.encode()).finish()
    }
}

/// Reads all of a message of one kind.
pub(crate) fn read<'a, T>(
    bytes: &'a [u8],
    header: Header,
    body: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
) -> Result<T, Error> {
    Reader::exact(bytes, |reader| {
        reader.header(header)?;
        body(reader)
    })
}

pub(crate) fn read_scalars(reader: &mut Reader<'_>, count: usize) -> Result<Vec<Scalar>, Error> {
    Ok(reader.arrays(count)?.iter().map(scalar::decode).collect::<Result<_, _>>()?)
}

pub(crate) fn write_scalars(
    writer: &mut Writer,
    scalars: impl IntoIterator<Item = Scalar>,
) -> Vec<u8> {
    for scalar in scalars {
        writer.bytes(&scalar.to_bytes());
    }
    writer.finish()
}

/// A private key under its header.
pub(crate) fn secret(header: Header, key: &[u8; 32]) -> Secret<Vec<u8>> {
    [header.kind, header.version].into_iter().chain(key.iter().copied()).collect()
}
