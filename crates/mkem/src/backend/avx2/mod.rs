//! The kernels for AVX2. Each takes the token that proves that the CPU has it.

#![allow(clippy::wildcard_imports, reason = "the intrinsics")]
#![expect(clippy::indexing_slicing, reason = "every index is public, and bounded by a constant")]

pub(super) mod ed25519;
pub(super) mod p256;
mod p256_field;
pub(super) mod rsa;
pub(super) mod solver;

use core::arch::x86_64::__m256i;
use core::mem::transmute;

const fn splat(word: u64) -> __m256i {
    pack([word; 4])
}

const fn pack(lanes: [u64; 4]) -> __m256i {
    // SAFETY: both types are 256 plain bits.
    unsafe { transmute(lanes) }
}

fn unpack(register: __m256i) -> [u64; 4] {
    // SAFETY: as above.
    unsafe { transmute(register) }
}
