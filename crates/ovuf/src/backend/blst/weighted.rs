//! The two weighted sums of a batch check, in constant time.
//!
//! Each window of each weight has lanes of its own. Whoever chose the points could make a sum meet its next
//! term, so the lanes start at a secret random point, half of them at its negative.

use alloc::vec::Vec;

use tacita_core::Secret;

use super::{Affine, Blst, Sum, lanes};
use crate::backend::Curve;
use crate::backend::windows::{self, FULL, SHORT, WIDTH};
use crate::scalar::Scalar;

/// So many points are added in one step. It is even.
const ABREAST: usize = 4;
const ENTRIES: usize = windows::entries(WIDTH);

pub(super) fn sums(
    points: &[Affine],
    short: &[Scalar],
    full: &[Scalar],
    mask: &Scalar,
) -> [Sum; 2] {
    let starts =
        Blst::normalize(&[mask, &-mask].map(|mask| Blst::multiply(&Blst::generator(), mask)));
    let starts = starts.iter().cycle().take(ABREAST);
    let starts: Secret<Vec<_>> = starts.flat_map(|&start| [start; SHORT + FULL]).collect();
    let mut sums = lanes::starting_at(starts.iter().copied());

    let tables = odd_multiples(points);
    let weights = short.chunks(ABREAST).zip(full.chunks(ABREAST));
    for (tables, (short, full)) in tables.chunks(ABREAST).zip(weights) {
        let terms = tables.iter().zip(short.iter().zip(full)).flat_map(|(table, (short, full))| {
            let digits =
                (windows::digits(short, &[WIDTH; SHORT]), windows::digits(full, &[WIDTH; FULL]));
            digits.0.into_iter().chain(digits.1).map(|digit| Blst::select(table, digit))
        });
        lanes::add(&mut sums, terms);
    }
    [0..SHORT, SHORT..SHORT + FULL].map(|windows| {
        windows.rfold(Sum::default(), |total, window| {
            let column = sums.iter().skip(window).step_by(SHORT + FULL);
            column.fold(windows::shift::<Blst>(total, WIDTH), |total, lane| {
                Blst::add(&total, &lane.sum)
            })
        })
    })
}

/// The points have a large prime order, so no odd multiple of one is plus or minus its double.
fn odd_multiples(points: &[Affine]) -> Secret<Vec<[Affine; ENTRIES]>> {
    let mut tables: Secret<Vec<_>> = points.iter().map(|&point| [point; ENTRIES]).collect();
    let [mut multiples, mut doubles] = [(); 2].map(|()| lanes::starting_at(points.iter().copied()));
    lanes::double(&mut doubles);
    for index in 1..ENTRIES {
        lanes::add(&mut multiples, doubles.iter().map(|lane| lane.sum));
        let entries = tables.iter_mut().filter_map(|table| table.get_mut(index));
        entries.zip(multiples.iter()).for_each(|(entry, lane)| *entry = lane.sum);
    }
    tables
}
