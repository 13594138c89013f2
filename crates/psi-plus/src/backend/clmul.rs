//! GF(2^256) on x86-64's carry-less multiplication.

use core::arch::x86_64::{__m128i, _mm_clmulepi64_si128, _mm_cvtsi64_si128};
use core::mem;

use tacita_core::ct::Block;

use crate::field;

cpufeatures::new!(pclmulqdq, "pclmulqdq");

/// Proof that the CPU has `PCLMULQDQ`.
#[derive(Clone, Copy)]
pub(super) struct Clmul(());

impl Clmul {
    pub(super) fn detect() -> Option<Self> {
        (!cfg!(tacita_portable) && pclmulqdq::get()).then_some(Self(()))
    }

    #[expect(clippy::unused_self, reason = "holding the token is what makes the call safe")]
    pub(super) fn multiply_each(self, products: &mut [Block], factors: &[Block]) {
        // SAFETY: only `detect` makes a `Clmul`, and only on a CPU that has the instruction.
        unsafe { multiply_each(products, factors) }
    }
}

#[target_feature(enable = "pclmulqdq")]
fn multiply_each(products: &mut [Block], factors: &[Block]) {
    let clmul = |a: u64, b: u64| {
        let (a, b) = (_mm_cvtsi64_si128(a.cast_signed()), _mm_cvtsi64_si128(b.cast_signed()));
        // SAFETY: both types are 128 plain bits, low half first.
        unsafe { mem::transmute::<__m128i, u128>(_mm_clmulepi64_si128::<0>(a, b)) }
    };
    for (product, factor) in products.iter_mut().zip(factors) {
        *product = field::multiply(product, factor, clmul);
    }
}
