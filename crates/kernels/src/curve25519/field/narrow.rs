//! Ten limbs of 26 and 25 bits in turn, for the multiplier of 32 bits.
//!
//! At 3.01 times its bound, 19 times a limb still fits in 32 bits, and a column of a product is below 2^63.

#![expect(clippy::absurd_extreme_comparisons, reason = "the loops are unrolled")]

use super::Limbs;
use crate::vector::Vector;

/// Repeats `$body` for each limb with `$i` a constant. The compiler will not unroll loops this long.
macro_rules! each_limb {
    ($i:ident => $body:expr) => { each_limb!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] => $body) };
    ($i:ident in [$($n:literal),*] => $body:expr) => { [$({ const $i: usize = $n; $body }),*] };
}

#[derive(Clone, Copy)]
pub(in crate::curve25519) struct Narrow<V>([V; 10]);

impl<V: Vector> Limbs for Narrow<V> {
    type Vector = V;
    type Cpu = V::Cpu;
    type Lane = [u32; 10];
    type Limb = u32;
    const LEN: usize = 10;

    #[inline(always)]
    fn zero(cpu: V::Cpu) -> Self {
        Self([V::splat(cpu, 0); 10])
    }

    #[inline(always)]
    fn cpu(&self) -> V::Cpu {
        self.0[0].cpu()
    }

    #[inline(always)]
    fn limbs(&self) -> &[V] {
        &self.0
    }

    #[inline(always)]
    fn limbs_mut(&mut self) -> &mut [V] {
        &mut self.0
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        Self(each_limb!(I => self.0[I] + other.0[I]))
    }

    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        Self(each_limb!(I => self.0[I] + self.0[I].all(Self::twice_p(I)) - other.0[I]))
    }

    #[inline(always)]
    fn plus_multiple(&self, factor: u32, other: &Self) -> Self {
        let factor = self.0[0].all(factor.into()).opaque();
        Self::carry(each_limb!(I => self.0[I] + other.0[I].times(factor)))
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        let (a, b) = (&self.0, &other.0);
        // What passes 2^255 comes back times 19, and two odd limbs meet one bit above their column.
        let nineteen = a[0].all(19).opaque();
        let wrapped = each_limb!(J => b[J].times(nineteen));
        let mut columns = each_limb!(J => a[0].times(b[J]));
        each_limb!(I in [1, 2, 3, 4, 5, 6, 7, 8, 9] => {
            let multiples = [a[I], a[I] + a[I]];
            each_limb!(J => {
                let right = if I + J < 10 { b } else { &wrapped };
                columns[(I + J) % 10].add_product::<J>(multiples[I & J & 1], right);
            });
        });
        Self::carry(columns)
    }

    #[inline(always)]
    fn square(&self) -> Self {
        let a = &self.0;
        let nineteen = a[0].all(19).opaque();
        let wrapped = each_limb!(J in [5, 6, 7, 8, 9] => a[J].times(nineteen));
        let doubled = a[0] + a[0];
        let mut columns = each_limb!(J => if J == 0 { a[0] } else { doubled }.times(a[J]));
        each_limb!(I in [1, 2, 3, 4, 5, 6, 7, 8, 9] => {
            let doubled = a[I] + a[I];
            let multiples = [a[I], doubled, doubled + doubled];
            each_limb!(J => if I <= J {
                let left = multiples[usize::from(I < J) + (I & J & 1)];
                let column = &mut columns[(I + J) % 10];
                if I + J < 10 {
                    column.add_product::<J>(left, a);
                } else {
                    column.add_product::<{ J % 5 }>(left, &wrapped);
                }
            });
        });
        Self::carry(columns)
    }
}

impl<V: Vector> Narrow<V> {
    /// Takes columns below 2^63, in two chains that run side by side. Only limbs 1 and 5 end up over their
    /// width, by less than 2^17.
    #[inline(always)]
    fn carry(mut limbs: [V; 10]) -> Self {
        each_limb!(I in [0, 4, 1, 5, 2, 6, 3, 7, 4, 8, 9, 0] => {
            let mut over = limbs[I] >> Self::width(I);
            if I == 9 {
                // This is too long for a multiplication, which takes 32 bits.
                over = over + (over + over).opaque() + (over << 4);
            }
            limbs[I] = limbs[I] & over.all(Self::mask(I));
            limbs[(I + 1) % 10] = limbs[(I + 1) % 10] + over;
        });
        Self(limbs)
    }
}
