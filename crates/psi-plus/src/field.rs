//! GF(2^256), modulo x^256 + x^10 + x^5 + x^2 + 1. Bit i of a block is the coefficient of x^i.
//!
//! Products are taken a slice at a time, so that the backend is chosen once for many.

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::ct::Block;

use crate::backend::multiply_each;

pub(crate) const ZERO: Block = [0; 4];
pub(crate) const ONE: Block = [0, 0, 0, 1];

pub(crate) fn add(a: &Block, b: &Block) -> Block {
    [a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]]
}

/// The product, given a carry-less multiplication of words.
#[expect(clippy::indexing_slicing, reason = "the loops' bounds are constants")]
#[expect(clippy::cast_possible_truncation, reason = "double words are split on purpose")]
#[expect(clippy::inline_always, reason = "it must take on its caller's target features")]
#[inline(always)]
pub(crate) fn multiply(a: &Block, b: &Block, clmul: impl Fn(u64, u64) -> u128) -> Block {
    // Most significant word first, as in a block.
    let mut wide = [0; 8];
    for i in 0..4 {
        for j in 0..4 {
            let product = clmul(a[i], b[j]);
            wide[i + j] ^= (product >> 64) as u64;
            wide[i + j + 1] ^= product as u64;
        }
    }
    // Fold from the top, so that what the first word spills into the fourth is folded in its turn.
    for i in 0..4 {
        let word = u128::from(wide[i]);
        let folded = word << 10 ^ word << 5 ^ word << 2 ^ word;
        wide[i + 3] ^= (folded >> 64) as u64;
        wide[i + 4] ^= folded as u64;
    }
    [wide[4], wide[5], wide[6], wide[7]]
}

/// Raises each element to the power 2^256 − 2, by Itoh and Tsujii's chain.
pub(crate) fn invert_each(elements: &[Block]) -> Secret<Vec<Block>> {
    let mut power = Secret::new(elements.to_vec());
    let mut scratch = power.clone();
    let mut square = |power: &mut [Block]| {
        scratch.copy_from_slice(power);
        multiply_each(power, &scratch);
    };
    // Each step takes the exponent from 2^k − 1 to 2^(2k+1) − 1.
    for k in [1, 3, 7, 15, 31, 63, 127] {
        let before = power.clone();
        (0..k).for_each(|_| square(&mut power));
        multiply_each(&mut power, &before);
        square(&mut power);
        multiply_each(&mut power, elements);
    }
    square(&mut power);
    power
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use tacita_core::{Prg, ct};

    use super::*;
    use crate::backend::portable;

    fn integer(block: &Block) -> BigUint {
        BigUint::from_bytes_be(&ct::to_bytes(block))
    }

    fn shift_and_add(a: &Block, b: &Block) -> BigUint {
        let modulus = BigUint::from(1u8) << 256 | BigUint::from(0x425u16);
        let (a, b) = (integer(a), integer(b));
        (0..256).rev().fold(BigUint::ZERO, |sum, bit| {
            let sum: BigUint = sum << 1;
            let sum = if sum.bit(256) { sum ^ &modulus } else { sum };
            if b.bit(bit) { sum ^ &a } else { sum }
        })
    }

    fn samples() -> Vec<Block> {
        let mut prg = Prg::new(&[1; 32]);
        let extremes = [ONE, [u64::MAX; 4], [1 << 63, 0, 0, 0], [u64::MAX, 0, 0, u64::MAX]];
        (0..40).map(|_| ct::to_block(&prg.bytes())).chain(extremes).collect()
    }

    #[test]
    fn both_backends_agree_with_shift_and_add() {
        #[cfg(target_arch = "x86_64")]
        let _ = tacita_kernels::detect_or_report!(Clmul);
        let samples = samples();
        for b in samples.iter().chain([&ZERO]) {
            let factors = alloc::vec![*b; samples.len()];
            let (mut chosen, mut twin) = (samples.clone(), samples.clone());
            multiply_each(&mut chosen, &factors);
            portable::multiply_each(&mut twin, &factors);
            assert_eq!(chosen, twin);
            for (product, a) in chosen.iter().zip(&samples) {
                assert_eq!(integer(product), shift_and_add(a, b));
            }
        }
    }

    /// This would fail, too, if the modulus were not irreducible.
    #[test]
    fn every_sample_has_an_inverse() {
        let mut products = invert_each(&samples());
        multiply_each(&mut products, &samples());
        assert!(products.iter().all(|product| *product == ONE));
    }
}
