//! Where the client's private keys are.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::rand_core::CryptoRng;
use crate::{Ciphertext, PrivateKey, SharedSecret};

/// Whatever a [`Keyring`] fails with.
pub type KeyringError = Box<dyn core::error::Error + Send + Sync>;

/// The client's private keys, which may live in another process.
///
/// A slice, an array or a `Vec` of [`PrivateKey`] is one.
/// An agent's client would send the ciphertext and the context, and
/// get back hashes that are of use in that one session and for nothing else.
pub trait Keyring {
    /// [`PrivateKey::decapsulate`] for each key, in the order that
    /// [`Outcome::matches`](crate::Outcome::matches) will refer to.
    ///
    /// # Errors
    /// If the keys cannot be reached. That must not depend on the ciphertext: a server could choose
    /// one that fails for only some keys.
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError>;
}

impl Keyring for [PrivateKey] {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        let mut secrets = Vec::with_capacity(self.len());
        for key in self {
            secrets.push(key.decapsulate(ciphertext, context, rng)?);
        }
        Ok(secrets)
    }
}

impl<const N: usize> Keyring for [PrivateKey; N] {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        self.as_slice().decapsulate(ciphertext, context, rng)
    }
}

impl Keyring for Vec<PrivateKey> {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        self.as_slice().decapsulate(ciphertext, context, rng)
    }
}
