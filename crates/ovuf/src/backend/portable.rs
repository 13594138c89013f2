//! The curve in portable Rust.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::iter;

use bls12_381::{G1Affine, G1Projective, G2Affine, G2Projective, Gt, multi_miller_loop};
use once_cell::race::OnceBox;
use subtle::{Choice, ConditionallyNegatable, ConditionallySelectable, ConstantTimeEq};
use tacita_core::Secret;

use super::windows::{self, FULL, SHORT, WIDTH};
use super::{Curve, G1_LEN, G2_LEN};
use crate::scalar::Scalar;

pub(crate) struct Portable;

impl Curve for Portable {
    type Affine = G1Affine;
    type Sum = G1Projective;
    type G2 = G2Affine;

    fn generator() -> G1Affine {
        G1Affine::generator()
    }

    fn decode(bytes: &[u8; G1_LEN]) -> Option<G1Affine> {
        G1Affine::from_compressed(bytes).into_option().filter(|p| (!p.is_identity()).into())
    }

    fn encode(point: &G1Affine) -> [u8; G1_LEN] {
        point.to_compressed()
    }

    fn add(sum: &G1Projective, point: &G1Affine) -> G1Projective {
        sum.add_mixed(point)
    }

    fn normalize(sums: &[G1Projective]) -> Secret<Vec<G1Affine>> {
        let mut points = Secret::new(vec![G1Affine::identity(); sums.len()]);
        G1Projective::batch_normalize(sums, &mut points);
        points
    }

    fn multiply(point: &G1Affine, scalar: &Scalar) -> G1Projective {
        combine::<FULL>(&odd_multiples(&[*point]), &[*scalar])
    }

    fn multiply_generator(scalars: &[Scalar]) -> Secret<Vec<G1Affine>> {
        static TABLE: OnceBox<Vec<G1Affine>> = OnceBox::new();
        let widths = [WIDTH; FULL];
        let table = TABLE.get_or_init(|| {
            let weights =
                windows::weights(G1Projective::generator(), &widths, G1Projective::double);
            Box::new(odd_multiples(&Self::normalize(&weights)).to_vec())
        });
        let product = |scalar| {
            let terms = table.chunks(windows::entries(WIDTH)).zip(windows::digits(scalar, &widths));
            terms.fold(G1Projective::identity(), |sum, (row, digit)| sum + select(row, digit))
        };
        Self::normalize(&scalars.iter().map(product).collect::<Secret<Vec<_>>>())
    }

    fn unblind(encoded: &[[u8; G1_LEN]], scalars: &[Scalar]) -> Option<Secret<Vec<G1Affine>>> {
        let points: Vec<_> = encoded.iter().map(Self::decode).collect::<Option<_>>()?;
        let products = points.iter().zip(scalars).map(|(point, k)| Self::multiply(point, k));
        Some(Self::normalize(&products.collect::<Secret<Vec<_>>>()))
    }

    fn weighted_sums(
        points: &[G1Affine],
        short: &[Scalar],
        full: &[Scalar],
        _: &Scalar,
    ) -> [G1Projective; 2] {
        let multiples = odd_multiples(points);
        [combine::<SHORT>(&multiples, short), combine::<FULL>(&multiples, full)]
    }

    fn g2_decode(bytes: &[u8; G2_LEN]) -> Option<G2Affine> {
        G2Affine::from_compressed(bytes).into_option().filter(|p| (!p.is_identity()).into())
    }

    fn g2_encode(point: &G2Affine) -> [u8; G2_LEN] {
        point.to_compressed()
    }

    fn g2_combine(a: &Scalar, term: Option<(&G2Affine, &Scalar)>) -> G2Affine {
        let term = term.map_or(G2Projective::identity(), |(point, b)| point * b);
        (G2Affine::generator() * a + term).into()
    }

    fn pairings_cancel(a: &G1Affine, key: &G2Affine, b: &G1Affine) -> bool {
        let product = multi_miller_loop(&[(a, &(*key).into()), (b, &G2Affine::generator().into())]);
        product.final_exponentiation() == Gt::identity()
    }
}

/// P, 3P, 5P and so on, for each point in turn.
fn odd_multiples(points: &[G1Affine]) -> Secret<Vec<G1Affine>> {
    let entries = windows::entries(WIDTH);
    let mut sums = Secret::new(Vec::with_capacity(points.len() * entries));
    for point in points.iter().map(G1Projective::from) {
        let double = point.double();
        sums.extend(iter::successors(Some(point), |sum| Some(sum + double)).take(entries));
    }
    Portable::normalize(&sums)
}

/// `digit * P`, from the multiples P, 3P, 5P and so on. It reads them all.
fn select(odd_multiples: &[G1Affine], digit: i8) -> G1Affine {
    let (wanted, negative) = windows::locate(digit);
    let mut point = G1Affine::identity();
    for (multiple, index) in odd_multiples.iter().zip(0u8..) {
        point.conditional_assign(multiple, index.ct_eq(&wanted));
    }
    point.conditional_negate(Choice::from(u8::from(negative.to_bit() == 1)));
    point
}

/// The sum of each point times its scalar, by Straus's method. The bucket method is faster, but it indexes
/// memory by the scalars.
fn combine<const WINDOWS: usize>(odd_multiples: &[G1Affine], scalars: &[Scalar]) -> G1Projective {
    let digits: Secret<Vec<_>> =
        scalars.iter().map(|k| windows::digits(k, &[WIDTH; WINDOWS])).collect();
    (0..WINDOWS).rfold(G1Projective::identity(), |sum, window| {
        let column = digits.iter().filter_map(|digits| digits.get(window));
        let terms = odd_multiples.chunks(windows::entries(WIDTH)).zip(column);
        terms.fold(windows::shift(sum, WIDTH, G1Projective::double), |sum, (row, &digit)| {
            sum + select(row, digit)
        })
    })
}
