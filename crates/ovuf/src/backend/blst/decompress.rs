//! Decompressing many public points, with several square roots at a time.

use alloc::vec::Vec;

use super::field::Fp;
use super::g1::Affine;
use super::kernel::Kernel;
use crate::backend::G1_LEN;

/// The bits of a compressed point that are not part of x.
const FLAGS: u8 = 0xe0;

/// Takes any points of the curve but the identity, in or out of the subgroup.
pub(super) fn points_vartime(kernel: &dyn Kernel, encoded: &[[u8; G1_LEN]]) -> Option<Vec<Affine>> {
    let b = &Fp::from_word(4);
    let x = |&(mut bytes): &[u8; G1_LEN]| {
        bytes[0] &= !FLAGS;
        Fp::from_bytes(&bytes)
    };
    let xs: Vec<_> = encoded.iter().map(x).collect();
    let squares: Vec<_> = xs.iter().map(|x| &(&x.squared() * x) + b).collect();
    let ys = kernel.square_roots(&squares).into_iter().zip(squares);
    let points = encoded.iter().zip(xs).zip(ys).map(|((bytes, x), (y, square))| {
        let point = (y.squared() == square).then_some(Affine { x, y })?;
        // Encoding a point again checks the flags and the range of x, and picks the root.
        [point, point.negated()].into_iter().find(|point| point.encode() == *bytes)
    });
    points.collect()
}
