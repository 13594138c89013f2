//! One scalar times four points of P-256 at a time, one in each lane.

use alloc::vec::Vec;
use core::array;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Secret, scrubbed};
use tacita_kernels::cpu::Avx2;

use super::p256_field::Elements;
use crate::Error;

/// The curve is y² = x³ − 3x + b.
const B: Block =
    [0x5ac6_35d8_aa3a_93e7, 0xb3eb_bd55_7698_86bc, 0x651d_06b0_cc53_b0f6, 0x3bce_3c3e_27d2_604b];

/// (x/z², y/z³).
#[derive(Clone, Copy)]
struct Points {
    x: Elements,
    y: Elements,
    z: Elements,
}

/// The x-coordinate of each product. The points are on the curve, and the scalar is above zero and
/// below its order. Encodings are those of [`crate::curve`].
pub(crate) fn multiply(
    _: Avx2,
    scalar: &[u8],
    points: &[&[u8]],
) -> Result<Secret<Vec<[u8; 32]>>, Error> {
    let scalar = scalar.as_array().ok_or(Error::Fault)?;
    let points = points.iter().map(|point| point.get(1..)?.as_chunks().0.as_array());
    let points: Vec<_> = points.collect::<Option<_>>().ok_or(Error::Fault)?;
    scrubbed(|| {
        let mut products = Secret::new(Vec::with_capacity(points.len()));
        for four in points.chunks(4) {
            let lanes = array::from_fn(|lane| four[lane % four.len()]);
            // SAFETY: the token proves that the CPU has AVX2.
            let xs = unsafe { Points::new(lanes).multiply(scalar).checked_x() };
            products.extend_from_slice(&xs.ok_or(Error::Fault)?[..four.len()]);
        }
        Ok(products)
    })
}

impl Points {
    #[target_feature(enable = "avx2")]
    fn new(points: [&[[u8; 32]; 2]; 4]) -> Self {
        let [x, y] = [0, 1].map(|i| Elements::from_bytes(points.map(|point| &point[i])));
        Self { x, y, z: constant(&[0, 0, 0, 1]) }
    }

    /// Four bits at a time, from the top.
    ///
    /// Each sum is of 16k and d times a point of prime order, with d below 16 and 16k + d at most the
    /// scalar. So the two are never equal or opposite unless k or d is zero, and masks cover those.
    #[target_feature(enable = "avx2")]
    fn multiply(&self, scalar: &[u8; 32]) -> Self {
        let mut multiples = [*self; 15];
        for d in 2..=15 {
            multiples[d - 1] =
                if d % 2 == 0 { multiples[d / 2 - 1].double() } else { multiples[d - 2].add(self) };
        }

        let (mut total, mut started) = (*self, Mask::FALSE);
        for digit in scalar.iter().flat_map(|byte| [byte >> 4, byte & 15]) {
            let is: [_; 16] = array::from_fn(|d| Mask::equal(&[digit.into()], &[d as u64]));
            let shifted = &total.double().double().double().double();
            let term = &Self::pick(&is[1..], multiples.each_ref());
            let cases = [is[0], !is[0] & !started, !is[0] & started];
            total = Self::pick(&cases, [shifted, term, &shifted.add(term)]);
            started = started | !is[0];
        }
        total
    }

    /// `None` if a fault has taken any point off the curve.
    #[target_feature(enable = "avx2")]
    fn checked_x(&self) -> Option<[[u8; 32]; 4]> {
        let inverse = self.z.invert();
        let squared = inverse.square();
        let (x, y) = (self.x.times(&squared), self.y.times(&squared).times(&inverse));
        let b = y.square().minus(&x.square().minus(&constant(&[0, 0, 0, 3])).times(&x));
        let is_b = b.to_bytes().map(|b| Mask::equal(&ct::to_block(&b), &B));
        // Without a fault this is always true.
        (is_b[0] & is_b[1] & is_b[2] & is_b[3]).declassify().then(|| x.to_bytes())
    }

    #[target_feature(enable = "avx2")]
    fn double(&self) -> Self {
        let Self { x, y, z } = self;
        let (zz, two_yy) = (&z.square(), &y.square().twice());
        let third = &x.minus(zz).times(&x.combine::<1, 1>(zz));
        let (slope, four_xyy) = (&third.combine::<3, 0>(third), &x.twice().times(two_yy));
        let x = slope.square().combine::<1, -2>(four_xyy);
        Self {
            z: y.times(z).twice(),
            y: slope.times(&four_xyy.minus(&x)).combine::<1, -2>(&two_yy.square()),
            x,
        }
    }

    /// For points that are not equal, opposite or the identity.
    #[target_feature(enable = "avx2")]
    fn add(&self, other: &Self) -> Self {
        let (zz1, zz2) = (&self.z.square(), &other.z.square());
        let (u1, s1) = (&self.x.times(zz2), &self.y.times(&other.z).times(zz2));
        let h = &other.x.times(zz1).minus(u1);
        let r = &other.y.times(&self.z).times(zz1).minus(s1);
        let hh = &h.square();
        let (hhh, v) = (&hh.times(h), &hh.times(u1));
        let x = r.square().minus(hhh).combine::<1, -2>(v);
        Self {
            y: r.times(&v.minus(&x)).minus(&s1.times(hhh)),
            z: self.z.times(&other.z).times(h),
            x,
        }
    }

    #[target_feature(enable = "avx2")]
    fn pick<const N: usize>(masks: &[Mask], candidates: [&Self; N]) -> Self {
        Self {
            x: Elements::pick(masks, candidates.iter().map(|point| &point.x)),
            y: Elements::pick(masks, candidates.iter().map(|point| &point.y)),
            z: Elements::pick(masks, candidates.iter().map(|point| &point.z)),
        }
    }
}

#[target_feature(enable = "avx2")]
fn constant(number: &Block) -> Elements {
    Elements::from_bytes([&ct::to_bytes(number); 4])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::multiply_base;
    use crate::curve::{Curve, Nist};

    #[test]
    fn a_product_off_the_curve_is_a_fault() {
        let Some(cpu) = tacita_kernels::detect_or_report!(Avx2) else { return };
        let point = multiply_base(Curve::Nist(Nist::P256), &[1; 32]).unwrap();
        let mut damaged = point.clone();
        damaged[64] ^= 1;
        assert!(multiply(cpu, &[2; 32], &[&point[..]; 4]).is_ok());
        for lane in 0..4 {
            let mut points = [&point[..]; 4];
            points[lane] = &damaged;
            assert_eq!(multiply(cpu, &[2; 32], &points).err(), Some(Error::Fault));
        }
    }
}
