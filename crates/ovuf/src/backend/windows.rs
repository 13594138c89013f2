//! Constant-time multiplication by windows of odd, signed digits, on either backend.
//!
//! This is the regular signed-window recoding. No digit is zero, so every window costs one table scan and
//! one addition, and no term is ever the identity.

use alloc::vec::Vec;

use tacita_core::ct::Mask;

use crate::scalar::{self, Scalar};

/// The width of a window, unless the point is fixed.
pub(super) const WIDTH: usize = 5;
/// So many windows hold any scalar.
pub(super) const FULL: usize = 51;
/// So many windows hold an odd scalar of up to 130 bits.
pub(super) const SHORT: usize = 26;

/// How many odd multiples a window of this width needs.
pub(super) const fn entries(width: usize) -> usize {
    1 << (width - 1)
}

/// `base` times each window's weight: 1, 2^`widths[0]`, and so on.
pub(super) fn weights<S: Copy>(base: S, widths: &[usize], double: fn(&S) -> S) -> Vec<S> {
    let mut weight = base;
    (widths.iter())
        .map(|&width| {
            let next = shift(weight, width, double);
            core::mem::replace(&mut weight, next)
        })
        .collect()
}

/// Writes a scalar in odd digits, lowest first, each under 2^width in size.
///
/// Only an odd number has such digits. For an even k these are the digits of q - k, negated.
#[expect(clippy::cast_possible_truncation, reason = "a window has at most 7 bits")]
pub(super) fn digits<const N: usize>(scalar: &Scalar, widths: &[usize; N]) -> [i8; N] {
    let mut k = scalar::words(&scalar.to_bytes());
    let even = !Mask::from_bit(k[0]);
    // In -0 there is no q, so count from q - 1 and put the one back as the lowest bit of a digit.
    even.assign(&mut k, &scalar::words(&(-scalar - Scalar::one()).to_bytes()));
    let sign = 1 - 2 * even.to_bit().cast_signed();

    let (mut position, mut left) = (0, N);
    widths.map(|width| {
        let word = |index: usize| u128::from(k.get(index).copied().unwrap_or(0));
        let bits = (word(position / 64 + 1) << 64 | word(position / 64)) >> (position % 64);
        (position, left) = (position + width, left - 1);
        let odd = (bits as i64 & ((2 << width) - 1)) | 1;
        (sign * if left == 0 { odd } else { odd - (1 << width) }) as i8
    })
}

/// Where `digit * P` is among the odd multiples of P, and whether it must be negated.
#[inline]
pub(super) fn locate(digit: i8) -> (u8, Mask) {
    let sign = digit >> 7;
    ((digit ^ sign).cast_unsigned() >> 1, Mask::from_bit(sign.cast_unsigned().into()))
}

/// `sum` times 2^`bits`.
pub(super) fn shift<S>(sum: S, bits: usize, double: fn(&S) -> S) -> S {
    (0..bits).fold(sum, |sum, _| double(&sum))
}
