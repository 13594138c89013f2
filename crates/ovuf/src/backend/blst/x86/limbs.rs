//! Cutting numbers into `N` limbs of `BITS` bits, and joining them again.

#![expect(
    clippy::indexing_slicing,
    reason = "every index is a constant once the loops are unrolled"
)]

use core::arch::x86_64::{
    __m256i, _mm256_and_si256, _mm256_or_si256, _mm256_set_epi64x, _mm256_sllv_epi64,
    _mm256_srlv_epi64,
};
use core::array;
use core::mem::transmute;

use blst::blst_fp;

use super::super::field::{self, Fp};
use crate::scalar;

pub(super) const fn modulus<const BITS: usize, const N: usize>() -> [u64; N] {
    let (mut limbs, mut bit) = ([0; N], 0);
    while bit < 384 {
        limbs[bit / BITS] |= (field::MODULUS[bit / 64] >> (bit % 64) & 1) << (bit % BITS);
        bit += 1;
    }
    limbs
}

/// Each element goes to one lane. blst holds x · 2^384, which this shifts up to x · 2^(BITS · N), unreduced.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn split<const BITS: usize, const N: usize>(elements: [&Fp; 4]) -> [__m256i; N] {
    // A word of zeros on each side, so that every limb lies within two neighbours.
    let mut words = [splat(0); 8];
    for (index, word) in words[1..7].iter_mut().enumerate() {
        let lane = |lane: usize| elements[lane].0.l[index].cast_signed();
        *word = _mm256_set_epi64x(lane(3), lane(2), lane(1), lane(0));
    }
    let mut limbs = [splat(0); N];
    for (position, limb) in limbs.iter_mut().enumerate() {
        let start = BITS * position + 64 - (BITS * N - 384);
        let (index, shift) = (start / 64, (start % 64) as u64);
        let low = _mm256_srlv_epi64(words[index], splat(shift));
        let high = _mm256_sllv_epi64(words[index + 1], splat(64 - shift));
        *limb = _mm256_and_si256(_mm256_or_si256(low, high), splat((1 << BITS) - 1));
    }
    limbs
}

/// Each lane must hold x · 2^384, under 2p.
pub(super) fn join<const BITS: usize, const N: usize>(limbs: &[__m256i; N]) -> [Fp; 4] {
    // SAFETY: a vector is four plain words.
    let limbs = limbs.map(|limb| unsafe { transmute::<__m256i, [u64; 4]>(limb) });
    array::from_fn(|lane| {
        let mut words = [0; 7];
        for (position, limb) in limbs.iter().enumerate() {
            let (index, shift) = (BITS * position / 64, BITS * position % 64);
            words[index] |= limb[lane] << shift;
            words[index + 1] |= limb[lane] >> 1 >> (63 - shift);
        }
        let [mut words @ .., _] = words;
        scalar::subtract_if_fits(&mut words, &field::MODULUS);
        Fp(blst_fp { l: words })
    })
}

#[inline]
pub(super) const fn splat(word: u64) -> __m256i {
    // SAFETY: a vector is four plain words.
    unsafe { transmute([word; 4]) }
}
