//! The base field, on four elements at once.
//!
//! An implementation may leave sums unreduced, and its callers count how far in a *magnitude*. What is
//! packed, multiplied or reduced has magnitude 1, and none may pass 15. Magnitudes never depend on the
//! data, so the checks of any debug run hold for all runs.

use zeroize::Zeroize;

use super::field::Fp;

/// A way to compute with quads, which this CPU can run.
pub(super) trait Quads: Copy {
    type Quad: Quad;

    fn pack(self, elements: [&Fp; 4]) -> Self::Quad;

    fn splat(self, element: &Fp) -> Self::Quad {
        self.pack([element; 4])
    }
}

/// What is to be stored is written in place, since a quad is too large to copy for free.
pub(super) trait Quad: Copy + Zeroize {
    /// The magnitude may be up to 3.
    fn unpack(&self) -> [Fp; 4];
    /// The magnitudes add up.
    fn plus(&self, other: &Self) -> Self;
    /// `other` must have magnitude 1, and counts as 2.
    fn minus(&self, other: &Self) -> Self;
    fn set_difference(&mut self, a: &Self, b: &Self);
    fn set_reduced(&mut self, a: &Self);
    /// The product of the magnitudes may be up to 17.
    fn multiply(&mut self, other: &Self);
    fn set_square(&mut self, a: &Self);
}

/// One element after another, on blst. This defines the result.
#[derive(Clone, Copy)]
pub(super) struct Serial;

impl Quads for Serial {
    type Quad = [Fp; 4];

    #[inline]
    fn pack(self, [a, b, c, d]: [&Fp; 4]) -> [Fp; 4] {
        [*a, *b, *c, *d]
    }
}

impl Quad for [Fp; 4] {
    #[inline]
    fn unpack(&self) -> [Fp; 4] {
        *self
    }

    #[inline]
    fn plus(&self, [a, b, c, d]: &Self) -> Self {
        [&self[0] + a, &self[1] + b, &self[2] + c, &self[3] + d]
    }

    #[inline]
    fn minus(&self, [a, b, c, d]: &Self) -> Self {
        [&self[0] - a, &self[1] - b, &self[2] - c, &self[3] - d]
    }

    #[inline]
    fn set_difference(&mut self, a: &Self, b: &Self) {
        *self = a.minus(b);
    }

    #[inline]
    fn set_reduced(&mut self, a: &Self) {
        *self = *a;
    }

    #[inline]
    fn multiply(&mut self, [a, b, c, d]: &Self) {
        *self = [&self[0] * a, &self[1] * b, &self[2] * c, &self[3] * d];
    }

    #[inline]
    fn set_square(&mut self, [a, b, c, d]: &Self) {
        *self = [a.squared(), b.squared(), c.squared(), d.squared()];
    }
}

/// Groups of four. The last is filled up with copies of the last item.
pub(super) fn fours<T>(items: &[T]) -> impl Iterator<Item = [&T; 4]> {
    items.chunks(4).map(|group| match group {
        [a, b, c, d] => [a, b, c, d],
        [a, b, c] => [a, b, c, c],
        [a, b] => [a, b, b, b],
        [a] => [a; 4],
        _ => unreachable!("a chunk has from one to four items"),
    })
}

/// Each operation at the greatest magnitudes that it takes, for comparing two implementations.
#[cfg(any(fuzzing, all(test, target_arch = "x86_64")))]
pub(super) fn every_operation<T: Quad>(a: &T, b: &T) -> [[Fp; 4]; 7] {
    let multiple = |quad: &T, count| (1..count).fold(*quad, |sum, _| sum.plus(quad));
    let mut results = [*a, *a, *a, multiple(a, 15), multiple(a, 4), *a, *a];
    let [difference, low, high, long, wide, square, chained] = &mut results;
    difference.set_difference(a, b);
    low.set_reduced(&multiple(a, 13).minus(b));
    high.set_reduced(&multiple(a, 15));
    long.multiply(b);
    wide.multiply(&multiple(b, 2).minus(a));
    square.set_square(&multiple(a, 4));
    chained.set_reduced(&b.minus(long).minus(square).minus(high));
    results.map(|quad| quad.unpack())
}
