//! Public and private keys.

mod files;
mod foreign;
mod hybrid;
#[cfg(feature = "std")]
mod locked;
mod pem;
mod secret_half;
mod unfinished;

#[cfg(not(target_has_atomic = "ptr"))]
pub(crate) use alloc::boxed::Box as Shared;
#[cfg(target_has_atomic = "ptr")]
pub(crate) use alloc::sync::Arc as Shared;
use alloc::vec::Vec;
use core::{fmt, hash};

use subtle::ConstantTimeEq;
use tacita_core::rand_core::CryptoRng;
use tacita_core::{Buffer, Prg, Secret};

pub use self::foreign::ForeignKey;
pub(crate) use self::hybrid::Role;
#[cfg(feature = "std")]
pub(crate) use self::locked::LockedKey;
pub use self::pem::certificates_from_pem;
pub(crate) use self::pem::public_keys_in;
pub(crate) use self::secret_half::SecretHalf;
use self::unfinished::Agreement;
pub(crate) use self::unfinished::Unfinished;
use crate::backend::x25519::Product;
use crate::hashes::{sha256, shake256};
use crate::wipe::scrubbed;
use crate::{Alert, Error, Kem, KeyError, backend, labels};

/// A private key, wherever it is kept. Implement this for one in hardware, or in another library. For one
/// that has the traits of the [`kem`] crate, there is [`ForeignKey`].
pub trait Decapsulate: Send + Sync {
    /// The matching public key.
    fn public_key(&self) -> &PublicKey;

    /// The shared secret of a ciphertext, which has the KEM's length.
    ///
    /// # Errors
    /// [`KeyError::Unreachable`] if the key cannot be reached. A wrong ciphertext must give a wrong secret,
    /// and no error.
    fn decapsulate(&self, ciphertext: &[u8]) -> Result<Secret<Vec<u8>>, Error>;

    /// Lets the keys of this crate share their work.
    #[doc(hidden)]
    fn begin(&self, ciphertext: &[u8]) -> Result<Unfinished, Error> {
        self.decapsulate(ciphertext).map(Unfinished::done)
    }
}

/// A public key that has passed its KEM's checks. Clones share its memory, on any target with atomics.
#[derive(Clone)]
pub struct PublicKey {
    kem: Kem,
    forms: Shared<Forms>,
}

/// A public key as it is sent, and with its matrix expanded. Expanding takes longer than an encapsulation, so
/// it is done once.
#[derive(Clone)]
struct Forms {
    bytes: Buffer,
    lattice: backend::Public,
}

/// A private key in memory. It is wiped when dropped.
///
/// ```
/// use kemtls_ss::{Kem, PrivateKey, PublicKey};
///
/// let rng = &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = PrivateKey::generate(Kem::MlKem768, rng);
/// // The two files that `tacita kemtls keygen` writes.
/// let (private, public) = (key.to_pkcs8_pem(), key.public_key().to_spki_pem());
///
/// let loaded = PrivateKey::from_pkcs8_pem(&*private)?;
/// assert_eq!(*loaded.public_key(), PublicKey::from_spki_pem(&public)?);
/// # Ok::<(), kemtls_ss::Error>(())
/// ```
pub struct PrivateKey {
    public: PublicKey,
    /// The seed, or else the expanded key that it came as.
    pub(crate) source: Secret<Vec<u8>>,
    secret: SecretHalf,
}

impl PublicKey {
    /// Reads a key in its KEM's own encoding.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it has the wrong length, or fails the modulus check of FIPS 203.
    pub fn from_bytes(kem: Kem, bytes: &[u8]) -> Result<Self, Error> {
        Ok(Self::decode(kem, bytes)?)
    }

    /// The key in its KEM's own encoding.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.forms.bytes
    }

    /// The KEM.
    #[must_use]
    pub fn kem(&self) -> Kem {
        self.kem
    }

    /// The SHA-256 of its `SubjectPublicKeyInfo`.
    #[must_use]
    pub fn id(&self) -> [u8; 32] {
        sha256(&Buffer::from(self.to_spki_der()))
    }

    /// A key whose private half nobody knows, since it comes from a hash. A ciphertext for it looks like one
    /// for any other key of the KEM, which random bytes would not.
    #[must_use]
    pub fn unowned(kem: Kem) -> Self {
        const MODULUS: u32 = 3329;
        let (polynomials_len, len) =
            kem.pick([(768, 800), (1152, 1184), (1536, 1568), (1152, 1216)]);
        // Two pairs in three are kept, so twice the length is ample. The stream is the same every time, and a
        // test makes each KEM's key.
        let mut stream = alloc::vec![0; 2 * len];
        shake256(&[labels::UNOWNED_KEY], &mut stream);
        let mut stream = stream.as_slice();
        let mut bytes = Vec::with_capacity(len);
        // Rejection sampling. Three bytes hold two coefficients, which must both be below the modulus.
        while bytes.len() < polynomials_len
            && let Some(&[low, middle, high]) = stream.split_off(..3)
        {
            let pair = u32::from_le_bytes([low, middle, high, 0]);
            if pair & 0xfff < MODULUS && pair >> 12 < MODULUS {
                bytes.extend_from_slice(&[low, middle, high]);
            }
        }
        // Any bytes are a matrix's seed, and an X25519 point.
        bytes.extend_from_slice(stream.get(..len - polynomials_len).unwrap_or_default());
        Self::from_bytes(kem, &bytes)
            .unwrap_or_else(|_| unreachable!("its coefficients are reduced"))
    }

    /// The same as [`from_bytes`](Self::from_bytes), for a key that a peer sent.
    pub(crate) fn received(kem: Kem, bytes: &[u8]) -> Result<Self, Error> {
        Self::from_bytes(kem, bytes)
            .or(Err(Alert::ILLEGAL_PARAMETER.because("the peer's public key is invalid")))
    }

    /// The paper's Encaps.
    #[inline(never)]
    pub(crate) fn encapsulate(&self, role: Role, prg: &mut Prg) -> Unfinished {
        let (ciphertext, secret) = self.forms.lattice.encapsulate(&Secret::new(prg.bytes()));
        let curve = hybrid::split(self.kem, self.as_bytes()).1.map(|recipient| {
            Agreement::new(role, Product::with_base(&Secret::new(prg.bytes())), recipient)
        });
        Unfinished { ciphertext: Some(ciphertext), secret, curve }
    }

    /// Whether `key` recovers a secret that is encapsulated to this key: a pairwise consistency test. The
    /// coins are fixed, since the secret protects nothing.
    fn is_opened_by(&self, key: &dyn Decapsulate) -> Result<bool, Error> {
        let (ciphertext, secret) =
            self.encapsulate(Role::Static, &mut Prg::new(&[0; 32])).finish()?;
        Ok(key.decapsulate(&ciphertext)?.ct_eq(&secret).into())
    }

    fn decode(kem: Kem, bytes: &[u8]) -> Result<Self, KeyError> {
        let lattice = backend::Public::new(kem, hybrid::split(kem, bytes).0);
        Ok(Self::new(kem, bytes.into(), lattice.ok_or(KeyError::InvalidPublicKey)?))
    }

    fn new(kem: Kem, bytes: Vec<u8>, lattice: backend::Public) -> Self {
        Self { kem, forms: Shared::new(Forms { bytes: bytes.into(), lattice }) }
    }
}

impl PrivateKey {
    /// Makes a key.
    pub fn generate(kem: Kem, mut rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        Self::expand(kem, kem.draw_seed(&mut rng))
    }

    /// The key of a seed.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] unless it has [`Kem::seed_len`] bytes.
    pub fn from_seed(kem: Kem, seed: &[u8]) -> Result<Self, Error> {
        Ok(Self::decode_seed(kem, seed)?)
    }

    /// The matching public key.
    #[must_use]
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn decode_seed(kem: Kem, seed: &[u8]) -> Result<Self, KeyError> {
        if seed.len() != kem.seed_len() {
            return Err(KeyError::SeedLength);
        }
        Ok(Self::expand(kem, Secret::new(seed.into())))
    }

    fn expand(kem: Kem, seed: Secret<Vec<u8>>) -> Self {
        scrubbed(|| Self::assemble(SecretHalf::new(kem, &seed), seed))
    }

    fn assemble(mut secret: SecretHalf, source: Secret<Vec<u8>>) -> Self {
        let public = PublicKey::new(secret.kem, secret.public_bytes(), secret.lattice.public());
        Self { public, source, secret }
    }
}

impl Decapsulate for PrivateKey {
    fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn decapsulate(&self, ciphertext: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
        scrubbed(|| self.begin(ciphertext)?.into_secret())
    }

    fn begin(&self, ciphertext: &[u8]) -> Result<Unfinished, Error> {
        scrubbed(|| self.secret.decapsulate(Role::Static, ciphertext))
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.kem == other.kem && bool::from(self.as_bytes().ct_eq(other.as_bytes()))
    }
}

impl Eq for PublicKey {}

/// It does not branch on the key. A table's look-up does, so who is in a table is not hidden from timing.
impl hash::Hash for PublicKey {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        (self.kem, self.as_bytes()).hash(state);
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({})", self.kem)
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PrivateKey({})", self.public.kem)
    }
}

#[cfg(test)]
mod tests {
    use x_wing::{Decapsulate as _, Decapsulator, KeyExport};

    use super::*;

    #[test]
    fn x_wing_matches_the_x_wing_crate() {
        let (ours, theirs) = (
            PrivateKey::from_seed(Kem::MlKem768X25519, &[7; 32]).unwrap(),
            x_wing::DecapsulationKey::from([7; 32]),
        );
        assert_eq!(ours.public.as_bytes(), &theirs.encapsulation_key().to_bytes()[..]);
        let (ciphertext, secret) =
            theirs.encapsulation_key().encapsulate_deterministic(&[8; 64].into());
        assert_eq!(**ours.decapsulate(&ciphertext).unwrap(), *secret);
        let (ciphertext, secret) =
            ours.public.encapsulate(Role::Static, &mut Prg::new(&[9; 32])).finish().unwrap();
        assert_eq!(*theirs.decapsulate(ciphertext[..].try_into().unwrap()), **secret);
    }

    #[test]
    fn an_ephemeral_hybrid_refuses_a_zero_result() {
        let key = PrivateKey::from_seed(Kem::MlKem768X25519, &[7; 32]).unwrap();
        let (mut ciphertext, secret) =
            key.public.encapsulate(Role::Ephemeral, &mut Prg::new(&[9; 32])).finish().unwrap();
        assert_eq!(
            (secret.len(), &*secret),
            (
                64,
                &*key
                    .secret
                    .decapsulate(Role::Ephemeral, &ciphertext)
                    .unwrap()
                    .into_secret()
                    .unwrap()
            )
        );
        ciphertext[1088..].fill(0);
        let opens = |role| key.secret.decapsulate(role, &ciphertext).unwrap().finish().is_ok();
        assert!(!opens(Role::Ephemeral) && opens(Role::Static));
    }
}
