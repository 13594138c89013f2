//! What a client knows of the matrix, and the check of an answer against it. All of it is public.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use curve25519_dalek::traits::VartimeMultiscalarMul;
use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::{Prg, Transcript, ct};
use tacita_kernels::spread;

use crate::constants::{self, Polynomials};
use crate::{Error, Shape, key, labels, wire};

/// From so many answers on, one random combination is quicker to check than each.
const LEAST_COMBINED: usize = 4;
/// So many products make one thread's job.
const TERMS_PER_JOB: usize = 1 << 13;

/// A commitment to each row of a server's matrix, and the masks that decryption needs. Clones share it.
#[derive(Clone)]
pub struct Table(Arc<Parts>);

struct Parts {
    shape: Shape,
    id: [u8; 32],
    /// R for each row, and G for each column.
    commitments: Vec<RistrettoPoint>,
    generators: Vec<RistrettoPoint>,
    masks: Vec<Vec<i64>>,
    polynomials: Polynomials,
}

impl Table {
    /// Reads the file that [`Draft::finish`](crate::Draft::finish) made. That takes about as long as four
    /// queries, so keep the result.
    ///
    /// # Security
    /// Clients that have the same `id` are answered from the same matrix. Take it from a source that you trust.
    ///
    /// # Errors
    /// [`Error::OtherTable`] if the file does not have this id, or [`Error::Malformed`].
    pub fn from_bytes(shape: Shape, id: &[u8; 32], file: &[u8]) -> Result<Self, Error> {
        if Self::id_of(file) != *id {
            return Err(Error::OtherTable);
        }
        let (commitments, masks) = wire::read(file, wire::TABLE, |reader| {
            let commitments = wire::read_points(reader, shape.height())?;
            let masks =
                (0..shape.blocks()).map(|_| Ok(key::expand_masks(&wire::read_masks(reader)?)));
            Ok((commitments, masks.collect::<Result<_, Error>>()?))
        })?;
        let (generators, polynomials) =
            (constants::generators(0..shape.columns()), Polynomials::new(shape));
        Ok(Self(Parts { shape, id: *id, commitments, generators, masks, polynomials }.into()))
    }

    /// The hash of a table's file.
    #[must_use]
    pub fn id_of(file: &[u8]) -> [u8; 32] {
        Transcript::new(labels::PROTOCOL).absorb(labels::TABLE, file).digest(labels::ID)
    }

    /// The hash of its file.
    #[must_use]
    pub fn id(&self) -> &[u8; 32] {
        &self.0.id
    }

    /// Its size.
    #[must_use]
    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    pub(crate) fn polynomials(&self) -> &Polynomials {
        &self.0.polynomials
    }

    /// Those of each block, [expanded](key::expand_masks).
    pub(crate) fn masks(&self) -> &[Vec<i64>] {
        &self.0.masks
    }

    /// Whether Σ v·G = Σ u·R for each query u and its answer v.
    pub(crate) fn explains(&self, us: &[Vec<i64>], vs: &[Vec<i128>], prg: &mut Prg) -> bool {
        let mut claims = us.iter().zip(vs);
        if us.len() < LEAST_COMBINED {
            // Only short scalars are fast, so a sign goes to the point.
            let short = |(x, point): (i128, &RistrettoPoint)| {
                (Scalar::from(x.unsigned_abs()), if x < 0 { -point } else { *point })
            };
            return claims.all(|(u, v)| {
                cancel(&factors(u, v).zip(self.points()).map(short).collect::<Vec<_>>())
            });
        }
        let mut sums = vec![Scalar::ZERO; self.shape().height() + self.shape().columns()];
        for (u, v) in claims {
            // The answers are fixed by now, so the server may learn the weights.
            let weight = Scalar::from(u128::from_le_bytes(ct::declassified(prg.bytes())));
            let negated = -weight;
            for (sum, x) in sums.iter_mut().zip(factors(u, v)) {
                *sum += Scalar::from(x.unsigned_abs()) * if x < 0 { negated } else { weight };
            }
        }
        cancel(&sums.into_iter().zip(self.points().copied()).collect::<Vec<_>>())
    }

    fn points(&self) -> impl Iterator<Item = &RistrettoPoint> {
        self.0.commitments.iter().chain(&self.0.generators)
    }
}

/// The factors of a table's points, whose sum is zero if `v` answers `u`.
fn factors(u: &[i64], v: &[i128]) -> impl Iterator<Item = i128> {
    u.iter().map(|&entry| -i128::from(entry)).chain(v.iter().copied())
}

fn cancel(terms: &[(Scalar, RistrettoPoint)]) -> bool {
    let sum = |terms: &[(Scalar, RistrettoPoint)]| {
        RistrettoPoint::vartime_multiscalar_mul(
            terms.iter().map(|t| t.0),
            terms.iter().map(|t| t.1),
        )
    };
    spread::map(terms.chunks(TERMS_PER_JOB), sum).iter().sum::<RistrettoPoint>()
        == RistrettoPoint::default()
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("shape", &self.0.shape).finish_non_exhaustive()
    }
}
