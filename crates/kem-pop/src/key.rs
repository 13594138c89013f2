//! Generated keys, and keys whose proof has been verified.

use alloc::vec::Vec;

use tacita_core::Secret;

use crate::Kem;

/// A key pair in its KEM's standard encodings.
#[derive(Debug)]
pub struct KeyPair {
    pub(crate) kem: Kem,
    pub(crate) public: Vec<u8>,
    pub(crate) private: Secret<Vec<u8>>,
}

/// A public key that was generated for the attributes that it was verified with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ProvenKey {
    pub(crate) kem: Kem,
    pub(crate) bytes: Vec<u8>,
}

impl KeyPair {
    /// The KEM.
    #[must_use]
    pub fn kem(&self) -> Kem {
        self.kem
    }

    /// The encapsulation key.
    #[must_use]
    pub fn public_key(&self) -> &[u8] {
        &self.public
    }

    /// The decapsulation key, expanded. No seed leads to it.
    #[must_use]
    pub fn private_key(&self) -> &Secret<Vec<u8>> {
        &self.private
    }
}

impl ProvenKey {
    /// The KEM.
    #[must_use]
    pub fn kem(&self) -> Kem {
        self.kem
    }

    /// The encapsulation key.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }
}
