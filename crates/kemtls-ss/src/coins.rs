//! A handshake's randomness.

use alloc::boxed::Box;

use tacita_core::rand_core::CryptoRng;
use tacita_core::{Prg, Secret};

/// The seed of all of a handshake's randomness, so that the caller's generator is needed only at the start.
///
/// It is boxed, so that moving it leaves no copy. Each draw replaces it, so a thief of its state cannot make
/// earlier coins again.
pub(crate) struct Coins(Box<Secret<[u8; 32]>>);

impl Coins {
    pub(crate) fn new(rng: &mut dyn CryptoRng) -> Self {
        let mut seed = Box::new(Secret::new([0; 32]));
        rng.fill_bytes(&mut **seed);
        Self(seed)
    }

    /// A generator for one step.
    pub(crate) fn draw(&mut self) -> Prg {
        let mut prg = Prg::new(&self.0);
        **self.0 = prg.bytes();
        prg
    }
}
