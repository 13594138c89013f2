//! The secret half of a key. An ephemeral key is no more than that.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::{Kem, Role, hybrid, x25519};
use crate::suite::SharedSecret;
use crate::{Alert, Error, backend};

/// What decapsulates, without the seed and the expanded public key that a `PrivateKey` also keeps.
///
/// Whoever makes or uses one must wipe the stack.
pub(crate) struct SecretHalf {
    pub(super) kem: Kem,
    pub(super) lattice: backend::Private,
    /// With its public point. Unboxed, a `None` would carry whatever the stack held onto the heap.
    pub(super) curve: Option<Box<(x25519::Key, [u8; 32])>>,
}

impl SecretHalf {
    /// The seed has the KEM's length.
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
        let (lattice_seed, curve) = hybrid::expand(kem, seed);
        let point = curve.as_ref().map(x25519::Key::public_point);
        Self {
            kem,
            lattice: backend::Private::from_seed(kem, &lattice_seed),
            curve: curve.zip(point).map(Box::new),
        }
    }

    /// The public key, in its KEM's own encoding.
    pub(crate) fn public_bytes(&self) -> Vec<u8> {
        self.lattice.public_bytes(self.curve.as_deref().map_or(&[], |(_, point)| point))
    }

    /// The paper's Decaps.
    pub(crate) fn decapsulate(&self, role: Role, ciphertext: &[u8]) -> Result<SharedSecret, Error> {
        let curve = self.curve.as_deref().map(|(key, point)| (key, point));
        decapsulate(self.kem, &self.lattice, curve, role, ciphertext)
    }
}

/// Decapsulates with a key's parts. Its X25519 half, if it has one, comes with its public point.
pub(super) fn decapsulate(
    kem: Kem,
    lattice: &backend::Private,
    curve: Option<(&x25519::Key, &[u8; 32])>,
    role: Role,
    ciphertext: &[u8],
) -> Result<SharedSecret, Error> {
    let wrong = Alert::ILLEGAL_PARAMETER.because("a ciphertext has the wrong length");
    let (ciphertext, point) = hybrid::split(kem, ciphertext);
    let secret = lattice.decapsulate(ciphertext).ok_or(wrong)?;
    match (curve, point) {
        (Some((key, own)), Some(point)) => {
            hybrid::combine(role, &secret, &key.agree(point), point, own)
        }
        _ => Ok(secret),
    }
}
