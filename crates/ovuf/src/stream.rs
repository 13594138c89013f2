//! AES-128 in counter mode, which expands the seeds that come out of oblivious transfer.

use alloc::vec::Vec;

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use tacita_core::Secret;

/// 128 bits, in the words that a mask can select.
pub(crate) type Seed = [u64; 2];

pub(crate) struct Stream(Aes128Enc);

impl Stream {
    pub(crate) fn new(seed: &Seed) -> Self {
        Self(Aes128Enc::new(&seed_to_bytes(seed).into()))
    }

    /// Encrypts as many of `counters` as there is room for. Many streams share one list of them.
    pub(crate) fn fill(&self, counters: &[[u8; 16]], blocks: &mut [[u8; 16]]) {
        let counters =
            Array::cast_slice_from_core(counters.get(..blocks.len()).unwrap_or_default());
        let filled = self.0.encrypt_blocks_b2b(counters, Array::cast_slice_from_core_mut(blocks));
        assert!(filled.is_ok(), "there are too few counters");
    }

    /// One word for each counter.
    pub(crate) fn words(&self, counters: &[[u8; 16]]) -> Secret<Vec<u128>> {
        let mut blocks = Secret::new(counters.to_vec());
        self.fill(counters, &mut blocks);
        blocks.iter().copied().map(u128::from_le_bytes).collect()
    }
}

pub(crate) fn counters(first: u128, count: usize) -> Vec<[u8; 16]> {
    (0..count).map(|step| first.wrapping_add(step as u128).to_le_bytes()).collect()
}

#[expect(clippy::cast_possible_truncation, reason = "takes the low word")]
pub(crate) fn seed_from_bytes(bytes: &[u8; 16]) -> Seed {
    let word = u128::from_le_bytes(*bytes);
    [word as u64, (word >> 64) as u64]
}

pub(crate) fn seed_to_bytes(&[low, high]: &Seed) -> [u8; 16] {
    (u128::from(high) << 64 | u128::from(low)).to_le_bytes()
}

/// The two halves of a hash.
pub(crate) fn seeds_from_hash(hash: &[u8; 32]) -> [Seed; 2] {
    let [a, b, c, d] = crate::scalar::words(hash);
    [[a, b], [c, d]]
}
