//! AES-128 in counter mode, which expands the seeds that come out of oblivious transfer.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_kernels::aes::Stream;

/// 128 bits, in the words that a mask can select.
pub(crate) type Seed = [u64; 2];

pub(crate) fn new(seed: &Seed) -> Stream {
    Stream::new(&seed_to_bytes(seed))
}

pub(crate) fn words(seed: &Seed, count: usize) -> Secret<Vec<u128>> {
    let mut blocks = Secret::new(vec![[0; 16]; count]);
    new(seed).fill(0, 0, &mut blocks);
    blocks.iter().copied().map(u128::from_le_bytes).collect()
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
