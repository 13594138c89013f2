//! Integers modulo q, the order of BLS12-381's groups.

use alloc::vec::Vec;
use core::array;

pub(crate) use bls12_381::Scalar;
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use tacita_core::ct::Mask;
use tacita_core::{Prg, Secret, Transcript};

use crate::{DecodeError, labels};

pub(crate) const LEN: usize = 32;

/// q, least significant word first.
const ORDER: [u64; 4] =
    [0xffff_ffff_0000_0001, 0x53bd_a402_fffe_5bfe, 0x3339_d808_09a1_d805, 0x73ed_a753_299d_7d48];

const INVALID: DecodeError = DecodeError::InvalidField("scalar");

/// An integer of about 384 bits whose carries are still to do: the sum of `self[k] * 2^(64k)`.
pub(crate) type Wide = [i128; 6];
/// The same modulo q, in plain words.
pub(crate) type Long = [u64; 7];

/// Reduces 512 bits. From 256, the bias of a few hundred pads would expose the value under them.
pub(crate) fn random(prg: &mut Prg) -> Scalar {
    Scalar::from_bytes_wide(&prg.bytes())
}

pub(crate) fn random_vector(count: usize, prg: &mut Prg) -> Secret<Vec<Scalar>> {
    (0..count).map(|_| random(prg)).collect()
}

pub(crate) fn hash(transcript: &Transcript) -> Scalar {
    let mut wide = Secret::new([0; 64]);
    for (half, label) in wide.as_chunks_mut().0.iter_mut().zip([labels::LOW, labels::HIGH]) {
        *half = *transcript.secret(label);
    }
    Scalar::from_bytes_wide(&wide)
}

pub(crate) fn decode(bytes: &[u8; LEN]) -> Result<Scalar, DecodeError> {
    Scalar::from_bytes(bytes).into_option().ok_or(INVALID)
}

/// [`decode`], for a scalar that will join a [`Wide`].
pub(crate) fn decode_words_vartime(bytes: &[u8; LEN]) -> Result<[u64; 4], DecodeError> {
    let words = words(bytes);
    words.iter().rev().lt(ORDER.iter().rev()).then_some(words).ok_or(INVALID)
}

/// Least significant first.
pub(crate) fn words(bytes: &[u8; LEN]) -> [u64; 4] {
    let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
    array::from_fn(|_| words.next().unwrap_or(0))
}

/// Does the carries. Each term must be under 2^120 in size.
#[inline]
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "takes the low word")]
pub(crate) fn carry(wide: &Wide) -> Long {
    // Adding q * 2^192 makes the sum positive.
    let [a, b, c, d] = ORDER;
    let (mut words, mut carry) = ([0, 0, 0, a, b, c, d], 0);
    for (word, term) in words.iter_mut().zip(wide.iter().chain(&[0])) {
        carry += term + i128::from(*word);
        *word = carry as u64;
        carry >>= 64;
    }
    words
}

#[inline]
pub(crate) fn reduce(wide: &Wide) -> Scalar {
    let mut bytes = [0; 64];
    for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(carry(wide)) {
        *bytes = word.to_le_bytes();
    }
    Scalar::from_bytes_wide(&bytes)
}

pub(crate) fn dot(a: &[Scalar], b: &[Scalar]) -> Scalar {
    debug_assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(crate) fn is_zero(scalar: &Scalar) -> Mask {
    equal(scalar, &Scalar::zero())
}

pub(crate) fn equal(a: &Scalar, b: &Scalar) -> Mask {
    Mask::from_bit(a.ct_eq(b).unwrap_u8().into())
}

pub(crate) fn select(condition: Mask, if_true: &Scalar, if_false: &Scalar) -> Scalar {
    Scalar::conditional_select(if_false, if_true, Choice::from(u8::from(condition.to_bit() == 1)))
}

/// Inverts all for the price of one. A zero becomes one, and the result says if there was any.
pub(crate) fn invert_all(scalars: &mut [Scalar]) -> Mask {
    let (mut product, mut any_zero) = (Scalar::one(), Mask::FALSE);
    let earlier: Secret<Vec<Scalar>> = (scalars.iter_mut())
        .map(|scalar| {
            let (zero, earlier) = (is_zero(scalar), product);
            any_zero = any_zero | zero;
            *scalar = select(zero, &Scalar::one(), scalar);
            product *= *scalar;
            earlier
        })
        .collect();
    let mut inverse = product.invert().unwrap_or(Scalar::one());
    for (scalar, earlier) in scalars.iter_mut().zip(earlier.iter()).rev() {
        (*scalar, inverse) = (inverse * earlier, inverse * *scalar);
    }
    any_zero
}

#[cfg(test)]
mod tests {
    use num_bigint::BigInt;

    use super::*;

    fn order() -> BigInt {
        BigInt::from_signed_bytes_le(&(-Scalar::one()).to_bytes()) + 1
    }

    #[test]
    fn reduction_matches_big_integers() {
        let prg = &mut Prg::new(&[1; 32]);
        let random = (0..200).map(|_| array::from_fn(|_| i128::from_le_bytes(prg.bytes()) >> 7));
        for wide in random.chain([[0; 6], [-1; 6], [1 << 120; 6], [-1 << 120; 6]]) {
            let sum = wide.iter().rfold(BigInt::ZERO, |sum, &term| (sum << 64) + term);
            let expected = (sum % order() + order()) % order();
            assert_eq!(BigInt::from_signed_bytes_le(&reduce(&wide).to_bytes()), expected);
        }
    }

    #[test]
    fn both_decoders_stop_at_the_order() {
        for (offset, valid) in [(-1, true), (0, false), (1, false), (-1i128 << 64, true)] {
            let bytes = (order() + offset).to_signed_bytes_le().try_into().unwrap();
            assert_eq!(
                (decode(&bytes).is_ok(), decode_words_vartime(&bytes).is_ok()),
                (valid, valid)
            );
        }
    }

    #[test]
    fn a_zero_spoils_no_other_inverse() {
        let mut scalars = [2, 0, 3].map(Scalar::from);
        assert!(invert_all(&mut scalars).declassify());
        assert_eq!(scalars, [2, 1, 3].map(|n| Scalar::from(n).invert().unwrap()));
        assert!(!invert_all(&mut scalars).declassify());
    }
}
