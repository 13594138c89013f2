//! The kernels for x86-64. Each takes the token that proves that the CPU has its instructions.

#![expect(clippy::indexing_slicing, reason = "every index is public, and bounded by a constant")]
#![expect(clippy::inline_always, reason = "only the caller has the CPU's features")]

pub(super) mod p256;
mod p256_field;
pub(super) mod rsa;
pub(super) mod solver;
