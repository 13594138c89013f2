//! The pseudorandom generator.

use core::convert::Infallible;
use core::fmt;

use chacha20::ChaCha20Rng;
use rand_core::{CryptoRng, Rng, SeedableRng, TryCryptoRng, TryRng};

use crate::Secret;

/// The ChaCha20 key stream under a 32-byte seed and a zero nonce. It is wiped when dropped.
///
/// A read consumes whole 4-byte words, and discards what it leaves of the last one.
pub struct Prg(ChaCha20Rng);

impl Prg {
    /// Expands `seed`.
    #[must_use]
    pub fn new(seed: &[u8; 32]) -> Self {
        Self(ChaCha20Rng::from_seed(*seed))
    }

    /// Draws one seed from `rng` and expands it.
    pub fn from_rng(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        let mut seed = Secret::new([0; 32]);
        rng.fill_bytes(&mut *seed);
        Self::new(&seed)
    }

    /// The next `N` bytes.
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill_bytes(&mut bytes);
        bytes
    }
}

impl TryRng for Prg {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    // Or each crate that draws bytes would compile every backend of `ChaCha20` again.
    #[inline(never)]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}

impl TryCryptoRng for Prg {}

impl fmt::Debug for Prg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Prg(..)")
    }
}
