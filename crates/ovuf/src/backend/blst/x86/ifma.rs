//! Four field elements, one in each 64-bit lane, on AVX-512 IFMA.
//!
//! An element x is held as x · 2^416 modulo p, in 8 limbs of 52 bits. At magnitude m the whole is under 2mp.
//! The multiplier ignores all above a limb's 52 bits, so every operation ends with its carries.

#![expect(
    clippy::indexing_slicing,
    reason = "every index is a constant once the loops are unrolled"
)]

use core::arch::x86_64::{
    __m256i, _mm256_add_epi64, _mm256_and_si256, _mm256_madd52hi_epu64, _mm256_madd52lo_epu64,
    _mm256_srai_epi64, _mm256_sub_epi64,
};

use tacita_kernels::cpu::Ifma;

use super::super::field::{self, Fp};
use super::super::quad::{Quad, Quads};
use super::limbs::{self, splat};

macro_rules! for_each_limb {
    ($i:ident, $body:block) => { unroll!($i, $body, 0 1 2 3 4 5 6 7) };
}

const LIMBS: usize = 8;
const BITS: usize = 52;
const MASK: u64 = (1 << BITS) - 1;

const P: [u64; LIMBS] = limbs::modulus::<BITS, LIMBS>();
/// -1 / p, modulo 2^52.
const MINUS_INVERSE: u64 = 0x3_fffc_fffc_fffd;
/// 2^416 / p, rounded down.
#[expect(clippy::cast_possible_truncation, reason = "it has 36 bits")]
const RECIPROCAL: u64 = ((1 << 96) / (field::MODULUS[5] as u128 + 1)) as u64;

type Limbs = [__m256i; LIMBS];
/// A product before its carries. No sum gets more than 32 terms of 52 bits, so each fits its lane.
type Wide = [__m256i; 2 * LIMBS];

quads_on!(Ifma);

#[target_feature(enable = "avx512ifma,avx512vl")]
fn pack(elements: [&Fp; 4]) -> Limbs {
    drop_quotient(&limbs::split::<BITS, LIMBS>(elements))
}

#[target_feature(enable = "avx512ifma,avx512vl")]
fn add(a: &Limbs, b: &Limbs) -> Limbs {
    let mut sums = *a;
    for_each_limb!(I, { sums[I] = _mm256_add_epi64(a[I], b[I]) });
    carry(sums)
}

/// a + 2p - b.
#[inline]
#[target_feature(enable = "avx512ifma,avx512vl")]
fn subtract(a: &Limbs, b: &Limbs) -> Limbs {
    let mut sums = *a;
    for_each_limb!(I, {
        sums[I] = _mm256_sub_epi64(_mm256_add_epi64(a[I], splat(2 * P[I])), b[I]);
    });
    carry(sums)
}

#[target_feature(enable = "avx512ifma,avx512vl")]
fn set_difference(out: &mut Limbs, a: &Limbs, b: &Limbs) {
    *out = subtract(a, b);
}

#[target_feature(enable = "avx512ifma,avx512vl")]
fn set_reduced(out: &mut Limbs, a: &Limbs) {
    *out = drop_quotient(a);
}

#[target_feature(enable = "avx512ifma,avx512vl")]
fn multiply(a: &mut Limbs, b: &Limbs) {
    *a = montgomery(|sums| {
        for_each_limb!(I, { for_each_limb!(J, { multiply_add(sums, I + J, a[I], b[J]) }) });
    });
}

#[target_feature(enable = "avx512ifma,avx512vl")]
fn set_square(out: &mut Limbs, a: &Limbs) {
    *out = montgomery(|sums| {
        for_each_limb!(I, {
            for_each_limb!(J, {
                if J.cmp(&I).is_gt() {
                    multiply_add(sums, I + J, a[I], a[J]);
                }
            });
        });
        for sum in &mut *sums {
            *sum = _mm256_add_epi64(*sum, *sum);
        }
        for_each_limb!(I, { multiply_add(sums, 2 * I, a[I], a[I]) });
    });
}

/// Divides a product by 2^416. It is under 68p², so the result is under 2p.
///
/// The closure gives each caller a copy of its own, in which the sums stay in registers.
#[inline]
#[target_feature(enable = "avx512ifma,avx512vl")]
fn montgomery(product: impl FnOnce(&mut Wide)) -> Limbs {
    let mut sums = [splat(0); 2 * LIMBS];
    product(&mut sums);
    for_each_limb!(I, {
        let factor = _mm256_madd52lo_epu64(splat(0), sums[I], splat(MINUS_INVERSE));
        // Adding factor · p rounds this sum up to a multiple of 2^52, so its carry need not wait.
        let carry = high_bits(_mm256_add_epi64(sums[I], splat(MASK)));
        let carry = _mm256_madd52hi_epu64(carry, factor, splat(P[0]));
        unroll!(J, { multiply_add(&mut sums, I + J, factor, splat(P[J])) }, 1 2 3 4 5 6 7);
        sums[I + 1] = _mm256_add_epi64(sums[I + 1], carry);
    });
    let [_, _, _, _, _, _, _, _, upper @ ..] = sums;
    carry(upper)
}

/// Takes a number under 2^413, and returns magnitude 1.
#[inline]
#[target_feature(enable = "avx512ifma,avx512vl")]
fn drop_quotient(a: &Limbs) -> Limbs {
    // This is never more than a / p, and falls short of it by less than 1.13.
    let quotient = _mm256_madd52hi_epu64(splat(0), a[LIMBS - 1], splat(RECIPROCAL));
    let mut multiple = [splat(0); 2 * LIMBS];
    for_each_limb!(I, { multiply_add(&mut multiple, I, quotient, splat(P[I])) });
    let mut sums = *a;
    for_each_limb!(I, { sums[I] = _mm256_sub_epi64(a[I], multiple[I]) });
    carry(sums)
}

/// The same number modulo 2^416, in limbs of 52 bits. The sums may be negative.
#[inline]
#[target_feature(enable = "avx512ifma,avx512vl")]
fn carry(mut sums: Limbs) -> Limbs {
    let mut carry = splat(0);
    for sum in &mut sums {
        let whole = _mm256_add_epi64(*sum, carry);
        (*sum, carry) = (_mm256_and_si256(whole, splat(MASK)), high_bits(whole));
    }
    sums
}

/// Adds the 104 bits of a · b to the sum at `index` and the next.
#[inline]
#[target_feature(enable = "avx512ifma,avx512vl")]
fn multiply_add(sums: &mut Wide, index: usize, a: __m256i, b: __m256i) {
    sums[index] = _mm256_madd52lo_epu64(sums[index], a, b);
    sums[index + 1] = _mm256_madd52hi_epu64(sums[index + 1], a, b);
}

#[inline]
#[target_feature(enable = "avx512ifma,avx512vl")]
fn high_bits(a: __m256i) -> __m256i {
    _mm256_srai_epi64::<52>(a)
}
