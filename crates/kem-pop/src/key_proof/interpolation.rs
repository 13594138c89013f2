//! Polynomials at public points of F.

use alloc::vec;

use super::matrix::Matrix;
use super::shape::SUPPORT;
use crate::ring::{self, Q};

/// The largest D, and one more for the point zero.
const POINTS: usize = 129;

/// The inverse of each number up to D, and 0 for 0.
pub(super) static INVERSES: [u16; POINTS] = {
    let (mut inverses, mut x) = ([0; POINTS], 1);
    while (x as usize) < POINTS {
        inverses[x as usize] = power(x, Q as usize - 2);
        x += 1;
    }
    inverses
};

/// For each x up to D: each `L_i`(x) of Ω, and then Z(x).
static BASIS: [[u16; SUPPORT + 1]; POINTS] = {
    let (mut table, mut place) = ([[1; SUPPORT + 1]; POINTS], 0);
    while place < POINTS * (SUPPORT + 1) * SUPPORT {
        let (x, i, j) =
            (place / SUPPORT / (SUPPORT + 1), place / SUPPORT % (SUPPORT + 1), place % SUPPORT);
        let scale = match i {
            SUPPORT => 1,
            _ if i > j => INVERSES[i - j],
            _ => Q - INVERSES[j - i],
        };
        if i != j {
            table[x][i] = times(times(table[x][i], element(Q as usize + x - j)), scale);
        }
        place += 1;
    }
    table
};

/// The Lagrange polynomials of Ω at x, as one row, and Z(x).
pub(super) fn basis(x: usize) -> (Matrix, u16) {
    (Matrix::new(&BASIS[x][..SUPPORT], SUPPORT), BASIS[x][SUPPORT])
}

/// A row for each point, with its first `count` powers.
pub(super) fn powers(points: &[u16], count: usize) -> Matrix {
    let mut powers = Matrix::zeros(points.len(), count);
    for (row, &point) in points.iter().enumerate() {
        let mut power = 1;
        for entry in powers.row_mut(row) {
            (*entry, power) = (power, times(power, point));
        }
    }
    powers
}

/// Recovers rows from their high coefficients and their values at some points, one for each low coefficient.
pub(super) struct Completion {
    /// A row for each high coefficient: minus its power of each point.
    high_terms: Matrix,
    /// A row for each point: the coefficients of its Lagrange polynomial.
    lagrange: Matrix,
}

impl Completion {
    /// The points must differ.
    pub(super) fn new(points: &[u16], high_len: usize) -> Self {
        let mut high_terms = Matrix::zeros(high_len, points.len());
        high_terms.add_scaled(
            Q - 1,
            &powers(points, points.len() + high_len).transposed(),
            points.len(),
        );
        Self { high_terms, lagrange: lagrange(points) }
    }

    pub(super) fn complete(&self, high: &Matrix, mut values: Matrix) -> Matrix {
        values.add_product(0, high, &self.high_terms, 0);
        values.times(&self.lagrange).beside(high)
    }
}

/// Each polynomial is the product of all (X − x), divided by its own, and scaled to be 1 at its point.
fn lagrange(points: &[u16]) -> Matrix {
    let mut product = vec![1];
    for &x in points {
        product.insert(0, 0);
        for n in 1..product.len() {
            product[n - 1] = ring::subtract(product[n - 1], times(x, product[n]));
        }
    }
    let mut matrix = Matrix::zeros(points.len(), points.len());
    for (row, &x) in points.iter().enumerate() {
        let (row, mut carry, mut value) = (matrix.row_mut(row), 0, 0);
        for (entry, &above) in row.iter_mut().zip(&product[1..]).rev() {
            carry = ring::add(above, times(x, carry));
            (*entry, value) = (carry, ring::add(carry, times(x, value)));
        }
        let scale = power(value, usize::from(Q) - 2);
        for entry in row {
            *entry = times(*entry, scale);
        }
    }
    matrix
}

/// A public number, modulo q.
#[expect(clippy::cast_possible_truncation, reason = "it is under q")]
pub(super) const fn element(number: usize) -> u16 {
    (number % Q as usize) as u16
}

/// For public numbers only.
const fn times(a: u16, b: u16) -> u16 {
    element(a as usize * b as usize)
}

/// For public numbers only.
pub(super) const fn power(mut base: u16, mut exponent: usize) -> u16 {
    let mut power = 1;
    while exponent > 0 {
        if exponent % 2 == 1 {
            power = times(power, base);
        }
        (base, exponent) = (times(base, base), exponent / 2);
    }
    power
}
