//! AES in counter mode, to expand seeds.
//!
//! Protocols here set up many keys and draw little from each. The `aes` crate defines the result, but is
//! several times slower at that than the instructions allow, so x86-64 has a path of its own.

use core::fmt;

use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Aes192Enc, Aes256Enc};

#[cfg(target_arch = "x86_64")]
use crate::backend::aes_ni;

/// An expanded key, which is wiped when dropped.
pub struct Stream(Cipher);

#[allow(clippy::large_enum_variant, reason = "a box for each seed would cost more")]
enum Cipher {
    #[cfg(target_arch = "x86_64")]
    Native(aes_ni::Keys),
    Portable(Portable),
}

#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) start: u128,
    pub(crate) first: u64,
    pub(crate) step: u64,
}

enum Portable {
    Aes128(Aes128Enc),
    Aes192(Aes192Enc),
    Aes256(Aes256Enc),
}

impl Stream {
    /// Expands a key.
    ///
    /// # Panics
    /// If it does not have 16, 24 or 32 bytes.
    #[inline]
    #[must_use]
    pub fn new(key: &[u8]) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(keys) = aes_ni::Keys::new(key) {
            return Self(Cipher::Native(keys));
        }
        Self(Cipher::Portable(Portable::new(key)))
    }

    /// Fills `blocks` with the encryptions of `start` XOR each number from `first` up, little-endian.
    #[inline]
    pub fn fill(&self, start: u128, first: u64, blocks: &mut [[u8; 16]]) {
        self.fill_in_steps(start, first, 1, blocks);
    }

    /// The same with numbers that are `step` apart.
    #[inline]
    pub fn fill_in_steps(&self, start: u128, first: u64, step: u64, blocks: &mut [[u8; 16]]) {
        let counter = Counter { start, first, step };
        match &self.0 {
            #[cfg(target_arch = "x86_64")]
            Cipher::Native(keys) => keys.fill(counter, blocks),
            Cipher::Portable(cipher) => cipher.fill(counter, blocks),
        }
    }
}

impl Counter {
    #[inline]
    pub(crate) fn after(self, steps: usize) -> Self {
        Self { first: self.first.wrapping_add(self.step.wrapping_mul(steps as u64)), ..self }
    }
}

impl Portable {
    fn new(key: &[u8]) -> Self {
        let cipher = (Aes128Enc::new_from_slice(key).map(Self::Aes128))
            .or_else(|_| Aes192Enc::new_from_slice(key).map(Self::Aes192))
            .or_else(|_| Aes256Enc::new_from_slice(key).map(Self::Aes256));
        cipher.unwrap_or_else(|_| unreachable!("an AES key has 16, 24 or 32 bytes"))
    }

    fn fill(&self, counter: Counter, blocks: &mut [[u8; 16]]) {
        for (steps, block) in blocks.iter_mut().enumerate() {
            *block = (counter.start ^ u128::from(counter.after(steps).first)).to_le_bytes();
        }
        let blocks = Array::cast_slice_from_core_mut(blocks);
        match self {
            Self::Aes128(cipher) => cipher.encrypt_blocks(blocks),
            Self::Aes192(cipher) => cipher.encrypt_blocks(blocks),
            Self::Aes256(cipher) => cipher.encrypt_blocks(blocks),
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Stream(..)")
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    extern crate std;

    use alloc::vec;

    use super::*;
    use crate::Prg;

    #[test]
    fn each_kernel_matches_the_aes_crate() {
        let prg = &mut Prg::new(&[1; 32]);
        for (key_len, count) in
            [16, 24, 32].into_iter().flat_map(|len| (0..50).map(move |n| (len, n)))
        {
            let (key, start) = (&prg.bytes::<32>()[..key_len], u128::from_le_bytes(prg.bytes()));
            let Some(keys) = aes_ni::Keys::new(key) else {
                return std::eprintln!("skipped: no AES-NI");
            };
            for (first, step) in [(0, 1), (0xffff_fffd, 1), (u64::MAX - 2, 1), (5, 8 << 16)] {
                let counter = Counter { start, first, step };
                let [mut plain, mut narrow, mut best] = [(); 3].map(|()| vec![[0; 16]; count]);
                Portable::new(key).fill(counter, &mut plain);
                keys.fill_narrow(counter, &mut narrow);
                keys.fill(counter, &mut best);
                assert!(narrow == plain && best == plain);
            }
        }
    }
}
