//! The integers modulo p = 2^255 − 19, four at a time on AVX2. Everything is constant-time.
//!
//! An element has ten limbs of 26 and 25 bits in turn, and each limb has a register with one element in
//! each lane. The two types keep track of how far a limb may be over its width, so no formula that
//! compiles can overflow.
//!
//! No operation is inlined: the compiler would then copy operands more often than it computes.

#![expect(unsafe_code, reason = "a kernel")]
#![allow(clippy::wildcard_imports, reason = "the intrinsics")]
#![expect(clippy::absurd_extreme_comparisons, reason = "the loops are unrolled")]
#![expect(clippy::similar_names, reason = "powers are named for their exponents")]
#![expect(clippy::indexing_slicing, reason = "every index is a constant")]
#![expect(clippy::missing_safety_doc, reason = "each function needs AVX2, and nothing else")]

use alloc::vec::Vec;
use core::arch::asm;
use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::Deref;
use core::{array, fmt};

use tacita_core::ct::{self, Mask};
use tacita_core::{Secret, scrubbed};

/// How many registers of denominators share an inversion.
const BATCH: usize = 16;

/// Repeats `$body` for each limb with `$i` a constant. The compiler will not unroll loops this long.
macro_rules! each_limb {
    ($i:ident => $body:expr) => { each_limb!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] => $body) };
    ($i:ident in [$($n:literal),*] => $body:expr) => { [$({ const $i: usize = $n; $body }),*] };
}

/// Four elements, with each limb below 1.01 times the bound that its width sets.
#[derive(Clone, Copy, Debug)]
pub struct Elements(Factors);

/// Four elements, with each limb below 3.01 times that bound. They can be multiplied, but not added.
///
/// So 19 times a limb fits in 32 bits, and a column of a product is below 2^63.
#[derive(Clone, Copy)]
pub struct Factors([__m256i; 10]);

/// One lane of [`Factors`], for a table from which each lane takes its own entry.
#[derive(Clone, Copy)]
pub struct Lane([u32; 10]);

/// Maps each of `numbers` to the quotient of the numerator and denominator that `fraction` gives for
/// it, or to zero if the denominator is zero. It wipes the stack afterwards.
///
/// Numbers are little-endian. The top bit of an input is ignored, and an output is reduced.
#[must_use]
#[target_feature(enable = "avx2")]
pub fn map_to_quotients(
    numbers: &[[u8; 32]],
    fraction: &dyn Fn(&Elements) -> (Elements, Elements),
) -> Secret<Vec<[u8; 32]>> {
    let mut results = Secret::new(numbers.to_vec());
    scrubbed(|| {
        for batch in results.chunks_mut(4 * BATCH) {
            // Montgomery's trick. Each numerator is scaled by all the denominators before it.
            let mut product = Elements::small::<1>();
            let mut fractions = [(product, product); BATCH];
            for (four, slot) in batch.chunks(4).zip(&mut fractions) {
                let (numerator, denominator) = avoid_zero(fraction(&Elements::from_bytes(four)));
                *slot = (numerator.times(&product), denominator);
                product = product.times(&denominator);
            }
            let mut inverse = product.invert();
            for (four, (numerator, denominator)) in batch.chunks_mut(4).zip(&fractions).rev() {
                four.copy_from_slice(&numerator.times(&inverse).to_bytes()[..four.len()]);
                inverse = inverse.times(denominator);
            }
        }
    });
    results
}

impl Elements {
    /// A number below 2^26 in every lane.
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn small<const N: u32>() -> Self {
        const { assert!(N < 1 << 26) };
        Self(Factors(each_limb!(I => splat(if I == 0 { N.into() } else { 0 }))))
    }

    /// Reads up to four little-endian numbers, less their top bits. Any other lane is zero.
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn from_bytes(numbers: &[[u8; 32]]) -> Self {
        debug_assert!(numbers.len() <= 4);
        let limb = |bytes: &[u8; 32], i: usize| {
            let word = u32::from_le_bytes(array::from_fn(|k| bytes[offset(i) / 8 + k]));
            u64::from(word) >> (offset(i) % 8) & mask(i)
        };
        Self(Factors(array::from_fn(|i| {
            pack(array::from_fn(|lane| numbers.get(lane).map_or(0, |bytes| limb(bytes, i))))
        })))
    }

    /// The four numbers, reduced and little-endian.
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn to_bytes(&self) -> [[u8; 32]; 4] {
        let limbs = self.0.0.map(unpack);
        array::from_fn(|lane| {
            // The number is below 2p, and at least p just if adding 19 carries out of it.
            let excess = (0..10).fold(19, |carry, i| (limbs[i][lane] + carry) >> width(i));
            let (mut bytes, mut carry) = ([0; 32], 19 * excess);
            for i in 0..10 {
                let sum = limbs[i][lane] + carry;
                carry = sum >> width(i);
                let word = ((sum & mask(i)) << (offset(i) % 8)).to_le_bytes();
                (0..4).for_each(|k| bytes[offset(i) / 8 + k] |= word[k]);
            }
            bytes
        })
    }

    /// `self + other`.
    #[inline(never)]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn plus(&self, other: &Self) -> Factors {
        Factors(each_limb!(I => _mm256_add_epi64(self.0.0[I], other.0.0[I])))
    }

    /// `self − other`. Adding 2p keeps each limb above zero.
    #[inline(never)]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn minus(&self, other: &Self) -> Factors {
        Factors(each_limb!(I => {
            let twice_p = splat(2 * (mask(I) - if I == 0 { 18 } else { 0 }));
            _mm256_sub_epi64(_mm256_add_epi64(self.0.0[I], twice_p), other.0.0[I])
        }))
    }

    /// `self + factor · other`.
    #[inline(never)]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn plus_multiple(&self, factor: u32, other: &Factors) -> Self {
        let factor = opaque(splat(factor.into()));
        carry(each_limb!(I => _mm256_add_epi64(self.0.0[I], _mm256_mul_epu32(other.0[I], factor))))
    }
}

impl Factors {
    /// Puts four lanes side by side.
    #[inline]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn from_lanes([a, b, c, d]: [&Lane; 4]) -> Self {
        Self(each_limb!(I => pack([a.0[I].into(), b.0[I].into(), c.0[I].into(), d.0[I].into()])))
    }

    /// The inverse of [`from_lanes`](Self::from_lanes).
    #[must_use]
    #[expect(clippy::cast_possible_truncation, reason = "a limb has under 28 bits")]
    pub fn to_lanes(&self) -> [Lane; 4] {
        let limbs = self.0.map(unpack);
        array::from_fn(|lane| Lane(each_limb!(I => limbs[I][lane] as u32)))
    }

    /// `other` if `choice` is true, and `self` if not.
    #[inline(never)]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn or_if(&self, choice: Mask, other: &Self) -> Self {
        self.blend(splat(word(choice)), other)
    }

    /// `self · other`.
    #[inline(never)]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn times(&self, other: &Self) -> Elements {
        let (a, b) = (&self.0, &other.0);
        // What passes 2^255 comes back times 19, and two odd limbs meet one bit above their column.
        let nineteen = opaque(splat(19));
        let wrapped = each_limb!(J => _mm256_mul_epu32(b[J], nineteen));
        let mut columns = each_limb!(J => _mm256_mul_epu32(a[0], b[J]));
        each_limb!(I in [1, 2, 3, 4, 5, 6, 7, 8, 9] => {
            let multiples = [a[I], _mm256_add_epi64(a[I], a[I])];
            each_limb!(J => {
                let right = if I + J < 10 { b } else { &wrapped };
                add_product::<J>(&mut columns[(I + J) % 10], multiples[I & J & 1], right);
            });
        });
        carry(columns)
    }

    /// `self²`.
    #[inline(never)]
    #[must_use]
    #[target_feature(enable = "avx2")]
    pub fn square(&self) -> Elements {
        let a = &self.0;
        let nineteen = opaque(splat(19));
        let wrapped = each_limb!(J in [5, 6, 7, 8, 9] => _mm256_mul_epu32(a[J], nineteen));
        let doubled = _mm256_add_epi64(a[0], a[0]);
        let mut columns =
            each_limb!(J => _mm256_mul_epu32(if J == 0 { a[0] } else { doubled }, a[J]));
        each_limb!(I in [1, 2, 3, 4, 5, 6, 7, 8, 9] => {
            let doubled = _mm256_add_epi64(a[I], a[I]);
            let multiples = [a[I], doubled, _mm256_add_epi64(doubled, doubled)];
            each_limb!(J => if I <= J {
                let left = multiples[usize::from(I < J) + (I & J & 1)];
                let column = &mut columns[(I + J) % 10];
                if I + J < 10 {
                    add_product::<J>(column, left, a);
                } else {
                    add_product::<{ J % 5 }>(column, left, &wrapped);
                }
            });
        });
        carry(columns)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn blend(&self, lanes: __m256i, other: &Self) -> Self {
        Self(each_limb!(I => _mm256_blendv_epi8(self.0[I], other.0[I], lanes)))
    }

    /// `self` to the power p − 2: its inverse, or zero for zero.
    #[target_feature(enable = "avx2")]
    fn invert(&self) -> Elements {
        // Shifts the exponent of `high` left, and adds that of `low`.
        let join = |high: &Self, shift: usize, low: &Self| {
            (1..shift).fold(high.square(), |power, _| power.square()).times(low)
        };
        let nine = join(self, 3, self);
        let eleven = self.square().times(&nine);
        // `ones_k` has the exponent 2^k − 1.
        let ones_5 = join(&eleven, 1, &nine);
        let ones_10 = join(&ones_5, 5, &ones_5);
        let ones_20 = join(&ones_10, 10, &ones_10);
        let ones_50 = join(&join(&ones_20, 20, &ones_20), 10, &ones_10);
        let ones_100 = join(&ones_50, 50, &ones_50);
        let ones_250 = join(&join(&ones_100, 100, &ones_100), 50, &ones_50);
        join(&ones_250, 5, &eleven)
    }
}

impl Deref for Elements {
    type Target = Factors;

    #[inline]
    fn deref(&self) -> &Factors {
        &self.0
    }
}

impl fmt::Debug for Factors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Factors(..)")
    }
}

impl fmt::Debug for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lane(..)")
    }
}

/// Replaces each n/0 with 0/1, which cannot spoil a shared inversion.
#[target_feature(enable = "avx2")]
fn avoid_zero((numerator, denominator): (Elements, Elements)) -> (Elements, Elements) {
    let is_zero = |bytes| word(Mask::equal(&ct::to_block(&bytes), &[0; 4]));
    let lanes = pack(denominator.to_bytes().map(is_zero));
    let replace = |old: &Factors, new: &Factors| Elements(old.blend(lanes, new));
    (replace(&numerator, &Elements::small::<0>()), replace(&denominator, &Elements::small::<1>()))
}

/// Takes columns below 2^63, in two chains that run side by side. Only limbs 1 and 5 end up over their
/// width, by less than 2^17.
#[inline]
#[target_feature(enable = "avx2")]
fn carry(mut limbs: [__m256i; 10]) -> Elements {
    each_limb!(I in [0, 4, 1, 5, 2, 6, 3, 7, 4, 8, 9, 0] => {
        let mut over = _mm256_srlv_epi64(limbs[I], splat(width(I) as u64));
        if I == 9 {
            // This is too long for a multiplication, which takes 32 bits.
            let twice = opaque(_mm256_add_epi64(over, over));
            over = _mm256_add_epi64(_mm256_add_epi64(over, twice), _mm256_slli_epi64::<4>(over));
        }
        limbs[I] = _mm256_and_si256(limbs[I], splat(mask(I)));
        limbs[(I + 1) % 10] = _mm256_add_epi64(limbs[(I + 1) % 10], over);
    });
    Elements(Factors(limbs))
}

/// Adds the products of the low halves of `left` and `right[J]`.
///
/// Left to itself, the compiler takes many products ahead of their sums, and spills them.
#[inline]
#[target_feature(enable = "avx2")]
fn add_product<const J: usize>(sum: &mut __m256i, left: __m256i, right: &[__m256i]) {
    assert!(J < right.len());
    // SAFETY: it reads `right[J]`, and writes only the registers that it names.
    unsafe {
        asm!(
            "vpmuludq {product}, {left}, ymmword ptr [{right} + {offset}]",
            "vpaddq {sum}, {sum}, {product}",
            sum = inout(ymm_reg) *sum,
            product = out(ymm_reg) _,
            left = in(ymm_reg) left,
            right = in(reg) right.as_ptr(),
            offset = const J * size_of::<__m256i>(),
            options(readonly, nostack, preserves_flags),
        );
    }
}

/// Hides a value from the compiler, which would turn a product with a constant into a 64-bit one.
#[inline]
#[target_feature(enable = "avx2")]
fn opaque(mut value: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags)) };
    value
}

const fn offset(limb: usize) -> usize {
    (51 * limb).div_ceil(2)
}

const fn width(limb: usize) -> usize {
    26 - limb % 2
}

const fn mask(limb: usize) -> u64 {
    (1 << width(limb)) - 1
}

/// All ones if true. Unlike the negative of a bit, the compiler cannot see that it has only two values.
fn word(mask: Mask) -> u64 {
    let mut word = [0];
    mask.xor(&mut word, &[u64::MAX]);
    word[0]
}

fn splat(word: u64) -> __m256i {
    pack([word; 4])
}

fn pack(lanes: [u64; 4]) -> __m256i {
    // SAFETY: both types are 256 plain bits.
    unsafe { transmute(lanes) }
}

fn unpack(register: __m256i) -> [u64; 4] {
    // SAFETY: as above.
    unsafe { transmute(register) }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use tacita_core::Prg;
    use tacita_core::rand_core::Rng;

    use super::*;

    fn p() -> BigUint {
        (BigUint::from(1u8) << 255) - 19u8
    }

    /// The bound of a limb, in hundredths of its width's.
    fn bound(limb: usize, percent: u64) -> u64 {
        (percent << width(limb)) / 100
    }

    /// Lane 0 has the largest limbs, lane 1 a mixture of extremes, and the others are random.
    fn sample(percent: u64, prg: &mut Prg) -> Factors {
        Factors(array::from_fn(|i| {
            let top = bound(i, percent) - 1;
            let extreme = [0, mask(i), top][prg.next_u32() as usize % 3];
            pack([top, extreme, prg.next_u64() % top, prg.next_u64() % top])
        }))
    }

    fn values(factors: &Factors, percent: u64) -> [BigUint; 4] {
        let limbs = factors.0.map(unpack);
        assert!((0..10).all(|i| limbs[i].iter().all(|&limb| limb < bound(i, percent))));
        array::from_fn(|lane| {
            (0..10).map(|i| BigUint::from(limbs[i][lane]) << offset(i)).sum::<BigUint>() % p()
        })
    }

    #[target_feature(enable = "avx2")]
    fn check_arithmetic(prg: &mut Prg) {
        let [a, b] = [(); 2].map(|()| Elements(sample(101, prg)));
        let [f, g] = [(); 2].map(|()| sample(301, prg));
        let [va, vb, vf, vg] = [*a, *b, f, g].map(|factors| values(&factors, 301));
        let check = |result: &Factors, percent, expected: &dyn Fn(usize) -> BigUint| {
            assert_eq!(values(result, percent), array::from_fn(|i| expected(i) % p()));
        };
        check(&a.plus(&b), 301, &|i| &va[i] + &vb[i]);
        check(&a.minus(&b), 301, &|i| &va[i] + p() - &vb[i]);
        check(&a.minus(&Elements::small::<0>()), 301, &|i| va[i].clone());
        check(&Elements::small::<7>().minus(&b), 301, &|i| p() + 7u8 - &vb[i]);
        check(&a.plus_multiple(u32::MAX, &f), 101, &|i| &va[i] + &vf[i] * u32::MAX);
        check(&f.times(&g), 101, &|i| &vf[i] * &vg[i]);
        check(&f.square(), 101, &|i| &vf[i] * &vf[i]);
        check(&f.invert(), 101, &|i| vf[i].modinv(&p()).unwrap_or_default());
        check(&f.or_if(Mask::FALSE, &g), 301, &|i| vf[i].clone());
        check(&f.or_if(Mask::TRUE, &g), 301, &|i| vg[i].clone());
        assert_eq!(a.to_bytes().map(|bytes| BigUint::from_bytes_le(&bytes)), va);
    }

    #[target_feature(enable = "avx2")]
    fn check_encoding(prg: &mut Prg) {
        // Every number from just below p to 2^255 − 1, with a top bit to ignore.
        for low in 0xe0..=0xff {
            let mut near_p = [0xff; 32];
            near_p[0] = low;
            let numbers = [near_p, prg.bytes(), [0; 32], prg.bytes()];
            let numbers = &numbers[..=usize::from(low) % 4];
            let elements = Elements::from_bytes(numbers);
            let products = elements.times(&elements.invert()).to_bytes();
            for (lane, bytes) in elements.to_bytes().iter().enumerate() {
                let mut number = BigUint::from_bytes_le(numbers.get(lane).unwrap_or(&[0; 32]));
                number.set_bit(255, false);
                number %= p();
                assert_eq!(BigUint::from_bytes_le(bytes), number);
                assert_eq!(BigUint::from_bytes_le(&products[lane]), number.min(1u8.into()));
            }
        }
    }

    #[target_feature(enable = "avx2")]
    fn check_quotients(len: usize, prg: &mut Prg) {
        let number = |_| if prg.next_u32().is_multiple_of(5) { [0; 32] } else { prg.bytes() };
        let numbers: Vec<_> = (0..len).map(number).collect();
        let quotients = map_to_quotients(&numbers, &|x| (Elements::small::<7>(), *x));
        assert_eq!(quotients.len(), len);
        for (number, quotient) in numbers.iter().zip(quotients.iter()) {
            let number = BigUint::from_bytes_le(number) % (p() + 19u8);
            let expected = if number == BigUint::ZERO { 0u8 } else { 7 };
            let quotient = BigUint::from_bytes_le(quotient);
            assert_eq!(number.max(1u8.into()) * quotient % p(), expected.into());
        }
    }

    #[test]
    fn agrees_with_big_integers() {
        let Some(_) = crate::detect_or_report!(Avx2) else { return };
        let prg = &mut Prg::new(&[1; 32]);
        // SAFETY: the CPU has AVX2.
        unsafe {
            (0..200).for_each(|_| check_arithmetic(prg));
            check_encoding(prg);
            (0..=8 * BATCH + 1).for_each(|len| check_quotients(len, prg));
        }
    }
}
