//! The two weighted sums of a batch check, in constant time.
//!
//! Each window of each weight has lanes of its own. Whoever chose the points could make a sum meet its next
//! term, so the lanes start at a secret random point, half of them at its negative.

use alloc::vec::Vec;
use core::iter;

use tacita_core::Secret;

use super::lanes::{self, Lanes};
use super::quad::Quads;
use super::{Affine, Blst, Sum, select};
use crate::backend::Curve;
use crate::backend::windows::{self, FULL, SHORT, WIDTH};
use crate::scalar::Scalar;

/// So many points are added in one step. It is even.
const ABREAST: usize = 4;
/// A point has a lane for each window, and spare ones up to a whole group.
const LANES: usize = (SHORT + FULL).next_multiple_of(4);
const ENTRIES: usize = windows::entries(WIDTH);

pub(super) fn sums(
    quads: impl Quads,
    points: &[Affine],
    short: &[Scalar],
    full: &[Scalar],
    mask: &Scalar,
) -> [Sum; 2] {
    let start = Blst::normalize(&[Blst::multiply(&Blst::generator(), mask)]);
    let starts = start.iter().flat_map(|start| [[*start, start.negated()]; ABREAST / 2]).flatten();
    let mut terms = Secret::new(Vec::with_capacity(ABREAST * LANES));
    terms.extend(starts.flat_map(|start| [start; LANES]));
    let mut sums = Lanes::starting_at(quads, &terms);

    let tables = lanes::odd_multiples(quads, points, ENTRIES);
    let tables = tables.as_chunks::<ENTRIES>().0;
    let weights = short.chunks(ABREAST).zip(full.chunks(ABREAST));
    for (tables, (short, full)) in tables.chunks(ABREAST).zip(weights) {
        terms.truncate(tables.len() * LANES);
        let points = tables.iter().zip(short.iter().zip(full));
        for (terms, (table, (short, full))) in terms.chunks_mut(LANES).zip(points) {
            let digits = windows::digits(short, &[WIDTH; SHORT]).into_iter();
            let digits = digits.chain(windows::digits(full, &[WIDTH; FULL])).chain(iter::repeat(1));
            terms.iter_mut().zip(digits).for_each(|(term, digit)| select(term, table, digit));
        }
        sums.add(&terms);
    }
    let sums = sums.sums();
    [0..SHORT, SHORT..SHORT + FULL].map(|windows| {
        windows.rfold(Sum::default(), |total, window| {
            let column = sums.iter().skip(window).step_by(LANES);
            column.fold(windows::shift::<Blst>(total, WIDTH), |total, sum| Blst::add(&total, sum))
        })
    })
}
