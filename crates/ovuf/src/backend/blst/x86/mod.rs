//! The kernels for x86-64.

#[macro_use]
mod packed;

mod avx2;
mod ifma;
mod limbs;
mod scan;

pub(super) use self::scan::{scan_avx2, scan_ifma};
