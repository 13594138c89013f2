//! One scalar times four Ed25519 keys at a time, one in each lane.

use alloc::vec::Vec;

use curve25519_dalek::scalar::clamp_integer;
use tacita_core::Secret;
use tacita_core::ct::Mask;
use tacita_kernels::cpu::Avx2;
use tacita_kernels::field25519::{self, Elements, Factors};

/// The curve's d is −`D`/(`D` + 1).
const D: u32 = 121_665;

/// The u-coordinate of each product. The keys are compressed Edwards points, not of small order.
pub(crate) fn multiply(_: Avx2, scalar: &[u8; 32], keys: &[[u8; 32]]) -> Secret<Vec<[u8; 32]>> {
    let scalar = Secret::new(clamp_integer(*scalar));
    // SAFETY: the token proves that the CPU has AVX2.
    unsafe { field25519::map_to_quotients(keys, &|y| ladder(&scalar, y)) }
}

/// A ladder from the key's own y-coordinate, which spares the division that would give
/// u = (1 + y)/(1 − y). Inside it a point is y = Y/Z, and each step yields u as a fraction.
#[target_feature(enable = "avx2")]
fn ladder(scalar: &[u8; 32], y: &Elements) -> (Elements, Elements) {
    let one = Elements::small::<1>();
    let (above, below) = (&one.plus(y), &one.minus(y));
    // The two points differ by the key. They start as the identity and the key itself.
    let mut doubled = (one, Elements::small::<0>());
    let mut added = (above.times(&one), below.times(&one));

    let mut previous = 0;
    for position in (0..255).rev() {
        let bit = scalar[position / 8] >> (position % 8);
        let other = Mask::from_bit((bit ^ previous).into());
        previous = bit;

        let (y0, z0) = (&doubled.0.minus(&doubled.1), &doubled.0.plus(&doubled.1));
        let (y1, z1) = (&added.0.minus(&added.1), &added.0.plus(&added.1));
        let (left, right) = (&y1.times(z0), &y0.times(z1));
        added.0 = left.plus(right).square().times(below);
        added.1 = left.minus(right).square().times(above);
        doubled = double(&y0.or_if(other, y1), &z0.or_if(other, z1));
    }
    // A clamped scalar is even, so the last step doubled its way to the product.
    doubled
}

#[inline]
#[target_feature(enable = "avx2")]
fn double(y: &Factors, z: &Factors) -> (Elements, Elements) {
    let (yy, zz) = (&y.square(), &z.square());
    let gap = &zz.minus(yy);
    (yy.times(zz), gap.times(&zz.plus_multiple(D, gap)))
}
