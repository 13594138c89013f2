//! Decompressing many public points, with four square roots at a time.

use alloc::vec::Vec;

use super::field::Fp;
use super::g1::Affine;
use super::kernel::Kernel;
use super::quad::fours;
use crate::backend::G1_LEN;

/// The bits of a compressed point that are not part of x.
const FLAGS: u8 = 0xe0;

/// Takes any points of the curve but the identity, in or out of the subgroup.
pub(super) fn points_vartime(kernel: &dyn Kernel, encoded: &[[u8; G1_LEN]]) -> Option<Vec<Affine>> {
    let b = &Fp::from_word(4);
    let mut points = Vec::with_capacity(encoded.len().next_multiple_of(4));
    for group in fours(encoded) {
        let xs = group.map(|&(mut bytes)| {
            bytes[0] &= !FLAGS;
            Fp::from_bytes(&bytes)
        });
        let squares = xs.each_ref().map(|x| &(&x.squared() * x) + b);
        let roots = kernel.square_roots(&squares);
        for ((bytes, x), (y, square)) in
            group.into_iter().zip(xs).zip(roots.into_iter().zip(squares))
        {
            let point = (y.squared() == square).then_some(Affine { x, y })?;
            // Encoding a point again checks the flags and the range of x, and picks the root.
            points
                .push([point, point.negated()].into_iter().find(|point| point.encode() == *bytes)?);
        }
    }
    points.truncate(encoded.len());
    Some(points)
}
