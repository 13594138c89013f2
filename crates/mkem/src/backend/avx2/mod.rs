//! The kernels for AVX2.

#![allow(clippy::wildcard_imports, reason = "the intrinsics")]
#![expect(clippy::indexing_slicing, reason = "every index is public, and bounded by a constant")]
#![expect(clippy::unused_self, reason = "holding the token is what makes a call safe")]

mod ed25519;
mod p256;
mod p256_field;
mod solver;

use core::arch::x86_64::__m256i;
use core::mem::transmute;

cpufeatures::new!(avx2, "avx2");

/// Proof that the CPU has AVX2. Each kernel is one of its methods.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        (!cfg!(tacita_portable) && avx2::get()).then_some(Self(()))
    }
}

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
