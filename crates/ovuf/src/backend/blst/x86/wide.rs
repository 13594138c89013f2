//! Field elements in 8 limbs of 52 bits, for AVX-512 IFMA.
//!
//! At magnitude m the whole is under 2mp. The multiplier ignores all above a limb's 52 bits, so every operation ends
//! with its carries.

use tacita_kernels::cpu::Ifma;
use tacita_kernels::vector::{Vector, Zmm};

use super::super::field;
use super::packed::{Limbs, modulus};

macro_rules! for_each_limb {
    ($i:ident, $body:block) => { unroll!($i, $body, 0 1 2 3 4 5 6 7) };
}

const LIMBS: usize = 8;
const BITS: usize = 52;
const MASK: u64 = (1 << BITS) - 1;

const P: [u64; LIMBS] = modulus::<BITS, LIMBS>();
/// -1 / p, modulo 2^52.
const MINUS_INVERSE: u64 = 0x3_fffc_fffc_fffd;
/// 2^416 / p, rounded down.
#[expect(clippy::cast_possible_truncation, reason = "it has 36 bits")]
const RECIPROCAL: u64 = ((1 << 96) / (field::MODULUS[5] as u128 + 1)) as u64;

#[derive(Clone, Copy)]
pub(in super::super) struct Wide([Zmm; LIMBS], Ifma);

/// A product before its carries. No sum gets more than 32 terms of 52 bits, so each fits its lane.
struct Sums([Zmm; 2 * LIMBS], Ifma);

impl Limbs for Wide {
    type Vector = Zmm;
    type Cpu = Ifma;
    const BITS: usize = BITS;
    const LEN: usize = LIMBS;

    #[inline(always)]
    fn zero(cpu: Ifma) -> Self {
        Self([Zmm::splat(cpu.into(), 0); LIMBS], cpu)
    }

    #[inline(always)]
    fn cpu(&self) -> Ifma {
        self.1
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
        let mut sums = *self;
        for_each_limb!(I, { sums.0[I] = self.0[I] + other.0[I] });
        sums.carried()
    }

    /// a + 2p - b.
    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        let mut sums = *self;
        for_each_limb!(I, { sums.0[I] = self.0[I] + self.0[I].all(2 * P[I]) - other.0[I] });
        sums.carried()
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        let mut sums = Sums::new(self.1);
        for_each_limb!(I, { for_each_limb!(J, { sums.add(I + J, self.0[I], other.0[J]) }) });
        sums.montgomery()
    }

    #[inline(always)]
    fn square(&self) -> Self {
        let (a, mut sums) = (&self.0, Sums::new(self.1));
        for_each_limb!(I, {
            for_each_limb!(J, {
                if J.cmp(&I).is_gt() {
                    sums.add(I + J, a[I], a[J]);
                }
            });
        });
        for sum in &mut sums.0 {
            *sum = *sum + *sum;
        }
        for_each_limb!(I, { sums.add(2 * I, a[I], a[I]) });
        sums.montgomery()
    }

    /// Takes a number under 2^413.
    #[inline(always)]
    fn reduced(&self) -> Self {
        // This is never more than a / p, and falls short of it by less than 1.13.
        let top = self.0[LIMBS - 1];
        let quotient = self.1.add_high(top.all(0), top, top.all(RECIPROCAL));
        let (mut multiple, mut rest) = (Sums::new(self.1), *self);
        for_each_limb!(I, { multiple.add(I, quotient, top.all(P[I])) });
        for_each_limb!(I, { rest.0[I] = self.0[I] - multiple.0[I] });
        rest.carried()
    }
}

impl Wide {
    /// The same number modulo 2^416, in limbs of 52 bits. The sums may be negative.
    #[inline(always)]
    fn carried(mut self) -> Self {
        let mut carry = self.0[0].all(0);
        for sum in &mut self.0 {
            let whole = *sum + carry;
            (*sum, carry) = (whole & whole.all(MASK), whole.shift_signed(BITS));
        }
        self
    }
}

impl Sums {
    #[inline(always)]
    fn new(cpu: Ifma) -> Self {
        Self([Zmm::splat(cpu.into(), 0); 2 * LIMBS], cpu)
    }

    /// Adds the 104 bits of a · b to the sum at `index` and the next.
    #[inline(always)]
    fn add(&mut self, index: usize, a: Zmm, b: Zmm) {
        self.0[index] = self.1.add_low(self.0[index], a, b);
        self.0[index + 1] = self.1.add_high(self.0[index + 1], a, b);
    }

    /// Divides a product by 2^416. It is under 68p², so the result is under 2p.
    #[inline(always)]
    fn montgomery(mut self) -> Wide {
        let (cpu, zero) = (self.1, self.0[0].all(0));
        for_each_limb!(I, {
            let factor = cpu.add_low(zero, self.0[I], zero.all(MINUS_INVERSE));
            // Adding factor · p rounds this sum up to a multiple of 2^52, so its carry need not wait.
            let carry = cpu.add_high((self.0[I] + zero.all(MASK)) >> BITS, factor, zero.all(P[0]));
            unroll!(J, { self.add(I + J, factor, zero.all(P[J])) }, 1 2 3 4 5 6 7);
            self.0[I + 1] = self.0[I + 1] + carry;
        });
        let [_, _, _, _, _, _, _, _, upper @ ..] = self.0;
        Wide(upper, cpu).carried()
    }
}
