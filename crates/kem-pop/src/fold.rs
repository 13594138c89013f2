//! Sums the parties' tapes, plainly and under each bit of the party's number, in one pass.
//!
//! Tapes are merged in pairs, as a binary counter carries. That takes two additions for each tape, and
//! room for two vectors for each bit.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use tacita_core::aes::Stream;
use tacita_core::{Secret, vectorized};
use zeroize::Zeroize;

use crate::ring::{self, Ring, UNIFORM_WORDS, Vector};

/// A tape's entries as AES makes them.
pub(crate) type Tape = Secret<Vec<[u8; 16]>>;

/// A sum of entries that is not reduced yet.
pub(crate) trait Sum: Copy + Default + Zeroize {
    const PER_BLOCK: usize;

    fn entries(tape: &[[u8; 16]]) -> impl Iterator<Item = Self>;
    fn plus(self, other: Self) -> Self;
    fn reduce(self, ring: Ring) -> u16;

    /// Fills a tape with entries that are uniform once reduced.
    fn draw(key: &[u8], start: u128, tape: &mut [[u8; 16]]) {
        Stream::new(key).fill(start, 0, tape);
    }
}

pub(crate) struct Fold<S: Sum> {
    /// For each bit, the sum of the tapes whose number has it.
    by_bit: Vec<Secret<Vec<S>>>,
    /// For each size from four tapes up, a group that waits for its twin.
    waiting: Vec<Secret<Vec<S>>>,
    carry: Secret<Vec<S>>,
    groups: usize,
}

impl<S: Sum> Fold<S> {
    pub(crate) fn new(depth: usize, height: usize) -> Self {
        let zeros = Secret::new(vec![S::default(); height.next_multiple_of(S::PER_BLOCK)]);
        Self {
            by_bit: vec![zeros.clone(); depth],
            waiting: vec![zeros.clone(); depth - 2],
            carry: zeros,
            groups: 0,
        }
    }

    pub(crate) fn blank_tape(&self) -> Tape {
        Secret::new(vec![[0; 16]; self.carry.len() / S::PER_BLOCK])
    }

    /// Takes the next four tapes.
    #[inline(always)]
    pub(crate) fn add(&mut self, tapes: &[Tape; 4]) {
        let [ones, twos, higher @ ..] = &mut *self.by_bit else { return };
        let [a, b, c, d] = tapes.each_ref().map(|tape| S::entries(tape));
        let sums = ones.iter_mut().zip(twos.iter_mut()).zip(self.carry.iter_mut());
        for (((one, two), carry), ((a, b), (c, d))) in sums.zip(a.zip(b).zip(c.zip(d))) {
            let upper = c.plus(d);
            (*one, *two, *carry) = (one.plus(b).plus(d), two.plus(upper), a.plus(b).plus(upper));
        }
        for (bit, (sums, waiting)) in higher.iter_mut().zip(&mut self.waiting).enumerate() {
            if self.groups >> bit & 1 == 0 {
                mem::swap(waiting, &mut self.carry);
                break;
            }
            for ((sum, carry), &twin) in
                sums.iter_mut().zip(self.carry.iter_mut()).zip(waiting.iter())
            {
                (*sum, *carry) = (sum.plus(*carry), carry.plus(twin));
            }
        }
        self.groups += 1;
    }

    /// The plain sum, and then the weighted sums back to back: one for each bit, or one for the number.
    #[inline(always)]
    pub(crate) fn finish(mut self, ring: Ring, height: usize, by_number: bool) -> (Vector, Vector) {
        while by_number && let [.., lower, upper] = &mut *self.by_bit {
            for (lower, &upper) in lower.iter_mut().zip(upper.iter()) {
                *lower = lower.plus(upper).plus(upper);
            }
            self.by_bit.pop();
        }
        let (mut plain, mut weighted) =
            (ring::zeros(height), ring::zeros(height * self.by_bit.len()));
        let vectors = weighted.chunks_mut(height).zip(&self.by_bit);
        for (vector, sums) in vectors.chain([(&mut **plain, &self.carry)]) {
            for (entry, sum) in vector.iter_mut().zip(sums.iter()) {
                *entry = sum.reduce(ring);
            }
        }
        (plain, weighted)
    }
}

/// For FrodoKEM, whose q divides 2^16.
impl Sum for u16 {
    const PER_BLOCK: usize = 8;

    #[inline(always)]
    fn entries(tape: &[[u8; 16]]) -> impl Iterator<Item = Self> {
        tape.as_flattened().as_chunks().0.iter().map(|&bytes| Self::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn reduce(self, ring: Ring) -> u16 {
        self & ring.largest()
    }
}

/// For ML-KEM, whose entries are words of 32 bits. No sum of them reaches 2^54.
impl Sum for u64 {
    const PER_BLOCK: usize = 4;

    #[inline(always)]
    fn entries(tape: &[[u8; 16]]) -> impl Iterator<Item = Self> {
        words(tape).map(Self::from)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn reduce(self, _: Ring) -> u16 {
        ring::reduce_wide(self)
    }

    /// One word in three million is skipped, which says nothing about those that are kept. Without that
    /// the bias would show through the corrections.
    #[inline]
    fn draw(key: &[u8], start: u128, tape: &mut [[u8; 16]]) {
        let stream = Stream::new(key);
        stream.fill(start, 0, tape);
        let largest = vectorized(
            #[inline(always)]
            || words(tape).fold(0, u32::max),
        );
        if largest >= UNIFORM_WORDS {
            let block = |number| {
                let mut block = [[0; 16]];
                stream.fill(start, number, &mut block);
                let mut words = words(&block);
                [(); 4].map(|()| words.next().unwrap_or(u32::MAX))
            };
            let kept = (0..).flat_map(block).filter(|&word| word < UNIFORM_WORDS);
            for (entry, word) in tape.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(kept) {
                *entry = word.to_le_bytes();
            }
        }
    }
}

#[inline(always)]
fn words(tape: &[[u8; 16]]) -> impl Iterator<Item = u32> {
    tape.as_flattened().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes))
}
