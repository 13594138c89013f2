//! Decompressing many public points, with four square roots at a time.

use alloc::vec::Vec;
use core::array;

use super::quad::{Quad, Quads, fours};
use super::{Affine, Blst, Fp};
use crate::backend::{Curve, G1_LEN};

/// (p + 1) / 4, most significant word first. A square to this power is one of its roots.
const EXPONENT: [u64; 6] = [
    0x0680_447a_8e5f_f9a6,
    0x92c6_e9ed_90d2_eb35,
    0xd91d_d2e1_3ce1_44af,
    0xd9cc_34a8_3dac_3d89,
    0x07aa_ffff_ac54_ffff,
    0xee7f_bfff_ffff_eaab,
];
const FLAGS: u8 = 0xe0;

/// Takes any points of the curve but the identity, in or out of the subgroup.
pub(super) fn points_vartime(quads: impl Quads, encoded: &[[u8; G1_LEN]]) -> Option<Vec<Affine>> {
    let b = &Fp::from_word(4);
    let candidates = fours(encoded.iter().copied()).flat_map(|encoded| {
        let xs = encoded.map(|mut bytes| {
            bytes[0] &= !FLAGS;
            Fp::from_bytes(&bytes)
        });
        let squares = xs.each_ref().map(|x| &(&x.squared() * x) + b);
        let roots = root(quads, &quads.pack(squares.each_ref())).unpack();
        (xs.into_iter().zip(roots).zip(squares))
            .map(|((x, y), square)| (y.squared() == square).then_some(Affine { x, y }))
    });
    // Encoding a point again checks the flags and the range of x, and picks the root.
    (candidates.zip(encoded))
        .map(|(point, bytes)| {
            [point?, point?.negated()].into_iter().find(|point| Blst::encode(point) == *bytes)
        })
        .collect()
}

fn root<Q: Quads>(quads: Q, square: &Q::Quad) -> Q::Quad {
    let mut power = quads.splat(&Fp::from_word(1));
    let (mut root, mut scratch) = (power, power);
    let powers: [_; 15] = array::from_fn(|_| {
        power.multiply(square);
        power
    });
    let bytes = EXPONENT.into_iter().flat_map(u64::to_be_bytes);
    for digit in bytes.flat_map(|byte| [byte >> 4, byte & 15]) {
        for _ in 0..2 {
            scratch.set_square(&root);
            root.set_square(&scratch);
        }
        if let Some(power) = usize::from(digit).checked_sub(1).and_then(|index| powers.get(index)) {
            root.multiply(power);
        }
    }
    root
}
