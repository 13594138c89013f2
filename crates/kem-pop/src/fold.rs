//! Sums the parties' tapes, plainly and under their weights, in one pass with two additions for each tape.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use tacita_core::Buffer;

use crate::ring::{Ring, Vector};
use crate::tape::{Sum, Tape};

pub(crate) trait Fold {
    type Sum: Sum;

    /// For 2^`depth` tapes of `len` entries.
    fn new(depth: usize, len: usize) -> Self;

    /// Takes the next four tapes, which are back to back.
    fn add(&mut self, tapes: &Tape);

    /// The first `height` entries of the plain sum, and of each weighted sum, back to back.
    fn finish(self, ring: Ring, height: usize) -> (Vector, Vector);
}

/// The weight is the party's number.
pub(crate) struct ByNumber {
    total: Buffer<u64>,
    /// The sum of the total before each tape, which counts a tape once for each that follows it.
    running: Buffer<u64>,
    last_party: u64,
}

/// The weights are the bits of the party's number. Tapes are merged in pairs, as a binary counter carries.
pub(crate) struct ByBit<S: Sum> {
    /// For each bit, the sum of the tapes whose number has it.
    sums: Vec<Buffer<S>>,
    /// For each size from four tapes up, a group that waits for its twin.
    waiting: Vec<Buffer<S>>,
    carry: Buffer<S>,
    groups: usize,
}

impl Fold for ByNumber {
    type Sum = u64;

    fn new(depth: usize, len: usize) -> Self {
        let (total, running) = (Buffer::zeros(len), Buffer::zeros(len));
        Self { total, running, last_party: (1 << depth) - 1 }
    }

    #[inline(always)]
    fn add(&mut self, tapes: &Tape) {
        let sums = self.total.iter_mut().zip(self.running.iter_mut());
        for ((total, running), ((a, b), (c, d))) in sums.zip(abreast::<u64>(tapes)) {
            (*total, *running) =
                [a, b, c, d].into_iter().fold((*total, *running), |(total, running), entry| {
                    (total.plus(entry), running.plus(total))
                });
        }
    }

    #[inline(always)]
    fn finish(mut self, ring: Ring, height: usize) -> (Vector, Vector) {
        for (running, total) in self.running.iter_mut().zip(self.total.iter()) {
            *running = total.wrapping_mul(self.last_party).wrapping_sub(*running);
        }
        (reduce(ring, height, &[self.total]), reduce(ring, height, &[self.running]))
    }
}

impl<S: Sum> Fold for ByBit<S> {
    type Sum = S;

    fn new(depth: usize, len: usize) -> Self {
        let zeros = Buffer::zeros(len);
        Self {
            sums: vec![zeros.clone(); depth],
            waiting: vec![zeros.clone(); depth - 2],
            carry: zeros,
            groups: 0,
        }
    }

    #[inline(always)]
    fn add(&mut self, tapes: &Tape) {
        let [ones, twos, higher @ ..] = &mut *self.sums else { return };
        let sums = ones.iter_mut().zip(twos.iter_mut()).zip(self.carry.iter_mut());
        for (((one, two), carry), ((a, b), (c, d))) in sums.zip(abreast::<S>(tapes)) {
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

    #[inline(always)]
    fn finish(self, ring: Ring, height: usize) -> (Vector, Vector) {
        (reduce(ring, height, &[self.carry]), reduce(ring, height, &self.sums))
    }
}

/// The four tapes' entries at each place.
#[inline(always)]
fn abreast<S: Sum>(tapes: &Tape) -> impl Iterator<Item = ((S, S), (S, S))> {
    let (front, back) = tapes.split_at(tapes.len() / 2);
    let ((a, b), (c, d)) = (front.split_at(tapes.len() / 4), back.split_at(tapes.len() / 4));
    S::entries(a).zip(S::entries(b)).zip(S::entries(c).zip(S::entries(d)))
}

#[inline(always)]
fn reduce<S: Sum>(ring: Ring, height: usize, sums: &[Buffer<S>]) -> Vector {
    let mut vectors = Vector::zeros(height * sums.len());
    for (vector, sums) in vectors.chunks_mut(height).zip(sums) {
        for (entry, sum) in vector.iter_mut().zip(sums.iter()) {
            *entry = sum.reduce(ring);
        }
    }
    vectors
}
