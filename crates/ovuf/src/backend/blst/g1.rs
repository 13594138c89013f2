//! Single points of G1, on blst.

use alloc::vec;
use alloc::vec::Vec;
use core::ptr;

use blst::{BLST_ERROR, blst_p1, blst_p1_affine};
use tacita_core::Secret;
use tacita_core::ct::Mask;
use zeroize::DefaultIsZeroes;

use super::field::Fp;
use crate::backend::G1_LEN;
use crate::scalar::{self, Scalar};

/// A point (x, y), laid out as `blst_p1_affine`. It is aligned for the vector loads of a table scan.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, align(32))]
pub(crate) struct Affine {
    pub(super) x: Fp,
    pub(super) y: Fp,
}

/// A point in Jacobian coordinates. The default is the identity.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct Sum(blst_p1);

impl DefaultIsZeroes for Affine {}
impl DefaultIsZeroes for Sum {}

const _: () = assert!(size_of::<Affine>() == size_of::<blst_p1_affine>());

impl Affine {
    pub(super) fn generator() -> Self {
        // SAFETY: the pointer is to a constant.
        unsafe { *blst::blst_p1_affine_generator() }.into()
    }

    /// Refuses the identity, and any point outside the subgroup.
    pub(super) fn decode(bytes: &[u8; G1_LEN]) -> Option<Self> {
        let mut point = blst_p1_affine::default();
        // SAFETY: a compressed point has 48 bytes.
        let valid = unsafe {
            blst::blst_p1_uncompress(&raw mut point, bytes.as_ptr()) == BLST_ERROR::BLST_SUCCESS
                && !blst::blst_p1_affine_is_inf(&raw const point)
                && blst::blst_p1_affine_in_g1(&raw const point)
        };
        valid.then(|| point.into())
    }

    pub(super) fn encode(&self) -> [u8; G1_LEN] {
        let mut bytes = [0; G1_LEN];
        // SAFETY: a compressed point has 48 bytes.
        unsafe { blst::blst_p1_affine_compress(bytes.as_mut_ptr(), self.as_ptr()) };
        bytes
    }

    pub(super) fn multiply(&self, scalar: &Scalar) -> Sum {
        let (mut out, bytes) = (blst_p1::default(), Secret::new(scalar.to_bytes()));
        let out_ptr = &raw mut out;
        // SAFETY: the scalar has room for its bits, and the output may be the input.
        unsafe {
            blst::blst_p1_from_affine(out_ptr, self.as_ptr());
            blst::blst_p1_mult(out_ptr, out_ptr, bytes.as_ptr(), scalar::BITS);
        }
        Sum(out)
    }

    pub(super) fn negated(mut self) -> Self {
        self.y.negate_if(Mask::TRUE);
        self
    }

    fn as_ptr(&self) -> *const blst_p1_affine {
        ptr::from_ref(self).cast()
    }
}

impl Sum {
    /// The formula is complete: the point may be this one, or its negative.
    pub(super) fn add(&self, point: &Affine) -> Self {
        let mut out = blst_p1::default();
        // SAFETY: each pointer is to a live object of its type.
        unsafe {
            blst::blst_p1_add_or_double_affine(&raw mut out, &raw const self.0, point.as_ptr());
        }
        Self(out)
    }

    pub(super) fn double(&self) -> Self {
        let mut out = blst_p1::default();
        // SAFETY: each pointer is to a live object of its type.
        unsafe { blst::blst_p1_double(&raw mut out, &raw const self.0) };
        Self(out)
    }
}

impl From<blst_p1_affine> for Affine {
    fn from(point: blst_p1_affine) -> Self {
        Self { x: Fp(point.x), y: Fp(point.y) }
    }
}

/// Makes the sums affine, with one inversion among them.
pub(super) fn normalize(sums: &[Sum]) -> Secret<Vec<Affine>> {
    let mut points = Secret::new(vec![Affine::default(); sums.len()]);
    // A null second pointer says that the first is to an array.
    let list = [sums.as_ptr().cast(), ptr::null()];
    // SAFETY: both arrays have `sums.len()` entries, laid out as blst's types.
    unsafe { blst::blst_p1s_to_affine(points.as_mut_ptr().cast(), list.as_ptr(), sums.len()) };
    points
}
