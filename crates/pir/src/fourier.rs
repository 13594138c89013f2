//! A Fourier transform of d polynomials over the integers. Its root of unity is X², so it only adds them
//! and turns their coefficients.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Add, Neg, Sub};

use tacita_kernels::{cpu, spread};

use crate::ring::{self, D};

/// So many rows fit a core's cache, and are one thread's job.
const ROWS_PER_JOB: usize = 32;

pub(crate) trait Integer:
    Copy + Default + Send + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self>
{
}

impl Integer for i32 {}
impl Integer for i64 {}

/// Row k becomes the sum of X^(2nk) times row n. Entries grow at most d times.
pub(crate) fn fourier<T: Integer>(rows: &mut [Vec<T>]) {
    decimate(rows);
    for place in (0..D).filter(|&place| place < ring::reverse(place)) {
        rows.swap(place, ring::reverse(place));
    }
}

/// Multiplies by X^n, for n below d.
pub(crate) fn shift<T: Integer>(row: &mut [T], n: usize) {
    row.rotate_right(n);
    row.iter_mut().take(n).for_each(|entry| *entry = -*entry);
}

/// Leaves the rows in bit-reversed order.
fn decimate<T: Integer>(rows: &mut [Vec<T>]) {
    let half = rows.len() / 2;
    let Some(step) = D.checked_div(half) else { return };
    let (low, high) = rows.split_at_mut(half);
    if half >= ROWS_PER_JOB {
        let jobs = low.chunks_mut(ROWS_PER_JOB).zip(high.chunks_mut(ROWS_PER_JOB)).zip(0..);
        spread::map(jobs, |((low, high), job)| {
            butterflies(low, high, job * ROWS_PER_JOB, step);
        });
        spread::map([low, high], decimate);
    } else {
        butterflies(low, high, 0, step);
        decimate(low);
        decimate(high);
    }
}

/// The j-th pair of rows a and b becomes a + b and (a − b)·X^(j·step), where j starts at `first`.
#[inline(never)]
fn butterflies<T: Integer>(low: &mut [Vec<T>], high: &mut [Vec<T>], first: usize, step: usize) {
    let mut spare = vec![T::default(); D];
    cpu::vectorized(
        #[inline(always)]
        || {
            for (j, (a, b)) in (first..).zip(low.iter_mut().zip(high)) {
                let (wrapped, kept) = spare.split_at_mut(j * step);
                let ((a_kept, a_wrapped), (b_kept, b_wrapped)) =
                    (a.split_at_mut(kept.len()), b.split_at(kept.len()));
                for (turned, (a, &b)) in kept.iter_mut().zip(a_kept.iter_mut().zip(b_kept)) {
                    (*a, *turned) = (*a + b, *a - b);
                }
                for (turned, (a, &b)) in wrapped.iter_mut().zip(a_wrapped.iter_mut().zip(b_wrapped))
                {
                    (*a, *turned) = (*a + b, b - *a);
                }
                core::mem::swap(b, &mut spare);
            }
        },
    );
}
