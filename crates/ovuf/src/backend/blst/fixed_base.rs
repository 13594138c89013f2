//! Many multiples of the generator at once, in constant time.
//!
//! The table has the odd multiples of every window's weight, so a product is a sum of one entry for each
//! window, with no doublings. Each scalar has a lane, and the lanes go through the windows in step.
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

use super::g1::{self, Affine, Sum};
use super::kernel::{self, Kernel};
use super::lanes::Lanes;
use super::table::select;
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
pub(super) fn multiply(kernel: &dyn Kernel, scalars: &[Scalar]) -> Secret<Vec<Affine>> {
    static TABLE: OnceBox<Vec<Affine>> = OnceBox::new();
    let table = TABLE.get_or_init(|| {
        let generator = Sum::default().add(&Affine::generator());
        let weights = g1::normalize(&windows::weights(generator, &WIDTHS, Sum::double));
        Box::new(kernel::odd_multiples(kernel, &weights, windows::entries(WIDTH)).to_vec())
    });

    let digits: Secret<Vec<_>> = scalars.iter().map(|k| windows::digits(k, &WIDTHS)).collect();
    let mut terms = Secret::new(vec![Affine::default(); scalars.len()]);
    let mut sums: Option<Box<dyn Lanes>> = None;
    for (window, (row, width)) in table.chunks(windows::entries(WIDTH)).zip(WIDTHS).enumerate() {
        let row = row.split_at(windows::entries(width)).0;
        let digits = digits.iter().filter_map(|digits| digits.get(window));
        terms.iter_mut().zip(digits).for_each(|(term, &digit)| select(term, row, digit));
        match &mut sums {
            Some(sums) => sums.add(&terms),
            None => sums = Some(kernel.lanes(&terms)),
        }
    }
    sums.map(|lanes| lanes.sums()).unwrap_or_default()
}
