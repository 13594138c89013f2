//! The function's values, and the tags that sets list for them.

use alloc::boxed::Box;
use core::fmt;

use tacita_core::{Secret, Transcript};

use crate::backend::G1_LEN;
use crate::labels;
use crate::voprf::Witness;

/// The function's value on one item. Holding one means that it was computed or verified.
///
/// # Security
/// Anyone with a value and the public key can test guesses at the item, so keep it as secret as that.
#[derive(Clone)]
pub struct Value {
    pub(crate) key_id: [u8; 32],
    // Boxed, so that a list of values can grow and move without leaving copies.
    secrets: Box<Secrets>,
}

#[derive(Clone)]
struct Secrets {
    bytes: Secret<[u8; G1_LEN]>,
    tag: Secret<u128>,
    /// Has absorbed all that the tag is a hash of.
    hash: Transcript,
    witness: Option<Witness>,
}

/// A hash of an item and its value. A set lists the first bits of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub(crate) u128);

impl Value {
    pub(crate) fn new(key_id: [u8; 32], bytes: &[u8; G1_LEN], hash: Transcript) -> Self {
        let tag = hash.secret(labels::TAG).first_chunk().copied().map_or(0, u128::from_be_bytes);
        let (bytes, tag) = (Secret::new(*bytes), Secret::new(tag));
        Self { key_id, secrets: Box::new(Secrets { bytes, tag, hash, witness: None }) }
    }

    pub(crate) fn with_witness(mut self, witness: Witness) -> Self {
        self.secrets.witness = Some(witness);
        self
    }

    pub(crate) fn witness(&self) -> Option<&Witness> {
        self.secrets.witness.as_ref()
    }

    pub(crate) fn label_key(&self) -> Secret<[u8; 32]> {
        self.secrets.hash.secret(labels::LABEL_KEY)
    }

    /// The value as a compressed point of G1, which [`PublicKey::verify`](crate::PublicKey::verify)
    /// turns back into a `Value`. With it, a later version of a set can be searched with no new session.
    ///
    /// Under [`Function::Voprf`](crate::Function::Voprf) it is the start of the RFC's output, which nobody
    /// can verify by itself.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8; G1_LEN] {
        &self.secrets.bytes
    }

    /// What a set would list for the item.
    #[must_use]
    pub fn tag(&self) -> Tag {
        Tag(*self.secrets.tag)
    }
}

impl Tag {
    /// Reads a tag. Tags sort as their bytes do.
    #[inline]
    #[must_use]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }

    /// The tag, for sorting outside memory.
    #[inline]
    #[must_use]
    pub fn to_bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Value(..)")
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tag(..)")
    }
}
