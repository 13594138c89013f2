//! Sums a column's N tapes into a few vectors, so that the linear map is applied to those and not to each.
//!
//! In the paper every party computes its own share of B (Figure 4, phase 3, lines 4 to 7). Here each party has
//! public *weights*, and the prover commits only to the map of each weighted sum of the tapes. A prover whose
//! column is off by some error makes the verifier's sums differ from the true ones by that error times the
//! hidden party's weights. No two parties have the same weights, so a lie still passes for only one of N.
//!
//! - The weights can be the D bits of the party's number. That is the hypercube of Aguilar-Melchor et al.
//!   (2023), and it works in any ring.
//! - Modulo a prime above N, the party's number alone will do, as in a VOLE. That is one sum in place of D.
//!
//! Either way, one pass with about two additions for each entry gives all the sums.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;

use tacita_core::Buffer;
use tacita_kernels::cpu::vectorized;

use super::tape::Tape;
use crate::Parameters;
use crate::parameters::index;
use crate::ring::{self, Ring, Vector};

/// The sums of a column's tapes, with h entries each.
pub(crate) struct Sums {
    /// u, the sum of all tapes.
    pub(crate) plain: Vector,
    /// S, the sum under each weight, back to back.
    pub(crate) weighted: Vector,
}

/// Sums in the making.
pub(super) trait Fold {
    /// Takes the tapes of the next four parties, which are back to back.
    fn add(&mut self, tapes: &Tape);

    /// After the last party, reduces the first `height` entries of each sum.
    fn finish(&mut self, ring: Ring, height: usize) -> Sums;
}

/// A party's weight in each of the weighted sums.
pub(crate) fn weights(p: &Parameters, party: usize) -> impl Iterator<Item = u16> {
    let (count, mask) = if is_by_number(p) { (1, usize::MAX) } else { (p.depth(), 1) };
    (0..count).map(move |bit| index(party >> bit & mask))
}

/// Starts the sums of tapes that have `len` entries.
pub(super) fn start(p: &Parameters, len: usize) -> Box<dyn Fold> {
    match p.kem.ring() {
        Ring::Prime if is_by_number(p) => Box::new(ByNumber::new(p.parties(), len)),
        Ring::Prime => Box::new(ByBit::<u64>::new(p.depth(), len)),
        Ring::PowerOfTwo(_) => Box::new(ByBit::<u16>::new(p.depth(), len)),
    }
}

/// The presets with combinations are ML-KEM's own, and have fewer parties than its prime.
fn is_by_number(p: &Parameters) -> bool {
    p.combinations > 0
}

/// The weight is the party's number.
///
/// It needs no multiplication for each party. Adding up the total so far, before each tape, counts tape i once
/// for each of the N − 1 − i that follow it. So Σ i · tape i is N − 1 times the total, less that sum.
struct ByNumber {
    total: Buffer<u64>,
    sum_of_totals: Buffer<u64>,
    last_party: u64,
}

impl ByNumber {
    fn new(parties: usize, len: usize) -> Self {
        let (total, sum_of_totals) = (Buffer::zeros(len), Buffer::zeros(len));
        Self { total, sum_of_totals, last_party: parties as u64 - 1 }
    }
}

impl Fold for ByNumber {
    fn add(&mut self, tapes: &Tape) {
        let (totals, sums) = (self.total.as_mut_slice(), self.sum_of_totals.as_mut_slice());
        vectorized(
            #[inline(always)]
            move || {
                let sums = totals.iter_mut().zip(sums);
                for ((total, sum), ((a, b), (c, d))) in sums.zip(side_by_side::<u64>(tapes)) {
                    let after_a = total.plus(a);
                    let after_b = after_a.plus(b);
                    let after_c = after_b.plus(c);
                    *sum = sum.plus(*total).plus(after_a).plus(after_b).plus(after_c);
                    *total = after_c.plus(d);
                }
            },
        );
    }

    fn finish(&mut self, ring: Ring, height: usize) -> Sums {
        let mut weighted = mem::take(&mut self.sum_of_totals);
        for (sum, total) in weighted.iter_mut().zip(self.total.iter()) {
            *sum = total.wrapping_mul(self.last_party).wrapping_sub(*sum);
        }
        let plain = reduce(ring, height, &[mem::take(&mut self.total)]);
        Sums { plain, weighted: reduce(ring, height, &[weighted]) }
    }
}

/// The weights are the bits of the party's number.
///
/// The sum for bit b takes every second group of 2^b tapes. So groups are merged in pairs, as a binary counter
/// carries: the second of each pair is added to its bit's sum, and the two together are a group for bit b + 1.
struct ByBit<S: Accumulator> {
    /// For each bit, the sum of the tapes whose number has it.
    sums: Vec<Buffer<S>>,
    /// For each bit from 2 up, the first group of a pair, while it waits for the second.
    waiting: Vec<Buffer<S>>,
    /// The sum of the group that is being carried up. In the end that is all tapes.
    carry: Buffer<S>,
    /// How many groups of four tapes have been added.
    groups: usize,
}

impl<S: Accumulator> ByBit<S> {
    fn new(depth: usize, len: usize) -> Self {
        let zeros = |count| (0..count).map(|_| Buffer::zeros(len)).collect();
        Self { sums: zeros(depth), waiting: zeros(depth - 2), carry: Buffer::zeros(len), groups: 0 }
    }

    #[inline(always)]
    fn merge(&mut self, tapes: &Tape) {
        // Bits 0 and 1 number the four tapes among themselves: b and d have the one, and c and d the other.
        let [ones, twos, higher @ ..] = &mut *self.sums else { return };
        let sums = ones.iter_mut().zip(twos.iter_mut()).zip(self.carry.iter_mut());
        for (((one, two), carry), ((a, b), (c, d))) in sums.zip(side_by_side::<S>(tapes)) {
            let upper = c.plus(d);
            (*one, *two, *carry) = (one.plus(b).plus(d), two.plus(upper), a.plus(b).plus(upper));
        }
        for (level, (sums, waiting)) in higher.iter_mut().zip(&mut self.waiting).enumerate() {
            let is_first_of_pair = self.groups >> level & 1 == 0;
            if is_first_of_pair {
                mem::swap(waiting, &mut self.carry);
                break;
            }
            let sums = sums.iter_mut().zip(self.carry.iter_mut());
            for ((sum, carry), &first) in sums.zip(waiting.iter()) {
                (*sum, *carry) = (sum.plus(*carry), carry.plus(first));
            }
        }
        self.groups += 1;
    }
}

impl<S: Accumulator> Fold for ByBit<S> {
    fn add(&mut self, tapes: &Tape) {
        vectorized(
            #[inline(always)]
            move || self.merge(tapes),
        );
    }

    fn finish(&mut self, ring: Ring, height: usize) -> Sums {
        let plain = reduce(ring, height, &[mem::take(&mut self.carry)]);
        Sums { plain, weighted: reduce(ring, height, &self.sums) }
    }
}

/// An integer that can hold any sum of a column's entries without being reduced.
trait Accumulator: Copy + Default {
    fn entries(tape: &Tape) -> impl Iterator<Item = Self>;
    fn plus(self, other: Self) -> Self;
    fn reduce(self, ring: Ring) -> u16;
}

/// For FrodoKEM. Its q divides 2^16, so sums may wrap.
impl Accumulator for u16 {
    #[inline(always)]
    fn entries(tape: &Tape) -> impl Iterator<Item = Self> {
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

/// For ML-KEM. Its entries have 32 bits, and no sum reaches 2^54: there are at most 2^16 parties with weights
/// of one bit, or 2^11 with weights of 11.
impl Accumulator for u64 {
    #[inline(always)]
    fn entries(tape: &Tape) -> impl Iterator<Item = Self> {
        tape.as_flattened().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes).into())
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        // It never wraps, but a check for that would be a branch on a secret.
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn reduce(self, _: Ring) -> u16 {
        ring::reduce_wide(self)
    }
}

/// The entries of four tapes at each place in turn.
#[inline(always)]
fn side_by_side<S: Accumulator>(tapes: &Tape) -> impl Iterator<Item = ((S, S), (S, S))> {
    let (front, back) = tapes.split_at(tapes.len() / 2);
    let ((a, b), (c, d)) = (front.split_at(tapes.len() / 4), back.split_at(tapes.len() / 4));
    S::entries(a).zip(S::entries(b)).zip(S::entries(c).zip(S::entries(d)))
}

/// The first `height` entries of each sum, modulo q and back to back.
#[inline(never)]
fn reduce<S: Accumulator>(ring: Ring, height: usize, sums: &[Buffer<S>]) -> Vector {
    let mut vectors = Vector::zeros(height * sums.len());
    for (vector, sums) in vectors.chunks_mut(height).zip(sums) {
        let sums = sums.as_slice();
        vectorized(
            #[inline(always)]
            move || {
                for (entry, sum) in vector.iter_mut().zip(sums) {
                    *entry = sum.reduce(ring);
                }
            },
        );
    }
    vectors
}
