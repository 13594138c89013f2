//! K = F\[y\] / (y^θ − y − f), in two layouts.
//!
//! One element is a row of θ coordinates. An element for each column of data is a matrix of θ rows, with a column in
//! each lane.

use tacita_kernels::field3329::{LANES, add_convolutions};

use super::interpolation::{INVERSES, element};
use super::matrix::Matrix;
use super::shape::Scheme;
use crate::ring::{self, Q, Ring};

/// A public element, ready to multiply others.
pub(super) struct Point {
    /// Row b is the element times y^b.
    multiples: Matrix,
}

impl Point {
    pub(super) fn new(scheme: &Scheme, coordinates: &[u16]) -> Self {
        let (mut multiples, mut multiple) =
            (Matrix::zeros(scheme.theta, scheme.theta), coordinates.to_vec());
        for b in 0..scheme.theta {
            multiples.set_rows(b, &multiple);
            multiple.rotate_right(1);
            let top = multiple[0];
            (multiple[0], multiple[1]) =
                (Ring::Prime.multiply_add(top, scheme.constant, 0), ring::add(multiple[1], top));
        }
        Self { multiples }
    }

    /// The matrix that multiplies an element in each lane by this one.
    pub(super) fn multiplier(&self) -> Matrix {
        self.multiples.transposed()
    }

    /// Each row, times this element less x.
    pub(super) fn times_less(&self, x: usize, rows: &Matrix) -> Matrix {
        let mut product = rows.times(&self.multiples);
        product.add_scaled(Ring::Prime.negate(element(x)), rows, 0);
        product
    }

    /// Its first `count` powers, in rows.
    pub(super) fn powers(&self, count: usize) -> Matrix {
        let (mut powers, mut power) = (Matrix::zeros(count, self.multiples.width()), self.one());
        for n in 0..count {
            powers.set_rows(n, power.row(0));
            power = power.times(&self.multiples);
        }
        powers
    }

    /// The product of (z − x) over all x under `count`.
    pub(super) fn vanishing(&self, count: usize) -> Matrix {
        (0..count).fold(self.one(), |product, x| self.times_less(x, &product))
    }

    /// The value here of the polynomial whose values at 0, 1, 2 and so on are these rows.
    ///
    /// This is Newton's formula, the sum of Δ^n(0) times z choose n, by Horner's rule. It inverts nothing in K.
    pub(super) fn interpolate(&self, values: &Matrix) -> Matrix {
        let mut differences = values.clone();
        let blocks = differences.blocks_mut();
        for n in 1..blocks.len() {
            for x in (n..blocks.len()).rev() {
                let below = blocks[x - 1];
                for (entry, below) in blocks[x].iter_mut().zip(below) {
                    *entry = ring::subtract(*entry, below);
                }
            }
        }
        let (last, width) = (values.height() - 1, values.width());
        (0..last).rfold(differences.part(last..last + 1, 0..width), |sum, n| {
            let mut next = differences.part(n..n + 1, 0..width);
            next.add_scaled(INVERSES[n + 1], &self.times_less(n, &sum), 0);
            next
        })
    }

    /// The Lagrange polynomials of the numbers under `count`, here, in rows.
    pub(super) fn basis(&self, count: usize) -> Matrix {
        let mut basis = Matrix::zeros(count, self.multiples.width());
        for i in 0..count {
            let mut values = Matrix::zeros(count, basis.width());
            values.row_mut(i)[0] = 1;
            basis.set_rows(i, self.interpolate(&values).row(0));
        }
        basis
    }

    fn one(&self) -> Matrix {
        let mut one = Matrix::zeros(1, self.multiples.width());
        one.row_mut(0)[0] = 1;
        one
    }
}

impl Scheme {
    /// An element of K in each lane, all zero.
    pub(super) fn zeros(&self) -> Matrix {
        Matrix::zeros(self.theta, LANES)
    }

    /// In each lane, adds a b to `sum`, in constant time.
    pub(super) fn multiply_add(&self, sum: &mut Matrix, a: &Matrix, b: &Matrix) {
        // y^(θ + t) is f y^t + y^(t + 1). So each high coordinate goes into two low ones.
        let mut high = Matrix::zeros(self.theta + 1, LANES);
        let (sum, a, b) = (sum.blocks_mut(), a.blocks(), b.blocks());
        for t in 1..self.theta {
            add_convolutions(&mut high.blocks_mut()[t], &[[&a[t..], &b[t..]]]);
        }
        let factors = [[self.constant; LANES], [1; LANES]];
        for (t, sum) in sum.iter_mut().enumerate() {
            add_convolutions(sum, &[[&a[..=t], &b[..=t]], [&factors, &high.blocks()[t..t + 2]]]);
        }
    }

    /// P times the product of (P² − n²) for n from 1 to β, which is zero just if P is a number within ±β.
    pub(super) fn range_polynomial(&self, values: &Matrix) -> Matrix {
        let mut square = self.zeros();
        self.multiply_add(&mut square, values, values);
        (1..=self.p.kem.bound()).fold(values.clone(), |product, n| {
            // From P² − (n − 1)² to P² − n².
            for entry in square.row_mut(0) {
                *entry = ring::add(*entry, Q + 1 - 2 * n);
            }
            let mut next = self.zeros();
            self.multiply_add(&mut next, &product, &square);
            next
        })
    }
}
