//! The secret half of a key. An ephemeral key is no more than that.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::unfinished::Agreement;
use super::{Kem, Role, Unfinished, hybrid};
use crate::backend::x25519::Product;
use crate::{Alert, Error, backend};

/// What decapsulates, without the seed and the expanded public key that a `PrivateKey` also keeps.
///
/// Whoever makes or uses one must wipe the stack.
pub(crate) struct SecretHalf {
    pub(super) kem: Kem,
    pub(super) lattice: backend::Private,
    /// Unboxed, a `None` would carry whatever the stack held onto the heap.
    pub(crate) curve: Option<Box<Product>>,
}

impl SecretHalf {
    /// The seed has the KEM's length.
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
        let (lattice_seed, curve) = hybrid::expand(kem, seed);
        let lattice = backend::Private::from_seed(kem, &lattice_seed);
        Self { kem, lattice, curve: curve.map(Box::new) }
    }

    /// The public key, in its KEM's own encoding. Any point in it is kept from then on.
    pub(crate) fn public_bytes(&mut self) -> Vec<u8> {
        let Some(key) = &mut self.curve else { return self.lattice.public_bytes(&[]) };
        let point = key.value();
        key.set_value(&point);
        self.lattice.public_bytes(&*point)
    }

    /// The paper's Decaps.
    pub(crate) fn decapsulate(&self, role: Role, ciphertext: &[u8]) -> Result<Unfinished, Error> {
        decapsulate(self.kem, &self.lattice, self.curve.as_deref(), role, ciphertext)
    }
}

/// Decapsulates with a key's parts.
pub(super) fn decapsulate(
    kem: Kem,
    lattice: &backend::Private,
    curve: Option<&Product>,
    role: Role,
    ciphertext: &[u8],
) -> Result<Unfinished, Error> {
    let wrong = Alert::ILLEGAL_PARAMETER.because("a ciphertext has the wrong length");
    let (ciphertext, point) = hybrid::split(kem, ciphertext);
    let secret = lattice.decapsulate(ciphertext).ok_or(wrong)?;
    let curve = curve.zip(point).map(|(own, point)| Agreement::new(role, own.clone(), point));
    Ok(Unfinished { ciphertext: None, secret, curve })
}
