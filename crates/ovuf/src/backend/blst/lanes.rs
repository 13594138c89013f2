//! Many affine additions in step, with one inversion among them: six multiplications each instead of eleven.
//!
//! The formula fails for P ± P, and then spoils every lane. Each caller says why that does not come up, or
//! asks [`Lanes::is_spoiled`].

use alloc::vec::Vec;
use core::iter;

use tacita_core::Secret;
use tacita_core::ct::Mask;
use zeroize::Zeroize;

use super::quad::{Quad, Quads, fours};
use super::{Affine, Fp};

/// Sums in the making.
pub(super) struct Lanes<Q: Quads> {
    quads: Q,
    one: Q::Quad,
    groups: Secret<Vec<Group<Q::Quad>>>,
    len: usize,
    spoiled: Mask,
}

/// Four sums, and what a step knows of their next terms.
struct Group<T> {
    x: T,
    y: T,
    /// The denominator of the slope, which is x less the term's x. A doubling has y in its place.
    run: T,
    /// Its numerator, times the runs of all earlier groups.
    rise: T,
}

impl<Q: Quads> Lanes<Q> {
    pub(super) fn starting_at(quads: Q, sums: &[Affine]) -> Self {
        let mut groups = Secret::new(Vec::with_capacity(sums.len().div_ceil(4)));
        groups.extend(fours(sums.iter()).map(|sums| {
            let (x, y) = (quads.pack(sums.map(|sum| &sum.x)), quads.pack(sums.map(|sum| &sum.y)));
            Group { x, y, run: x, rise: x }
        }));
        let one = quads.splat(&Fp::from_word(1));
        Self { quads, one, groups, len: sums.len(), spoiled: Mask::FALSE }
    }

    /// Adds a term to each lane. The terms may end early, after a multiple of four.
    pub(super) fn add(&mut self, terms: &[Affine]) {
        debug_assert!(terms.len() == self.len || terms.len().is_multiple_of(4));
        let mut runs = self.one;
        for (group, terms) in self.groups.iter_mut().zip(fours(terms.iter())) {
            let Group { x, y, run, rise } = group;
            run.set_difference(x, &self.quads.pack(terms.map(|term| &term.x)));
            rise.set_difference(y, &self.quads.pack(terms.map(|term| &term.y)));
            rise.multiply(&runs);
            runs.multiply(run);
        }
        let (mut inverse, mut square) = (self.invert(&runs), runs);
        for group in self.groups.iter_mut().take(terms.len().div_ceil(4)).rev() {
            group.rise.multiply(&inverse);
            inverse.multiply(&group.run);
            square.set_square(&group.rise);
            group.follow_slope(&square.plus(&group.run));
        }
    }

    pub(super) fn double(&mut self) {
        // The slope is 3x² / 2y. Its 3 and its 2 go into the inverse, once for all.
        let mut runs = self.one;
        for Group { x, y, rise, .. } in self.groups.iter_mut() {
            rise.set_square(x);
            rise.multiply(&runs);
            runs.multiply(y);
        }
        let inverse = self.invert(&runs.plus(&runs));
        let (mut inverse, mut square) = (inverse.plus(&inverse).plus(&inverse), runs);
        for group in self.groups.iter_mut().rev() {
            group.rise.multiply(&inverse);
            inverse.multiply(&group.y);
            square.set_square(&group.rise);
            group.follow_slope(&square);
        }
    }

    pub(super) fn sums(&self) -> Secret<Vec<Affine>> {
        let points = self.groups.iter().flat_map(|group| {
            group.x.unpack().into_iter().zip(group.y.unpack()).map(|(x, y)| Affine { x, y })
        });
        points.take(self.len).collect()
    }

    /// Whether any lane has met P ± P, or doubled a point of order two.
    pub(super) fn is_spoiled(&self) -> Mask {
        self.spoiled
    }

    fn invert(&mut self, quad: &Q::Quad) -> Q::Quad {
        let [a, b, c, d] = &quad.unpack();
        let (ab, cd) = (a * b, c * d);
        let inverse = (&ab * &cd).inverse();
        self.spoiled = self.spoiled | inverse.is_zero();
        let (over_ab, over_cd) = (&inverse * &cd, &inverse * &ab);
        self.quads.pack([&(&over_ab * b), &(&over_ab * a), &(&over_cd * d), &(&over_cd * c)])
    }
}

/// P, 3P, 5P and so on, so many for each point in turn.
///
/// The points have a large prime order, so no odd multiple of one is plus or minus its double.
pub(super) fn odd_multiples(
    quads: impl Quads,
    points: &[Affine],
    count: usize,
) -> Secret<Vec<Affine>> {
    let mut tables = Secret::new(Vec::with_capacity(points.len() * count));
    tables.extend(points.iter().flat_map(|&point| iter::repeat_n(point, count)));
    let [mut multiples, mut doubles] = [(); 2].map(|()| Lanes::starting_at(quads, points));
    doubles.double();
    let doubles = doubles.sums();
    for index in 1..count {
        multiples.add(&doubles);
        let entries = tables.iter_mut().skip(index).step_by(count);
        entries.zip(multiples.sums().iter()).for_each(|(entry, sum)| *entry = *sum);
    }
    tables
}

impl<T: Quad> Group<T> {
    /// With the slope s in `rise`, and `base` = s² + x - the term's x, moves to x' = base - 2x and
    /// y' = s (x - x') - y.
    #[inline]
    fn follow_slope(&mut self, base: &T) {
        let Self { x, y, run: next_x, rise: slope } = self;
        next_x.set_reduced(&base.minus(x).minus(x));
        slope.multiply(&x.minus(next_x));
        y.set_reduced(&slope.minus(y));
        *x = *next_x;
    }
}

impl<T: Zeroize> Zeroize for Group<T> {
    fn zeroize(&mut self) {
        let Self { x, y, run, rise } = self;
        [x, y, run, rise].into_iter().for_each(Zeroize::zeroize);
    }
}

#[cfg(test)]
mod tests {
    use super::super::Blst;
    use super::super::quad::Serial;
    use super::*;
    use crate::backend::Curve;
    use crate::scalar::Scalar;

    #[test]
    fn a_sum_that_meets_its_term_is_reported() {
        let points = Blst::multiply_generator(&[1, 2, 3, 4, 5, 6].map(Scalar::from));
        for (last, spoiled) in [(points[5], false), (points[4], true), (points[4].negated(), true)]
        {
            let mut lanes = Lanes::starting_at(Serial, &points[..5]);
            lanes.add(&[points[5], points[5], points[5], points[5], last]);
            lanes.double();
            assert_eq!(lanes.is_spoiled().declassify(), spoiled);
        }
    }
}
