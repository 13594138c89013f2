//! The base field, on several elements at once.
//!
//! An implementation may leave sums unreduced, and its callers count how far in a *magnitude*. What is
//! packed, multiplied or reduced has magnitude 1, and none may pass 15. Magnitudes never depend on the
//! data, so the checks of any debug run hold for all runs.

use core::array;

use zeroize::Zeroize;

use super::field::Fp;

/// No bundle has more elements. In an array of this length, those beyond a bundle's own are of no account.
pub(super) const WIDEST: usize = 8;

/// A way to compute with bundles, which this CPU can run.
pub(super) trait Bundles: Copy {
    type Bundle: Bundle;
    const LANES: usize;

    fn pack(self, elements: [&Fp; WIDEST]) -> Self::Bundle;

    fn splat(self, element: &Fp) -> Self::Bundle {
        self.pack([element; WIDEST])
    }
}

/// What is to be stored is written in place, since a bundle is too large to copy for free.
pub(super) trait Bundle: Copy + Zeroize {
    /// The magnitude may be up to 3.
    fn unpack(&self) -> [Fp; WIDEST];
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

impl Bundles for Serial {
    type Bundle = [Fp; 4];
    const LANES: usize = 4;

    #[inline]
    fn pack(self, [a, b, c, d, ..]: [&Fp; WIDEST]) -> [Fp; 4] {
        [*a, *b, *c, *d]
    }
}

impl Bundle for [Fp; 4] {
    #[inline]
    fn unpack(&self) -> [Fp; WIDEST] {
        array::from_fn(|lane| self.get(lane).copied().unwrap_or_default())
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

/// Groups of so many. Each is filled up with copies of its last item.
pub(super) fn groups<T>(items: &[T], lanes: usize) -> impl Iterator<Item = [&T; WIDEST]> {
    items.chunks(lanes).filter_map(|group| {
        let last = group.last()?;
        Some(array::from_fn(|lane| group.get(lane).unwrap_or(last)))
    })
}

/// Whether each operation on these gives what it does one element after another.
#[cfg(any(fuzzing, all(test, target_arch = "x86_64")))]
pub(super) fn agrees_with_blst<B: Bundles>(a: &B::Bundle, b: &B::Bundle) -> bool {
    let (results, a, b) = (every_operation(a, b), a.unpack(), b.unpack());
    let fours = a.as_chunks::<4>().0.iter().zip(b.as_chunks().0).take(B::LANES / 4);
    fours.enumerate().all(|(index, (a, b))| {
        let mut pairs = results.iter().zip(every_operation(a, b));
        pairs.all(|(fast, plain)| fast.chunks(4).nth(index) == plain.get(..4))
    })
}

/// Each operation at the greatest magnitudes that it takes, for comparing two implementations.
#[cfg(any(fuzzing, all(test, target_arch = "x86_64")))]
fn every_operation<T: Bundle>(a: &T, b: &T) -> [[Fp; WIDEST]; 7] {
    let multiple = |bundle: &T, count| (1..count).fold(*bundle, |sum, _| sum.plus(bundle));
    let mut results = [*a, *a, *a, multiple(a, 15), multiple(a, 4), *a, *a];
    let [difference, low, high, long, wide, square, chained] = &mut results;
    difference.set_difference(a, b);
    low.set_reduced(&multiple(a, 13).minus(b));
    high.set_reduced(&multiple(a, 15));
    long.multiply(b);
    wide.multiply(&multiple(b, 2).minus(a));
    square.set_square(&multiple(a, 4));
    chained.set_reduced(&b.minus(long).minus(square).minus(high));
    results.map(|bundle| bundle.unpack())
}
