//! Integers modulo q, the order of BLS12-381's groups.

use alloc::vec::Vec;
use core::array;

pub(crate) use bls12_381::Scalar;
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use tacita_core::ct::Mask;
use tacita_core::{Prg, Secret, Transcript};

use crate::{DecodeError, labels};

/// The bytes in a scalar.
pub(crate) const LEN: usize = 32;
/// The bits in q.
pub(crate) const BITS: usize = 255;

pub(crate) const INVALID: DecodeError = DecodeError::InvalidField("scalar");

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

/// Least significant first.
pub(crate) fn words(bytes: &[u8; LEN]) -> [u64; 4] {
    let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
    array::from_fn(|_| words.next().unwrap_or(0))
}

/// Takes `modulus` from `words` unless they are less. Both have the least significant word first.
#[inline]
pub(crate) fn subtract_if_fits<const N: usize>(words: &mut [u64; N], modulus: &[u64; N]) {
    let (mut less, mut borrow) = (*words, false);
    for (word, &modulus) in less.iter_mut().zip(modulus) {
        (*word, borrow) = word.borrowing_sub(modulus, borrow);
    }
    Mask::from_bit((!borrow).into()).assign(words, &less);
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

/// Inverts all for the price of one, by Montgomery's trick. A zero becomes one, and the result says if
/// there was any.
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
    use super::*;

    #[test]
    fn a_zero_spoils_no_other_inverse() {
        let mut scalars = [2, 0, 3].map(Scalar::from);
        assert!(invert_all(&mut scalars).declassify());
        assert_eq!(scalars, [2, 1, 3].map(|n| Scalar::from(n).invert().unwrap()));
        assert!(!invert_all(&mut scalars).declassify());
    }
}
