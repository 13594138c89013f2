//! X25519 on four points at a time, one in each lane.

use alloc::vec::Vec;

use curve25519_dalek::scalar::clamp_integer;
use tacita_core::Secret;
use tacita_core::ct::Mask;
use tacita_kernels::cpu::Avx2;
use tacita_kernels::field25519::{self, Elements};

use crate::key_agreement;

/// (A − 2)/4.
const A24: u32 = 121_665;

pub(super) fn x25519_each(
    _: Avx2,
    scalar: &[u8; 32],
    points: &[[u8; 32]],
) -> Secret<Vec<[u8; 32]>> {
    let scalar = Secret::new(clamp_integer(*scalar));
    // SAFETY: the token proves that the CPU has AVX2.
    unsafe { field25519::map_to_quotients(points, &|u| ladder(&scalar, u)) }
}

/// RFC 7748, section 5, with its letters. The sum of two points does not depend on their order, so
/// in place of a swap it is enough to choose which one to double. The scalar is even.
#[target_feature(enable = "avx2")]
fn ladder(scalar: &[u8; 32], u: &Elements) -> (Elements, Elements) {
    let one = Elements::small::<1>();
    let (mut x2, mut z2, mut x3, mut z3) = (one, Elements::small::<0>(), *u, one);
    let mut previous = false;
    for bit in key_agreement::bits(scalar) {
        let swap = Mask::from_bit((bit ^ previous).into());
        previous = bit;

        let (a, b) = (&x2.plus(&z2), &x2.minus(&z2));
        let (c, d) = (&x3.plus(&z3), &x3.minus(&z3));
        let (da, cb) = (&d.times(a), &c.times(b));
        let (aa, bb) = (&a.or_if(swap, c).square(), &b.or_if(swap, d).square());
        let (e, difference) = (&aa.minus(bb), &da.minus(cb).square());
        x3 = da.plus(cb).square();
        x2 = aa.times(bb);
        z2 = e.times(&aa.plus_multiple(A24, e));
        z3 = u.times(difference);
    }
    (x2, z2)
}
