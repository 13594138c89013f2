//! Integers modulo q as plain words, and sums that are reduced only once.
//!
//! A session makes 96 shares for each item and uses each twice. Taking them in and out of a [`Scalar`]'s
//! Montgomery form would cost several times what those uses do.

#![expect(clippy::indexing_slicing, reason = "every index is within a fixed array")]

use zeroize::DefaultIsZeroes;

use crate::DecodeError;
use crate::scalar::{self, Scalar};

/// q, least significant word first.
const ORDER: [u64; 4] =
    [0xffff_ffff_0000_0001, 0x53bd_a402_fffe_5bfe, 0x3339_d808_09a1_d805, 0x73ed_a753_299d_7d48];
/// -1 / q, modulo 2^64.
const MINUS_INVERSE: u64 = 0xffff_fffe_ffff_ffff;
/// 2^256, 2^320 and so on, modulo q.
const POWERS: [[u64; 4]; 7] = [
    [0x0000_0001_ffff_fffe, 0x5884_b7fa_0003_4802, 0x998c_4fef_ecbc_4ff5, 0x1824_b159_acc5_056f],
    [0xc98d_a28e_0121_c884, 0xe6f4_f4a0_c736_3c67, 0xb2d6_ebc4_e92e_7df1, 0x19ae_5794_9d26_242a],
    [0xcf2a_b21b_f81f_712d, 0x9277_efb8_ac0a_600d, 0x7abb_e568_7369_510a, 0x2dbe_af1f_d484_3acb],
    [0x5947_6ebc_41b4_528f, 0xc5a3_0cb2_43fc_c152, 0x2b34_e639_40cc_bd72, 0x1e17_9025_ca24_7088],
    [0xc999_e990_f3f2_9c6d, 0x2b6c_edcb_8792_5c23, 0x05d3_1496_7254_398f, 0x0748_d9d9_9f59_ff11],
    [0x3441_71c0_bba8_7a71, 0x3c05_38d1_df7e_d1ca, 0x4aa1_8ade_7ed9_fe9f, 0x6364_3e57_0b40_94fb],
    [0x1659_4bab_0e2b_2d99, 0xd175_de09_b229_cf93, 0x9b51_5225_861d_b067, 0x0c93_dfc1_7944_64cd],
];

/// An integer of about 384 bits whose carries are still to do: the sum of `self[k] * 2^(64k)`.
pub(super) type Wide = [i128; 6];

/// An integer below q, least significant word first.
#[derive(Clone, Copy, Default)]
pub(super) struct Residue([u64; 4]);

impl DefaultIsZeroes for Residue {}

impl Residue {
    pub(super) fn new(scalar: &Scalar) -> Self {
        Self(scalar::words(&scalar.to_bytes()))
    }

    pub(super) fn decode_vartime(bytes: &[u8; scalar::LEN]) -> Result<Self, DecodeError> {
        let words = scalar::words(bytes);
        words.iter().rev().lt(ORDER.iter().rev()).then_some(Self(words)).ok_or(scalar::INVALID)
    }

    /// Each term must be under 2^120 in size.
    #[inline]
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "takes the low word"
    )]
    pub(super) fn from_wide(wide: &Wide) -> Self {
        // Adding q * 2^192 makes the sum positive.
        let [a, b, c, d] = ORDER;
        let (mut words, mut carry) = ([0, 0, 0, a, b, c, d], 0);
        for (word, term) in words.iter_mut().zip(wide.iter().chain(&[0])) {
            carry += term + i128::from(*word);
            *word = carry as u64;
            carry >>= 64;
        }
        Self::reduce(&words)
    }

    /// The sum of the products of fewer than 2^64 pairs.
    #[inline]
    pub(super) fn dot<'a>(pairs: impl Iterator<Item = (&'a Self, &'a Self)>) -> Self {
        let mut sum = [0; 9];
        for (a, b) in pairs {
            let mut product = [0; 9];
            for (power, &word) in a.0.iter().enumerate() {
                product[power + 4] = multiply_add(&mut product[power..], word, &b.0);
            }
            let mut carry = false;
            for (sum, word) in sum.iter_mut().zip(product) {
                (*sum, carry) = u64::carrying_add(*sum, word, carry);
            }
        }
        Self::reduce(&sum)
    }

    #[inline]
    pub(super) fn to_wide(self) -> Wide {
        let [a, b, c, d] = self.0;
        [a, b, c, d, 0, 0].map(i128::from)
    }

    pub(super) fn to_scalar(self) -> Scalar {
        Scalar::from_raw(self.0)
    }

    pub(super) fn to_bytes(self) -> [u8; scalar::LEN] {
        let mut bytes = [0; scalar::LEN];
        bytes.copy_from_slice(self.0.map(u64::to_le_bytes).as_flattened());
        bytes
    }

    /// Makes a number under 2^322 that is `words` times 2^128 modulo q. Two of Montgomery's steps then take
    /// that factor out, and leave less than q + 2^194.
    #[inline]
    fn reduce<const N: usize>(words: &[u64; N]) -> Self {
        const { assert!(N <= 2 + POWERS.len()) };
        let mut sum = [0, 0, words[0], words[1], 0, 0];
        for (&word, power) in words[2..].iter().zip(&POWERS) {
            let carry = multiply_add(&mut sum, word, power);
            add_at_word_4(&mut sum, carry);
        }
        for _ in 0..2 {
            let factor = sum[0].wrapping_mul(MINUS_INVERSE);
            let carry = multiply_add(&mut sum, factor, &ORDER);
            add_at_word_4(&mut sum, carry);
            sum = [sum[1], sum[2], sum[3], sum[4], sum[5], 0];
        }
        let [mut words @ .., _, _] = sum;
        scalar::subtract_if_fits(&mut words, &ORDER);
        Self(words)
    }
}

/// Adds `a * b` to the first four words of `sum`, and returns the fifth word of the result.
#[inline]
fn multiply_add(sum: &mut [u64], a: u64, b: &[u64; 4]) -> u64 {
    let mut carry = 0;
    for (sum, &b) in sum.iter_mut().zip(b) {
        (*sum, carry) = a.carrying_mul_add(b, *sum, carry);
    }
    carry
}

#[inline]
fn add_at_word_4([.., low, high]: &mut [u64; 6], word: u64) {
    let carry;
    (*low, carry) = low.overflowing_add(word);
    *high = high.wrapping_add(carry.into());
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;
    use core::{array, iter};

    use num_bigint::BigInt;
    use tacita_core::Prg;

    use super::*;

    fn order() -> BigInt {
        BigInt::from_signed_bytes_le(&(-Scalar::one()).to_bytes()) + 1
    }

    fn value(residue: Residue) -> BigInt {
        BigInt::from_signed_bytes_le(&residue.to_bytes())
    }

    #[test]
    fn reduction_matches_big_integers() {
        let prg = &mut Prg::new(&[1; 32]);
        let random = (0..200).map(|_| array::from_fn(|_| i128::from_le_bytes(prg.bytes()) >> 7));
        let small = [0, 1, -1].map(|term| [term, 0, 0, 0, 0, 0]);
        for wide in random.chain(small).chain([[-1; 6], [1 << 120; 6], [-1 << 120; 6]]) {
            let sum = wide.iter().rfold(BigInt::ZERO, |sum, &term| (sum << 64) + term);
            assert_eq!(value(Residue::from_wide(&wide)), (sum % order() + order()) % order());
        }
        assert_eq!(
            value(Residue::reduce(&[u64::MAX; 9])),
            ((BigInt::from(1) << 576) - 1) % order()
        );
    }

    #[test]
    fn a_dot_product_matches_reducing_at_each_step() {
        let prg = &mut Prg::new(&[1; 32]);
        let [a, b] = [(); 2].map(|()| {
            let random = (0..300).map(|_| scalar::random(prg));
            random.chain(iter::repeat_n(-Scalar::one(), 20_000)).collect::<Vec<_>>()
        });
        let [left, right] = [&a, &b].map(|all| all.iter().map(Residue::new).collect::<Vec<_>>());
        for len in [0, 1, 2, 300, a.len()] {
            let sum = Residue::dot(left.iter().zip(&right).take(len));
            assert_eq!(sum.to_scalar(), scalar::dot(&a[..len], &b[..len]));
        }
    }

    #[test]
    fn both_decoders_stop_at_the_order() {
        for (offset, valid) in [(-1, true), (0, false), (1, false), (-1i128 << 64, true)] {
            let bytes = (order() + offset).to_signed_bytes_le().try_into().unwrap();
            assert_eq!(scalar::decode(&bytes).is_ok(), valid);
            assert_eq!(Residue::decode_vartime(&bytes).is_ok(), valid);
        }
    }
}
