//! A private key that stays out of swap.

use alloc::vec::Vec;
use std::io;

use tacita_core::Secret;

use super::{Decapsulate, PrivateKey, PublicKey, Role, Unfinished, hybrid, secret_half};
use crate::wipe::scrubbed;
use crate::{Error, backend};

/// Keeps only memory whose place is known, and so can be locked. What other libraries would hold in
/// allocations of their own is made again from the seed, for each use.
pub(crate) struct LockedKey {
    public: PublicKey,
    pub(crate) seed: Secret<Vec<u8>>,
    lattice: Option<backend::Private>,
}

impl LockedKey {
    /// The key must have been made from a seed.
    pub(crate) fn new(PrivateKey { public, source, secret }: PrivateKey) -> io::Result<Self> {
        backend::memory::lock(&source)?;
        let lattice = secret.lattice.lock()?.then_some(secret.lattice);
        Ok(Self { public, seed: source, lattice })
    }
}

impl Decapsulate for LockedKey {
    fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn decapsulate(&self, ciphertext: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
        scrubbed(|| self.begin(ciphertext)?.into_secret())
    }

    fn begin(&self, ciphertext: &[u8]) -> Result<Unfinished, Error> {
        scrubbed(|| {
            let (kem, mut fresh) = (self.public.kem, None);
            let (lattice_seed, mut curve) = hybrid::expand(kem, &self.seed);
            let lattice = (self.lattice.as_ref())
                .unwrap_or_else(|| fresh.insert(backend::Private::from_seed(kem, &lattice_seed)));
            let point = hybrid::split(kem, self.public.as_bytes()).1;
            curve.iter_mut().zip(point).for_each(|(key, point)| key.set_value(point));
            secret_half::decapsulate(kem, lattice, curve.as_ref(), Role::Static, ciphertext)
        })
    }
}
