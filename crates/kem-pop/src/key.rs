//! Key pairs, public keys, and public keys whose proof has been verified.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use curve25519_dalek::MontgomeryPoint;
use tacita_core::{Secret, ct};

use crate::hash::Hash;
use crate::lattice::ml_kem;
use crate::{Error, Kem, lattice};

/// A key pair in its KEM's standard encodings.
///
/// This crate does not encapsulate. Give the keys to any implementation of the KEM that imports an expanded
/// private key.
pub struct KeyPair {
    pub(crate) public: PublicKey,
    pub(crate) private: Secret<Vec<u8>>,
    pub(crate) seed: Option<Secret<Vec<u8>>>,
}

/// An encapsulation key with a valid encoding. Nothing is known of where it came from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PublicKey {
    pub(crate) kem: Kem,
    pub(crate) bytes: Vec<u8>,
}

/// A public key whose holder made a proof for the attributes or the message that it was verified with.
///
/// Only a verifier makes one. It has all the methods of a [`PublicKey`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ProvenKey(pub(crate) PublicKey);

impl KeyPair {
    /// Expands the seed of an ordinary key: the 64 bytes d ‖ z of FIPS 203, or X-Wing's 32.
    ///
    /// # Errors
    /// [`Error::Length`], or [`Error::Malformed`] for FrodoKEM, whose keys are not stored so.
    pub fn from_seed(kem: Kem, seed: &[u8]) -> Result<Self, Error> {
        if kem.is_frodo() {
            return Err(Error::Malformed("a FrodoKEM key has no seed"));
        }
        Error::check_len("seed", seed, kem.key_seed_len()).map(|()| Self::expand(kem, seed))
    }

    /// Reads what [`private_key`](Self::private_key) gave, which holds the public key too.
    ///
    /// It makes the checks of FIPS 203, Section 7.3, and their like for FrodoKEM. Those do not show that the
    /// secret belongs to the public key.
    ///
    /// # Errors
    /// [`Error::Length`] or [`Error::Encoding`].
    pub fn from_private_key(kem: Kem, bytes: &[u8]) -> Result<Self, Error> {
        Error::check_len("private key", bytes, kem.private_key_len())?;
        if kem == Kem::XWing {
            return Self::from_seed(kem, bytes);
        }
        let public =
            lattice::public_key_within(kem, bytes).ok_or(Error::Encoding("private key"))?;
        Ok(Self {
            public: PublicKey::from_bytes(kem, public)?,
            private: Secret::new(bytes.into()),
            seed: None,
        })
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

    /// The decapsulation key, expanded. X-Wing's is its seed.
    #[must_use]
    pub fn private_key(&self) -> &Secret<Vec<u8>> {
        &self.private
    }

    /// The key's seed, if it is known. None leads to a key that came with a proof of generation, as the end of the
    /// paper's Section 4.2 explains.
    #[must_use]
    pub fn seed(&self) -> Option<&Secret<Vec<u8>>> {
        self.seed.as_ref()
    }

    /// For a seed of the right length, and any KEM but FrodoKEM.
    pub(crate) fn expand(kem: Kem, seed: &[u8]) -> Self {
        let (bytes, private) = if kem == Kem::XWing {
            let ((lattice, _), curve) = x_wing_halves(seed);
            // It ends the public key.
            let point = ct::declassified(MontgomeryPoint::mul_base_clamped(*curve).0);
            ([&lattice[..], &point].concat(), Secret::new(seed.into()))
        } else {
            ml_kem::keys_from_seed(kem, seed)
        };
        Self { public: PublicKey { kem, bytes }, private, seed: Some(Secret::new(seed.into())) }
    }

    /// Lends ML-KEM's expanded key, and any key of X25519.
    pub(crate) fn with_halves<T>(&self, work: impl FnOnce(&[u8], Option<&[u8; 32]>) -> T) -> T {
        if self.kem() == Kem::XWing {
            let ((_, lattice), curve) = x_wing_halves(&self.private);
            work(&lattice, Some(&curve))
        } else {
            work(&self.private, None)
        }
    }
}

impl fmt::Debug for KeyPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyPair").field("public", &self.public).finish_non_exhaustive()
    }
}

type Encoded = (Vec<u8>, Secret<Vec<u8>>);

/// SHAKE256 stretches the seed into one for ML-KEM-768, and a key of X25519.
fn x_wing_halves(seed: &[u8]) -> (Encoded, Secret<[u8; 32]>) {
    let (mut hash, mut curve) = (Hash::Shake256(shake::Shake256::default()), Secret::new([0; 32]));
    hash.absorb(seed);
    let mut stream = hash.stream();
    let lattice = stream.secret_bytes(64);
    stream.fill(&mut *curve);
    (ml_kem::keys_from_seed(Kem::MlKem768, &lattice), curve)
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

    pub(crate) fn lattice_half(&self) -> &[u8] {
        self.bytes.split_at(self.kem.lattice().public_key_len()).0
    }

    pub(crate) fn curve_half(&self) -> Option<&[u8; 32]> {
        self.bytes.last_chunk().filter(|_| self.kem == Kem::XWing)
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
