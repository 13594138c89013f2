//! The base field, on blst.
//!
//! Results are written in place. Returning them would copy words that were only just stored, and stall.

use blst::blst_fp;
use tacita_core::ct::Mask;

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(transparent)]
pub(super) struct Fp(pub(super) blst_fp);

impl Fp {
    pub(super) fn from_words(words: [u64; 6]) -> Self {
        let mut element = Self::default();
        // SAFETY: the function reads six words.
        unsafe { blst::blst_fp_from_uint64(&raw mut element.0, words.as_ptr()) };
        element
    }

    #[inline]
    pub(super) fn set_product(&mut self, a: &Self, b: &Self) {
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_mul(&raw mut self.0, &raw const a.0, &raw const b.0) };
    }

    #[inline]
    pub(super) fn set_square(&mut self, a: &Self) {
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_sqr(&raw mut self.0, &raw const a.0) };
    }

    #[inline]
    pub(super) fn set_sum(&mut self, a: &Self, b: &Self) {
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_add(&raw mut self.0, &raw const a.0, &raw const b.0) };
    }

    #[inline]
    pub(super) fn set_triple(&mut self, a: &Self) {
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_mul_by_3(&raw mut self.0, &raw const a.0) };
    }

    #[inline]
    pub(super) fn set_difference(&mut self, a: &Self, b: &Self) {
        // SAFETY: each pointer is to a live element.
        unsafe { blst::blst_fp_sub(&raw mut self.0, &raw const a.0, &raw const b.0) };
    }

    #[inline]
    pub(super) fn multiply(&mut self, other: &Self) {
        let this = &raw mut self.0;
        // SAFETY: each pointer is to a live element, and the output may be an input.
        unsafe { blst::blst_fp_mul(this, this, &raw const other.0) };
    }

    #[inline]
    pub(super) fn subtract(&mut self, other: &Self) {
        let this = &raw mut self.0;
        // SAFETY: each pointer is to a live element, and the output may be an input.
        unsafe { blst::blst_fp_sub(this, this, &raw const other.0) };
    }

    #[inline]
    pub(super) fn negate_if(&mut self, condition: Mask) {
        let this = &raw mut self.0;
        // SAFETY: the pointer is to a live element, and the output may be the input.
        unsafe { blst::blst_fp_cneg(this, this, condition.to_bit() == 1) };
    }

    pub(super) fn invert(&mut self) {
        let this = &raw mut self.0;
        // SAFETY: the pointer is to a live element, and the output may be the input.
        unsafe { blst::blst_fp_inverse(this, this) };
    }
}
