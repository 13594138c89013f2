//! The twins, for any CPU.

use alloc::vec;
use alloc::vec::Vec;

use curve25519_dalek::RistrettoPoint;
use tacita_kernels::ristretto::Additions;

use super::{LIMBS, Limbs, PAIRS_PER_SUM, Pair, Sums, WIDTH};
use crate::ring::{self, D};

pub(super) fn product(pairs: &[Pair], entries: &[Limbs]) -> Sums {
    let mut totals = [[0; WIDTH]; LIMBS];
    for (pairs, entries) in pairs.chunks(PAIRS_PER_SUM).zip(entries.chunks(PAIRS_PER_SUM)) {
        let mut sums = [[0; WIDTH]; LIMBS];
        for (Pair(cells), Limbs(limbs)) in pairs.iter().zip(entries) {
            for (sums, limb) in sums.iter_mut().zip(limbs) {
                let [even, odd] = limb.map(i32::from);
                for (sum, &[a, b]) in sums.iter_mut().zip(cells) {
                    *sum += i32::from(a) * even + i32::from(b) * odd;
                }
            }
        }
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total += i64::from(sum);
        }
    }
    totals
}

pub(super) fn hints(pairs: &[Pair], a: &[Vec<i64>]) -> Vec<[i64; WIDTH]> {
    let mut hints = vec![[0; WIDTH]; D];
    for column in 0..WIDTH {
        let mut sum = vec![0; D];
        for (square, a) in pairs.chunks(D / 2).zip(a) {
            let cells = square.iter().flat_map(|pair| [0, 1].map(|row| pair.cell(row, column)));
            let mut cells: Vec<_> = cells.map(i64::from).collect();
            ring::transform(&mut cells);
            ring::add_product(&mut sum, a, &ring::substitute(&cells, 2 * D - 1));
        }
        let mut sum: Vec<_> = sum.into_iter().map(ring::centre).collect();
        ring::invert(&mut sum);
        for (hint, x) in hints.iter_mut().filter_map(|row| row.get_mut(column)).zip(sum) {
            *hint = ring::centre(x);
        }
    }
    hints
}

/// The library's points, one at a time.
#[derive(Clone, Copy)]
pub(super) struct Dalek;

impl Additions<1> for Dalek {
    type Points = RistrettoPoint;
    type Addend = RistrettoPoint;

    fn zero(self) -> RistrettoPoint {
        RistrettoPoint::default()
    }

    fn import(self, [point]: [&RistrettoPoint; 1]) -> RistrettoPoint {
        *point
    }

    fn export(self, point: &RistrettoPoint) -> [RistrettoPoint; 1] {
        [*point]
    }

    fn addends(self, point: &RistrettoPoint) -> [RistrettoPoint; 1] {
        [*point]
    }

    fn add(self, sum: &mut RistrettoPoint, [addend]: [&RistrettoPoint; 1]) {
        *sum += addend;
    }

    fn negate(self, point: &RistrettoPoint) -> RistrettoPoint {
        -point
    }
}
