//! A block's part of each row's commitment R = Σ M·G. All of this is public.
//!
//! Thousands of rows share the same points, which a sum of products for each row would not use. So this
//! lists the sums of every subset of twelve points, once. One addition then serves one bit of twelve entries.

use alloc::vec;
use alloc::vec::Vec;
use core::array;
use core::ops::Range;

use curve25519_dalek::RistrettoPoint;
use tacita_kernels::ristretto::Additions;
use tacita_kernels::spread;

use crate::backend;
use crate::ring::D;
use crate::{Block, constants};

/// So many columns share a list of sums, which fits a core's cache.
const SHARED: usize = 12;
/// What one thread takes at a time. It holds a point for each bit of each row, which is under 20 MB.
const JOB_ROWS: usize = 2048;
const JOB_COLUMNS: usize = 86 * SHARED;

/// Some rows of a block, in a number that fills whole vectors, and the points of its first columns.
pub(crate) struct Job<'a> {
    pub(crate) block: &'a Block,
    pub(crate) rows: Range<usize>,
    pub(crate) generators: &'a [RistrettoPoint],
}

/// Adds this block's part to the commitment of each row.
pub(crate) fn add_block(commitments: &mut [RistrettoPoint], block: &Block) {
    let generators = &constants::generators(block.number * D..(block.number + 1) * D);
    spread::map(commitments.chunks_mut(JOB_ROWS).enumerate(), |(number, commitments)| {
        let rows = number * JOB_ROWS..(number + 1) * JOB_ROWS;
        let parts = backend::commit(&Job { block, rows, generators });
        commitments.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
    });
}

impl Job<'_> {
    /// For each row, the sum of the points times its entries.
    pub(crate) fn run<G: Additions<LANES>, const LANES: usize>(
        &self,
        group: G,
    ) -> Vec<RistrettoPoint> {
        let jobs = (0..).step_by(JOB_COLUMNS).zip(self.generators.chunks(JOB_COLUMNS));
        let mut sums = vec![group.zero(); self.rows.len() / LANES];
        for parts in spread::map(jobs, |(first, points)| self.sums(group, first, points)) {
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum = plus(group, sum, &part));
        }
        sums.iter().flat_map(|sum| group.export(sum)).collect()
    }

    /// The same for the columns from `first` on, with a row in each lane. It is empty if all entries are zero.
    fn sums<G: Additions<LANES>, const LANES: usize>(
        &self,
        group: G,
        first: usize,
        points: &[RistrettoPoint],
    ) -> Vec<G::Points> {
        let bits = self.longest_entry(first..first + points.len());
        if bits == 0 {
            return Vec::new();
        }
        let mut planes = vec![group.zero(); self.rows.len() / LANES * bits];
        for (start, points) in (first..).step_by(SHARED).zip(points.chunks(SHARED)) {
            let columns = start..start + points.len();
            if self.longest_entry(columns.clone()) == 0 {
                continue;
            }
            let subsets = subsets(group, points);
            let Some(nothing) = subsets.first() else { continue };
            for (row, planes) in self.rows.clone().step_by(LANES).zip(planes.chunks_mut(bits)) {
                let mut entries = [[0; LANES]; SHARED];
                for (entries, column) in entries.iter_mut().zip(columns.clone()) {
                    *entries = array::from_fn(|lane| self.block.entry(row + lane, column));
                }
                for (bit, plane) in planes.iter_mut().enumerate() {
                    let mut chosen = [0; LANES];
                    for entries in entries.iter().rev() {
                        for (subset, entry) in chosen.iter_mut().zip(entries) {
                            *subset = *subset << 1 | entry.cast_unsigned() >> bit & 1;
                        }
                    }
                    if chosen != [0; LANES] {
                        group.add(
                            plane,
                            chosen.map(|at| subsets.get(at as usize).unwrap_or(nothing)),
                        );
                    }
                }
            }
        }
        // The top bit of two's complement counts negatively.
        let weigh = |(sign, rest): (&G::Points, &[G::Points])| {
            let step = |sum, plane| plus(group, &plus(group, &sum, &sum), plane);
            rest.iter().rfold(group.negate(sign), step)
        };
        planes.chunks(bits).filter_map(<[_]>::split_last).map(weigh).collect()
    }

    /// In bits, with its sign. Zero has none.
    fn longest_entry(&self, columns: Range<usize>) -> usize {
        let entries =
            columns.flat_map(|c| self.rows.clone().map(move |row| self.block.entry(row, c)));
        (i32::BITS - entries.fold(0, |all, x| all | (x ^ x << 1)).leading_zeros()) as usize
    }
}

/// At each place, the sum of the points whose bits are set in it.
fn subsets<G: Additions<LANES>, const LANES: usize>(
    group: G,
    points: &[RistrettoPoint],
) -> Vec<G::Addend> {
    let zero = RistrettoPoint::default();
    let import = |points: &[RistrettoPoint]| {
        group.addends(&group.import(array::from_fn(|lane| points.get(lane).unwrap_or(&zero))))
    };
    // The subsets of the first few points fill the lanes of one vector.
    let (few, rest) = points.split_at(points.len().min(LANES.ilog2() as usize));
    let subset =
        |bits: usize| (0..).zip(few).filter(|(at, _)| bits >> at & 1 == 1).map(|p| p.1).sum();
    let mut sums = vec![group.import(array::from_fn(subset).each_ref())];
    for addend in rest.chunks(LANES).flat_map(import).take(rest.len()) {
        let half = sums.len();
        sums.extend_from_within(..);
        sums.iter_mut().skip(half).for_each(|sum| group.add(sum, [&addend; LANES]));
    }
    sums.iter().flat_map(|sum| group.addends(sum)).collect()
}

fn plus<G: Additions<LANES>, const LANES: usize>(
    group: G,
    a: &G::Points,
    b: &G::Points,
) -> G::Points {
    let mut sum = *a;
    group.add(&mut sum, group.addends(b).each_ref());
    sum
}
