//! On AVX2. Terms are interleaved in twos, so that one `vpmaddwd` makes sixteen products and adds them in pairs.

#![expect(unsafe_code, reason = "it calls functions that need AVX2, and views blocks as vectors")]

use core::arch::x86_64::{
    __m256i, _mm256_add_epi16, _mm256_add_epi32, _mm256_and_si256, _mm256_madd_epi16,
    _mm256_min_epu16, _mm256_mulhi_epu16, _mm256_mullo_epi16, _mm256_packus_epi32,
    _mm256_set1_epi16, _mm256_set1_epi32, _mm256_srli_epi32, _mm256_sub_epi16,
    _mm256_unpackhi_epi16, _mm256_unpacklo_epi16,
};
use core::mem::transmute;

use super::{Block, LANES, Q};
use crate::cpu::Avx2;

/// 32 bits for each lane, in the order that unpacking gives and packing undoes.
type Wide = [__m256i; 4];

const ZERO: &Block = &[0; LANES];

pub(super) fn add_combination(_: Avx2, sum: &mut [Block], factors: &[u16], terms: &[Block]) {
    // SAFETY: the token shows that the CPU has AVX2.
    unsafe { combine(sum, factors, terms) }
}

pub(super) fn add_convolutions(_: Avx2, sum: &mut Block, pairs: &[[&[Block]; 2]]) {
    // SAFETY: the token shows that the CPU has AVX2.
    unsafe { convolve(sum, pairs) }
}

#[target_feature(enable = "avx2")]
fn combine(sum: &mut [Block], factors: &[u16], terms: &[Block]) {
    let (stride, (twos, last)) = (sum.len(), factors.as_chunks());
    for (place, sum) in sum.iter_mut().enumerate() {
        let (mut sums, term) =
            (interleave(sum, ZERO), |row: usize| terms.get(row * stride + place).unwrap_or(ZERO));
        for (two, &[a, b]) in twos.iter().enumerate() {
            let both = _mm256_set1_epi32(i32::from(a) | i32::from(b) << 16);
            add(&mut sums, [both; 4], interleave(term(2 * two), term(2 * two + 1)));
        }
        if let &[factor] = last {
            add(
                &mut sums,
                [_mm256_set1_epi32(factor.into()); 4],
                interleave(term(2 * twos.len()), ZERO),
            );
        }
        *sum = reduce(sums);
    }
}

#[target_feature(enable = "avx2")]
fn convolve(sum: &mut Block, pairs: &[[&[Block]; 2]]) {
    let mut sums = interleave(sum, ZERO);
    for [a, b] in pairs {
        let ((a, a_last), (b_first, b)) = (a.as_chunks(), b.as_rchunks());
        for ([a0, a1], [b1, b0]) in a.iter().zip(b.iter().rev()) {
            add(&mut sums, interleave(a0, a1), interleave(b0, b1));
        }
        if let ([a], [b]) = (a_last, b_first) {
            add(&mut sums, interleave(a, ZERO), interleave(b, ZERO));
        }
    }
    *sum = reduce(sums);
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave(a: &Block, b: &Block) -> Wide {
    // SAFETY: both types have 128 bytes, and any bytes are valid in either.
    let [a0, a1, b0, b1] = unsafe { transmute::<[Block; 2], Wide>([*a, *b]) };
    [
        _mm256_unpacklo_epi16(a0, b0),
        _mm256_unpackhi_epi16(a0, b0),
        _mm256_unpacklo_epi16(a1, b1),
        _mm256_unpackhi_epi16(a1, b1),
    ]
}

/// Entries have 12 bits, so they are the same when signed.
#[inline]
#[target_feature(enable = "avx2")]
fn add(sums: &mut Wide, a: Wide, b: Wide) {
    for (sum, (a, b)) in sums.iter_mut().zip(a.iter().zip(&b)) {
        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(*a, *b));
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn reduce([a, b, c, d]: Wide) -> Block {
    // SAFETY: both types have 64 bytes, and any bytes are valid in either.
    unsafe { transmute::<[__m256i; 2], Block>([reduce_half(a, b), reduce_half(c, d)]) }
}

/// Each sum is high · 2^16 + low. Shoup's products bring both terms under 2 Q, in 16 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn reduce_half(a: __m256i, b: __m256i) -> __m256i {
    const TWO_TO_THE_16: u16 = u16::MAX % Q + 1;
    let (all, mask) =
        (|entry: u16| _mm256_set1_epi16(entry.cast_signed()), _mm256_set1_epi32(0xffff));
    let low = _mm256_packus_epi32(_mm256_and_si256(a, mask), _mm256_and_si256(b, mask));
    let high = _mm256_packus_epi32(_mm256_srli_epi32::<16>(a), _mm256_srli_epi32::<16>(b));
    let quotients = _mm256_add_epi16(
        _mm256_mulhi_epu16(low, all(const { quotient(1) })),
        _mm256_mulhi_epu16(high, all(const { quotient(TWO_TO_THE_16) })),
    );
    let whole = _mm256_add_epi16(low, _mm256_mullo_epi16(high, all(TWO_TO_THE_16)));
    let rest = _mm256_sub_epi16(whole, _mm256_mullo_epi16(quotients, all(Q)));
    let less = |rest, multiple| _mm256_min_epu16(rest, _mm256_sub_epi16(rest, all(multiple)));
    less(less(rest, 2 * Q), Q)
}

#[expect(clippy::cast_possible_truncation, reason = "the factor is under Q")]
const fn quotient(factor: u16) -> u16 {
    (((factor as u32) << 16) / Q as u32) as u16
}
