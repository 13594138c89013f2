//! The integers modulo p = 2^255 − 19, one in each lane.
//!
//! Each limb has a register. The two types keep track of how far a limb may be over its width, so no formula that
//! compiles can overflow. No operation is inlined: the compiler would then copy operands more often than it computes.

#![expect(clippy::wrong_self_convention, reason = "elements are too large to copy")]

mod narrow;
#[cfg(test)]
mod tests;
mod wide;

use core::array;
use core::ops::Deref;

use zeroize::Zeroize;

pub(super) use self::narrow::Narrow;
pub(super) use self::wide::Wide;
use crate::cpu::Token;
use crate::outlined;
use crate::vector::Vector;

/// A number, lowest word first.
#[cfg(feature = "ristretto")]
pub(super) type Words = [u64; 4];

/// A radix, and its arithmetic. [`Elements`] and [`Factors`] say what each operation may be given.
pub(super) trait Limbs: Copy + Send + Sync + 'static {
    type Vector: Vector;
    type Cpu: Token + Into<<Self::Vector as Vector>::Cpu>;
    /// The limbs of one lane, in the narrowest integers that hold them.
    type Lane: Copy + Default + AsRef<[Self::Limb]> + AsMut<[Self::Limb]>;
    type Limb: Copy + Default + Into<u64> + TryFrom<u64>;
    const LEN: usize;

    fn zero(cpu: Self::Cpu) -> Self;
    fn cpu(&self) -> Self::Cpu;
    fn limbs(&self) -> &[Self::Vector];
    fn limbs_mut(&mut self) -> &mut [Self::Vector];

    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn plus_multiple(&self, factor: u32, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn square(&self) -> Self;

    #[inline(always)]
    fn offset(limb: usize) -> usize {
        (255 * limb).div_ceil(Self::LEN)
    }

    #[inline(always)]
    fn width(limb: usize) -> usize {
        Self::offset(limb + 1) - Self::offset(limb)
    }

    #[inline(always)]
    fn mask(limb: usize) -> u64 {
        (1 << Self::width(limb)) - 1
    }

    /// A limb of 2p. Adding it keeps a difference above zero.
    #[inline(always)]
    fn twice_p(limb: usize) -> u64 {
        2 * (Self::mask(limb) - if limb == 0 { 18 } else { 0 })
    }
}

/// The choice of a radix, with the proof that the CPU can run it.
pub(super) struct Kernel<L: Limbs>(pub(super) L::Cpu);

/// Each limb is below 1.01 times the bound that its width sets.
#[derive(Clone, Copy)]
pub(super) struct Elements<L>(Factors<L>);

/// Each limb may be up to 3.01 times that bound. They can be multiplied, but not added.
#[derive(Clone, Copy)]
pub(super) struct Factors<L>(L);

/// Up to a vector's worth of little-endian numbers, as their words. Any other lane is zero.
pub(super) fn words_in_lanes<V: Vector>(cpu: V::Cpu, numbers: &[[u8; 32]]) -> [V; 4] {
    debug_assert!(numbers.len() <= V::LANES);
    let word = |number: &[u8; 32], i: usize| u64::from_le_bytes(number.as_chunks().0[i]);
    array::from_fn(|i| V::from_fn(cpu, |lane| numbers.get(lane).map_or(0, |it| word(it, i))))
}

impl<L: Limbs> Elements<L> {
    /// The same number in every lane.
    #[cfg(feature = "ristretto")]
    pub(super) fn constant(cpu: L::Cpu, number: &Words) -> Self {
        Self::from_words(cpu, &number.map(|word| Vector::splat(cpu.into(), word)))
    }

    /// The same, for a number below 2^26.
    #[inline(always)]
    pub(super) fn small<const N: u32>(cpu: L::Cpu) -> Self {
        const { assert!(N < 1 << 26) };
        let mut limbs = L::zero(cpu);
        limbs.limbs_mut()[0] = Vector::splat(cpu.into(), N.into());
        Self(Factors(limbs))
    }

    /// Reads little-endian numbers, less their top bits. Any other lane is zero.
    pub(super) fn from_bytes(cpu: L::Cpu, numbers: &[[u8; 32]]) -> Self {
        Self::from_words(cpu, &words_in_lanes(cpu.into(), numbers))
    }

    pub(super) fn from_words(cpu: L::Cpu, words: &[L::Vector; 4]) -> Self {
        outlined!(cpu, {
            let mut limbs = L::zero(cpu);
            for (i, limb) in limbs.limbs_mut().iter_mut().enumerate() {
                let (word, shift) = (L::offset(i) / 64, L::offset(i) % 64);
                let joined = words[word] >> shift | words[(word + 1) % 4] << (64 - shift);
                *limb = joined & joined.all(L::mask(i));
            }
            Self(Factors(limbs))
        })
    }

    /// The numbers, reduced.
    pub(super) fn to_words(&self) -> [L::Vector; 4] {
        outlined!(self.cpu(), {
            let limbs = self.0.0.limbs();
            // The number is below 2p, and at least p just if adding 19 carries out of it.
            let mut excess = limbs[0].all(19);
            for (i, &limb) in limbs.iter().enumerate() {
                excess = (limb + excess) >> L::width(i);
            }
            let (mut words, mut carry) = ([excess.all(0); 4], excess.times(excess.all(19)));
            for (i, &limb) in limbs.iter().enumerate() {
                let (sum, word, shift) = (limb + carry, L::offset(i) / 64, L::offset(i) % 64);
                let low = sum & sum.all(L::mask(i));
                carry = sum >> L::width(i);
                words[word] = words[word] | low << shift;
                if word < 3 {
                    words[word + 1] = words[word + 1] | low >> (64 - shift);
                }
            }
            words
        })
    }

    /// Writes the first lanes, reduced and little-endian.
    pub(super) fn write(&self, numbers: &mut [[u8; 32]]) {
        let words = self.to_words();
        for (lane, number) in numbers.iter_mut().enumerate() {
            for (bytes, word) in number.as_chunks_mut().0.iter_mut().zip(&words) {
                *bytes = word.lanes()[lane].to_le_bytes();
            }
        }
    }

    /// A mask of the lanes that are zero.
    pub(super) fn is_zero(&self) -> L::Vector {
        let [a, b, c, d] = self.to_words();
        outlined!(self.cpu(), (a | b | c | d).is_zero())
    }

    #[inline(always)]
    pub(super) fn plus(&self, other: &Self) -> Factors<L> {
        outlined!(self.cpu(), Factors(self.0.0.plus(&other.0.0)))
    }

    #[inline(always)]
    pub(super) fn minus(&self, other: &Self) -> Factors<L> {
        outlined!(self.cpu(), Factors(self.0.0.minus(&other.0.0)))
    }

    /// `self + factor · other`.
    #[inline(always)]
    pub(super) fn plus_multiple(&self, factor: u32, other: &Factors<L>) -> Self {
        outlined!(self.cpu(), Self(Factors(self.0.0.plus_multiple(factor, &other.0))))
    }

    /// `other` in the lanes of `mask`, and `self` in the rest.
    #[inline(always)]
    pub(super) fn replaced(&self, mask: &L::Vector, other: &Self) -> Self {
        Self(self.or_if(mask, other))
    }
}

impl<L: Limbs> Factors<L> {
    #[inline(always)]
    pub(super) fn cpu(&self) -> L::Cpu {
        self.0.cpu()
    }

    /// `other` in the lanes of `mask`, and `self` in the rest.
    #[inline(always)]
    pub(super) fn or_if(&self, mask: &L::Vector, other: &Self) -> Self {
        outlined!(self.cpu(), {
            let mut result = *self;
            result.take_if(*mask, other);
            result
        })
    }

    /// The same in place, for use inside [`outlined`].
    #[inline(always)]
    pub(super) fn take_if(&mut self, mask: L::Vector, other: &Self) {
        for i in 0..L::LEN {
            self.0.limbs_mut()[i] = self.0.limbs()[i].or_if(mask, other.0.limbs()[i]);
        }
    }

    /// [`Vector::permute`], for use inside [`outlined`].
    #[cfg(feature = "ristretto")]
    #[inline(always)]
    pub(super) fn permute(mut self, indices: L::Vector) -> Self {
        for limb in self.0.limbs_mut() {
            *limb = limb.permute(indices);
        }
        self
    }

    /// Puts lanes side by side, for use inside [`outlined`].
    #[cfg(feature = "ristretto")]
    #[inline(always)]
    pub(super) fn from_lanes<const LANES: usize>(cpu: L::Cpu, lanes: [&L::Lane; LANES]) -> Self {
        let mut limbs = L::zero(cpu);
        for (i, limb) in limbs.limbs_mut().iter_mut().enumerate() {
            *limb = Vector::from_fn(cpu.into(), |lane| lanes[lane].as_ref()[i].into());
        }
        Self(limbs)
    }

    /// One of them again. It is for public numbers.
    #[cfg(feature = "ristretto")]
    pub(super) fn lane(&self, lane: usize) -> L::Lane {
        let mut limbs = L::Lane::default();
        for (limb, register) in limbs.as_mut().iter_mut().zip(self.0.limbs()) {
            *limb = register.lanes()[lane].try_into().unwrap_or_default();
        }
        limbs
    }

    #[inline(always)]
    pub(super) fn times(&self, other: &Self) -> Elements<L> {
        outlined!(self.cpu(), Elements(Self(self.0.times(&other.0))))
    }

    #[inline(always)]
    pub(super) fn square(&self) -> Elements<L> {
        outlined!(self.cpu(), Elements(Self(self.0.square())))
    }

    /// `self` to the power (p − 5)/8, which is 2^252 − 3.
    pub(super) fn root_power(&self) -> Elements<L> {
        // `ones_k` has the exponent 2^k − 1.
        let ones_2 = self.join(1, self);
        let ones_5 = ones_2.join(2, &ones_2).join(1, self);
        let ones_10 = ones_5.join(5, &ones_5);
        let ones_20 = ones_10.join(10, &ones_10);
        let ones_50 = ones_20.join(20, &ones_20).join(10, &ones_10);
        let ones_100 = ones_50.join(50, &ones_50);
        ones_100.join(100, &ones_100).join(50, &ones_50).join(2, self)
    }

    /// `self` to the power p − 2: its inverse, or zero for zero.
    pub(super) fn invert(&self) -> Elements<L> {
        self.root_power().join(3, &self.join(1, self))
    }

    /// Shifts the exponent left, and adds that of `low`.
    fn join(&self, shift: usize, low: &Self) -> Elements<L> {
        outlined!(self.cpu(), {
            let mut power = self.0;
            for _ in 0..shift {
                power = power.square();
            }
            Self(power)
        })
        .times(low)
    }
}

impl<L> Deref for Elements<L> {
    type Target = Factors<L>;

    #[inline(always)]
    fn deref(&self) -> &Factors<L> {
        &self.0
    }
}

impl<L: Limbs> Zeroize for Factors<L> {
    fn zeroize(&mut self) {
        self.0.limbs_mut().iter_mut().for_each(Zeroize::zeroize);
    }
}

impl<L: Limbs> Zeroize for Elements<L> {
    fn zeroize(&mut self) {
        self.0.zeroize();
    }
}
