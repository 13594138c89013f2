//! Many affine additions in step, with one inversion among them: six multiplications each instead of eleven.
//!
//! The formula fails for P ± P, and then spoils every lane. Each caller says why that does not come up.

use alloc::vec::Vec;

use tacita_core::Secret;
use zeroize::DefaultIsZeroes;

use super::{Affine, Fp};

/// One sum in the making.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    pub(super) sum: Affine,
    /// Is spoiled by each step.
    pub(super) term: Affine,
    /// The denominator of the slope.
    run: Fp,
    /// The product of the runs up to this lane's.
    runs: Fp,
}

impl DefaultIsZeroes for Lane {}

pub(super) fn starting_at(sums: impl Iterator<Item = Affine>) -> Secret<Vec<Lane>> {
    sums.map(|sum| Lane { sum, ..Lane::default() }).collect()
}

/// Adds a term to each lane, as far as the terms go.
pub(super) fn add(lanes: &mut [Lane], terms: impl Iterator<Item = Affine>) {
    let mut used = 0;
    for (lane, term) in lanes.iter_mut().zip(terms) {
        lane.term.x = term.x;
        lane.term.y.set_difference(&term.y, &lane.sum.y);
        lane.run.set_difference(&term.x, &lane.sum.x);
        used += 1;
    }
    follow_slopes(lanes.split_at_mut(used).0);
}

pub(super) fn double(lanes: &mut [Lane]) {
    for Lane { sum, term, run, runs: scratch } in &mut *lanes {
        scratch.set_square(&sum.x);
        term.x = sum.x;
        term.y.set_triple(scratch);
        run.set_sum(&sum.y, &sum.y);
    }
    follow_slopes(lanes);
}

/// The slope is `term.y / run`.
fn follow_slopes(lanes: &mut [Lane]) {
    let one = Fp::from_words([1, 0, 0, 0, 0, 0]);
    let mut runs = &one;
    for lane in &mut *lanes {
        lane.runs.set_product(runs, &lane.run);
        runs = &lane.runs;
    }
    let mut inverse = *runs;
    inverse.invert();

    let mut slope = Fp::default();
    let mut rest = lanes;
    while let [earlier @ .., Lane { sum, term, run, runs: scratch }] = rest {
        slope.set_product(&inverse, earlier.last().map_or(&one, |lane| &lane.runs));
        inverse.multiply(run);
        slope.multiply(&term.y);

        // x' = slope^2 - term.x - x, and y' = slope * (x - x') - y.
        scratch.set_square(&slope);
        scratch.subtract(&term.x);
        scratch.subtract(&sum.x);
        run.set_difference(&sum.x, scratch);
        run.multiply(&slope);
        term.y.set_difference(run, &sum.y);
        (sum.x, sum.y) = (*scratch, term.y);
        rest = earlier;
    }
}
