//! Many affine additions in step, with one inversion among them: six multiplications each instead of eleven.
//!
//! An affine addition divides by the run of its slope. By Montgomery's trick, one inversion serves all the
//! lanes: a pass up multiplies their runs together, and a pass down peels each run off the product's inverse.
//!
//! The formula fails for P ± P, and then spoils every lane. Each caller says why that does not come up, or
//! asks [`Lanes::is_spoiled`].

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::ct::Mask;
use zeroize::Zeroize;

use super::field::Fp;
use super::g1::Affine;
use super::quad::{Quad, Quads, fours};

/// Sums in the making, one in each lane.
pub(super) trait Lanes {
    /// Adds a term to each lane. The terms may end early, after a multiple of four.
    fn add(&mut self, terms: &[Affine]);
    fn double(&mut self);
    fn sums(&self) -> Secret<Vec<Affine>>;
    /// Whether any lane has met P ± P, or doubled a point of order two.
    fn is_spoiled(&self) -> Mask;
}

/// Lanes that are worked on four at a time.
pub(super) struct QuadLanes<Q: Quads> {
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

impl<Q: Quads> QuadLanes<Q> {
    pub(super) fn starting_at(quads: Q, sums: &[Affine]) -> Self {
        let mut groups = Secret::new(Vec::with_capacity(sums.len().div_ceil(4)));
        for [a, b, c, d] in fours(sums) {
            let (x, y) =
                (quads.pack([&a.x, &b.x, &c.x, &d.x]), quads.pack([&a.y, &b.y, &c.y, &d.y]));
            groups.push(Group { x, y, run: x, rise: x });
        }
        let one = quads.splat(&Fp::from_word(1));
        Self { quads, one, groups, len: sums.len(), spoiled: Mask::FALSE }
    }

    /// Montgomery's trick once more, across the four elements of a quad.
    fn invert(&mut self, quad: &Q::Quad) -> Q::Quad {
        let [a, b, c, d] = &quad.unpack();
        let (ab, cd) = (a * b, c * d);
        let inverse = (&ab * &cd).inverse();
        self.spoiled = self.spoiled | inverse.is_zero();
        let (over_ab, over_cd) = (&inverse * &cd, &inverse * &ab);
        self.quads.pack([&(&over_ab * b), &(&over_ab * a), &(&over_cd * d), &(&over_cd * c)])
    }
}

impl<Q: Quads> Lanes for QuadLanes<Q> {
    fn add(&mut self, terms: &[Affine]) {
        debug_assert!(terms.len() == self.len || terms.len().is_multiple_of(4));
        let mut runs = self.one;
        for (group, [a, b, c, d]) in self.groups.iter_mut().zip(fours(terms)) {
            let Group { x, y, run, rise } = group;
            run.set_difference(x, &self.quads.pack([&a.x, &b.x, &c.x, &d.x]));
            rise.set_difference(y, &self.quads.pack([&a.y, &b.y, &c.y, &d.y]));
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

    fn double(&mut self) {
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

    fn sums(&self) -> Secret<Vec<Affine>> {
        let mut points = Secret::new(Vec::with_capacity(4 * self.groups.len()));
        for group in self.groups.iter() {
            for (&x, &y) in group.x.unpack().iter().zip(&group.y.unpack()) {
                points.push(Affine { x, y });
            }
        }
        points.truncate(self.len);
        points
    }

    fn is_spoiled(&self) -> Mask {
        self.spoiled
    }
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
        for quad in [x, y, run, rise] {
            quad.zeroize();
        }
    }
}
