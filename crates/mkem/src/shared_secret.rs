//! From a raw secret to the one that callers see.

use tacita_core::ct::{self, Mask};
use tacita_core::{Secret, Transcript};

use crate::{PublicKey, labels};

/// 32 bytes that the sender shares with one key, under one context. They are wiped when dropped and
/// compared in constant time.
#[derive(Clone, Debug)]
pub struct SharedSecret(Secret<[u8; 32]>);

/// The paper's ⟨pk, m⟩, hashed. The sender keeps this, so that it can erase its randomness before it
/// knows the context.
#[derive(Clone, Debug)]
pub(crate) struct KeySecret(Secret<[u8; 32]>);

/// The part of the last hash that all keys have in common.
pub(crate) struct Binding(Transcript);

impl SharedSecret {
    /// Wraps a secret that was computed elsewhere, such as in an agent.
    #[must_use]
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(Secret::new(bytes))
    }

    /// The secret.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl AsRef<[u8]> for SharedSecret {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl PartialEq for SharedSecret {
    fn eq(&self, other: &Self) -> bool {
        // The caller asked.
        Mask::equal(&ct::to_block(&self.0), &ct::to_block(&other.0)).declassify()
    }
}

impl Eq for SharedSecret {}

impl KeySecret {
    pub(crate) fn new(key: &PublicKey, raw: &[u8]) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::PUBLIC_KEY, &**key.id).absorb(labels::RAW_SECRET, raw);
        Self(transcript.secret(labels::KEY_SECRET))
    }
}

impl Binding {
    pub(crate) fn new(ciphertext_digest: &[u8; 32], context: &[u8]) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::CIPHERTEXT, ciphertext_digest).absorb(labels::CONTEXT, context);
        Self(transcript)
    }

    pub(crate) fn bind(&self, secret: &KeySecret) -> SharedSecret {
        let mut transcript = self.0.clone();
        SharedSecret(
            transcript.absorb(labels::KEY_SECRET, &*secret.0).secret(labels::SHARED_SECRET),
        )
    }
}
