//! Polynomials over GF(2^256), with the constant term first. Every step works on all the points at
//! once, and depends on nothing but their number.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::ct::Block;

use crate::backend::multiply_each;
use crate::field::{self, ONE, ZERO};

pub(crate) fn evaluate(coefficients: &[Block], points: &[Block]) -> Secret<Vec<Block>> {
    let mut values = Secret::new(vec![ZERO; points.len()]);
    for coefficient in coefficients.iter().rev() {
        horner_step(&mut values, points, coefficient);
    }
    values
}

/// `interpol` in Figure 9: the polynomial with as many coefficients as there are points, which must be distinct.
///
/// By Lagrange it is the sum of wᵢ · M(x) / (x − xᵢ), where M vanishes on all the points and
/// wᵢ = yᵢ / M′(xᵢ).
pub(crate) fn interpolate(points: &[Block], values: &[Block]) -> Vec<Block> {
    let vanishing = vanishing(points);
    // In characteristic 2, the derivative keeps the odd terms.
    let terms = vanishing.iter().enumerate().skip(1);
    let derivative: Secret<Vec<Block>> =
        terms.map(|(degree, &term)| if degree % 2 == 1 { term } else { ZERO }).collect();
    let mut weights = field::invert_each(&evaluate(&derivative, points));
    multiply_each(&mut weights, values);

    // Horner's partial sums for M(xᵢ) are the coefficients of M(x) / (x − xᵢ), highest first.
    let mut partial_sums = Secret::new(vec![ZERO; points.len()]);
    let mut weighted = partial_sums.clone();
    let mut coefficients = vec![ZERO; points.len()];
    for (coefficient, term) in coefficients.iter_mut().rev().zip(vanishing.iter().rev()) {
        horner_step(&mut partial_sums, points, term);
        weighted.copy_from_slice(&partial_sums);
        multiply_each(&mut weighted, &weights);
        *coefficient = weighted.iter().fold(ZERO, |sum, term| field::add(&sum, term));
    }
    coefficients
}

/// The product of (x − xᵢ).
fn vanishing(points: &[Block]) -> Secret<Vec<Block>> {
    let mut product = Secret::new(Vec::with_capacity(points.len() + 1));
    product.push(ONE);
    for point in points {
        // Not `vec!`, which asks word by word whether its element is zero.
        let mut scaled: Secret<Vec<Block>> = product.iter().map(|_| *point).collect();
        multiply_each(&mut scaled, &product);
        product.insert(0, ZERO);
        for (term, scaled) in product.iter_mut().zip(scaled.iter()) {
            *term = field::add(term, scaled);
        }
    }
    product
}

fn horner_step(values: &mut [Block], points: &[Block], coefficient: &Block) {
    multiply_each(values, points);
    for value in values {
        *value = field::add(value, coefficient);
    }
}

#[cfg(test)]
mod tests {
    use tacita_core::{Prg, ct};

    use super::*;

    #[test]
    fn evaluates_a_known_polynomial() {
        // At x = t, the polynomial 1 + (t + 1)·x² is 1 + t² + t³.
        let values = evaluate(&[ONE, ZERO, [0, 0, 0, 0b11]], &[[0, 0, 0, 0b10]]);
        assert_eq!(*values, [[0, 0, 0, 0b1101]]);
    }

    /// The specification's bound must allow for this. Each item has two values that would do, and the top
    /// coefficient is linear in which are taken.
    #[test]
    fn a_cheat_fits_257_items_in_256_coefficients() {
        let mut prg = Prg::new(&[2; 32]);
        let mut random = || (0..257).map(|_| ct::to_block(&prg.bytes())).collect::<Vec<_>>();
        let (points, first, second) = (random(), random(), random());
        // By Lagrange, value i adds itself over the product of (xᵢ − xⱼ) to the top coefficient.
        let mut products = vec![ONE; 257];
        for other in &points {
            let gap = |point| if point == other { ONE } else { field::add(point, other) };
            multiply_each(&mut products, &points.iter().map(gap).collect::<Vec<_>>());
        }
        let mut changes: Vec<_> =
            first.iter().zip(&second).map(|(a, b)| field::add(a, b)).collect();
        multiply_each(&mut changes, &field::invert_each(&products));
        let bit = |block: &Block, at: usize| block[at / 64] >> (at % 64) & 1 == 1;

        // Gaussian elimination, in which each row keeps the switches that it is the sum of.
        let mut rows: Vec<(usize, Block, Vec<bool>)> = Vec::new();
        let reduce =
            |rows: &[(usize, Block, Vec<bool>)], mut sum: Block, mut switches: Vec<bool>| {
                for (pivot, row, own) in rows {
                    if bit(&sum, *pivot) {
                        sum = field::add(&sum, row);
                        switches.iter_mut().zip(own).for_each(|(switch, own)| *switch ^= own);
                    }
                }
                (sum, switches)
            };
        for (item, change) in changes.into_iter().enumerate() {
            let (sum, switches) = reduce(&rows, change, (0..257).map(|i| i == item).collect());
            rows.extend((0..256).find(|&at| bit(&sum, at)).map(|pivot| (pivot, sum, switches)));
        }
        let (_, switches) = reduce(&rows, interpolate(&points, &first)[256], vec![false; 257]);

        let values: Vec<_> =
            (0..257).map(|i| if switches[i] { second[i] } else { first[i] }).collect();
        assert_eq!(*evaluate(&interpolate(&points, &values)[..256], &points), values);
    }

    #[test]
    fn interpolation_passes_through_its_points() {
        let mut prg = Prg::new(&[1; 32]);
        for len in (0..20).chain([100]) {
            let mut random = || (0..len).map(|_| ct::to_block(&prg.bytes())).collect::<Vec<_>>();
            let (points, values) = (random(), random());
            let coefficients = interpolate(&points, &values);
            assert_eq!(coefficients.len(), len);
            assert_eq!(*evaluate(&coefficients, &points), values);
        }
    }
}
