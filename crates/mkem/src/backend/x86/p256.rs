//! One scalar times several points of P-256 at a time, one in each lane.

use alloc::vec::Vec;
use core::array;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Secret, scrubbed};
use tacita_kernels::outlined;
use tacita_kernels::vector::Vector;

use super::p256_field::Elements;
use crate::Error;

/// The curve is y² = x³ − 3x + b.
const B: Block =
    [0x5ac6_35d8_aa3a_93e7, 0xb3eb_bd55_7698_86bc, 0x651d_06b0_cc53_b0f6, 0x3bce_3c3e_27d2_604b];

/// (x/z², y/z³).
#[derive(Clone, Copy)]
struct Points<V> {
    x: Elements<V>,
    y: Elements<V>,
    z: Elements<V>,
}

/// The x-coordinate of each product. The points are on the curve, and the scalar is above zero and
/// below its order. Encodings are those of [`crate::curve`].
pub(crate) fn multiply<V: Vector>(
    cpu: V::Cpu,
    scalar: &[u8],
    points: &[&[u8]],
) -> Result<Secret<Vec<[u8; 32]>>, Error> {
    let scalar = scalar.as_array().ok_or(Error::Fault)?;
    let points = points.iter().map(|point| point.get(1..)?.as_chunks().0.as_array());
    let points: Vec<_> = points.collect::<Option<_>>().ok_or(Error::Fault)?;
    scrubbed(|| {
        let mut products = Secret::new(Vec::with_capacity(points.len()));
        for some in points.chunks(V::LANES) {
            let xs = Points::<V>::new(cpu, some).multiply(scalar).checked_x();
            products.extend_from_slice(&xs.ok_or(Error::Fault)?[..some.len()]);
        }
        Ok(products)
    })
}

impl<V: Vector> Points<V> {
    /// A spare lane repeats a point.
    fn new(cpu: V::Cpu, points: &[&[[u8; 32]; 2]]) -> Self {
        let [x, y] =
            [0, 1].map(|i| Elements::from_bytes(cpu, |lane| &points[lane % points.len()][i]));
        Self { x, y, z: constant(cpu, &[0, 0, 0, 1]) }
    }

    /// Four bits at a time, from the top.
    ///
    /// Each sum is of 16k and d times a point of prime order, with d below 16 and 16k + d at most the
    /// scalar. So the two are never equal or opposite unless k or d is zero, and masks cover those.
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
            let term = &Self::pick(array::from_fn(|d| is[d + 1]), multiples.each_ref());
            let cases = [is[0], !is[0] & !started, !is[0] & started];
            total = Self::pick(cases, [shifted, term, &shifted.add(term)]);
            started = started | !is[0];
        }
        total
    }

    /// `None` if a fault has taken any point off the curve.
    fn checked_x(&self) -> Option<[[u8; 32]; 8]> {
        let inverse = self.z.invert();
        let squared = inverse.square();
        let (x, y) = (self.x.times(&squared), self.y.times(&squared).times(&inverse));
        let b = y.square().minus(&x.square().minus(&constant(x.cpu(), &[0, 0, 0, 3])).times(&x));
        let is_b = b.to_bytes().map(|b| Mask::equal(&ct::to_block(&b), &B));
        // Without a fault this is always true.
        is_b.into_iter().fold(Mask::TRUE, |all, is| all & is).declassify().then(|| x.to_bytes())
    }

    fn double(&self) -> Self {
        outlined!(self.x.cpu(), {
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
        })
    }

    /// For points that are not equal, opposite or the identity.
    fn add(&self, other: &Self) -> Self {
        outlined!(self.x.cpu(), {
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
        })
    }

    fn pick<const N: usize>(masks: [Mask; N], candidates: [&Self; N]) -> Self {
        let cpu = candidates[0].x.cpu();
        let masks = &masks.map(|mask| V::from_mask(cpu, mask));
        Self {
            x: Elements::pick(masks, candidates.map(|point| &point.x)),
            y: Elements::pick(masks, candidates.map(|point| &point.y)),
            z: Elements::pick(masks, candidates.map(|point| &point.z)),
        }
    }
}

fn constant<V: Vector>(cpu: V::Cpu, number: &Block) -> Elements<V> {
    let bytes = ct::to_bytes(number);
    Elements::from_bytes(cpu, |_| &bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{multiply_base, portable};
    use crate::curve::{Curve, Nist};

    #[test]
    fn each_lane_agrees_with_its_twin_and_is_checked_for_a_fault() {
        fn on<V: Vector>(cpu: V::Cpu) {
            let curve = Curve::Nist(Nist::P256);
            let points: [_; 9] =
                array::from_fn(|i| multiply_base(curve, &[b"123456789"[i]; 32]).unwrap());
            let points = points.each_ref().map(|point| &point[..]);
            let twins =
                points.map(|point| portable::multiply(curve, &[2; 32], point).unwrap().to_vec());
            assert_eq!(multiply::<V>(cpu, &[2; 32], &points).unwrap().concat(), twins.concat());
            for lane in 0..points.len() {
                let (mut points, mut damaged) = (points, points[lane].to_vec());
                damaged[64] ^= 1;
                points[lane] = &damaged;
                assert_eq!(multiply::<V>(cpu, &[2; 32], &points).err(), Some(Error::Fault));
            }
        }
        tacita_kernels::with_each_vector!(on);
    }
}
