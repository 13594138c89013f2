//! Many multiples of the generator at once, in constant time.
//!
//! Each product is a sum of one table entry for each window. All products take their additions in step,
//! in affine coordinates, and share one inversion: six multiplications for an addition instead of eleven.
//!
//! The affine formula fails for P ± P, which never comes up. A partial sum is smaller than the next
//! window's weight, and the next term is at least that, so they could only meet by wrapping around q. Only
//! the last window is that large. With its weight w = 2^251, q is 14.49 w: the wrap needs a digit of 15 and
//! a partial sum of 0.51 w, which together are a scalar over q.

use alloc::boxed::Box;
use alloc::vec::Vec;

use once_cell::race::OnceBox;
use tacita_core::Secret;
use zeroize::DefaultIsZeroes;

use super::{Affine, Blst, Fp};
use crate::backend::{Curve, windows};
use crate::scalar::Scalar;

const WIDTH: usize = 7;
const WIDTHS: [usize; 37] = {
    let mut widths = [WIDTH; 37];
    // The narrow first window puts the last at bit 251.
    (widths[0], widths[36]) = (6, 4);
    widths
};

/// One product in the making.
#[derive(Clone, Copy, Default)]
struct Lane {
    sum: Affine,
    term: Affine,
    /// The denominator of the slope.
    run: Fp,
    /// The product of the runs up to this lane's.
    runs: Fp,
}

impl DefaultIsZeroes for Lane {}

/// No scalar may be zero.
pub(super) fn multiply(scalars: &[Scalar]) -> Secret<Vec<Affine>> {
    static TABLE: OnceBox<Vec<Affine>> = OnceBox::new();
    let table = TABLE.get_or_init(|| Box::new(windows::generator_table::<Blst>(&WIDTHS, WIDTH)));

    let digits: Secret<Vec<_>> = scalars.iter().map(|k| windows::digits(k, &WIDTHS)).collect();
    let mut lanes: Secret<Vec<_>> = scalars.iter().map(|_| Lane::default()).collect();
    for (window, (row, width)) in table.chunks(windows::entries(WIDTH)).zip(WIDTHS).enumerate() {
        let row = row.get(..windows::entries(width)).unwrap_or(row);
        for (lane, &digit) in lanes.iter_mut().zip(digits.iter().filter_map(|d| d.get(window))) {
            *if window == 0 { &mut lane.sum } else { &mut lane.term } = Blst::select(row, digit);
        }
        if window > 0 {
            add_terms(&mut lanes);
        }
    }
    lanes.iter().map(|lane| lane.sum).collect()
}

fn add_terms(lanes: &mut [Lane]) {
    let one = Fp::one();
    let mut runs = &one;
    for lane in &mut *lanes {
        lane.run.set_difference(&lane.term.x, &lane.sum.x);
        lane.runs.set_product(runs, &lane.run);
        runs = &lane.runs;
    }
    let mut inverse = *runs;
    inverse.invert();

    let mut slope = Fp::default();
    let mut rest = lanes;
    while let [earlier @ .., Lane { sum, term, run, runs: scratch }] = rest {
        slope.set_product(&inverse, earlier.last().map_or(&one, |lane| &lane.runs));
        term.y.subtract(&sum.y);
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
