//! Four field elements, one in each 64-bit lane, on AVX2.
//!
//! An element x is held as x · 2^392 modulo p, in 14 limbs of 28 bits. At magnitude m, each limb is under
//! m · 2^28 and the whole is under 2mp.

#![expect(
    clippy::indexing_slicing,
    reason = "every index is a constant once the loops are unrolled"
)]

use core::arch::asm;
use core::arch::x86_64::{
    __m256i, _mm256_add_epi64, _mm256_and_si256, _mm256_mul_epu32, _mm256_srli_epi64,
    _mm256_sub_epi64,
};

use tacita_kernels::cpu::Avx2;

use super::super::field::Fp;
use super::super::quad::{Quad, Quads};
use super::limbs::{self, splat};

macro_rules! for_each_limb {
    ($i:ident, $body:block) => { unroll!($i, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13) };
}

const LIMBS: usize = 14;
const BITS: usize = 28;
const MASK: u64 = (1 << BITS) - 1;

const P: [u64; LIMBS] = limbs::modulus::<BITS, LIMBS>();
/// -1 / p, modulo 2^28.
static MINUS_INVERSE: [__m256i; 1] = [splat(0xffc_fffd)];

/// 4p, at magnitude 2, with no limb less than it can be at magnitude 1.
const BIAS: [u64; LIMBS] = {
    let (mut limbs, mut carry, mut i) = (P, 0, 0);
    while i < LIMBS {
        carry += 4 * P[i];
        // Each limb but the last borrows from the next.
        limbs[i] = (carry & MASK) + if i < LIMBS - 1 { 1 << BITS } else { 0 } - (i > 0) as u64;
        (carry, i) = (carry >> BITS, i + 1);
    }
    limbs
};

type Limbs = [__m256i; LIMBS];

static P_IN_LANES: Limbs = {
    let mut limbs = [splat(0); LIMBS];
    for_each_limb!(I, { limbs[I] = splat(P[I]) });
    limbs
};

quads_on!(Avx2);

#[target_feature(enable = "avx2")]
fn pack(elements: [&Fp; 4]) -> Limbs {
    drop_quotient(&limbs::split::<BITS, LIMBS>(elements))
}

#[target_feature(enable = "avx2")]
fn add(a: &Limbs, b: &Limbs) -> Limbs {
    let mut sums = *a;
    for_each_limb!(I, { sums[I] = _mm256_add_epi64(a[I], b[I]) });
    sums
}

#[inline]
#[target_feature(enable = "avx2")]
fn subtract(a: &Limbs, b: &Limbs) -> Limbs {
    let mut sums = *a;
    for_each_limb!(I, { sums[I] = _mm256_sub_epi64(_mm256_add_epi64(a[I], splat(BIAS[I])), b[I]) });
    sums
}

#[target_feature(enable = "avx2")]
fn set_difference(out: &mut Limbs, a: &Limbs, b: &Limbs) {
    *out = subtract(a, b);
}

/// Montgomery's product, a row at a time (CIOS). A sum gets 14 terms under 17 · 2^56 and 14 under 2^56, so
/// it fits its lane and no row needs carries. The result is under (68p / 2^392 + 1) p, which is under 2p.
#[target_feature(enable = "avx2")]
fn multiply(a: &mut Limbs, b: &Limbs) {
    let mut sums = [splat(0); LIMBS];
    for_each_limb!(I, { multiply_row(&mut sums, a[I], b) });
    *a = carry(sums);
}

/// Adds `limb * b` to the sums, of which the last is zero, and divides by 2^28 modulo p.
#[inline]
#[target_feature(enable = "avx2")]
fn multiply_row(sums: &mut Limbs, limb: __m256i, b: &Limbs) {
    sums[0] = multiply_add::<0>(sums[0], limb, b);
    let factor = clearing_factor(sums[0]);
    unroll!(J, { sums[J] = multiply_add::<J>(sums[J], limb, b) }, 1 2 3 4 5 6 7 8 9 10 11 12);
    sums[LIMBS - 1] = product::<{ LIMBS - 1 }>(limb, b);
    drop_lowest(sums, factor);
}

#[target_feature(enable = "avx2")]
fn set_square(out: &mut Limbs, a: &Limbs) {
    let mut sums = [splat(0); LIMBS];
    for_each_limb!(I, { square_row::<I>(&mut sums, a) });
    *out = carry(sums);
}

/// Like [`multiply_row`], but each product of two different limbs is made once, in the lower one's row, and
/// doubled.
#[inline]
#[target_feature(enable = "avx2")]
fn square_row<const I: usize>(sums: &mut Limbs, a: &Limbs) {
    sums[I] = multiply_add::<I>(sums[I], a[I], a);
    let (factor, twice) = (clearing_factor(sums[0]), _mm256_add_epi64(a[I], a[I]));
    unroll!(J, {
        if const { J > I } {
            sums[J] = multiply_add::<J>(sums[J], twice, a);
        }
    }, 1 2 3 4 5 6 7 8 9 10 11 12);
    if const { I < LIMBS - 1 } {
        sums[LIMBS - 1] = product::<{ LIMBS - 1 }>(twice, a);
    }
    drop_lowest(sums, factor);
}

/// The multiple of p that clears the low bits of `lowest`. It is asked for early, since it takes a while.
#[inline]
#[target_feature(enable = "avx2")]
fn clearing_factor(lowest: __m256i) -> __m256i {
    low_bits(product::<0>(lowest, &MINUS_INVERSE))
}

/// Adds `factor` times p, and divides by 2^28.
#[inline]
#[target_feature(enable = "avx2")]
fn drop_lowest(sums: &mut Limbs, factor: __m256i) {
    let lowest = multiply_add::<0>(sums[0], factor, &P_IN_LANES);
    sums[0] = _mm256_add_epi64(multiply_add::<1>(sums[1], factor, &P_IN_LANES), high_bits(lowest));
    unroll!(J, { sums[J - 1] = multiply_add::<J>(sums[J], factor, &P_IN_LANES) }, 2 3 4 5 6 7 8 9 10 11 12 13);
    sums[LIMBS - 1] = splat(0);
}

#[target_feature(enable = "avx2")]
fn set_reduced(out: &mut Limbs, a: &Limbs) {
    *out = drop_quotient(a);
}

/// Takes limbs under 2^32 that are worth under 2^390, and returns magnitude 1.
#[inline]
#[target_feature(enable = "avx2")]
fn drop_quotient(a: &Limbs) -> Limbs {
    // This is never more than a / p, and falls short of it by less than 1.03.
    let reciprocal = const { (1 << 32) / (P[LIMBS - 1] + 1) };
    let quotient = _mm256_srli_epi64::<32>(_mm256_mul_epu32(a[LIMBS - 1], splat(reciprocal)));
    // Modulo 2^392, where the last carry falls away, -p is the complement of p, plus one.
    let mut sums = *a;
    for_each_limb!(I, {
        let minus_p = splat(MASK - P[I] + u64::from(I == 0));
        sums[I] = _mm256_add_epi64(a[I], _mm256_mul_epu32(quotient, minus_p));
    });
    carry(sums)
}

/// The same number modulo 2^392, in limbs of 28 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn carry(mut sums: Limbs) -> Limbs {
    let mut carry = splat(0);
    for_each_limb!(I, {
        let sum = _mm256_add_epi64(sums[I], carry);
        (sums[I], carry) = (low_bits(sum), high_bits(sum));
    });
    let _ = carry;
    sums
}

/// `sum + a * limbs[J]`. From intrinsics, the compiler copies the limbs to an unaligned stack and spills
/// the sums, which takes nearly twice as long.
#[inline]
#[target_feature(enable = "avx2")]
fn multiply_add<const J: usize>(mut sum: __m256i, a: __m256i, limbs: &Limbs) -> __m256i {
    const { assert!(J < LIMBS) };
    // SAFETY: it reads one of the limbs, and writes only its outputs.
    unsafe {
        asm!(
            "vpmuludq {product}, {a}, [{limbs} + 32 * {j}]",
            "vpaddq {sum}, {sum}, {product}",
            sum = inout(ymm_reg) sum,
            product = out(ymm_reg) _,
            a = in(ymm_reg) a,
            limbs = in(reg) limbs,
            j = const J,
            options(readonly, nostack, preserves_flags),
        );
    }
    sum
}

/// `a * limbs[J]`, likewise.
#[inline]
#[target_feature(enable = "avx2")]
fn product<const J: usize>(a: __m256i, limbs: &[__m256i]) -> __m256i {
    let limbs = limbs[..=J].as_ptr();
    let product;
    // SAFETY: it reads one of the limbs, and writes only its output.
    unsafe {
        asm!(
            "vpmuludq {product}, {a}, [{limbs} + 32 * {j}]",
            product = lateout(ymm_reg) product,
            a = in(ymm_reg) a,
            limbs = in(reg) limbs,
            j = const J,
            options(readonly, nostack, preserves_flags),
        );
    }
    product
}

#[inline]
#[target_feature(enable = "avx2")]
fn low_bits(a: __m256i) -> __m256i {
    _mm256_and_si256(a, splat(MASK))
}

#[inline]
#[target_feature(enable = "avx2")]
fn high_bits(a: __m256i) -> __m256i {
    _mm256_srli_epi64::<28>(a)
}
