//! Plain Rust, for any target.

use curve25519_dalek::MontgomeryPoint;
use tacita_core::Secret;
use tacita_core::ct::Block;

use crate::field;

/// X25519 as in RFC 7748, with no check on the result.
#[cfg(any(test, fuzzing, not(feature = "aws-lc")))]
pub(crate) fn x25519(scalar: &[u8; 32], point: &[u8; 32]) -> Secret<[u8; 32]> {
    Secret::new(MontgomeryPoint(*point).mul_clamped(*scalar).0)
}

/// Multiplies by the low 255 bits of `scalar`, as they are. The ladder uses only u-coordinates, so
/// it serves the twist as well as the curve.
pub(crate) fn ladder(scalar: &[u8; 32], u: &[u8; 32]) -> Secret<[u8; 32]> {
    // Only the counter ends this. An adapter such as `skip` would branch on each `Option<bool>`.
    let bits =
        (0..255).rev().map(|i| scalar.get(i / 8).is_some_and(|byte| byte >> (i % 8) & 1 == 1));
    Secret::new(MontgomeryPoint(*u).mul_bits_be(bits).0)
}

pub(crate) fn multiply_each(products: &mut [Block], factors: &[Block]) {
    for (product, factor) in products.iter_mut().zip(factors) {
        *product = field::multiply(product, factor, clmul);
    }
}

/// Carry-less multiplication from the integer kind. With only every fifth bit of each factor kept,
/// a column sums to at most 13, so its carries die out before the next column that counts.
fn clmul(a: u64, b: u64) -> u128 {
    const WORD: u64 = 0x1084_2108_4210_8421;
    const DOUBLE_WORD: u128 = (WORD as u128) << 65 | WORD as u128;

    let mut product = 0;
    for i in 0..5 {
        for j in 0..5 {
            let sparse = u128::from(a & WORD << i) * u128::from(b & WORD << j);
            product ^= sparse & DOUBLE_WORD << ((i + j) % 5);
        }
    }
    product
}
