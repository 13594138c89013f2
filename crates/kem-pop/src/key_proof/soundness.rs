//! Recomputes the bounds that the table rests on, exactly (SmallWood, Equation 8).

use alloc::vec::Vec;

use num_bigint::BigUint;

use super::constraints::{self, centre_mask};
use super::extension::Point;
use super::interpolation::power;
use super::matrix::Matrix;
use super::shape::{LEAVES, SUPPORT, Scheme, WIDTH};
use super::tree;
use crate::ring::{Q, Ring};
use crate::{Kem, Parameters, Preset};

fn schemes() -> [Scheme; 3] {
    [Kem::MlKem512, Kem::MlKem768, Kem::MlKem1024]
        .map(|kem| Scheme::new(Parameters::new(kem, Preset::KeyProof).unwrap()))
}

fn choose(n: usize, k: usize) -> BigUint {
    (0..k).fold(1u8.into(), |ways: BigUint, i| ways * (n - i) / (i + 1))
}

fn rank(matrix: &Matrix) -> usize {
    let (mut rows, mut found): (Vec<Vec<u16>>, _) = (matrix.rows().map(Vec::from).collect(), 0);
    for column in 0..matrix.width() {
        let Some(place) = rows.iter().position(|row| row[column] != 0) else { continue };
        let pivot = rows.swap_remove(place);
        let scale = Q - power(pivot[column], usize::from(Q) - 2);
        for row in &mut rows {
            let factor = Ring::Prime.multiply_add(row[column], scale, 0);
            Ring::Prime.add_scaled(row, factor, &pivot);
        }
        found += 1;
    }
    found
}

#[test]
fn each_round_reaches_its_level_and_grinds_no_more_than_it_must() {
    for s in schemes() {
        let field = |degree: usize| BigUint::from(Q).pow(degree.try_into().unwrap());
        let chances = [
            (choose(LEAVES, s.openings + WIDTH + 1), field(s.tests)),
            (1u8.into(), field(s.theta)),
            (s.degree().into(), field(s.theta)),
            (choose(s.openings + WIDTH - 1, s.openings), choose(LEAVES, s.openings)),
        ];
        for ((lucky, all), work) in chances.into_iter().zip(s.work) {
            let lucky = lucky << (8 * s.tape_len());
            assert!(lucky <= &all << work && (work == 0 || lucky > all << (work - 1)));
        }
        assert_eq!(s.layers * SUPPORT * WIDTH, 2 * s.p.kem.dimension());
        assert!(
            s.degree() + 1 >= (2 * usize::from(s.p.kem.bound()) + 2) * SUPPORT,
            "the mask covers all of Q"
        );
    }
}

/// Berlekamp's criterion: x ↦ x^q is one to one, so no factor repeats, and it fixes only F, so there is one.
#[test]
fn each_extension_is_a_field() {
    for s in schemes() {
        let mut y = alloc::vec![0; s.theta];
        y[1] = 1;
        let step = Point::new(&s, Point::new(&s, &y).powers(usize::from(Q) + 1).row(Q.into()));
        let mut frobenius = step.powers(s.theta);
        assert_eq!(rank(&frobenius), s.theta);
        frobenius.add_scaled(Q - 1, &Point::new(&s, &y).powers(s.theta), 0);
        assert_eq!(rank(&frobenius), s.theta - 1);
    }
}

#[test]
fn the_leaves_have_every_point_but_zero() {
    let mut points = tree::points(0..LEAVES);
    points.sort_unstable();
    assert!(points.into_iter().eq(1..Q));
}

/// The mask's free entries map onto all that it must hide: Q(1) to Q(D), and all lanes of its fold but one.
#[test]
fn the_mask_hides_all_that_is_sent() {
    let [s, ..] = schemes();
    let z = Point::new(&s, &[5, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5]);
    let mut images = Vec::new();
    for place in 0..(s.mu + 1) * s.theta * WIDTH {
        let mut u = Matrix::zeros(s.height(), s.openings + WIDTH);
        u.row_mut(s.mask_row(0) + place / WIDTH)[s.openings + place % WIDTH] = 1;
        centre_mask(&s, &mut u);
        let data = u.columns_from(s.openings);
        for x in 1..=s.degree() {
            images.extend_from_slice(constraints::mask(&s, &data, x).row(0));
        }
        images.extend(s.fold(&z, &data).rows().skip(s.layers * s.theta).flat_map(|row| &row[1..]));
    }
    let hidden = (s.degree() + WIDTH - 1) * s.theta;
    assert_eq!(rank(&Matrix::new(&images, hidden)), hidden);
}
