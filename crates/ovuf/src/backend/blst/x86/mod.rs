//! The kernels for x86-64.

#![expect(
    clippy::indexing_slicing,
    reason = "every index is a constant once the loops are unrolled"
)]
#![expect(clippy::inline_always, reason = "only the caller has the CPU's features")]

/// Repeats a block for each index. Left as loops, the sums would live in memory and not in registers.
macro_rules! unroll {
    ($i:ident, $body:block, $($index:literal)*) => {{ $({ const $i: usize = $index; $body })* }};
}

mod narrow;
mod packed;
mod scan;
mod wide;

use tacita_kernels::vector::{Ymm, Zmm};

pub(super) use self::scan::scan;

pub(super) type OnAvx2 = packed::Kind<narrow::Narrow<Ymm>>;
pub(super) type OnAvx512 = packed::Kind<narrow::Narrow<Zmm>>;
pub(super) type OnIfma = packed::Kind<wide::Wide>;
