//! The kernels for x86-64.

pub(super) mod matrix;
