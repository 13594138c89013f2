//! AES on AES-NI, and on VAES with two blocks to an instruction.

#![expect(unsafe_code, reason = "a kernel")]
#![allow(clippy::wildcard_imports, reason = "the intrinsics")]

use core::arch::x86_64::*;
use core::mem::transmute;

use zeroize::Zeroize;

use super::counter::Counter;
use crate::cpu::{AesNi, Vaes};

/// So many registers in flight hide the latency of a round.
const LANES: usize = 8;
/// For each step of the key expansion. Nothing comes of the last one.
pub(super) const ROUND_CONSTANTS: [i32; 11] = [1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36, 0];

/// Round keys. Holding them proves that the CPU has AES-NI.
pub(super) struct Keys {
    keys: [__m128i; 16],
    rounds: usize,
}

impl Keys {
    /// `None` without the instructions, or if the key has another length.
    #[inline]
    pub(super) fn new(key: &[u8]) -> Option<Self> {
        AesNi::detect()?;
        let (low, high) = key.split_first_chunk()?;
        let mut keys = Self { keys: [load([0; 16]); 16], rounds: key.len() / 4 + 6 };
        // SAFETY: the CPU has the instructions.
        unsafe {
            match high.len() {
                0 => keys.schedule::<4>(*low, [0; 16]),
                8 => keys.schedule::<6>(
                    *low,
                    u128::from(u64::from_le_bytes(*high.first_chunk()?)).to_le_bytes(),
                ),
                16 => keys.schedule::<8>(*low, *high.first_chunk()?),
                _ => return None,
            }
        }
        Some(keys)
    }

    #[inline]
    pub(super) fn fill(&self, counter: Counter, blocks: &mut [[u8; 16]]) {
        let mut done = 0;
        if blocks.len() >= LANES && Vaes::detect().is_some() {
            // SAFETY: the CPU has the instructions.
            done = unsafe { self.encrypt_wide(counter, blocks) };
        }
        self.fill_narrow(counter.after(done), blocks.split_at_mut(done).1);
    }

    #[inline]
    pub(super) fn fill_narrow(&self, counter: Counter, blocks: &mut [[u8; 16]]) {
        let (whole, rest) = blocks.split_at_mut(blocks.len() / LANES * LANES);
        // SAFETY: only a CPU with the instructions can make `Keys`.
        unsafe {
            self.encrypt::<LANES>(counter, whole);
            self.encrypt::<1>(counter.after(whole.len()), rest);
        }
    }

    /// FIPS 197's expansion of a key of `WORDS` words, which are `WORDS` at a time in two registers.
    #[target_feature(enable = "aes,ssse3")]
    fn schedule<const WORDS: usize>(&mut self, low: [u8; 16], high: [u8; 16]) {
        // With four equal words, the last round's ShiftRows does nothing, and leaves SubWord and an XOR.
        let substitute = |words, pick: i32, constant| {
            _mm_aesenclast_si128(
                _mm_shuffle_epi8(words, _mm_set1_epi32(pick)),
                _mm_set1_epi32(constant),
            )
        };
        let chain = |words: __m128i, first| {
            let words = _mm_xor_si128(words, _mm_slli_si128::<4>(words));
            _mm_xor_si128(_mm_xor_si128(words, _mm_slli_si128::<8>(words)), first)
        };
        let (mut low, mut high) = (load(low), load(high));
        let steps = (4 * (WORDS + 7)).div_ceil(WORDS);
        for (step, constant) in ROUND_CONSTANTS.into_iter().enumerate().take(steps) {
            // SAFETY: the last store ends at word 44, 56 or 64 of 64.
            unsafe {
                let words = self.keys.as_mut_ptr().cast::<u32>().add(step * WORDS);
                _mm_storeu_si128(words.cast(), low);
                if WORDS > 4 {
                    _mm_storeu_si128(words.add(4).cast(), high);
                }
            }
            let (last, rotated) = match WORDS {
                4 => (low, 0x0c0f_0e0d),
                6 => (high, 0x0407_0605),
                _ => (high, 0x0c0f_0e0d),
            };
            low = chain(low, substitute(last, rotated, constant));
            let link = if WORDS == 8 {
                substitute(low, 0x0f0e_0d0c, 0)
            } else {
                _mm_shuffle_epi32::<0xff>(low)
            };
            high = chain(high, link);
        }
    }

    /// Fills the whole groups of `N` blocks.
    #[target_feature(enable = "aes")]
    fn encrypt<const N: usize>(&self, counter: Counter, blocks: &mut [[u8; 16]]) {
        let Some([whitening, middle @ .., last]) = self.keys.get(..=self.rounds) else { return };
        let start = _mm_xor_si128(load(counter.start.to_le_bytes()), *whitening);
        let [mut number, step] = [
            _mm_set_epi64x(0, counter.first.cast_signed()),
            _mm_set_epi64x(0, counter.step.cast_signed()),
        ];
        for group in blocks.as_chunks_mut::<N>().0 {
            let mut states = [start; N];
            for state in &mut states {
                *state = _mm_xor_si128(start, number);
                number = _mm_add_epi64(number, step);
            }
            for &key in middle {
                for state in &mut states {
                    *state = _mm_aesenc_si128(*state, key);
                }
            }
            for (block, state) in group.iter_mut().zip(states) {
                // SAFETY: both types are 16 plain bytes.
                *block =
                    unsafe { transmute::<__m128i, [u8; 16]>(_mm_aesenclast_si128(state, *last)) };
            }
        }
    }

    /// Fills all but fewer than `LANES` blocks, and returns how many.
    #[target_feature(enable = "vaes,avx2")]
    fn encrypt_wide(&self, counter: Counter, blocks: &mut [[u8; 16]]) -> usize {
        let done = blocks.len() / LANES * LANES;
        let (whole, rest) = blocks.split_at_mut(blocks.len() / (2 * LANES) * 2 * LANES);
        self.encrypt_pairs::<LANES>(counter, whole);
        self.encrypt_pairs::<{ LANES / 2 }>(counter.after(whole.len()), rest);
        done
    }

    /// Fills the whole groups of `N` pairs of blocks.
    #[inline]
    #[target_feature(enable = "vaes,avx2")]
    fn encrypt_pairs<const N: usize>(&self, counter: Counter, blocks: &mut [[u8; 16]]) {
        let Some([whitening, middle @ .., last]) = self.keys.get(..=self.rounds) else { return };
        let start = _mm256_broadcastsi128_si256(_mm_xor_si128(
            load(counter.start.to_le_bytes()),
            *whitening,
        ));
        let [first, second, third] =
            [0, 1, 2].map(|steps| counter.after(steps).first.cast_signed());
        let mut counters = _mm256_set_epi64x(0, second, 0, first);
        let step = _mm256_set_epi64x(0, third.wrapping_sub(first), 0, third.wrapping_sub(first));
        for group in blocks.as_chunks_mut::<2>().0.as_chunks_mut::<N>().0 {
            let mut states = [start; N];
            for state in &mut states {
                *state = _mm256_xor_si256(start, counters);
                counters = _mm256_add_epi64(counters, step);
            }
            for &key in middle {
                for state in &mut states {
                    *state = _mm256_aesenc_epi128(*state, _mm256_broadcastsi128_si256(key));
                }
            }
            for (pair, state) in group.iter_mut().zip(states) {
                let state = _mm256_aesenclast_epi128(state, _mm256_broadcastsi128_si256(*last));
                // SAFETY: both types are 32 plain bytes.
                *pair = unsafe { transmute::<__m256i, [[u8; 16]; 2]>(state) };
            }
        }
    }
}

impl Drop for Keys {
    #[inline]
    fn drop(&mut self) {
        self.keys.zeroize();
    }
}

#[inline]
pub(super) fn load(bytes: [u8; 16]) -> __m128i {
    // SAFETY: both types are 16 plain bytes.
    unsafe { transmute::<[u8; 16], __m128i>(bytes) }
}
