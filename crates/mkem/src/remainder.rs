//! Long division in which both numbers are secret, and only their sizes are not.
//!
//! `crypto-bigint`'s constant-time form hides the divisor's size too, which makes it quadratic in the
//! dividend however short the quotient.

#![expect(clippy::cast_possible_truncation, reason = "double words are split on purpose")]
#![expect(clippy::indexing_slicing, reason = "every index follows from the two lengths")]

use alloc::vec;
use alloc::vec::Vec;

use crypto_bigint::{NonZero, U256};
use tacita_core::Secret;
use tacita_core::ct::{self, Mask};

/// `number` times 256^`shift`, modulo `modulus`, and as long as that. All are big-endian. The modulus
/// has more than 8 bytes, no leading zero, and no more bytes than the shifted number.
pub(crate) fn remainder(number: &[u8], shift: usize, modulus: &[u8]) -> Secret<Vec<u8>> {
    // Both are scaled until the divisor fills its top word.
    let len = modulus.len().div_ceil(8);
    let spare_bits = 8 * (8 * len - modulus.len()) + modulus[0].leading_zeros() as usize;
    let divisor = &words(modulus, spare_bits)[..len];
    let mut rest = words(number, 8 * shift + spare_bits);

    let reciprocal = reciprocal(divisor[len - 1], divisor[len - 2]);
    for place in (0..rest.len() - len).rev() {
        let (top, window) = (rest[place + len], &mut rest[place..place + len]);
        let digit = estimate([top, window[len - 1]], *reciprocal);

        let mut borrow = 0;
        for (word, factor) in window.iter_mut().zip(divisor) {
            let (low, high) = digit.carrying_mul(*factor, borrow);
            let (difference, under) = word.overflowing_sub(low);
            (*word, borrow) = (difference, high.wrapping_add(under.into()));
        }
        // The top word is now zero or, if the digit was too high, all ones.
        let (is_negative, mut carry) = (Mask::from_bit(top.wrapping_sub(borrow)), false);
        for (word, term) in window.iter_mut().zip(divisor) {
            let mut masked = [0];
            is_negative.xor(&mut masked, &[*term]);
            (*word, carry) = word.carrying_add(masked[0], carry);
        }
        rest[place + len] = 0;
    }

    let unscaled =
        rest[..=len].windows(2).rev().map(|pair| (join(pair[1], pair[0]) >> spare_bits) as u64);
    let bytes: Secret<Vec<_>> = unscaled.map(u64::to_be_bytes).collect();
    Secret::new(bytes.as_flattened()[8 * len - modulus.len()..].into())
}

/// A big-endian number times 2^`shift`, lowest word first. The top word is below 2^63.
fn words(number: &[u8], shift: usize) -> Secret<Vec<u64>> {
    let mut words = Secret::new(vec![0; shift / 64 + number.len().div_ceil(8) + 1]);
    for (bytes, place) in number.rchunks(8).zip(shift / 64..) {
        let word = bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let shifted = u128::from(word) << (shift % 64);
        words[place] |= shifted as u64;
        words[place + 1] = (shifted >> 64) as u64;
    }
    words
}

/// 2^255 − 1 over the divisor's top two words. The library uses no division instruction.
fn reciprocal(high: u64, low: u64) -> Secret<[u64; 2]> {
    let top = NonZero::new(U256::from_u128(join(high, low))).unwrap_or(NonZero::ONE);
    let quotient = ct::to_block(&(U256::MAX >> 1u32).div_rem(&top).0.to_be_bytes().into());
    Secret::new([quotient[2], quotient[3]])
}

/// The next digit of the quotient, or one more. The product is within 2^-60 of the exact ratio, and
/// is rounded to the nearest integer that fits in a word.
fn estimate([u1, u0]: [u64; 2], [v1, v0]: [u64; 2]) -> u64 {
    let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
    let ratio = product(u1, v1) + (product(u1, v0) >> 64) + (product(u0, v1) >> 64);
    let rounded = (ratio + (1 << 62)) >> 63;
    let mut digit = [rounded as u64];
    Mask::from_bit((rounded >> 64) as u64).assign(&mut digit, &[u64::MAX]);
    digit[0]
}

fn join(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use tacita_core::Prg;
    use tacita_core::rand_core::Rng;

    use super::*;

    /// Runs of zeros and ones bring out the extreme digits and the longest carries.
    fn sample(len: usize, prg: &mut Prg) -> BigUint {
        let word = |_| [0, 1, 1 << 63, u64::MAX, prg.next_u64()][prg.next_u32() as usize % 5];
        let bytes: Vec<u8> = (0..len.div_ceil(8)).map(word).flat_map(u64::to_be_bytes).collect();
        BigUint::from_bytes_be(&bytes[..len])
    }

    #[test]
    fn agrees_with_big_integers() {
        let prg = &mut Prg::new(&[1; 32]);
        for bits in (65..400).chain([1024, 3071, 3072, 3073]).cycle().take(3000) {
            let len = usize::div_ceil(bits, 8);
            let mut n = sample(len, prg) >> (8 * len - bits);
            n.set_bit(bits as u64 - 1, true);
            let multiple = &n * (sample(48, prg) + 2u8);
            for number in [&multiple - 1u8, multiple, &n - 1u8, sample(len + 48, prg)] {
                let (bytes, shift) = (number.to_bytes_be(), prg.next_u32() as usize % 2 * bits / 8);
                let padded = [vec![0; len.saturating_sub(bytes.len())], bytes].concat();
                let result = remainder(&padded, shift, &n.to_bytes_be());
                assert_eq!(result.len(), len);
                assert_eq!(BigUint::from_bytes_be(&result), (number << (8 * shift)) % &n);
            }
        }
    }
}
