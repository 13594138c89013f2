//! The fast paths. Each has a portable twin, which defines the result.

#![cfg_attr(
    any(feature = "aws-lc", target_arch = "x86_64"),
    expect(unsafe_code, reason = "this is the crate's one home for it")
)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(feature = "aws-lc")]
mod aws_lc;
pub(crate) mod portable;

#[cfg(feature = "aws-lc")]
pub(crate) use aws_lc::{multiply, multiply_base, rsa_encrypt};
#[cfg(not(feature = "aws-lc"))]
pub(crate) use portable::{multiply, multiply_base, rsa_encrypt};
use tacita_core::ct::Mask;

use crate::store::solver::{Equation, Slot};

type ColumnKernel = fn(&mut [Slot], usize) -> (Equation, Mask);

/// A faster [`clear_column`](crate::store::solver::clear_column), if this CPU has one.
pub(crate) fn column_kernel() -> Option<ColumnKernel> {
    cfg_select! {
        target_arch = "x86_64" => avx2::column_kernel(),
        _ => None,
    }
}
