//! The two weighted sums of a batch check, in constant time.
//!
//! This is Straus's method with the loops swapped: each window of each weight has lanes of its own, which
//! gather that window's terms from all the points, and the doublings come once at the end.
//!
//! Whoever chose the points could make a sum meet its next term, so the lanes start at a secret random point,
//! half of them at its negative.

use alloc::vec::Vec;
use core::iter;

use tacita_core::Secret;

use super::bundle::WIDEST;
use super::g1::{self, Affine, Sum};
use super::kernel::{self, Kernel};
use super::table::select;
use crate::backend::windows::{self, FULL, SHORT, WIDTH};
use crate::scalar::Scalar;

/// So many points are added in one step. It is even.
const POINTS_PER_STEP: usize = 4;
/// A point has a lane for each window, and spare ones up to a whole group.
const LANES: usize = (SHORT + FULL).next_multiple_of(WIDEST);
const ENTRIES: usize = windows::entries(WIDTH);

pub(super) fn sums(
    kernel: &dyn Kernel,
    points: &[Affine],
    short: &[Scalar],
    full: &[Scalar],
    mask: &Scalar,
) -> [Sum; 2] {
    let mut terms = Secret::new(Vec::with_capacity(POINTS_PER_STEP * LANES));
    for &start in g1::normalize(&[Affine::generator().multiply(mask); POINTS_PER_STEP / 2]).iter() {
        terms.extend(iter::repeat_n(start, LANES));
        terms.extend(iter::repeat_n(start.negated(), LANES));
    }
    let mut sums = kernel.lanes(&terms);

    let tables = kernel::odd_multiples(kernel, points, ENTRIES);
    let tables = tables.as_chunks::<ENTRIES>().0;
    let weights = short.chunks(POINTS_PER_STEP).zip(full.chunks(POINTS_PER_STEP));
    for (tables, (short, full)) in tables.chunks(POINTS_PER_STEP).zip(weights) {
        terms.truncate(tables.len() * LANES);
        let points = tables.iter().zip(short.iter().zip(full));
        for (terms, (table, (short, full))) in terms.chunks_mut(LANES).zip(points) {
            let digits = windows::digits(short, &[WIDTH; SHORT]).into_iter();
            let digits = digits.chain(windows::digits(full, &[WIDTH; FULL])).chain(iter::repeat(1));
            terms.iter_mut().zip(digits).for_each(|(term, digit)| select(term, table, digit));
        }
        sums.add(&terms);
    }
    // Horner's rule over the windows, with complete additions. The starting points cancel within a window.
    let sums = sums.sums();
    [0..SHORT, SHORT..SHORT + FULL].map(|windows| {
        windows.rfold(Sum::default(), |total, window| {
            let column = sums.iter().skip(window).step_by(LANES);
            column.fold(windows::shift(total, WIDTH, Sum::double), |total, sum| total.add(sum))
        })
    })
}
