//! The base field, on blst.

use core::ops::{Add, Mul, Sub};

use blst::blst_fp;
use tacita_core::ct::Mask;
use zeroize::DefaultIsZeroes;

/// p, least significant word first.
#[cfg(any(test, target_arch = "x86_64"))]
pub(super) const MODULUS: [u64; 6] = [
    0xb9fe_ffff_ffff_aaab,
    0x1eab_fffe_b153_ffff,
    0x6730_d2a0_f6b0_f624,
    0x6477_4b84_f385_12bf,
    0x4b1b_a7b6_434b_acd7,
    0x1a01_11ea_397f_e69a,
];

/// An element x, held as x · 2^384 modulo p.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(transparent)]
pub(super) struct Fp(pub(super) blst_fp);

impl DefaultIsZeroes for Fp {}

impl Fp {
    pub(super) fn from_words(words: [u64; 6]) -> Self {
        let mut element = Self::default();
        // SAFETY: the function reads six words.
        unsafe { blst::blst_fp_from_uint64(&raw mut element.0, words.as_ptr()) };
        element
    }

    pub(super) fn from_word(word: u64) -> Self {
        Self::from_words([word, 0, 0, 0, 0, 0])
    }

    /// Reduces a big-endian number.
    pub(super) fn from_bytes(bytes: &[u8; 48]) -> Self {
        let mut element = Self::default();
        // SAFETY: the function reads 48 bytes.
        unsafe { blst::blst_fp_from_bendian(&raw mut element.0, bytes.as_ptr()) };
        element
    }

    pub(super) fn is_zero(&self) -> Mask {
        Mask::equal(&self.0.l, &[0; 6])
    }

    #[inline]
    pub(super) fn squared(&self) -> Self {
        let mut square = Self::default();
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_sqr(&raw mut square.0, &raw const self.0) };
        square
    }

    /// That of zero is zero.
    pub(super) fn inverse(&self) -> Self {
        let mut inverse = Self::default();
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_inverse(&raw mut inverse.0, &raw const self.0) };
        inverse
    }

    #[inline]
    pub(super) fn negate_if(&mut self, condition: Mask) {
        let this = &raw mut self.0;
        // SAFETY: the pointer is to a live element, and the output may be the input.
        unsafe { blst::blst_fp_cneg(this, this, condition.to_bit() == 1) };
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $function:ident) => {
        impl $trait for &Fp {
            type Output = Fp;

            #[inline]
            fn $method(self, other: Self) -> Fp {
                let mut result = Fp::default();
                // SAFETY: each pointer is to a live element.
                unsafe {
                    blst::$function(&raw mut result.0, &raw const self.0, &raw const other.0)
                };
                result
            }
        }
    };
}

operator!(Add, add, blst_fp_add);
operator!(Sub, sub, blst_fp_sub);
operator!(Mul, mul, blst_fp_mul);
