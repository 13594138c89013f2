//! A private key of another library, behind the traits of the `kem` crate.

use alloc::vec::Vec;
use core::fmt;

use kem::{KeyExport, TryDecapsulate};
use tacita_core::{Secret, scrubbed};
use zeroize::Zeroize;

use super::{Decapsulate, PublicKey};
use crate::{Error, Kem, KeyError};

/// Lets any ML-KEM or X-Wing key with the traits of the [`kem`] crate be an [`Identity`](crate::Identity).
///
/// Our own keys cannot have those traits, which fix a key's sizes in its type: here the KEM is chosen at run
/// time, by a file or by the peer.
///
/// ```
/// use kemtls_ss::{ForeignKey, Identity, Kem};
///
/// # let seed = [7; 64].into();
/// let key = ml_kem::DecapsulationKey::<ml_kem::MlKem768>::from_seed(seed);
/// let identity = Identity::new(ForeignKey::new(Kem::MlKem768, key)?);
/// # Ok::<(), kemtls_ss::Error>(())
/// ```
pub struct ForeignKey<K> {
    public: PublicKey,
    key: K,
}

impl<K: TryDecapsulate + Send + Sync> ForeignKey<K> {
    /// Takes a key of this KEM, and tries it once.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is of another KEM, or does not answer.
    pub fn new(kem: Kem, key: K) -> Result<Self, Error> {
        let public = PublicKey::from_bytes(kem, &key.encapsulation_key().to_bytes())?;
        let this = Self { public, key };
        // Lengths alone would not tell X-Wing from another hybrid of the same two parts.
        if this.public.is_opened_by(&this)? { Ok(this) } else { Err(KeyError::Inconsistent.into()) }
    }
}

impl<K: TryDecapsulate + Send + Sync> Decapsulate for ForeignKey<K> {
    fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn decapsulate(&self, ciphertext: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
        let ciphertext = ciphertext.try_into().or(Err(KeyError::Inconsistent))?;
        scrubbed(|| {
            let mut shared = self.key.try_decapsulate(ciphertext).or(Err(KeyError::Unreachable))?;
            let secret = Secret::new(shared.to_vec());
            shared.as_mut_slice().zeroize();
            Ok(secret)
        })
    }
}

impl<K> fmt::Debug for ForeignKey<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignKey({})", self.public.kem)
    }
}
