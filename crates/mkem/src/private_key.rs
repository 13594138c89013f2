//! Private keys, and decapsulation.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::{Prg, Secret};

use crate::curve::{Curve, Nist};
use crate::rand_core::CryptoRng;
use crate::shared_secret::{Binding, KeySecret};
use crate::{Ciphertext, Error, KeyType, PublicKey, SharedSecret, backend, ed25519, rsa};

/// An SSH private key. It is wiped when dropped, and it can neither sign nor decrypt: it only decapsulates.
pub struct PrivateKey {
    public: PublicKey,
    pub(crate) material: Material,
}

pub(crate) enum Material {
    Ed25519 {
        /// What a key file holds.
        #[cfg(feature = "key-files")]
        seed: Box<Secret<[u8; 32]>>,
        scalar: Box<Secret<[u8; 32]>>,
    },
    Ecdsa(Nist, Secret<Vec<u8>>),
    Rsa(rsa::PrivateKey),
}

impl PrivateKey {
    /// Makes a key: the paper's `Gen`. An RSA key has 3072 bits, as from `ssh-keygen`.
    ///
    /// # Errors
    /// [`Error::Fault`].
    pub fn generate(key_type: KeyType, rng: &mut (impl CryptoRng + ?Sized)) -> Result<Self, Error> {
        Self::generate_from(key_type, &mut Prg::from_rng(rng))
    }

    /// Makes an RSA key of another size.
    ///
    /// # Errors
    /// [`Error::RsaSize`] unless `bits` is from 1024 to 16,384.
    pub fn generate_rsa(bits: usize, rng: &mut (impl CryptoRng + ?Sized)) -> Result<Self, Error> {
        rsa::PrivateKey::generate(bits, &mut Prg::from_rng(rng)).map(Self::rsa)
    }

    /// The public half.
    #[must_use]
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// This key's secret under `context`, or `None` if the ciphertext has nothing for its type. It is the
    /// paper's `MixKEM.Dec`.
    ///
    /// A key that was not a recipient gets a secret too, and nothing here tells the two cases apart.
    /// `rng` only blinds RSA: the result does not depend on it.
    ///
    /// # Errors
    /// [`Error::Fault`].
    ///
    /// # Examples
    /// ```
    /// use mkem::{KeyType, Padding, PrivateKey};
    ///
    /// let mut rng = mkem::rand_core::UnwrapErr(getrandom::SysRng);
    /// let recipient = PrivateKey::generate(KeyType::Ed25519, &mut rng)?;
    /// let (encapsulation, ciphertext) =
    ///     mkem::encapsulate(&[recipient.public_key().clone()], Padding::NONE, &mut rng)?;
    /// let secret = encapsulation.secrets(b"example").pop();
    /// assert_eq!(recipient.decapsulate(&ciphertext, b"example", &mut rng)?, secret);
    ///
    /// let stranger = PrivateKey::generate(KeyType::Ed25519, &mut rng)?;
    /// let other = stranger.decapsulate(&ciphertext, b"example", &mut rng)?;
    /// assert!(other.is_some() && other != secret);
    /// # Ok::<(), mkem::Error>(())
    /// ```
    pub fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        mut rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Option<SharedSecret>, Error> {
        self.decapsulate_with(ciphertext, context, &mut rng)
    }

    fn generate_from(key_type: KeyType, prg: &mut Prg) -> Result<Self, Error> {
        match Curve::of(key_type) {
            Some(Curve::Ed25519) => Self::ed25519(&Secret::new(prg.bytes())),
            Some(curve @ Curve::Nist(nist)) => Self::ecdsa(nist, &curve.random_scalar(prg)),
            None => Self::generate_rsa(3072, prg),
        }
    }

    fn decapsulate_with(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Option<SharedSecret>, Error> {
        // `EdDSA.Dec` and `ECDSA.Dec`.
        let agree = |curve, scalar: &[u8]| {
            ciphertext.point(curve).map(|point| backend::multiply(curve, scalar, point))
        };
        let raw = match &self.material {
            Material::Ed25519 { scalar, .. } => agree(Curve::Ed25519, scalar.as_slice()),
            Material::Ecdsa(curve, scalar) => agree(Curve::Nist(*curve), scalar),
            Material::Rsa(key) => ciphertext.store().map(|store| {
                let chunks = store.decode(&self.public.id, key.public.chunk_count());
                key.decapsulate(&chunks, &mut Prg::from_rng(rng))
            }),
        };
        let binding = Binding::new(ciphertext.digest(), context);
        Ok(raw.transpose()?.map(|raw| binding.bind(&KeySecret::new(&self.public, &raw))))
    }

    pub(crate) fn ed25519(seed: &[u8; 32]) -> Result<Self, Error> {
        let (scalar, point) = ed25519::expand(seed);
        let material = Material::Ed25519 {
            #[cfg(feature = "key-files")]
            seed: Box::new(Secret::new(*seed)),
            scalar: Box::new(scalar),
        };
        Ok(Self { public: PublicKey::ed25519(point)?, material })
    }

    /// `scalar` is big-endian, and may lack its leading zeros.
    pub(crate) fn ecdsa(curve: Nist, scalar: &[u8]) -> Result<Self, Error> {
        let out_of_range = Error::InvalidKey("its private scalar is out of range");
        let zeros = curve.scalar_len().checked_sub(scalar.len()).ok_or(out_of_range.clone())?;
        let scalar: Secret<Vec<u8>> =
            core::iter::repeat_n(0, zeros).chain(scalar.iter().copied()).collect();
        if !backend::portable::is_scalar(curve, &scalar) {
            return Err(out_of_range);
        }
        let public =
            PublicKey::ecdsa(curve, &backend::multiply_base(Curve::Nist(curve), &scalar)?)?;
        Ok(Self { public, material: Material::Ecdsa(curve, scalar) })
    }

    pub(crate) fn rsa(key: rsa::PrivateKey) -> Self {
        Self { public: PublicKey::rsa(key.public.clone()), material: Material::Rsa(key) }
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PrivateKey({}, ..)", self.public.key_type())
    }
}
