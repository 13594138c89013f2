//! Many multiples of the generator at once, in constant time.
//!
//! Each product is a sum of one table entry for each window.
//!
//! The affine formula fails for P ± P, which never comes up. A partial sum is smaller than the next
//! window's weight, and the next term is at least that, so they could only meet by wrapping around q. Only
//! the last window is that large. With its weight w = 2^251, q is 14.49 w: the wrap needs a digit of 15 and
//! a partial sum of 0.51 w, which together are a scalar over q.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use once_cell::race::OnceBox;
use tacita_core::Secret;

use super::lanes::{self, Lanes};
use super::quad::Quads;
use super::{Affine, Blst, select};
use crate::backend::windows;
use crate::scalar::Scalar;

const WIDTH: usize = 7;
const WIDTHS: [usize; 37] = {
    let mut widths = [WIDTH; 37];
    // The narrow first window puts the last at bit 251.
    (widths[0], widths[36]) = (6, 4);
    widths
};

/// No scalar may be zero.
pub(super) fn multiply(quads: impl Quads, scalars: &[Scalar]) -> Secret<Vec<Affine>> {
    static TABLE: OnceBox<Vec<Affine>> = OnceBox::new();
    let table = TABLE.get_or_init(|| {
        let weights = windows::weights::<Blst>(&WIDTHS);
        Box::new(lanes::odd_multiples(quads, &weights, windows::entries(WIDTH)).to_vec())
    });

    let digits: Secret<Vec<_>> = scalars.iter().map(|k| windows::digits(k, &WIDTHS)).collect();
    let mut terms = Secret::new(vec![Affine::default(); scalars.len()]);
    let mut sums: Option<Lanes<_>> = None;
    for (window, (row, width)) in table.chunks(windows::entries(WIDTH)).zip(WIDTHS).enumerate() {
        let row = row.split_at(windows::entries(width)).0;
        let digits = digits.iter().filter_map(|digits| digits.get(window));
        terms.iter_mut().zip(digits).for_each(|(term, &digit)| select(term, row, digit));
        match &mut sums {
            Some(sums) => sums.add(&terms),
            None => sums = Some(Lanes::starting_at(quads, &terms)),
        }
    }
    sums.map(|lanes| lanes.sums()).unwrap_or_default()
}
