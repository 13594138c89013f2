//! The field of P-256, four elements at a time. Everything is constant-time.
//!
//! An element is in Montgomery form with R = 2^261, as nine signed limbs in radix 2^29. Each limb has a
//! register, and is the low half of each lane; the high halves mean nothing.
//!
//! Every operation takes and gives the same bounds, so that any formula is safe: the top limb is within
//! 2^20 of the range from 0 to 2^24, and each other is within 2^24 of that from 0 to 2^29.

#![expect(clippy::absurd_extreme_comparisons, reason = "the loops are unrolled")]
#![expect(clippy::similar_names, reason = "powers are named for their exponents")]
#![expect(clippy::wrong_self_convention, reason = "elements are too large to copy")]

use core::arch::asm;
use core::arch::x86_64::*;
use core::array;

use tacita_core::ct::{self, Mask};

use super::{pack, splat, unpack};

const MASK: u64 = (1 << 29) - 1;

/// p = 2^256 − 2^224 + 2^192 + 2^96 − 1.
const P: [u64; 9] = [MASK, MASK, MASK, 0x1ff, 0, 0, 1 << 18, 0x1fe0_0000, 0xff_ffff];
/// R² mod p.
const R_SQUARED: [u64; 9] =
    [0xc00, 0, 0x1fff_0000, 0x1fdf_ffff, 0x1fbf_ffff, MASK, MASK, 0x1fff_fffe, 0x13];

/// Repeats `$body` for each limb with `$i` a constant. The compiler will not unroll loops this long.
macro_rules! each_limb {
    ($i:ident => $body:expr) => { each_limb!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8] => $body) };
    ($i:ident in [$($n:literal),*] => $body:expr) => { [$({ const $i: usize = $n; $body }),*] };
}

#[derive(Clone, Copy)]
pub(super) struct Elements([__m256i; 9]);

/// The columns of a product, each below 2^62 in size. AVX2 has no signed shift of 64 bits, so each is
/// held with a bias that is 2^63 once the carry from below has come in.
struct Columns([__m256i; 17]);

impl Elements {
    pub(super) const ZERO: Self = Self::constant([0; 9]);

    /// Reads four big-endian numbers.
    #[target_feature(enable = "avx2")]
    pub(super) fn from_bytes(numbers: [&[u8; 32]; 4]) -> Self {
        let limb = |bytes: &[u8; 32], i: usize| {
            let from_low_end = bytes.iter().rev().skip(29 * i / 8).take(5);
            from_low_end.rfold(0, |word, &byte| word << 8 | u64::from(byte)) >> (29 * i % 8) & MASK
        };
        Self(array::from_fn(|i| pack(numbers.map(|bytes| limb(bytes, i)))))
            .times(&Self::constant(R_SQUARED))
    }

    /// The four numbers, reduced and big-endian.
    #[target_feature(enable = "avx2")]
    pub(super) fn to_bytes(&self) -> [[u8; 32]; 4] {
        // Dividing by R leaves a number from 0 to p, with every limb carried.
        let limbs = self.times(&Self::constant([1, 0, 0, 0, 0, 0, 0, 0, 0])).0.map(unpack);
        array::from_fn(|lane| {
            let mut limbs = limbs.map(|limb| limb[lane] & MASK);
            Mask::equal(&limbs, &P).assign(&mut limbs, &[0; 9]);
            let mut block = [0; 4];
            for (i, limb) in limbs.into_iter().enumerate() {
                let (word, shift) = (3 - 29 * i / 64, 29 * i % 64);
                block[word] |= limb << shift;
                if word > 0 && shift > 0 {
                    block[word - 1] |= limb >> (64 - shift);
                }
            }
            ct::to_bytes(&block)
        })
    }

    /// The candidate whose mask is true, or zero. At most one may be.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn pick<'a>(masks: &[Mask], candidates: impl Iterator<Item = &'a Self>) -> Self {
        let mut picked = Self::ZERO.0;
        for (mask, candidate) in masks.iter().zip(candidates) {
            let mut lanes = [0; 4];
            mask.xor(&mut lanes, &[u64::MAX; 4]);
            picked = each_limb!(I => _mm256_or_si256(picked[I], _mm256_and_si256(candidate.0[I], pack(lanes))));
        }
        Self(picked)
    }

    /// `A · self + B · other`.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    pub(super) fn combine<const A: i32, const B: i32>(&self, other: &Self) -> Self {
        const { assert!(A.abs() + B.abs() <= 3, "a limb must fit in 32 bits") };
        let scale = |limb, factor| _mm256_mullo_epi32(limb, _mm256_set1_epi32(factor));
        let sums = each_limb!(I => _mm256_add_epi32(scale(self.0[I], A), scale(other.0[I], B)));

        // Every limb carries at once, and what passes 2^256 comes back as 2^224 − 2^192 − 2^96 + 1.
        let over = _mm256_srai_epi32::<24>(sums[8]);
        let mut limbs = each_limb!(I => _mm256_add_epi32(
            _mm256_and_si256(sums[I], splat(if I == 8 { P[8] } else { MASK })),
            if I == 0 { over } else { _mm256_srai_epi32::<29>(sums[(I + 8) % 9]) },
        ));
        limbs[3] = _mm256_sub_epi32(limbs[3], _mm256_slli_epi32::<9>(over));
        limbs[6] = _mm256_sub_epi32(limbs[6], _mm256_slli_epi32::<18>(over));
        limbs[7] = _mm256_add_epi32(limbs[7], _mm256_slli_epi32::<21>(over));
        Self(limbs)
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn minus(&self, other: &Self) -> Self {
        self.combine::<1, -1>(other)
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn twice(&self) -> Self {
        self.combine::<2, 0>(self)
    }

    #[inline(never)]
    #[target_feature(enable = "avx2")]
    pub(super) fn times(&self, other: &Self) -> Self {
        let mut columns = Columns::new();
        each_limb!(I => {
            each_limb!(J => add_product::<J>(&mut columns.0[I + J], self.0[I], other));
            columns.clear::<I>();
        });
        columns.finish()
    }

    #[inline(never)]
    #[target_feature(enable = "avx2")]
    pub(super) fn square(&self) -> Self {
        let mut columns = Columns::new();
        each_limb!(I => {
            let multiples = [self.0[I], _mm256_add_epi32(self.0[I], self.0[I])];
            each_limb!(J => if I <= J {
                add_product::<J>(&mut columns.0[I + J], multiples[usize::from(I < J)], self);
            });
            columns.clear::<I>();
        });
        columns.finish()
    }

    /// `self` to the power p − 2: its inverse, or zero for zero.
    #[target_feature(enable = "avx2")]
    pub(super) fn invert(&self) -> Self {
        // Shifts the exponent of `high` left, and adds that of `low`.
        let join = |high: &Self, shift: usize, low: &Self| {
            (0..shift).fold(*high, |power, _| power.square()).times(low)
        };
        // `ones_k` has the exponent 2^k − 1.
        let ones_2 = join(self, 1, self);
        let ones_3 = join(&ones_2, 1, self);
        let ones_6 = join(&ones_3, 3, &ones_3);
        let ones_15 = join(&join(&ones_6, 6, &ones_6), 3, &ones_3);
        let ones_30 = join(&ones_15, 15, &ones_15);
        let ones_32 = join(&ones_30, 2, &ones_2);
        [(32, self), (128, &ones_32), (32, &ones_32), (30, &ones_30), (2, self)]
            .into_iter()
            .fold(ones_32, |power, (shift, low)| join(&power, shift, low))
    }

    const fn constant(limbs: [u64; 9]) -> Self {
        Self(each_limb!(I => splat(limbs[I])))
    }
}

impl Columns {
    #[inline]
    const fn new() -> Self {
        let mut columns = [splat((1 << 63) - (1 << 34)); 17];
        columns[0] = splat(1 << 63);
        Self(columns)
    }

    /// Adds the multiple of p that clears column `I`. As p is −1 modulo 2^29, that is its own low bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn clear<const I: usize>(&mut self) {
        let low = self.carry(I);
        let (columns, p) = (&mut self.0, &const { Elements::constant(P) });
        columns[I + 3] = _mm256_add_epi64(columns[I + 3], _mm256_slli_epi64::<9>(low));
        columns[I + 6] = _mm256_add_epi64(columns[I + 6], _mm256_slli_epi64::<18>(low));
        add_product::<7>(&mut columns[I + 7], low, p);
        add_product::<8>(&mut columns[I + 8], low, p);
    }

    /// Factors below 1.07 p in size give a result between −0.04 p and 1.04 p.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn finish(&mut self) -> Elements {
        Elements(each_limb!(I => match I {
            0..7 => self.carry(9 + I),
            7 => _mm256_and_si256(self.0[16], splat(MASK)),
            // The bias lands in the high half.
            _ => _mm256_srli_epi64::<29>(self.0[16]),
        }))
    }

    /// Returns the column's low bits, and moves the rest up.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn carry(&mut self, column: usize) -> __m256i {
        let over = _mm256_srli_epi64::<29>(self.0[column]);
        self.0[column + 1] = _mm256_add_epi64(self.0[column + 1], over);
        _mm256_and_si256(self.0[column], splat(MASK))
    }
}

/// Adds the signed product of `left` and limb `J` of `right`.
///
/// Left to itself, the compiler takes many products ahead of their sums, and spills them.
#[inline]
#[target_feature(enable = "avx2")]
fn add_product<const J: usize>(sum: &mut __m256i, left: __m256i, right: &Elements) {
    const { assert!(J < 9) };
    // SAFETY: it reads limb `J`, and writes only the registers that it names.
    unsafe {
        asm!(
            "vpmuldq {product}, {left}, ymmword ptr [{right} + {offset}]",
            "vpaddq {sum}, {sum}, {product}",
            sum = inout(ymm_reg) *sum,
            product = out(ymm_reg) _,
            left = in(ymm_reg) left,
            right = in(reg) right.0.as_ptr(),
            offset = const J * size_of::<__m256i>(),
            options(readonly, nostack, preserves_flags),
        );
    }
}

#[cfg(test)]
#[expect(clippy::cast_possible_truncation, reason = "a limb is the low half of its lane")]
mod tests {
    use num_bigint::{BigInt, Sign};
    use tacita_core::Prg;
    use tacita_core::rand_core::Rng;

    use super::*;

    fn reduce(number: &BigInt) -> BigInt {
        let power = |n: u32| BigInt::from(1) << n;
        let p: BigInt = power(256) - power(224) + power(192) + power(96) - 1;
        (number % &p + &p) % p
    }

    fn bounds(limb: usize) -> [i64; 2] {
        if limb == 8 { [-1 << 20, 17 << 20] } else { [-1 << 24, 33 << 24] }
    }

    /// The lanes have the least limbs, the greatest, a mixture of extremes, and random ones.
    fn sample(prg: &mut Prg) -> Elements {
        let turn = prg.next_u32() as usize % 4;
        Elements(array::from_fn(|i| {
            let [least, most] = bounds(i);
            let extreme = [least, most, 0, P[i].cast_signed()][prg.next_u32() as usize % 4];
            let mut lanes = [least, most, extreme, i64::from(prg.next_u32()) % most];
            lanes.rotate_left(turn);
            pack(lanes.map(|limb| limb.cast_unsigned() ^ prg.next_u64() << 32))
        }))
    }

    /// With the factor R still in them.
    fn values(elements: &Elements) -> [BigInt; 4] {
        array::from_fn(|lane| {
            let term = |i: usize| {
                let limb = i64::from((unpack(elements.0[i])[lane] as u32).cast_signed());
                assert!((bounds(i)[0]..=bounds(i)[1]).contains(&limb));
                BigInt::from(limb) << (29 * i)
            };
            reduce(&(0..9).map(term).sum())
        })
    }

    #[target_feature(enable = "avx2")]
    fn check(a: &Elements, b: &Elements) {
        let (va, vb) = (values(a), values(b));
        let check = |result: Elements, shift: u32, expected: &dyn Fn(usize) -> BigInt| {
            let result = values(&result).map(|value| reduce(&(value << shift)));
            assert_eq!(result, array::from_fn(|i| reduce(&expected(i))));
        };
        check(a.times(b), 261, &|i| &va[i] * &vb[i]);
        check(a.square(), 261, &|i| &va[i] * &va[i]);
        check(a.invert().times(a).times(a), 0, &|i| va[i].clone());
        check(a.minus(b), 0, &|i| &va[i] - &vb[i]);
        check(a.combine::<2, 1>(b), 0, &|i| 2 * &va[i] + &vb[i]);
        check(a.combine::<-1, -2>(b), 0, &|i| -&va[i] - 2 * &vb[i]);
        check(Elements::from_bytes(a.to_bytes().each_ref()), 0, &|i| va[i].clone());
        for number in a.to_bytes().map(|bytes| BigInt::from_bytes_be(Sign::Plus, &bytes)) {
            assert_eq!(reduce(&number), number);
        }
    }

    #[test]
    fn agrees_with_big_integers() {
        let Some(_) = tacita_kernels::detect_or_report!(Avx2) else { return };
        let prg = &mut Prg::new(&[1; 32]);
        let zeros = [Elements::ZERO, Elements::constant(P)];
        for a in (0..300).map(|_| sample(prg)).chain(zeros).collect::<alloc::vec::Vec<_>>() {
            // SAFETY: the CPU has AVX2.
            unsafe { check(&a, &sample(prg)) };
        }
    }
}
