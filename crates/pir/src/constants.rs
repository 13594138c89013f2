//! The polynomials and the points that all tables share. They are hashes, so nobody chooses them.

use alloc::vec::Vec;
use core::iter;
use core::ops::Range;

use curve25519_dalek::RistrettoPoint;
use tacita_core::{Label, Transcript};
use tacita_kernels::spread;

use crate::ring::{self, D, Q};
use crate::wire::POINTS_PER_JOB;
use crate::{Shape, labels};

/// One polynomial a for each d rows, and the two w of the key. All are transformed and centred.
pub(crate) struct Polynomials {
    pub(crate) a: Vec<Vec<i64>>,
    pub(crate) w: [Vec<i64>; 2],
}

impl Polynomials {
    pub(crate) fn new(shape: Shape) -> Self {
        Self {
            a: (0..shape.rows() / D).map(|at| polynomial(labels::A, at)).collect(),
            w: [0, 1].map(|at| polynomial(labels::W, at)),
        }
    }
}

/// The point G of each of these columns.
pub(crate) fn generators(columns: Range<usize>) -> Vec<RistrettoPoint> {
    let generator = |column: usize| {
        let mut hash = Transcript::new(labels::PROTOCOL);
        hash.absorb(labels::GENERATOR, &(column as u64).to_be_bytes());
        let mut wide = [0; 64];
        wide.copy_from_slice([labels::LOW, labels::HIGH].map(|l| hash.digest(l)).as_flattened());
        RistrettoPoint::from_uniform_bytes(&wide)
    };
    let job =
        |start| -> Vec<_> { (start..columns.end).take(POINTS_PER_JOB).map(generator).collect() };
    spread::map(columns.clone().step_by(POINTS_PER_JOB), job).concat()
}

fn polynomial(name: Label, at: usize) -> Vec<i64> {
    let mut prg =
        Transcript::new(labels::PROTOCOL).absorb(labels::AT, &(at as u64).to_be_bytes()).prg(name);
    // The generator gives whole words of four bytes, so it is asked for two coefficients at once.
    let pairs = iter::repeat_with(|| {
        let pair = prg.bytes::<12>();
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
        <[_; 2]>::from(pair.split_at(6)).map(number)
    });
    let mut coefficients: Vec<_> = pairs.flatten().filter(|&x| x < Q).take(D).collect();
    ring::transform(&mut coefficients);
    coefficients.into_iter().map(ring::centre).collect()
}
