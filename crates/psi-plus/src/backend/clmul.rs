//! GF(2^256) on x86-64's carry-less multiplication.

use core::arch::x86_64::{__m128i, _mm_clmulepi64_si128, _mm_cvtsi64_si128};
use core::mem;

use tacita_core::ct::Block;
use tacita_kernels::cpu::Clmul;

use crate::field;

pub(super) fn multiply_each(_: Clmul, products: &mut [Block], factors: &[Block]) {
    // SAFETY: the token proves that the CPU has the instruction.
    unsafe { multiply_in_turn(products, factors) }
}

#[target_feature(enable = "pclmulqdq")]
fn multiply_in_turn(products: &mut [Block], factors: &[Block]) {
    let clmul = |a: u64, b: u64| {
        let (a, b) = (_mm_cvtsi64_si128(a.cast_signed()), _mm_cvtsi64_si128(b.cast_signed()));
        // SAFETY: both types are 128 plain bits, low half first.
        unsafe { mem::transmute::<__m128i, u128>(_mm_clmulepi64_si128::<0>(a, b)) }
    };
    for (product, factor) in products.iter_mut().zip(factors) {
        *product = field::multiply(product, factor, clmul);
    }
}
