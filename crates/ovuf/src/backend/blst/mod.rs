//! The curve on blst.
//!
//! Every blst function here reads and writes only the objects that it is given, and accepts any field
//! elements below the modulus. That is all that these types can hold.

mod decompress;
mod field;
mod fixed_base;
mod lanes;
mod quad;
#[cfg(test)]
mod tests;
mod unblind;
mod weighted;
#[cfg(target_arch = "x86_64")]
mod x86;

use alloc::vec;
use alloc::vec::Vec;
use core::ptr;

use blst::{BLST_ERROR, blst_fp12, blst_p1, blst_p1_affine, blst_p2, blst_p2_affine};
use tacita_core::Secret;
use tacita_core::ct::Mask;
use zeroize::DefaultIsZeroes;

use self::field::Fp;
use super::{Curve, G1_LEN, G2_LEN, windows};
use crate::scalar::Scalar;

const SCALAR_BITS: usize = 255;

pub(crate) struct Blst;

/// Calls a function with the fastest quads that the CPU has, as its first argument.
macro_rules! with_quads {
    ($function:path, $($argument:expr),*) => {{
        #[cfg(target_arch = "x86_64")]
        if let Some(cpu) = x86::Ifma::detect() {
            return $function(cpu, $($argument),*);
        } else if let Some(cpu) = x86::Avx2::detect() {
            return $function(cpu, $($argument),*);
        }
        $function(quad::Serial, $($argument),*)
    }};
}

/// Laid out as `blst_p1_affine`.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, align(32))]
pub(crate) struct Affine {
    x: Fp,
    y: Fp,
}

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct Sum(blst_p1);

impl DefaultIsZeroes for Affine {}
impl DefaultIsZeroes for Sum {}

const _: () = assert!(size_of::<Affine>() == size_of::<blst_p1_affine>());

impl Affine {
    fn as_ptr(&self) -> *const blst_p1_affine {
        ptr::from_ref(self).cast()
    }

    fn negated(mut self) -> Self {
        self.y.negate_if(Mask::TRUE);
        self
    }
}

impl From<blst_p1_affine> for Affine {
    fn from(point: blst_p1_affine) -> Self {
        Self { x: Fp(point.x), y: Fp(point.y) }
    }
}

impl Curve for Blst {
    type Affine = Affine;
    type Sum = Sum;
    type G2 = blst_p2_affine;

    fn generator() -> Affine {
        // SAFETY: the pointer is to a constant.
        unsafe { *blst::blst_p1_affine_generator() }.into()
    }

    fn decode(bytes: &[u8; G1_LEN]) -> Option<Affine> {
        let mut point = blst_p1_affine::default();
        // SAFETY: a compressed point has 48 bytes.
        let valid = unsafe {
            blst::blst_p1_uncompress(&raw mut point, bytes.as_ptr()) == BLST_ERROR::BLST_SUCCESS
                && !blst::blst_p1_affine_is_inf(&raw const point)
                && blst::blst_p1_affine_in_g1(&raw const point)
        };
        valid.then(|| point.into())
    }

    fn encode(point: &Affine) -> [u8; G1_LEN] {
        let mut bytes = [0; G1_LEN];
        // SAFETY: a compressed point has 48 bytes.
        unsafe { blst::blst_p1_affine_compress(bytes.as_mut_ptr(), point.as_ptr()) };
        bytes
    }

    fn add(sum: &Sum, point: &Affine) -> Sum {
        let mut out = blst_p1::default();
        // SAFETY: each pointer is to a live object of its type.
        unsafe {
            blst::blst_p1_add_or_double_affine(&raw mut out, &raw const sum.0, point.as_ptr());
        }
        Sum(out)
    }

    fn double(sum: &Sum) -> Sum {
        let mut out = blst_p1::default();
        // SAFETY: each pointer is to a live object of its type.
        unsafe { blst::blst_p1_double(&raw mut out, &raw const sum.0) };
        Sum(out)
    }

    fn normalize(sums: &[Sum]) -> Secret<Vec<Affine>> {
        let mut points = Secret::new(vec![Affine::default(); sums.len()]);
        // A null second pointer says that the first is to an array.
        let list = [sums.as_ptr().cast(), ptr::null()];
        // SAFETY: both arrays have `sums.len()` entries, laid out as blst's types.
        unsafe { blst::blst_p1s_to_affine(points.as_mut_ptr().cast(), list.as_ptr(), sums.len()) };
        points
    }

    fn multiply(point: &Affine, scalar: &Scalar) -> Sum {
        let (mut out, bytes) = (blst_p1::default(), Secret::new(scalar.to_bytes()));
        let out_ptr = &raw mut out;
        // SAFETY: the scalar has room for its bits, and the output may be the input.
        unsafe {
            blst::blst_p1_from_affine(out_ptr, point.as_ptr());
            blst::blst_p1_mult(out_ptr, out_ptr, bytes.as_ptr(), SCALAR_BITS);
        }
        Sum(out)
    }

    fn multiply_generator(scalars: &[Scalar]) -> Secret<Vec<Affine>> {
        with_quads!(fixed_base::multiply, scalars)
    }

    fn unblind(encoded: &[[u8; G1_LEN]], scalars: &[Scalar]) -> Option<Secret<Vec<Affine>>> {
        with_quads!(unblind::multiply, encoded, scalars)
    }

    fn weighted_sums(
        points: &[Affine],
        short: &[Scalar],
        full: &[Scalar],
        mask: &Scalar,
    ) -> [Sum; 2] {
        with_quads!(weighted::sums, points, short, full, mask)
    }

    fn g2_decode(bytes: &[u8; G2_LEN]) -> Option<blst_p2_affine> {
        let mut point = blst_p2_affine::default();
        // SAFETY: a compressed point has 96 bytes.
        let valid = unsafe {
            blst::blst_p2_uncompress(&raw mut point, bytes.as_ptr()) == BLST_ERROR::BLST_SUCCESS
                && !blst::blst_p2_affine_is_inf(&raw const point)
                && blst::blst_p2_affine_in_g2(&raw const point)
        };
        valid.then_some(point)
    }

    fn g2_encode(point: &blst_p2_affine) -> [u8; G2_LEN] {
        let mut bytes = [0; G2_LEN];
        // SAFETY: a compressed point has 96 bytes.
        unsafe { blst::blst_p2_affine_compress(bytes.as_mut_ptr(), point) };
        bytes
    }

    fn g2_combine(a: &Scalar, term: Option<(&blst_p2_affine, &Scalar)>) -> blst_p2_affine {
        let mut sum = g2_multiply(&g2_generator(), a);
        let term = term.map(|(point, b)| g2_multiply(point, b)).unwrap_or_default();
        let (mut out, sum) = (blst_p2_affine::default(), &raw mut sum);
        // SAFETY: each pointer is to a live object of its type, and an output may be an input.
        unsafe {
            blst::blst_p2_add_or_double(sum, sum, &raw const term);
            blst::blst_p2_to_affine(&raw mut out, sum);
        }
        out
    }

    fn pairings_cancel(a: &Affine, key: &blst_p2_affine, b: &Affine) -> bool {
        let [a, b] = [a, b].map(|point| blst_p1_affine { x: point.x.0, y: point.y.0 });
        let product = blst_fp12::miller_loop(key, &a) * blst_fp12::miller_loop(&g2_generator(), &b);
        // The default is one.
        product.final_exp() == blst_fp12::default()
    }
}

#[cfg(fuzzing)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused, reason = "there is no kernel to compare"))]
pub(crate) fn compare_quads(elements: &[[[u8; 48]; 4]; 2]) {
    fn compare(quads: Option<impl quad::Quads>, elements: &[[[u8; 48]; 4]; 2]) {
        let Some(quads) = quads else { return };
        let [a, b] = &elements.map(|quad| quad.each_ref().map(Fp::from_bytes));
        let fast = quad::every_operation(&quads.pack(a.each_ref()), &quads.pack(b.each_ref()));
        assert!(fast == quad::every_operation(a, b));
    }
    #[cfg(target_arch = "x86_64")]
    {
        compare(x86::Avx2::detect(), elements);
        compare(x86::Ifma::detect(), elements);
    }
}

fn g2_generator() -> blst_p2_affine {
    // SAFETY: the pointer is to a constant.
    unsafe { *blst::blst_p2_affine_generator() }
}

fn g2_multiply(point: &blst_p2_affine, scalar: &Scalar) -> blst_p2 {
    let (mut out, bytes) = (blst_p2::default(), Secret::new(scalar.to_bytes()));
    let out_ptr = &raw mut out;
    // SAFETY: the scalar has room for its bits, and the output may be the input.
    unsafe {
        blst::blst_p2_from_affine(out_ptr, point);
        blst::blst_p2_mult(out_ptr, out_ptr, bytes.as_ptr(), SCALAR_BITS);
    }
    out
}

/// Sets `point` to `digit * P`, from the multiples P, 3P, 5P and so on. It reads them all.
#[inline]
fn select(point: &mut Affine, odd_multiples: &[Affine], digit: i8) {
    let (wanted, negative) = windows::locate(digit);
    *point = scan(odd_multiples, wanted);
    point.y.negate_if(negative);
}

#[inline]
fn scan(table: &[Affine], wanted: u8) -> Affine {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = x86::Ifma::detect() {
        return cpu.scan(table, wanted);
    } else if let Some(cpu) = x86::Avx2::detect() {
        return cpu.scan(table, wanted);
    }
    scan_portable(table, wanted)
}

fn scan_portable(table: &[Affine], wanted: u8) -> Affine {
    let mut point = Affine::default();
    for (entry, index) in table.iter().zip(0..) {
        let keep = Mask::equal(&[index], &[wanted.into()]);
        keep.xor(&mut point.x.0.l, &entry.x.0.l);
        keep.xor(&mut point.y.0.l, &entry.y.0.l);
    }
    point
}
