//! Q: the one polynomial into which random weights turn the key's equation and the range of each entry.

use alloc::vec::Vec;

use tacita_kernels::spread;

use super::extension::Point;
use super::interpolation::{INVERSES, basis, element, power, powers};
use super::matrix::Matrix;
use super::shape::{SUPPORT, Scheme, WIDTH};
use crate::PublicKey;
use crate::combinations::constant_term_multipliers;
use crate::hash::Stream;
use crate::lattice::{ml_kem, ntt};
use crate::ring::{self, Q, Ring, Vector, dot};

/// The second challenge. Each matrix has the witness's shape once for each coordinate, one below another.
pub(super) struct Weights {
    /// α, for the ranges.
    range: Matrix,
    /// λ, for the key's equation.
    key: Matrix,
    /// τ, which Q must sum to over Ω.
    target: Vector,
}

impl Weights {
    pub(super) fn new(scheme: &Scheme, key: &PublicKey, stream: &mut Stream) -> Self {
        let (rows, kem) = (SUPPORT * scheme.layers, key.kem.lattice());
        let (seed, mut product) = ml_kem::decode_public_key(kem, key.lattice_half());
        let matrix = ml_kem::Matrix::new(kem, seed);
        ntt::inverse(&mut product);

        let range = Matrix::sample(stream, scheme.theta * rows, WIDTH);
        let (mut weights, mut target) =
            (Matrix::zeros(scheme.theta * rows, WIDTH), Vector::zeros(scheme.theta));
        for (b, target) in target.iter_mut().enumerate() {
            let combination = ring::elements(&stream.uniform_words(kem.dimension()));
            let mut both =
                Vector::concat(&[&matrix.transposed_product(&combination), &combination]);
            constant_term_multipliers(&mut both);
            *target = dot(&both[kem.dimension()..], &product);
            weights.set_rows(b * rows, &both);
        }
        Self { range, key: weights, target }
    }

    /// Q(0) to Q(D), in rows. `data` is U's high columns.
    pub(super) fn values(&self, scheme: &Scheme, data: &Matrix) -> Matrix {
        let values = spread::map(0..=scheme.degree(), |x| self.value(scheme, data, x));
        let mut matrix = Matrix::zeros(values.len(), scheme.theta);
        for (x, value) in values.iter().enumerate() {
            matrix.set_rows(x, value.row(0));
        }
        matrix
    }

    /// Sets Q(0) to what makes the sum over Ω right.
    pub(super) fn set_first_value(&self, values: &mut Matrix) {
        let mut first = Matrix::new(&self.target, self.target.len());
        first.add_product(0, &Matrix::new(&[Q - 1; SUPPORT - 1], SUPPORT - 1), values, 1);
        values.set_rows(0, first.row(0));
    }

    /// Q(z), from the fold of U's high columns.
    pub(super) fn value_at(&self, scheme: &Scheme, z: &Point, fold: &Matrix) -> Matrix {
        let (theta, rows) = (scheme.theta, SUPPORT * scheme.layers);
        let part = |layer| fold.part(layer * theta..(layer + 1) * theta, 0..WIDTH);
        // For each coordinate b, the matrix that takes sixteen weights to the sum of each times y^b `L_i`(z).
        let (mut y, mut basis) = (Vector::zeros(theta), z.basis(SUPPORT));
        y[1] = 1;
        let y = Point::new(scheme, &y);
        let maps: Vec<_> = (0..theta)
            .map(|_| {
                let map = basis.transposed();
                basis = y.times_less(0, &basis);
                map
            })
            .collect();

        let (mut terms, step) =
            (scheme.zeros(), Point::new(scheme, z.powers(scheme.mu + 1).row(scheme.mu)));
        scheme.multiply_add(&mut terms, &part(scheme.layers), &step.powers(WIDTH).transposed());
        for layer in 0..scheme.layers {
            self.add_terms(scheme, &mut terms, &part(layer), |weights| {
                let mut sum = scheme.zeros();
                for (b, map) in maps.iter().enumerate() {
                    sum.add_product(0, map, weights, b * rows + layer * SUPPORT);
                }
                sum
            });
        }
        weighted_sum(&terms, &[1; WIDTH])
    }

    /// Q(x) for a point of F, where the basis is a row of numbers.
    fn value(&self, scheme: &Scheme, data: &Matrix, x: usize) -> Matrix {
        let ((basis, vanishing), rows, mut terms) =
            (basis(x), SUPPORT * scheme.layers, scheme.zeros());
        for layer in 0..scheme.layers {
            let mut values = scheme.zeros();
            values.add_product(0, &basis, data, layer * SUPPORT);
            values.add_scaled(vanishing, data, scheme.blind_row(layer));
            self.add_terms(scheme, &mut terms, &values, |weights| {
                let mut sum = scheme.zeros();
                for b in 0..scheme.theta {
                    sum.add_product(b, &basis, weights, b * rows + layer * SUPPORT);
                }
                sum
            });
        }
        let mut value = mask(scheme, data, x);
        value.add_scaled(1, &weighted_sum(&terms, &[1; WIDTH]), 0);
        value
    }

    /// Adds one layer's P λ + α P ∏(P² − n²) in each lane. `interpolate` takes weights to their polynomial's value.
    fn add_terms(
        &self,
        scheme: &Scheme,
        terms: &mut Matrix,
        values: &Matrix,
        interpolate: impl Fn(&Matrix) -> Matrix,
    ) {
        scheme.multiply_add(terms, values, &interpolate(&self.key));
        scheme.multiply_add(terms, &scheme.range_polynomial(values), &interpolate(&self.range));
    }
}

/// Sets the mask's constant term in U, so that the mask sums to zero over Ω.
pub(super) fn centre_mask(scheme: &Scheme, u: &mut Matrix) {
    let (data, mut mean) = (u.columns_from(scheme.openings), Matrix::zeros(1, scheme.theta));
    for x in 0..SUPPORT {
        mean.add_scaled(INVERSES[SUPPORT], &mask(scheme, &data, x), 0);
    }
    for (b, &mean) in mean.row(0).iter().enumerate() {
        let entry = &mut u.row_mut(scheme.mask_row(0) + b)[scheme.openings];
        *entry = ring::subtract(*entry, mean);
    }
}

/// M(x), for a point of F.
pub(super) fn mask(scheme: &Scheme, data: &Matrix, x: usize) -> Matrix {
    let (mut pieces, x, mut factor) = (scheme.zeros(), element(x), 1);
    for n in 0..=scheme.mu {
        pieces.add_scaled(factor, data, scheme.mask_row(n));
        factor = Ring::Prime.multiply_add(factor, x, 0);
    }
    weighted_sum(&pieces, powers(&[power(x, scheme.mu)], WIDTH).row(0))
}

/// One element from those in all lanes.
fn weighted_sum(lanes: &Matrix, weights: &[u16]) -> Matrix {
    let mut sum = Matrix::zeros(1, lanes.height());
    for (entry, row) in sum.row_mut(0).iter_mut().zip(lanes.rows()) {
        *entry = dot(row, weights);
    }
    sum
}
