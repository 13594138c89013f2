//! What the two field kernels share: the safe type around their limbs, and its tests.

/// Repeats a block for each index. Left as loops, the sums would live in memory and not in registers.
macro_rules! unroll {
    ($i:ident, $body:block, $($index:literal)*) => {{ $({ const $i: usize = $index; $body })* }};
}

/// Makes quads of the `Limbs` and the functions of the module that calls it. `$cpu` must prove that the CPU
/// has every feature that those functions enable.
macro_rules! quads_on {
    ($cpu:ident) => {
        #[derive(Clone, Copy)]
        pub(in super::super) struct Packed {
            limbs: Limbs,
            magnitude: u8,
            cpu: $cpu,
        }

        impl Quads for $cpu {
            type Quad = Packed;

            #[inline]
            fn pack(self, elements: [&Fp; 4]) -> Packed {
                // SAFETY: only `detect` makes `self`, and only on a CPU that has the instructions.
                Packed { limbs: unsafe { pack(elements) }, magnitude: 1, cpu: self }
            }
        }

        impl Quad for Packed {
            fn unpack(&self) -> [Fp; 4] {
                // 2^384 is 9.9p.
                let mut power = Self { limbs: [splat(0); LIMBS], magnitude: 5, cpu: self.cpu };
                power.limbs[384 / BITS] = splat(1 << (384 % BITS));
                power.multiply(self);
                limbs::join::<BITS, LIMBS>(&power.limbs)
            }

            #[inline]
            fn plus(&self, other: &Self) -> Self {
                let magnitude = self.magnitude.wrapping_add(other.magnitude);
                debug_assert!(magnitude <= 15);
                // SAFETY: `self` holds the proof.
                Self { limbs: unsafe { add(&self.limbs, &other.limbs) }, magnitude, ..*self }
            }

            #[inline]
            fn minus(&self, other: &Self) -> Self {
                let magnitude = self.magnitude.wrapping_add(2);
                debug_assert!(magnitude <= 15 && other.magnitude == 1);
                // SAFETY: `self` holds the proof.
                Self { limbs: unsafe { subtract(&self.limbs, &other.limbs) }, magnitude, ..*self }
            }

            #[inline]
            fn set_difference(&mut self, a: &Self, b: &Self) {
                self.magnitude = a.magnitude.wrapping_add(2);
                debug_assert!(self.magnitude <= 15 && b.magnitude == 1);
                // SAFETY: `self` holds the proof.
                unsafe { set_difference(&mut self.limbs, &a.limbs, &b.limbs) };
            }

            #[inline]
            fn set_reduced(&mut self, a: &Self) {
                // SAFETY: `self` holds the proof.
                unsafe { set_reduced(&mut self.limbs, &a.limbs) };
                self.magnitude = 1;
            }

            #[inline]
            fn multiply(&mut self, other: &Self) {
                debug_assert!(self.magnitude * other.magnitude <= 17);
                // SAFETY: `self` holds the proof.
                unsafe { multiply(&mut self.limbs, &other.limbs) };
                self.magnitude = 1;
            }

            #[inline]
            fn set_square(&mut self, a: &Self) {
                debug_assert!(a.magnitude * a.magnitude <= 17);
                // SAFETY: `self` holds the proof.
                unsafe { set_square(&mut self.limbs, &a.limbs) };
                self.magnitude = 1;
            }
        }

        impl zeroize::Zeroize for Packed {
            fn zeroize(&mut self) {
                self.limbs.zeroize();
            }
        }

        #[cfg(test)]
        mod tests {
            use super::super::packed::tests::assert_matches_blst;
            use super::*;
            use crate::backend::blst::quad::every_operation;

            #[test]
            fn matches_blst() {
                let Some(cpu) = tacita_kernels::detect_or_report!($cpu) else { return };
                assert_matches_blst(cpu);
            }

            #[test]
            fn the_largest_limbs_overflow_nothing() {
                let Some(cpu) = tacita_kernels::detect_or_report!($cpu) else { return };
                let mut limbs = [splat(MASK); LIMBS];
                limbs[LIMBS - 1] = splat(2 * P[LIMBS - 1] - 1);
                let (fast, zero) = (Packed { limbs, magnitude: 1, cpu }, cpu.splat(&Fp::default()));
                for (a, b) in [(fast, fast), (fast, zero), (zero, fast)] {
                    assert!(every_operation(&a, &b) == every_operation(&a.unpack(), &b.unpack()));
                }
            }
        }
    };
}

#[cfg(test)]
pub(super) mod tests {
    use alloc::vec::Vec;

    use blst::blst_fp;
    use tacita_core::Prg;

    use crate::backend::blst::field::Fp;
    use crate::backend::blst::quad::{Quad, Quads, every_operation};

    pub(in super::super) fn assert_matches_blst(quads: impl Quads) {
        let (prg, zero) = (&mut Prg::new(&[1; 32]), Fp::default());
        let edges = [zero, Fp::from_word(1), Fp(blst_fp { l: [1, 0, 0, 0, 0, 0] })];
        let edges = edges.into_iter().flat_map(|edge| [edge, &zero - &edge]);
        let all: Vec<_> = edges.chain((0..30).map(|_| Fp::from_bytes(&prg.bytes()))).collect();
        for (a, b) in all.array_windows().flat_map(|a| all.array_windows().map(move |b| (a, b))) {
            let [fast_a, fast_b] = [a, b].map(|elements| quads.pack(elements.each_ref()));
            assert!(every_operation(&fast_a, &fast_b) == every_operation(a, b));
            assert!(fast_a.unpack() == *a);
        }
    }
}
