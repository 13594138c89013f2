//! AES under four keys at once, on VAES. A register holds a block for each of two keys.

#![expect(unsafe_code, reason = "a kernel")]
#![allow(clippy::wildcard_imports, reason = "the intrinsics")]

use core::arch::x86_64::*;
use core::mem::transmute;

use zeroize::Zeroize;

use super::aes_ni::{ROUND_CONSTANTS, load};
use crate::cpu::Vaes;

/// A block for each of the four keys.
type Blocks = [__m256i; 2];

/// Fills a quarter of `blocks` from each quarter of `keys`.
pub(super) fn fill_four(_: Vaes, keys: &[u8], starts: &[u128; 4], blocks: &mut [[u8; 16]]) {
    // SAFETY: only a CPU with the instructions can make the token.
    unsafe {
        match keys.len() / 4 {
            16 => fill::<16, 11>(keys, starts, blocks),
            24 => fill::<24, 13>(keys, starts, blocks),
            32 => fill::<32, 15>(keys, starts, blocks),
            _ => unreachable!("an AES key has 16, 24 or 32 bytes"),
        }
    }
}

/// A key has `LEN` bytes, and expands to `KEYS` round keys.
#[target_feature(enable = "vaes,avx2")]
fn fill<const LEN: usize, const KEYS: usize>(
    keys: &[u8],
    starts: &[u128; 4],
    blocks: &mut [[u8; 16]],
) {
    let Some(keys) = keys.as_chunks::<LEN>().0.first_chunk() else { return };
    let mut round_keys = [[_mm256_setzero_si256(); 2]; KEYS];
    schedule(keys, &mut round_keys);

    // Without LTO, `array::map` stays a call in a function with target features. Here that would be felt.
    let [a, b, c, d] = starts;
    let starts = join([a.to_le_bytes(), b.to_le_bytes(), c.to_le_bytes(), d.to_le_bytes()]);
    let len = blocks.len() / 4;
    let (front, back) = blocks.split_at_mut(2 * len);
    let ((a, b), (c, d)) = (front.split_at_mut(len), back.split_at_mut(len));
    let shares = &mut [a, b, c, d];
    if len >= 4 {
        encrypt::<4>(&round_keys, starts, 0, shares);
    }
    match len % 4 {
        1 => encrypt::<1>(&round_keys, starts, len - 1, shares),
        2 => encrypt::<2>(&round_keys, starts, len - 2, shares),
        3 => encrypt::<3>(&round_keys, starts, len - 3, shares),
        _ => {}
    }
    round_keys.zeroize();
}

/// FIPS 197's key expansion. Each step makes a key's length of words: four in `low`, and the rest in `high`.
#[inline]
#[target_feature(enable = "vaes,avx2")]
fn schedule<const LEN: usize, const KEYS: usize>(
    keys: &[[u8; LEN]; 4],
    round_keys: &mut [Blocks; KEYS],
) {
    // With four equal words, the last round's ShiftRows does nothing, and leaves SubWord and an XOR.
    let substitute = |words: Blocks, pick, constant| {
        let (pick, constant) = (_mm256_set1_epi32(pick), _mm256_set1_epi32(constant));
        both(words, words, |words, _| {
            _mm256_aesenclast_epi128(_mm256_shuffle_epi8(words, pick), constant)
        })
    };
    let chain = |words, first| {
        let words = _mm256_xor_si256(words, _mm256_bslli_epi128::<4>(words));
        _mm256_xor_si256(_mm256_xor_si256(words, _mm256_bslli_epi128::<8>(words)), first)
    };
    let mut places = round_keys.iter_mut();
    let mut push = |key| places.next().into_iter().for_each(|place| *place = key);

    let first = |key: &[u8; LEN]| key.first_chunk().copied().unwrap_or_default();
    let last = |key: &[u8; LEN]| key.last_chunk().copied().unwrap_or_default();
    let [a, b, c, d] = keys;
    let mut low = join([first(a), first(b), first(c), first(d)]);
    let mut high = join([last(a), last(b), last(c), last(d)]);
    let constants = ROUND_CONSTANTS.into_iter();
    match LEN {
        16 => constants.for_each(|constant| {
            push(low);
            low = both(low, substitute(low, 0x0c0f_0e0d, constant), chain);
        }),
        24 => {
            high = both(high, high, |high, _| _mm256_bsrli_epi128::<8>(high));
            for (step, constant) in constants.enumerate().take(9) {
                let (last_low, last_high) = (low, high);
                low = both(low, substitute(high, 0x0407_0605, constant), chain);
                high = both(high, low, |high, low| chain(high, _mm256_shuffle_epi32::<0xff>(low)));
                // Two steps make three round keys.
                if step % 2 == 0 {
                    push(last_low);
                    push(both(last_high, low, |a, b| _mm256_unpacklo_epi64(a, b)));
                    push(both(high, low, |a, b| _mm256_alignr_epi8::<8>(a, b)));
                }
            }
        }
        _ => constants.take(8).for_each(|constant| {
            push(low);
            push(high);
            low = both(low, substitute(high, 0x0c0f_0e0d, constant), chain);
            high = both(high, substitute(low, 0x0f0e_0d0c, 0), chain);
        }),
    }
}

/// Fills the whole groups of `N` blocks in each share, from number `first` up.
///
/// Where this is inlined, the compiler copies the round keys to places on the stack that nothing wipes.
#[inline(never)]
#[target_feature(enable = "vaes,avx2")]
fn encrypt<const N: usize>(
    round_keys: &[Blocks],
    starts: Blocks,
    first: usize,
    [a, b, c, d]: &mut [&mut [[u8; 16]]; 4],
) {
    let [whitening, middle @ .., last] = round_keys else { return };
    let starts = both(starts, *whitening, |start, key| _mm256_xor_si256(start, key));
    let mut number = _mm256_broadcastsi128_si256(load((first as u128).to_le_bytes()));
    let (a, b) = (groups::<N>(a, first), groups::<N>(b, first));
    let (c, d) = (groups::<N>(c, first), groups::<N>(d, first));
    for ((a, b), (c, d)) in a.iter_mut().zip(b).zip(c.iter_mut().zip(d)) {
        let mut states = [starts; N];
        for state in &mut states {
            *state = both(starts, [number; 2], |start, number| _mm256_xor_si256(start, number));
            number = _mm256_add_epi64(number, _mm256_set_epi64x(0, 1, 0, 1));
        }
        for &key in middle {
            for state in &mut states {
                *state = both(*state, key, |state, key| _mm256_aesenc_epi128(state, key));
            }
        }
        let places = a.iter_mut().zip(b).zip(c.iter_mut().zip(d));
        for (((a, b), (c, d)), state) in places.zip(states) {
            let state = both(state, *last, |state, key| _mm256_aesenclast_epi128(state, key));
            // SAFETY: both types are 64 plain bytes.
            [*a, *b, *c, *d] = unsafe { transmute::<Blocks, [[u8; 16]; 4]>(state) };
        }
    }
}

#[inline]
#[target_feature(enable = "vaes,avx2")]
fn both([a, b]: Blocks, [c, d]: Blocks, f: impl Fn(__m256i, __m256i) -> __m256i) -> Blocks {
    [f(a, c), f(b, d)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn join([a, b, c, d]: [[u8; 16]; 4]) -> Blocks {
    [_mm256_set_m128i(load(b), load(a)), _mm256_set_m128i(load(d), load(c))]
}

#[inline]
fn groups<const N: usize>(share: &mut [[u8; 16]], first: usize) -> &mut [[[u8; 16]; N]] {
    share.split_at_mut(first).1.as_chunks_mut().0
}
