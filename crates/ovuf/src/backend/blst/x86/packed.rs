//! What the field kernels share: the type around their limbs, and the way in and out.

use core::array;

use blst::blst_fp;
use tacita_kernels::cpu::Token;
use tacita_kernels::outlined;
use tacita_kernels::vector::Vector;
use zeroize::Zeroize;

use super::super::bundle::{Bundle, Bundles, WIDEST};
use super::super::field::{self, Fp};
use crate::scalar;

/// A radix, and its arithmetic. An element x is held as x · 2^(`BITS` · `LEN`) modulo p.
pub(in super::super) trait Limbs: Copy + 'static {
    type Vector: Vector;
    type Cpu: Token + Into<<Self::Vector as Vector>::Cpu>;
    const BITS: usize;
    const LEN: usize;

    fn zero(cpu: Self::Cpu) -> Self;
    fn cpu(&self) -> Self::Cpu;
    fn limbs(&self) -> &[Self::Vector];
    fn limbs_mut(&mut self) -> &mut [Self::Vector];

    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn square(&self) -> Self;
    /// Takes any magnitude, or an element of blst's that is shifted up to this radix. Returns magnitude 1.
    fn reduced(&self) -> Self;
}

/// A radix that this CPU can run.
#[derive(Clone, Copy)]
pub(in super::super) struct Kind<L: Limbs>(L::Cpu);

#[derive(Clone, Copy)]
pub(in super::super) struct Packed<L> {
    limbs: L,
    magnitude: u8,
}

/// p, in `N` limbs of `BITS` bits.
pub(super) const fn modulus<const BITS: usize, const N: usize>() -> [u64; N] {
    let (mut limbs, mut bit) = ([0; N], 0);
    while bit < 384 {
        limbs[bit / BITS] |= (field::MODULUS[bit / 64] >> (bit % 64) & 1) << (bit % BITS);
        bit += 1;
    }
    limbs
}

impl<L: Limbs> Kind<L> {
    pub(in super::super) fn new(cpu: L::Cpu) -> Self {
        Self(cpu)
    }
}

impl<L: Limbs> Bundles for Kind<L> {
    type Bundle = Packed<L>;
    const LANES: usize = L::Vector::LANES;

    /// blst holds x · 2^384, which this shifts up.
    fn pack(self, elements: [&Fp; WIDEST]) -> Packed<L> {
        let (cpu, elements) = (self.0, &elements);
        let limbs = outlined!(cpu, {
            // A word of zeros on each side, so that every limb lies within two neighbours.
            let mut words = [L::Vector::splat(cpu.into(), 0); 8];
            unroll!(I, { words[I + 1] = Vector::from_fn(cpu.into(), |lane| elements[lane].0.l[I]) }, 0 1 2 3 4 5);
            let mut limbs = L::zero(cpu);
            for (position, limb) in limbs.limbs_mut().iter_mut().enumerate() {
                let start = L::BITS * position + 64 - (L::BITS * L::LEN - 384);
                let (index, shift) = (start / 64, start % 64);
                let joined = words[index] >> shift | words[index + 1] << (64 - shift);
                *limb = joined & joined.all((1 << L::BITS) - 1);
            }
            limbs.reduced()
        });
        Packed { limbs, magnitude: 1 }
    }
}

impl<L: Limbs> Bundle for Packed<L> {
    fn unpack(&self) -> [Fp; WIDEST] {
        // 2^384 is 9.9p. The product is x · 2^384, under 2p.
        let mut power = Self { limbs: L::zero(self.limbs.cpu()), magnitude: 5 };
        let limb = &mut power.limbs.limbs_mut()[384 / L::BITS];
        *limb = limb.all(1 << (384 % L::BITS));
        power.multiply(self);
        array::from_fn(|lane| {
            if lane >= L::Vector::LANES {
                return Fp::default();
            }
            let mut words = [0; 7];
            for (position, limb) in power.limbs.limbs().iter().enumerate() {
                let (index, shift) = (L::BITS * position / 64, L::BITS * position % 64);
                words[index] |= limb.lanes()[lane] << shift;
                words[index + 1] |= limb.lanes()[lane] >> 1 >> (63 - shift);
            }
            let [mut words @ .., _] = words;
            scalar::subtract_if_fits(&mut words, &field::MODULUS);
            Fp(blst_fp { l: words })
        })
    }

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        let magnitude = self.magnitude.wrapping_add(other.magnitude);
        debug_assert!(magnitude <= 15);
        Self { limbs: outlined!(self.limbs.cpu(), self.limbs.plus(&other.limbs)), magnitude }
    }

    #[inline]
    fn minus(&self, other: &Self) -> Self {
        let magnitude = self.magnitude.wrapping_add(2);
        debug_assert!(magnitude <= 15 && other.magnitude == 1);
        Self { limbs: outlined!(self.limbs.cpu(), self.limbs.minus(&other.limbs)), magnitude }
    }

    #[inline]
    fn set_difference(&mut self, a: &Self, b: &Self) {
        self.magnitude = a.magnitude.wrapping_add(2);
        debug_assert!(self.magnitude <= 15 && b.magnitude == 1);
        outlined!(a.limbs.cpu(), self.limbs = a.limbs.minus(&b.limbs));
    }

    #[inline]
    fn set_reduced(&mut self, a: &Self) {
        self.magnitude = 1;
        outlined!(a.limbs.cpu(), self.limbs = a.limbs.reduced());
    }

    #[inline]
    fn multiply(&mut self, other: &Self) {
        debug_assert!(self.magnitude * other.magnitude <= 17);
        self.magnitude = 1;
        outlined!(other.limbs.cpu(), self.limbs = self.limbs.times(&other.limbs));
    }

    #[inline]
    fn set_square(&mut self, a: &Self) {
        debug_assert!(a.magnitude * a.magnitude <= 17);
        self.magnitude = 1;
        outlined!(a.limbs.cpu(), self.limbs = a.limbs.square());
    }
}

impl<L: Limbs> Zeroize for Packed<L> {
    fn zeroize(&mut self) {
        self.limbs.limbs_mut().iter_mut().for_each(Zeroize::zeroize);
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use tacita_core::Prg;
    use tacita_kernels::detect_or_report;

    use super::super::{OnAvx2, OnAvx512, OnIfma};
    use super::*;
    use crate::backend::blst::bundle::agrees_with_blst;

    fn check<L: Limbs>(kind: Option<Kind<L>>) {
        let Some(kind) = kind else { return };
        let (prg, zero) = (&mut Prg::new(&[1; 32]), Fp::default());
        let edges = [zero, Fp::from_word(1), Fp(blst_fp { l: [1, 0, 0, 0, 0, 0] })];
        let edges = edges.into_iter().flat_map(|edge| [edge, &zero - &edge]);
        let all: Vec<_> = edges.chain((0..30).map(|_| Fp::from_bytes(&prg.bytes()))).collect();
        let mut bundles: Vec<_> = all.array_windows().map(|it| kind.pack(it.each_ref())).collect();
        for (bundle, elements) in bundles.iter().zip(all.windows(L::Vector::LANES)) {
            assert!(bundle.unpack()[..elements.len()] == *elements);
        }

        // The largest limbs, and zero.
        let mut largest = Packed { limbs: L::zero(kind.0), magnitude: 1 };
        let top = field::MODULUS[5] >> (L::BITS * (L::LEN - 1) - 320);
        for (position, limb) in largest.limbs.limbs_mut().iter_mut().enumerate() {
            *limb = limb.all(if position + 1 < L::LEN { (1 << L::BITS) - 1 } else { 2 * top - 1 });
        }
        bundles.extend([largest, kind.splat(&zero)]);
        for a in &bundles {
            assert!(bundles.iter().all(|b| agrees_with_blst::<Kind<L>>(a, b)));
        }
    }

    #[test]
    fn each_kind_agrees_with_blst_and_overflows_nothing() {
        check(detect_or_report!(Avx2).map(OnAvx2::new));
        check(detect_or_report!(Avx512).map(OnAvx512::new));
        check(detect_or_report!(Ifma).map(OnIfma::new));
    }
}
