//! The kernels for x86-64.

mod ifma;
pub(super) mod matrix;
mod points;
