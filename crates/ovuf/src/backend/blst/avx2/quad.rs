//! Four field elements, one in each 64-bit lane.
//!
//! An element x is held as x · 2^392 modulo p, in 14 limbs of 28 bits. At magnitude m, each limb is under
//! m · 2^28 and the whole is under 2mp.

#![expect(
    clippy::indexing_slicing,
    reason = "every index is a constant once the loops are unrolled"
)]

use core::arch::asm;
use core::arch::x86_64::{
    __m256i, _mm256_add_epi64, _mm256_and_si256, _mm256_mul_epu32, _mm256_or_si256,
    _mm256_set_epi64x, _mm256_set1_epi64x, _mm256_sllv_epi64, _mm256_srli_epi64, _mm256_srlv_epi64,
    _mm256_sub_epi64,
};
use core::array;
use core::mem::transmute;

use blst::blst_fp;
use zeroize::Zeroize;

use super::super::field::{self, Fp};
use super::super::quad::{Quad, Quads};
use super::Avx2;
use crate::scalar;

/// Repeats a block for each limb. Left as loops, the sums would live in memory and not in registers.
macro_rules! for_each_limb {
    ($i:ident, $body:block) => { for_each_limb!($i, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13) };
    ($i:ident, $body:block, $($index:literal)*) => {$({ const $i: usize = $index; $body })*};
}

const LIMBS: usize = 14;
const BITS: usize = 28;
const MASK: u64 = (1 << BITS) - 1;

const P: [u64; LIMBS] = split(&field::MODULUS);
/// -1 / p, modulo 2^28.
static MINUS_INVERSE: [__m256i; 1] = [in_lanes(0xffc_fffd)];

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
    let mut limbs = [in_lanes(0); LIMBS];
    for_each_limb!(I, { limbs[I] = in_lanes(P[I]) });
    limbs
};

#[derive(Clone, Copy)]
pub(in super::super) struct Packed {
    limbs: Limbs,
    magnitude: u8,
    _proof: Avx2,
}

impl Quads for Avx2 {
    type Quad = Packed;

    #[inline]
    fn pack(self, elements: [&Fp; 4]) -> Packed {
        // SAFETY: only `detect` makes an `Avx2`, and only on a CPU that has the instructions.
        unsafe { pack(self, elements) }
    }
}

impl Quad for Packed {
    fn unpack(&self) -> [Fp; 4] {
        // SAFETY: `self` holds the proof, and a vector is four plain words.
        let limbs = unsafe { transmute::<Limbs, [[u64; 4]; LIMBS]>(unpack(self).limbs) };
        array::from_fn(|lane| join(&limbs.map(|limb| limb[lane])))
    }

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        // SAFETY: `self` holds the proof.
        unsafe { add(self, other) }
    }

    #[inline]
    fn minus(&self, other: &Self) -> Self {
        // SAFETY: `self` holds the proof.
        unsafe { subtract(self, other) }
    }

    #[inline]
    fn set_difference(&mut self, a: &Self, b: &Self) {
        // SAFETY: `self` holds the proof.
        unsafe { set_difference(self, a, b) };
    }

    #[inline]
    fn set_reduced(&mut self, a: &Self) {
        // SAFETY: `self` holds the proof.
        unsafe { set_reduced(self, a) };
    }

    #[inline]
    fn multiply(&mut self, other: &Self) {
        // SAFETY: `self` holds the proof.
        unsafe { multiply(self, other) };
    }

    #[inline]
    fn set_square(&mut self, a: &Self) {
        // SAFETY: `self` holds the proof.
        unsafe { set_square(self, a) };
    }
}

impl Zeroize for Packed {
    fn zeroize(&mut self) {
        self.limbs.zeroize();
    }
}

#[target_feature(enable = "avx2")]
fn add(a: &Packed, b: &Packed) -> Packed {
    debug_assert!(a.magnitude + b.magnitude <= 15);
    let mut limbs = a.limbs;
    for_each_limb!(I, { limbs[I] = _mm256_add_epi64(limbs[I], b.limbs[I]) });
    Packed { limbs, magnitude: a.magnitude.wrapping_add(b.magnitude), ..*a }
}

#[inline]
#[target_feature(enable = "avx2")]
fn subtract(a: &Packed, b: &Packed) -> Packed {
    debug_assert!(a.magnitude + 2 <= 15 && b.magnitude == 1);
    let mut limbs = a.limbs;
    for_each_limb!(I, {
        limbs[I] = _mm256_sub_epi64(_mm256_add_epi64(limbs[I], splat(BIAS[I])), b.limbs[I]);
    });
    Packed { limbs, magnitude: a.magnitude.wrapping_add(2), ..*a }
}

#[target_feature(enable = "avx2")]
fn set_difference(out: &mut Packed, a: &Packed, b: &Packed) {
    *out = subtract(a, b);
}

/// Montgomery's product. A sum gets 14 terms under 17 · 2^56 and 14 under 2^56, so it fits its lane. The
/// result is under (68p / 2^392 + 1) p, which is under 2p.
#[target_feature(enable = "avx2")]
fn multiply(a: &mut Packed, b: &Packed) {
    debug_assert!(a.magnitude * b.magnitude <= 17);
    let mut sums = [splat(0); LIMBS];
    for_each_limb!(I, {
        let limb = a.limbs[I];
        sums[0] = multiply_add::<0>(sums[0], limb, &b.limbs);
        let factor = clearing_factor(sums[0]);
        for_each_limb!(J, {
            if (1..LIMBS - 1).contains(&J) {
                sums[J] = multiply_add::<J>(sums[J], limb, &b.limbs);
            }
        });
        sums[LIMBS - 1] = product::<{ LIMBS - 1 }>(limb, &b.limbs);
        drop_lowest(&mut sums, factor);
    });
    (a.limbs, a.magnitude) = (carry(sums), 1);
}

#[target_feature(enable = "avx2")]
#[expect(clippy::reversed_empty_ranges, reason = "the last limbs have none after them")]
fn set_square(out: &mut Packed, a: &Packed) {
    debug_assert!(a.magnitude * a.magnitude <= 17);
    let mut sums = [splat(0); LIMBS];
    for_each_limb!(I, {
        sums[I] = multiply_add::<I>(sums[I], a.limbs[I], &a.limbs);
        let (factor, twice) = (clearing_factor(sums[0]), _mm256_add_epi64(a.limbs[I], a.limbs[I]));
        for_each_limb!(J, {
            if (I + 1..LIMBS - 1).contains(&J) {
                sums[J] = multiply_add::<J>(sums[J], twice, &a.limbs);
            }
        });
        if I != LIMBS - 1 {
            sums[LIMBS - 1] = product::<{ LIMBS - 1 }>(twice, &a.limbs);
        }
        drop_lowest(&mut sums, factor);
    });
    (out.limbs, out.magnitude) = (carry(sums), 1);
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
    for_each_limb!(J, {
        sums[J] = multiply_add::<J>(sums[J], factor, &P_IN_LANES);
        if J == 1 {
            sums[1] = _mm256_add_epi64(sums[1], high_bits(sums[0]));
        }
    });
    for_each_limb!(J, { sums[J] = sums.get(J + 1).copied().unwrap_or(splat(0)) });
}

#[target_feature(enable = "avx2")]
fn set_reduced(out: &mut Packed, a: &Packed) {
    (out.limbs, out.magnitude) = (drop_quotient(&a.limbs), 1);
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

/// blst holds x · 2^384, so this shifts it up by 8 bits.
#[target_feature(enable = "avx2")]
fn pack(cpu: Avx2, elements: [&Fp; 4]) -> Packed {
    // A word of zeros on each side, so that every limb lies within two neighbours.
    let mut words = [splat(0); 8];
    for (index, word) in words[1..7].iter_mut().enumerate() {
        let lane = |lane: usize| elements[lane].0.l[index].cast_signed();
        *word = _mm256_set_epi64x(lane(3), lane(2), lane(1), lane(0));
    }
    let mut limbs = [splat(0); LIMBS];
    for_each_limb!(I, {
        let start = BITS * I + 64 - 8;
        let (index, shift) = (start / 64, (start % 64) as u64);
        let low = _mm256_srlv_epi64(words[index], splat(shift));
        let high = _mm256_sllv_epi64(words[index + 1], splat(64 - shift));
        limbs[I] = low_bits(_mm256_or_si256(low, high));
    });
    Packed { limbs: drop_quotient(&limbs), magnitude: 1, _proof: cpu }
}

/// Back to x · 2^384, under 2p.
#[target_feature(enable = "avx2")]
fn unpack(a: &Packed) -> Packed {
    let mut power = [splat(0); LIMBS];
    power[384 / BITS] = splat(1 << (384 % BITS));
    // This is 9.9p.
    let mut product = Packed { limbs: power, magnitude: 5, ..*a };
    multiply(&mut product, a);
    product
}

const fn split(words: &[u64; 6]) -> [u64; LIMBS] {
    let (mut limbs, mut bit) = ([0; LIMBS], 0);
    while bit < 384 {
        limbs[bit / BITS] |= (words[bit / 64] >> (bit % 64) & 1) << (bit % BITS);
        bit += 1;
    }
    limbs
}

/// The limbs are worth under 2p.
fn join(limbs: &[u64; LIMBS]) -> Fp {
    let mut words = [0; 7];
    for_each_limb!(I, {
        let (index, shift) = (BITS * I / 64, BITS * I % 64);
        words[index] |= limbs[I] << shift;
        words[index + 1] |= limbs[I] >> 1 >> (63 - shift);
    });
    let [mut words @ .., _] = words;
    scalar::subtract_if_fits(&mut words, &field::MODULUS);
    Fp(blst_fp { l: words })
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

const fn in_lanes(word: u64) -> __m256i {
    // SAFETY: a vector is four plain words.
    unsafe { transmute([word; 4]) }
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

#[inline]
#[target_feature(enable = "avx2")]
fn splat(word: u64) -> __m256i {
    _mm256_set1_epi64x(word.cast_signed())
}

#[cfg(test)]
mod tests {
    extern crate std;

    use alloc::vec::Vec;

    use tacita_core::Prg;

    use super::super::super::quad::{Serial, every_operation};
    use super::*;

    #[test]
    fn matches_blst() {
        let Some(cpu) = Avx2::detect() else { return std::eprintln!("skipped: no AVX2") };
        let (prg, zero) = (&mut Prg::new(&[1; 32]), Fp::default());
        let edges = [zero, Fp::from_word(1), Fp(blst_fp { l: [1, 0, 0, 0, 0, 0] })];
        let edges = edges.into_iter().flat_map(|edge| [edge, &zero - &edge]);
        let all: Vec<_> = edges.chain((0..30).map(|_| Fp::from_bytes(&prg.bytes()))).collect();
        for (a, b) in all.array_windows().flat_map(|a| all.array_windows().map(move |b| (a, b))) {
            let [fast_a, fast_b] = [a, b].map(|elements| cpu.pack(elements.each_ref()));
            assert!(every_operation(&fast_a, &fast_b) == every_operation(a, b));
            assert!(fast_a.unpack() == Serial.pack(a.each_ref()));
        }
    }

    #[test]
    fn the_largest_limbs_overflow_nothing() {
        let Some(cpu) = Avx2::detect() else { return std::eprintln!("skipped: no AVX2") };
        let mut limbs = [[MASK; 4]; LIMBS];
        limbs[LIMBS - 1] = [2 * P[LIMBS - 1] - 1; 4];
        // SAFETY: a vector is four plain words.
        let limbs = unsafe { transmute::<[[u64; 4]; LIMBS], Limbs>(limbs) };
        let (fast, zero) = (Packed { limbs, magnitude: 1, _proof: cpu }, cpu.splat(&Fp::default()));
        for (a, b) in [(fast, fast), (fast, zero), (zero, fast)] {
            assert!(every_operation(&a, &b) == every_operation(&a.unpack(), &b.unpack()));
        }
    }
}
