//! AES in counter mode, to expand seeds.
//!
//! Protocols here set up many keys and draw little from each. The `aes` crate defines the result, but is
//! several times slower at that than the instructions allow, so x86-64 has a path of its own.

#[cfg(target_arch = "x86_64")]
mod aes_ni;
mod counter;
#[cfg(target_arch = "x86_64")]
mod vaes;

use core::fmt;

use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Aes192Enc, Aes256Enc};

use self::counter::Counter;
#[cfg(target_arch = "x86_64")]
use crate::cpu::Vaes;

/// An expanded key, which is wiped when dropped.
pub struct Stream(Cipher);

#[allow(clippy::large_enum_variant, reason = "a box for each seed would cost more")]
enum Cipher {
    #[cfg(target_arch = "x86_64")]
    Native(aes_ni::Keys),
    Portable(Portable),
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
    pub fn fill_in_steps(&self, start: u128, first: u64, step: u64, blocks: &mut [[u8; 16]]) {
        let counter = Counter { start, first, step };
        match &self.0 {
            #[cfg(target_arch = "x86_64")]
            Cipher::Native(keys) => keys.fill(counter, blocks),
            Cipher::Portable(cipher) => cipher.fill(counter, blocks),
        }
    }
}

/// Gives each key an equal share of `blocks`, in order, which it fills as [`Stream::fill`] does from zero.
///
/// The keys are back to back, and `start` is given the place of each. Four of them at a time are expanded
/// side by side, which is much faster than a [`Stream`] for each.
///
/// # Panics
/// If `key_len` is not 16, 24 or 32, or if the keys or the shares do not come out even.
#[inline]
pub fn fill_many(
    keys: &[u8],
    key_len: usize,
    start: impl Fn(usize) -> u128,
    blocks: &mut [[u8; 16]],
) {
    let count = keys.len() / key_len;
    let share = blocks.len().checked_div(count).unwrap_or(0);
    assert!(count * key_len == keys.len() && count * share == blocks.len(), "uneven shares");
    if share == 0 {
        return;
    }
    let groups = keys.chunks(4 * key_len).zip(blocks.chunks_mut(4 * share));
    for ((keys, blocks), first) in groups.zip((0..).step_by(4)) {
        #[cfg(target_arch = "x86_64")]
        if let Some(cpu) = Vaes::detect().filter(|_| keys.len() == 4 * key_len) {
            vaes::fill_four(cpu, keys, &core::array::from_fn(|lane| start(first + lane)), blocks);
            continue;
        }
        for ((key, blocks), place) in
            keys.chunks(key_len).zip(blocks.chunks_mut(share)).zip(first..)
        {
            Stream::new(key).fill(start(place), 0, blocks);
        }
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
    use alloc::vec;

    use tacita_core::Prg;

    use super::*;
    use crate::detect_or_report;

    #[test]
    fn each_kernel_matches_the_aes_crate() {
        let Some(_) = detect_or_report!(AesNi) else { return };
        detect_or_report!(Vaes);
        let prg = &mut Prg::new(&[1; 32]);
        for (key_len, count) in
            [16, 24, 32].into_iter().flat_map(|len| (0..50).map(move |n| (len, n)))
        {
            let (key, start) = (&prg.bytes::<32>()[..key_len], u128::from_le_bytes(prg.bytes()));
            let keys = aes_ni::Keys::new(key).unwrap();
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

    #[test]
    fn many_keys_match_the_aes_crate() {
        detect_or_report!(Vaes);
        let prg = &mut Prg::new(&[2; 32]);
        for (key_len, count) in
            [16, 24, 32].into_iter().flat_map(|len| (0..10).map(move |n| (len, n)))
        {
            for share in (0..14).chain([81, 260]) {
                let mut keys = prg.bytes::<288>()[..count * key_len].to_vec();
                keys.iter_mut().take(key_len).for_each(|byte| *byte |= [0, 0xff][share % 2]);
                let starts = [(); 9].map(|()| u128::from_le_bytes(prg.bytes()));
                let [mut plain, mut best] = [(); 2].map(|()| vec![[0; 16]; count * share]);
                for (place, key) in keys.chunks(key_len).enumerate() {
                    let counter = Counter { start: starts[place], first: 0, step: 1 };
                    Portable::new(key).fill(counter, &mut plain[place * share..][..share]);
                }
                fill_many(&keys, key_len, |place| starts[place], &mut best);
                assert_eq!(best, plain);
            }
        }
    }

    #[test]
    #[should_panic = "uneven shares"]
    fn no_block_is_left_unfilled() {
        fill_many(&[0; 32], 16, |_| 0, &mut [[0; 16]; 3]);
    }
}
