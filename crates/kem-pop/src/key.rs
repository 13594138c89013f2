//! Key pairs, public keys, and public keys whose proof has been verified.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use tacita_core::Secret;

use crate::{Error, Kem, lattice};

/// A key pair in its KEM's standard encodings.
///
/// This crate does not encapsulate. Give the keys to any implementation of the KEM that imports an expanded
/// private key.
#[derive(Debug)]
pub struct KeyPair {
    pub(crate) public: PublicKey,
    pub(crate) private: Secret<Vec<u8>>,
}

/// An encapsulation key with a valid encoding. Nothing is known of where it came from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PublicKey {
    pub(crate) kem: Kem,
    pub(crate) bytes: Vec<u8>,
}

/// A public key that was generated for the attributes that it was verified with.
///
/// Only [`verify`](crate::verify) makes one. It has all the methods of a [`PublicKey`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ProvenKey(pub(crate) PublicKey);

impl KeyPair {
    /// Reads what [`private_key`](Self::private_key) gave, which holds the public key too.
    ///
    /// It makes the checks of FIPS 203, Section 7.3, and their like for FrodoKEM. Those do not show that the
    /// secret belongs to the public key.
    ///
    /// # Errors
    /// [`Error::Length`] or [`Error::Encoding`].
    pub fn from_private_key(kem: Kem, bytes: &[u8]) -> Result<Self, Error> {
        Error::check_len("private key", bytes, kem.private_key_len())?;
        let public =
            lattice::public_key_within(kem, bytes).ok_or(Error::Encoding("private key"))?;
        Ok(Self { public: PublicKey::from_bytes(kem, public)?, private: Secret::new(bytes.into()) })
    }

    /// The KEM.
    #[must_use]
    pub fn kem(&self) -> Kem {
        self.public.kem
    }

    /// The encapsulation key.
    #[must_use]
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// The decapsulation key, expanded. No seed leads to it, as the end of the paper's Section 4.2 explains.
    #[must_use]
    pub fn private_key(&self) -> &Secret<Vec<u8>> {
        &self.private
    }
}

impl PublicKey {
    /// Reads a key in its KEM's standard encoding.
    ///
    /// # Errors
    /// [`Error::Length`], or [`Error::Encoding`] if it fails the modulus check of FIPS 203, Section 7.2.
    pub fn from_bytes(kem: Kem, bytes: &[u8]) -> Result<Self, Error> {
        Error::check_len("public key", bytes, kem.public_key_len())?;
        if !lattice::is_reduced(kem, bytes) {
            return Err(Error::Encoding("public key"));
        }
        Ok(Self { kem, bytes: bytes.into() })
    }

    /// The KEM.
    #[must_use]
    pub fn kem(&self) -> Kem {
        self.kem
    }

    /// The key in its KEM's standard encoding.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for PublicKey {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A key has up to 21,520 bytes, so only a few are shown. Both families have B at this offset.
impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sample = self.bytes.split_at(16).1.first_chunk().copied().map_or(0, u64::from_be_bytes);
        write!(f, "PublicKey({:?}, ..{sample:016x}..)", self.kem)
    }
}

impl Deref for ProvenKey {
    type Target = PublicKey;

    fn deref(&self) -> &PublicKey {
        &self.0
    }
}

impl From<ProvenKey> for PublicKey {
    fn from(key: ProvenKey) -> Self {
        key.0
    }
}
