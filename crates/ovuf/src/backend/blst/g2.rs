//! Points of G2 and the pairing, on blst.

use blst::{BLST_ERROR, blst_fp12, blst_p1_affine, blst_p2, blst_p2_affine};
use tacita_core::Secret;

use super::g1::Affine;
use crate::backend::G2_LEN;
use crate::scalar::{self, Scalar};

/// Refuses the identity, and any point outside the subgroup.
pub(super) fn decode(bytes: &[u8; G2_LEN]) -> Option<blst_p2_affine> {
    let mut point = blst_p2_affine::default();
    // SAFETY: a compressed point has 96 bytes.
    let valid = unsafe {
        blst::blst_p2_uncompress(&raw mut point, bytes.as_ptr()) == BLST_ERROR::BLST_SUCCESS
            && !blst::blst_p2_affine_is_inf(&raw const point)
            && blst::blst_p2_affine_in_g2(&raw const point)
    };
    valid.then_some(point)
}

pub(super) fn encode(point: &blst_p2_affine) -> [u8; G2_LEN] {
    let mut bytes = [0; G2_LEN];
    // SAFETY: a compressed point has 96 bytes.
    unsafe { blst::blst_p2_affine_compress(bytes.as_mut_ptr(), point) };
    bytes
}

/// `a * g2`, plus `b * P` if there is a term `(P, b)`.
pub(super) fn combine(a: &Scalar, term: Option<(&blst_p2_affine, &Scalar)>) -> blst_p2_affine {
    let mut sum = multiply(&generator(), a);
    let term = term.map(|(point, b)| multiply(point, b)).unwrap_or_default();
    let (mut out, sum) = (blst_p2_affine::default(), &raw mut sum);
    // SAFETY: each pointer is to a live object of its type, and an output may be an input.
    unsafe {
        blst::blst_p2_add_or_double(sum, sum, &raw const term);
        blst::blst_p2_to_affine(&raw mut out, sum);
    }
    out
}

/// Whether `e(a, key) * e(b, g2) = 1`, with one final exponentiation.
pub(super) fn pairings_cancel(a: &Affine, key: &blst_p2_affine, b: &Affine) -> bool {
    let [a, b] = [a, b].map(|point| blst_p1_affine { x: point.x.0, y: point.y.0 });
    let product = blst_fp12::miller_loop(key, &a) * blst_fp12::miller_loop(&generator(), &b);
    // The default is one.
    product.final_exp() == blst_fp12::default()
}

fn generator() -> blst_p2_affine {
    // SAFETY: the pointer is to a constant.
    unsafe { *blst::blst_p2_affine_generator() }
}

fn multiply(point: &blst_p2_affine, scalar: &Scalar) -> blst_p2 {
    let (mut out, bytes) = (blst_p2::default(), Secret::new(scalar.to_bytes()));
    let out_ptr = &raw mut out;
    // SAFETY: the scalar has room for its bits, and the output may be the input.
    unsafe {
        blst::blst_p2_from_affine(out_ptr, point);
        blst::blst_p2_mult(out_ptr, out_ptr, bytes.as_ptr(), scalar::BITS);
    }
    out
}
