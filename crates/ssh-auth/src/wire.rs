//! The four messages. The last three are those of `psi-plus`, under this protocol's limits.

use alloc::vec::Vec;

use psi_plus::Offer;
use tacita_core::codec::{Header, Reader, Writer};

use crate::{Ciphertext, Error, MAX_AUTHORIZED_KEYS, MAX_CLIENT_KEYS};

const HELLO: Header = Header { kind: 0x30, version: 1 };

/// The first message, from the server: a ciphertext for the authorized keys, and the offer that opens
/// the set intersection.
#[derive(Clone, Debug)]
pub struct Hello {
    pub(crate) offer: Offer,
    pub(crate) ciphertext: Ciphertext,
}

/// The second message, from the client: 6 bytes, and 512 for each 16 keys.
#[derive(Clone, Debug)]
pub struct Request(pub(crate) psi_plus::Request);

/// The third message, from the server: 38 bytes, and 32 for each key of its padded set.
#[derive(Clone, Debug)]
pub struct Challenge(pub(crate) psi_plus::Table);

/// The last message, from the client: 18 bytes.
#[derive(Clone, Debug)]
pub struct Proof(pub(crate) psi_plus::Proof);

impl Hello {
    /// No hello is longer, and no other message is as long. Check it before reading one into memory.
    pub const MAX_LEN: usize = 76_000_000;

    /// Decodes the message.
    ///
    /// # Errors
    /// [`Error::Malformed`] or [`Error::InvalidPoint`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Reader::exact(bytes, |r| {
            r.header(HELLO)?;
            Ok(Self {
                offer: Offer::from_bytes(r.string()?)?,
                ciphertext: Ciphertext::from_bytes(r.string()?)?,
            })
        })
    }

    /// Encodes the message.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        Writer::new(HELLO)
            .string(&self.offer.to_bytes())
            .string(&self.ciphertext.to_bytes())
            .finish()
    }
}

impl Request {
    /// Decodes the message.
    ///
    /// # Errors
    /// [`Error::Malformed`], also for more than [`MAX_CLIENT_KEYS`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(Self(psi_plus::Request::from_bytes(bytes, MAX_CLIENT_KEYS)?))
    }

    /// Encodes the message.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// A request that matches no key, of the size that `encoded_len` bytes would hold.
    ///
    /// A server that must not show whether a request was malformed can answer this one in its place,
    /// with the same work.
    #[must_use]
    pub fn stand_in(encoded_len: usize) -> Self {
        Self(psi_plus::Request::stand_in(encoded_len, MAX_CLIENT_KEYS))
    }

    /// The padded number of keys that the client tried. One that cheats can try somewhat more, and with 2^128
    /// work at most twice as many. It still needs the private key of each.
    #[must_use]
    pub fn padded_set_size(&self) -> usize {
        self.0.padded_set_size()
    }
}

impl Challenge {
    /// Decodes the message.
    ///
    /// # Errors
    /// [`Error::UnsortedTable`], or [`Error::Malformed`], also for more than [`MAX_AUTHORIZED_KEYS`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(Self(psi_plus::Table::from_bytes(bytes, MAX_AUTHORIZED_KEYS)?))
    }

    /// Encodes the message.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }
}

impl Proof {
    /// Decodes the message.
    ///
    /// # Errors
    /// [`Error::Malformed`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(Self(psi_plus::Proof::from_bytes(bytes)?))
    }

    /// Encodes the message.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }
}
