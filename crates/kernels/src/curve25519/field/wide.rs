//! Five limbs of 51 bits, for AVX-512's multiplier of 52.
//!
//! That ignores all higher bits. So every operation ends with a carry, which leaves each limb below 2^51 + 2^15.

use super::Limbs;
use crate::cpu::Ifma;
use crate::vector::{Vector, Zmm};

macro_rules! each_limb {
    ($i:ident => $body:expr) => { each_limb!($i in [0, 1, 2, 3, 4] => $body) };
    ($i:ident in [$($n:literal),*] => $body:expr) => { [$({ let $i: usize = $n; $body }),*] };
}

#[derive(Clone, Copy)]
pub(in crate::curve25519) struct Wide([Zmm; 5], Ifma);

/// The halves of products, each in its column. A high half weighs 2^52, and so counts twice in the next.
struct Columns {
    low: [Zmm; 10],
    high: [Zmm; 10],
}

impl Limbs for Wide {
    type Vector = Zmm;
    type Cpu = Ifma;
    type Lane = [u64; 5];
    type Limb = u64;
    const LEN: usize = 5;

    #[inline(always)]
    fn zero(cpu: Ifma) -> Self {
        Self([Zmm::splat(cpu.into(), 0); 5], cpu)
    }

    #[inline(always)]
    fn cpu(&self) -> Ifma {
        self.1
    }

    #[inline(always)]
    fn limbs(&self) -> &[Zmm] {
        &self.0
    }

    #[inline(always)]
    fn limbs_mut(&mut self) -> &mut [Zmm] {
        &mut self.0
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        self.carry(&each_limb!(i => self.0[i] + other.0[i]))
    }

    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        self.carry(&each_limb!(i => self.0[i] + self.0[i].all(Self::twice_p(i)) - other.0[i]))
    }

    #[inline(always)]
    fn plus_multiple(&self, factor: u32, other: &Self) -> Self {
        let (mut columns, factor) = (self.columns(), self.0[0].all(factor.into()));
        each_limb!(i => {
            columns.low[i] = self.0[i];
            self.add_product(&mut columns, i, other.0[i], factor);
        });
        self.reduce(&columns)
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        let mut columns = self.columns();
        each_limb!(i => each_limb!(j => self.add_product(&mut columns, i + j, self.0[i], other.0[j])));
        self.reduce(&columns)
    }

    #[inline(always)]
    fn square(&self) -> Self {
        let mut columns = self.columns();
        each_limb!(i => each_limb!(j => if i < j {
            self.add_product(&mut columns, i + j, self.0[i], self.0[j]);
        }));
        each_limb!(k in [1, 2, 3, 4, 5, 6, 7] => {
            columns.low[k] = columns.low[k] << 1;
            columns.high[k + 1] = columns.high[k + 1] << 1;
        });
        each_limb!(i => self.add_product(&mut columns, 2 * i, self.0[i], self.0[i]));
        self.reduce(&columns)
    }
}

impl Wide {
    #[inline(always)]
    fn columns(&self) -> Columns {
        let zeros = [self.0[0].all(0); 10];
        Columns { low: zeros, high: zeros }
    }

    #[inline(always)]
    fn add_product(&self, Columns { low, high }: &mut Columns, column: usize, a: Zmm, b: Zmm) {
        low[column] = self.1.add_low(low[column], a, b);
        high[column + 1] = self.1.add_high(high[column + 1], a, b);
    }

    /// A column is below 15 · 2^52. What passes 2^255 comes back times 19, which leaves it below 2^61.
    #[inline(always)]
    fn reduce(&self, Columns { low, high }: &Columns) -> Self {
        self.carry(&each_limb!(i => {
            let over = low[i + 5] + (high[i + 5] << 1);
            low[i] + (high[i] << 1) + over + ((over << 1).opaque() + (over << 4))
        }))
    }

    /// Takes limbs below 2^61, and carries them all at once.
    #[inline(always)]
    fn carry(&self, limbs: &[Zmm; 5]) -> Self {
        let (mask, nineteen) = (limbs[0].all(Self::mask(0)), limbs[0].all(19));
        let carried = each_limb!(i => {
            let (kept, over) = (limbs[i] & mask, limbs[(i + 4) % 5] >> 51);
            if i == 0 { self.1.add_low(kept, over, nineteen) } else { kept + over }
        });
        Self(carried, self.1)
    }
}
