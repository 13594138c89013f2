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

use super::bundle::{Bundle, Bundles, WIDEST, groups};
use super::field::Fp;
use super::g1::Affine;

/// Sums in the making, one in each lane.
pub(super) trait Lanes {
    /// Adds a term to each lane. The terms may end early, after a multiple of [`WIDEST`].
    fn add(&mut self, terms: &[Affine]);
    fn double(&mut self);
    fn sums(&self) -> Secret<Vec<Affine>>;
    /// Whether any lane has met P ± P, or doubled a point of order two.
    fn is_spoiled(&self) -> Mask;
}

/// Lanes that are worked on a bundle at a time.
pub(super) struct BundledLanes<Q: Bundles> {
    bundles: Q,
    one: Q::Bundle,
    groups: Secret<Vec<Group<Q::Bundle>>>,
    len: usize,
    spoiled: Mask,
}

/// A bundle of sums, and what a step knows of their next terms.
struct Group<T> {
    x: T,
    y: T,
    /// The denominator of the slope, which is x less the term's x. A doubling has y in its place.
    run: T,
    /// Its numerator, times the runs of all earlier groups.
    rise: T,
}

impl<Q: Bundles> BundledLanes<Q> {
    pub(super) fn starting_at(bundles: Q, sums: &[Affine]) -> Self {
        let group = |points: [&Affine; WIDEST]| {
            let (x, y) =
                (bundles.pack(points.map(|it| &it.x)), bundles.pack(points.map(|it| &it.y)));
            Group { x, y, run: x, rise: x }
        };
        let groups = groups(sums, Q::LANES).map(group).collect();
        let one = bundles.splat(&Fp::from_word(1));
        Self { bundles, one, groups, len: sums.len(), spoiled: Mask::FALSE }
    }

    /// Montgomery's trick once more, across the elements of a bundle.
    fn invert(&mut self, bundle: &Q::Bundle) -> Q::Bundle {
        let (elements, mut product) = (bundle.unpack(), Fp::from_word(1));
        let mut results = [product; WIDEST];
        for (result, element) in results.iter_mut().zip(&elements).take(Q::LANES) {
            (*result, product) = (product, &product * element);
        }
        let mut inverse = product.inverse();
        self.spoiled = self.spoiled | inverse.is_zero();
        for (result, element) in results.iter_mut().zip(&elements).take(Q::LANES).rev() {
            (*result, inverse) = (&*result * &inverse, &inverse * element);
        }
        self.bundles.pack(results.each_ref())
    }
}

impl<Q: Bundles> Lanes for BundledLanes<Q> {
    fn add(&mut self, terms: &[Affine]) {
        debug_assert!(terms.len() == self.len || terms.len().is_multiple_of(WIDEST));
        let mut runs = self.one;
        for (group, terms) in self.groups.iter_mut().zip(groups(terms, Q::LANES)) {
            let Group { x, y, run, rise } = group;
            run.set_difference(x, &self.bundles.pack(terms.map(|it| &it.x)));
            rise.set_difference(y, &self.bundles.pack(terms.map(|it| &it.y)));
            rise.multiply(&runs);
            runs.multiply(run);
        }
        let (mut inverse, mut square) = (self.invert(&runs), runs);
        for group in self.groups.iter_mut().take(terms.len().div_ceil(Q::LANES)).rev() {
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
        let mut points = Secret::new(Vec::with_capacity(Q::LANES * self.groups.len()));
        for group in self.groups.iter() {
            for (&x, &y) in group.x.unpack().iter().zip(&group.y.unpack()).take(Q::LANES) {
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

impl<T: Bundle> Group<T> {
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
        for bundle in [x, y, run, rise] {
            bundle.zeroize();
        }
    }
}
