//! The function's values, and the tags that sets list for them.

use alloc::boxed::Box;
use core::fmt;

use tacita_core::Secret;

use crate::backend::G1_LEN;

/// The function's value on one item. Holding one means that it was computed or verified.
///
/// # Security
/// Anyone with a value and the public key can test guesses at the item, so keep it as secret as that.
#[derive(Clone, Debug)]
pub struct Value {
    pub(crate) key_id: [u8; 32],
    // Boxed, so that a list of values can grow and move without leaving copies.
    secrets: Box<Secret<([u8; G1_LEN], u128)>>,
}

/// A hash of an item and its value. A set lists the first bits of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub(crate) u128);

impl Value {
    pub(crate) fn new(key_id: [u8; 32], point: [u8; G1_LEN], hash: &[u8; 32]) -> Self {
        let tag = hash.first_chunk().copied().map_or(0, u128::from_be_bytes);
        Self { key_id, secrets: Box::new(Secret::new((point, tag))) }
    }

    /// The value as a compressed point of G1, which [`PublicKey::verify`](crate::PublicKey::verify)
    /// turns back into a `Value`. With it, a later version of a set can be searched with no new session.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8; G1_LEN] {
        &self.secrets.0
    }

    /// What a set would list for the item.
    #[must_use]
    pub fn tag(&self) -> Tag {
        Tag(self.secrets.1)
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

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tag(..)")
    }
}
