//! The field of P-256, one element in each lane. Everything is constant-time.
//!
//! An element is in Montgomery form with R = 2^261, as nine signed limbs in radix 2^29. Each limb has a
//! register, and is the low half of each lane; the high halves mean nothing.
//!
//! Every operation takes and gives the same bounds, so that any formula is safe: the top limb is within
//! 2^20 of the range from 0 to 2^24, and each other is within 2^24 of that from 0 to 2^29.

#![expect(clippy::absurd_extreme_comparisons, reason = "the loops are unrolled")]
#![expect(clippy::similar_names, reason = "powers are named for their exponents")]
#![expect(clippy::wrong_self_convention, reason = "elements are too large to copy")]

use core::array;

use tacita_core::ct::{self, Mask};
use tacita_kernels::outlined;
use tacita_kernels::vector::Vector;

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
pub(super) struct Elements<V>([V; 9]);

/// The columns of a product, each below 2^62 in size. AVX2 has no signed shift of 64 bits, so each is
/// held with a bias that is 2^63 once the carry from below has come in.
struct Columns<'a, V> {
    sums: [V; 17],
    /// The top two limbs of p.
    top: &'a [V; 2],
}

impl<V: Vector> Elements<V> {
    /// Reads each lane's number, which is big-endian.
    pub(super) fn from_bytes<'a>(cpu: V::Cpu, number: impl Fn(usize) -> &'a [u8; 32]) -> Self {
        let limb = |bytes: &[u8; 32], i: usize| {
            let from_low_end = bytes.iter().rev().skip(29 * i / 8).take(5);
            from_low_end.rfold(0, |word, &byte| word << 8 | u64::from(byte)) >> (29 * i % 8) & MASK
        };
        Self(array::from_fn(|i| V::from_fn(cpu, |lane| limb(number(lane), i))))
            .times(&Self::constant(cpu, &R_SQUARED))
    }

    /// The numbers, reduced and big-endian. With four lanes they come twice.
    pub(super) fn to_bytes(&self) -> [[u8; 32]; 8] {
        // Dividing by R leaves a number from 0 to p, with every limb carried.
        let Self(limbs) = self.times(&Self::constant(self.cpu(), &[1, 0, 0, 0, 0, 0, 0, 0, 0]));
        array::from_fn(|lane| {
            let mut limbs = limbs.each_ref().map(|limb| limb.lanes()[lane % V::LANES] & MASK);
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

    #[inline(always)]
    pub(super) fn cpu(&self) -> V::Cpu {
        self.0[0].cpu()
    }

    /// The candidate whose mask is true, or zero. At most one may be.
    pub(super) fn pick<const N: usize>(masks: &[V; N], candidates: [&Self; N]) -> Self {
        outlined!(masks[0].cpu(), {
            let mut picked = [masks[0].all(0); 9];
            for (&mask, candidate) in masks.iter().zip(candidates) {
                picked = each_limb!(I => picked[I] | candidate.0[I] & mask);
            }
            Self(picked)
        })
    }

    /// `A · self + B · other`.
    pub(super) fn combine<const A: i32, const B: i32>(&self, other: &Self) -> Self {
        const { assert!(A.abs() + B.abs() <= 3, "a limb must fit in 32 bits") };
        outlined!(self.cpu(), {
            let sums = each_limb!(I => self.0[I].times_32(A).plus_32(other.0[I].times_32(B)));

            // Every limb carries at once, and what passes 2^256 comes back as 2^224 − 2^192 − 2^96 + 1.
            let over = sums[8].shift_signed_32(24);
            let mut limbs = each_limb!(I => {
                let kept = sums[I] & over.all(if I == 8 { P[8] } else { MASK });
                kept.plus_32(if I == 0 { over } else { sums[(I + 8) % 9].shift_signed_32(29) })
            });
            limbs[3] = limbs[3] - (over << 9);
            limbs[6] = limbs[6] - (over << 18);
            limbs[7] = limbs[7] + (over << 21);
            Self(limbs)
        })
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.combine::<1, -1>(other)
    }

    pub(super) fn twice(&self) -> Self {
        self.combine::<2, 0>(self)
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        outlined!(self.cpu(), {
            let top = [self.0[0].all(P[7]), self.0[0].all(P[8])];
            let mut columns = Columns::new(&top);
            each_limb!(I => {
                each_limb!(J => columns.sums[I + J].add_signed_product::<J>(self.0[I], &other.0));
                columns.clear::<I>();
            });
            columns.finish()
        })
    }

    pub(super) fn square(&self) -> Self {
        outlined!(self.cpu(), {
            let top = [self.0[0].all(P[7]), self.0[0].all(P[8])];
            let mut columns = Columns::new(&top);
            each_limb!(I => {
                let multiples = [self.0[I], self.0[I] + self.0[I]];
                each_limb!(J => if I <= J {
                    columns.sums[I + J].add_signed_product::<J>(multiples[usize::from(I < J)], &self.0);
                });
                columns.clear::<I>();
            });
            columns.finish()
        })
    }

    /// `self` to the power p − 2: its inverse, or zero for zero.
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

    fn constant(cpu: V::Cpu, limbs: &[u64; 9]) -> Self {
        Self(limbs.map(|limb| V::splat(cpu, limb)))
    }
}

impl<'a, V: Vector> Columns<'a, V> {
    #[inline(always)]
    fn new(top: &'a [V; 2]) -> Self {
        let mut sums = [top[0].all((1 << 63) - (1 << 34)); 17];
        sums[0] = top[0].all(1 << 63);
        Self { sums, top }
    }

    /// Adds the multiple of p that clears column `I`. As p is −1 modulo 2^29, that is its own low bits.
    #[inline(always)]
    fn clear<const I: usize>(&mut self) {
        let (low, Self { sums, top }) = (self.carry(I), self);
        sums[I + 3] = sums[I + 3] + (low << 9);
        sums[I + 6] = sums[I + 6] + (low << 18);
        sums[I + 7].add_product::<0>(low, *top);
        sums[I + 8].add_product::<1>(low, *top);
    }

    /// Factors below 1.07 p in size give a result between −0.04 p and 1.04 p.
    #[inline(always)]
    fn finish(&mut self) -> Elements<V> {
        Elements(each_limb!(I => match I {
            0..7 => self.carry(9 + I),
            7 => self.sums[16] & self.sums[16].all(MASK),
            // The bias lands in the high half.
            _ => self.sums[16] >> 29,
        }))
    }

    /// Returns the column's low bits, and moves the rest up.
    #[inline(always)]
    fn carry(&mut self, column: usize) -> V {
        let sum = self.sums[column];
        self.sums[column + 1] = self.sums[column + 1] + (sum >> 29);
        sum & sum.all(MASK)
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
    fn sample<V: Vector>(cpu: V::Cpu, prg: &mut Prg) -> Elements<V> {
        let turn = prg.next_u32() as usize % 4;
        Elements(array::from_fn(|i| {
            let [least, most] = bounds(i);
            let extreme = [least, most, 0, P[i].cast_signed()][prg.next_u32() as usize % 4];
            let mut lanes = [least, most, extreme, i64::from(prg.next_u32()) % most];
            lanes.rotate_left(turn);
            V::from_fn(cpu, |lane| lanes[lane % 4].cast_unsigned() ^ prg.next_u64() << 32)
        }))
    }

    /// With the factor R still in them.
    fn values<V: Vector>(elements: &Elements<V>) -> [BigInt; 8] {
        array::from_fn(|lane| {
            let term = |i: usize| {
                let limb = i64::from((elements.0[i].lanes()[lane % V::LANES] as u32).cast_signed());
                assert!((bounds(i)[0]..=bounds(i)[1]).contains(&limb));
                BigInt::from(limb) << (29 * i)
            };
            reduce(&(0..9).map(term).sum())
        })
    }

    fn check<V: Vector>(a: &Elements<V>, b: &Elements<V>) {
        let (va, vb) = (values(a), values(b));
        let check = |result: Elements<V>, shift: u32, expected: &dyn Fn(usize) -> BigInt| {
            let result = values(&result).map(|value| reduce(&(value << shift)));
            assert_eq!(result, array::from_fn(|i| reduce(&expected(i))));
        };
        check(a.times(b), 261, &|i| &va[i] * &vb[i]);
        check(a.square(), 261, &|i| &va[i] * &va[i]);
        check(a.invert().times(a).times(a), 0, &|i| va[i].clone());
        check(a.minus(b), 0, &|i| &va[i] - &vb[i]);
        check(a.combine::<2, 1>(b), 0, &|i| 2 * &va[i] + &vb[i]);
        check(a.combine::<-1, -2>(b), 0, &|i| -&va[i] - 2 * &vb[i]);
        let bytes: [_; 8] = array::from_fn(|lane| a.to_bytes()[lane % V::LANES]);
        check(Elements::from_bytes(a.cpu(), |lane| &bytes[lane]), 0, &|i| va[i].clone());
        for number in bytes.map(|bytes| BigInt::from_bytes_be(Sign::Plus, &bytes)) {
            assert_eq!(reduce(&number), number);
        }
    }

    #[test]
    fn agrees_with_big_integers() {
        fn on<V: Vector>(cpu: V::Cpu) {
            let prg = &mut Prg::new(&[1; 32]);
            let zeros = [[0; 9], P].map(|limbs| Elements::<V>::constant(cpu, &limbs));
            for a in (0..100).map(|_| sample(cpu, prg)).chain(zeros).collect::<alloc::vec::Vec<_>>()
            {
                check(&a, &sample(cpu, prg));
            }
        }
        tacita_kernels::with_each_vector!(on);
    }
}
