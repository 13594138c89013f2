//! The inner loops of answering and of preparing, on the widest vectors that the CPU has. Their portable twins define the result.

#![cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "this is the crate's one home for it")
)]

mod portable;
#[cfg(any(test, fuzzing))]
pub(crate) mod twins;
#[cfg(target_arch = "x86_64")]
mod x86;

use alloc::vec::Vec;
use core::array;

use curve25519_dalek::RistrettoPoint;
#[cfg(target_arch = "x86_64")]
use tacita_kernels::cpu::{Avx2, Avx512, Avx512Bw, Fma, Ifma};

use crate::commit::Job;

/// The columns in a strip.
pub(crate) const WIDTH: usize = 16;
/// An entry of a query is cut into so many signed limbs of so many bits.
const LIMBS: usize = 5;
const LIMB_BITS: usize = 10;
/// A pair adds at most 2^25 to a limb's sum, so the sum of so many fits an `i32`.
const PAIRS_PER_SUM: usize = 32;

/// Two rows of a strip, interleaved as `pmaddwd` takes them. It is one line of the cache.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Pair([[i16; 2]; WIDTH]);

/// The entries of a query for those two rows, likewise.
#[derive(Clone, Copy)]
pub(crate) struct Limbs([[i16; 2]; LIMBS]);

/// For each limb, its sum in each column.
type Sums = [[i64; WIDTH]; LIMBS];

impl Pair {
    /// Of the two rows, it takes the one with the parity of `row`. A column is taken modulo the width.
    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> i16 {
        self.0.get(column % WIDTH).and_then(|cells| cells.get(row % 2)).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn set_row(&mut self, row: usize, cells: [i16; WIDTH]) {
        for ([even, odd], cell) in self.0.iter_mut().zip(cells) {
            *if row.is_multiple_of(2) { even } else { odd } = cell;
        }
    }
}

impl Limbs {
    /// For entries within ±2^47.
    pub(crate) fn new(entries: &[i64; 2]) -> Self {
        let mut rest = *entries;
        Self(array::from_fn(|_| {
            rest.each_mut().map(|rest| {
                let limb = *rest << (64 - LIMB_BITS) >> (64 - LIMB_BITS);
                *rest = (*rest - limb) >> LIMB_BITS;
                limb as i16
            })
        }))
    }
}

/// The sum of the rows times their entries, over the integers.
pub(crate) fn product(pairs: &[Pair], entries: &[Limbs]) -> [i128; WIDTH] {
    let sums = || {
        #[cfg(target_arch = "x86_64")]
        if let Some(cpu) = Avx512Bw::detect() {
            return x86::matrix::avx512::product(cpu, pairs, entries);
        } else if let Some(cpu) = Fma::detect() {
            return x86::matrix::avx2::product(cpu, pairs, entries);
        }
        portable::product(pairs, entries)
    };
    combine(&sums())
}

/// For each column, h = Σ a·cells(1/X), with one transformed and centred `a` for each d rows. Returns the
/// centred coefficients.
pub(crate) fn hints(pairs: &[Pair], a: &[Vec<i64>]) -> Vec<[i64; WIDTH]> {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx512Bw::detect() {
        return x86::matrix::avx512::hints(cpu, pairs, a);
    } else if let Some(cpu) = Fma::detect() {
        return x86::matrix::avx2::hints(cpu, pairs, a);
    }
    portable::hints(pairs, a)
}

/// The commitments of some rows.
pub(crate) fn commit(job: &Job<'_>) -> Vec<RistrettoPoint> {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Ifma::detect() {
        return job.run(cpu);
    } else if let Some(cpu) = Avx512::detect() {
        return job.run(cpu);
    } else if let Some(cpu) = Avx2::detect() {
        return job.run(cpu);
    }
    job.run(portable::Dalek)
}

fn combine(sums: &Sums) -> [i128; WIDTH] {
    let mut totals = [0; WIDTH];
    for limb in sums.iter().rev() {
        for (total, &sum) in totals.iter_mut().zip(limb) {
            *total = (*total << LIMB_BITS) + i128::from(sum);
        }
    }
    totals
}
