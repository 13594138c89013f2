//! Field elements in 14 limbs of 28 bits, for the multiplier of 32.
//!
//! At magnitude m, each limb is under m · 2^28 and the whole is under 2mp.

use tacita_kernels::vector::Vector;

use super::packed::{Limbs, modulus};

macro_rules! for_each_limb {
    ($i:ident, $body:block) => { unroll!($i, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13) };
}

const LIMBS: usize = 14;
const BITS: usize = 28;
const MASK: u64 = (1 << BITS) - 1;

const P: [u64; LIMBS] = modulus::<BITS, LIMBS>();
/// -1 / p, modulo 2^28.
const MINUS_INVERSE: u64 = 0xffc_fffd;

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

#[derive(Clone, Copy)]
pub(in super::super) struct Narrow<V>([V; LIMBS]);

/// A product in the making. The last sum is zero between rows.
struct Rows<'a, V> {
    sums: [V; LIMBS],
    /// The limbs of p, and then its [`MINUS_INVERSE`].
    constants: &'a [V; LIMBS + 1],
}

impl<V: Vector> Limbs for Narrow<V> {
    type Vector = V;
    type Cpu = V::Cpu;
    const BITS: usize = BITS;
    const LEN: usize = LIMBS;

    #[inline(always)]
    fn zero(cpu: V::Cpu) -> Self {
        Self([V::splat(cpu, 0); LIMBS])
    }

    #[inline(always)]
    fn cpu(&self) -> V::Cpu {
        self.0[0].cpu()
    }

    #[inline(always)]
    fn limbs(&self) -> &[Self::Vector] {
        &self.0
    }

    #[inline(always)]
    fn limbs_mut(&mut self) -> &mut [Self::Vector] {
        &mut self.0
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        let mut sums = self.0;
        for_each_limb!(I, { sums[I] = sums[I] + other.0[I] });
        Self(sums)
    }

    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        let mut sums = self.0;
        for_each_limb!(I, { sums[I] = sums[I] + sums[I].all(BIAS[I]) - other.0[I] });
        Self(sums)
    }

    /// Montgomery's product, a row at a time (CIOS). A sum gets 14 terms under 17 · 2^56 and 14 under 2^56, so
    /// it fits its lane and no row needs carries. The result is under (68p / 2^392 + 1) p, which is under 2p.
    #[inline(always)]
    fn times(&self, Self(b): &Self) -> Self {
        let constants = &self.constants();
        let mut rows = Rows { sums: Self::zero(self.cpu()).0, constants };
        for_each_limb!(I, {
            rows.sums[0].add_product::<0>(self.0[I], b);
            let factor = rows.clearing_factor();
            unroll!(J, { rows.sums[J].add_product::<J>(self.0[I], b) }, 1 2 3 4 5 6 7 8 9 10 11 12 13);
            rows.drop_lowest(factor);
        });
        carry(rows.sums)
    }

    /// Each product of two different limbs is made once, in the lower one's row, and doubled.
    #[inline(always)]
    fn square(&self) -> Self {
        let (a, constants) = (&self.0, &self.constants());
        let mut rows = Rows { sums: Self::zero(self.cpu()).0, constants };
        for_each_limb!(I, {
            rows.sums[I].add_product::<I>(a[I], a);
            let (factor, twice) = (rows.clearing_factor(), a[I] + a[I]);
            for_each_limb!(J, {
                if J.cmp(&I).is_gt() {
                    rows.sums[J].add_product::<J>(twice, a);
                }
            });
            rows.drop_lowest(factor);
        });
        carry(rows.sums)
    }

    /// Takes limbs under 2^32 that are worth under 2^390.
    #[inline(always)]
    fn reduced(&self) -> Self {
        // This is never more than a / p, and falls short of it by less than 1.03.
        let (mut sums, top) = (self.0, self.0[LIMBS - 1]);
        let quotient = top.times(top.all(const { (1 << 32) / (P[LIMBS - 1] + 1) })) >> 32;
        // Modulo 2^392, where the last carry falls away, -p is the complement of p, plus one.
        for_each_limb!(I, {
            sums[I] = sums[I] + quotient.times(top.all(MASK - P[I] + u64::from(I == 0)));
        });
        carry(sums)
    }
}

impl<V: Vector> Narrow<V> {
    #[inline(always)]
    fn constants(&self) -> [V; LIMBS + 1] {
        let mut constants = [self.0[0].all(MINUS_INVERSE); LIMBS + 1];
        for_each_limb!(I, { constants[I] = self.0[0].all(P[I]) });
        constants
    }
}

impl<V: Vector> Rows<'_, V> {
    /// The multiple of p that clears the low bits of the lowest sum. It is asked for early, since it takes a while.
    #[inline(always)]
    fn clearing_factor(&self) -> V {
        let mut product = self.sums[0].all(0);
        product.add_product::<LIMBS>(self.sums[0], self.constants);
        product & product.all(MASK)
    }

    /// Adds `factor` times p, and divides by 2^28.
    #[inline(always)]
    fn drop_lowest(&mut self, factor: V) {
        let Self { sums, constants } = self;
        for_each_limb!(J, { sums[J].add_product::<J>(factor, *constants) });
        sums[0] = sums[1] + (sums[0] >> BITS);
        unroll!(J, { sums[J - 1] = sums[J] }, 2 3 4 5 6 7 8 9 10 11 12 13);
        sums[LIMBS - 1] = factor.all(0);
    }
}

/// The same number modulo 2^392, in limbs of 28 bits.
#[inline(always)]
fn carry<V: Vector>(mut sums: [V; LIMBS]) -> Narrow<V> {
    unroll!(I, { sums[I + 1] = sums[I + 1] + (sums[I] >> BITS) }, 0 1 2 3 4 5 6 7 8 9 10 11 12);
    for_each_limb!(I, { sums[I] = sums[I] & sums[I].all(MASK) });
    Narrow(sums)
}
