//! The Ed25519 keys of manifests. They outlive the function's keys, and query servers never need them.

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::codec::Writer;
use tacita_core::rand_core::CryptoRng;

use crate::{DecodeError, Error, wire};

/// The key that signs manifests, and nothing else.
///
/// With the feature `pkcs8` it has `EncodePrivateKey` and `DecodePrivateKey`, and its public half has their
/// counterparts.
#[derive(Clone, Debug)]
pub struct SigningKey(pub(super) ed25519_dalek::SigningKey);

/// The key that clients pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VerifyingKey(pub(super) ed25519_dalek::VerifyingKey);

impl SigningKey {
    /// Makes a key.
    pub fn generate(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        let mut seed = Secret::new([0; 32]);
        rng.fill_bytes(&mut *seed);
        Self(ed25519_dalek::SigningKey::from_bytes(&seed))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        wire::read(bytes, wire::SIGNING_KEY, |reader| {
            Ok(Self(ed25519_dalek::SigningKey::from_bytes(reader.array()?)))
        })
    }

    /// The key, for storage.
    #[must_use]
    pub fn to_bytes(&self) -> Secret<Vec<u8>> {
        wire::secret(wire::SIGNING_KEY, self.0.as_bytes())
    }

    /// The matching public key.
    #[must_use]
    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey(self.0.verifying_key())
    }
}

impl VerifyingKey {
    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        wire::read(bytes, wire::VERIFYING_KEY, |reader| {
            let key = ed25519_dalek::VerifyingKey::from_bytes(reader.array()?);
            Ok(Self(key.map_err(|_| DecodeError::InvalidField("point"))?))
        })
    }

    /// The key, for storage.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        Writer::new(wire::VERIFYING_KEY).bytes(self.0.as_bytes()).finish()
    }
}
