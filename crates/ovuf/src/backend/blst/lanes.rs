//! Many affine additions in step, with one inversion among them: six multiplications each instead of eleven.
//!
//! The formula fails for P ± P, and then spoils every lane. Each caller says why that does not come up, or
//! asks [`Lanes::is_spoiled`].

use alloc::vec::Vec;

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
    term_x: T,
    /// The denominator of the slope.
    run: T,
    /// Its numerator, times the runs of all earlier groups.
    rise: T,
}

impl<Q: Quads> Lanes<Q> {
    pub(super) fn starting_at(quads: Q, sums: &[Affine]) -> Self {
        let mut groups = Secret::new(Vec::with_capacity(sums.len().div_ceil(4)));
        groups.extend(fours(sums.iter()).map(|sums| {
            let (x, y) = (quads.pack(sums.map(|sum| &sum.x)), quads.pack(sums.map(|sum| &sum.y)));
            Group { x, y, term_x: x, run: x, rise: x }
        }));
        let one = quads.splat(&Fp::from_word(1));
        Self { quads, one, groups, len: sums.len(), spoiled: Mask::FALSE }
    }

    /// Adds a term to each lane. The terms may end early, after a multiple of four.
    pub(super) fn add(&mut self, terms: &[Affine]) {
        debug_assert!(terms.len() == self.len || terms.len().is_multiple_of(4));
        let mut runs = self.one;
        for (group, terms) in self.groups.iter_mut().zip(fours(terms.iter())) {
            group.term_x = self.quads.pack(terms.map(|term| &term.x));
            group.run = group.term_x.minus(&group.x);
            group.rise = self.quads.pack(terms.map(|term| &term.y)).minus(&group.y).times(&runs);
            runs = runs.times(&group.run);
        }
        self.follow_slopes(terms.len().div_ceil(4), &runs);
    }

    pub(super) fn double(&mut self) {
        let mut runs = self.one;
        for group in self.groups.iter_mut() {
            let square = group.x.squared();
            group.term_x = group.x;
            group.run = group.y.plus(&group.y);
            group.rise = square.plus(&square).plus(&square).times(&runs);
            runs = runs.times(&group.run);
        }
        self.follow_slopes(self.groups.len(), &runs);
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

    /// Moves the first `count` groups, whose runs multiply to `runs`.
    fn follow_slopes(&mut self, count: usize, runs: &Q::Quad) {
        let mut inverse = self.invert(runs);
        for Group { x, y, term_x, run, rise } in self.groups.iter_mut().take(count).rev() {
            let slope = inverse.times(rise);
            inverse = inverse.times(run);
            let next_x = slope.squared().minus(x).minus(term_x).reduced();
            *y = slope.times(&x.minus(&next_x)).minus(y).reduced();
            *x = next_x;
        }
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

impl<T: Zeroize> Zeroize for Group<T> {
    fn zeroize(&mut self) {
        let Self { x, y, term_x, run, rise } = self;
        [x, y, term_x, run, rise].into_iter().for_each(Zeroize::zeroize);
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
