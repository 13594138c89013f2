//! The default protocol. For a random a of the client's, the server learns z = a (sk + y) and answers
//! g1^(1/z).
//!
//! That is a vector oblivious linear evaluation (VOLE), built from small ones as in Roy's `SoftSpokenOT`. The
//! server has 96 secret digits D. For each digit the client grows a GGM tree of 16 seeds, and the server
//! learns all but seed D. Each column of the seeds' streams then gives the client a and v, and the server
//! w = D a - v. A random combination of the digits, plus a public offset, is the key.
//!
//! Column 0 masks the consistency check, column 1 serves the key check, and each other column carries an
//! item. The steps are numbered as in `docs/spec/ovuf.md`, which has the argument too.

pub(crate) mod client;
mod columns;
mod residue;
pub(crate) mod server;
mod tree;

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;

use self::residue::Residue;
use crate::labels;
use crate::scalar::{self, Scalar};
use crate::session::Session;

/// One tree's share in each column.
type Shares = Secret<Vec<Residue>>;

/// The bits in a digit.
const DEPTH: usize = 4;
/// The bits in all digits: 129 more than a scalar has, which is what hides the key.
pub(crate) const TRANSFERS: usize = 384;
const TREES: usize = TRANSFERS / DEPTH;
/// The columns that carry no item.
const CHECK_COLUMNS: usize = 2;
/// So many trees make one job for a thread.
const TREES_PER_JOB: usize = 12;

pub(crate) const MESSAGE_LEN_PER_ITEM: usize = (TREES - 1) * scalar::LEN;

/// The length of the part of the client's message that the challenge depends on.
fn commitment_len(columns: usize) -> usize {
    TRANSFERS * 32 + columns * MESSAGE_LEN_PER_ITEM
}

/// Step 4: chi, the weight of each column in the consistency check.
///
/// They must depend on the trees and all corrections, or a client cancels its errors and reads the key.
pub(crate) fn challenge(session: &Session, commitment: &[u8], columns: usize) -> Vec<Scalar> {
    let mut prg = session.hash().absorb(labels::CORRECTIONS, commitment).prg(labels::CHALLENGE);
    let weight = |column| if column == 0 { Scalar::one() } else { scalar::random(&mut prg) };
    (0..columns).map(weight).collect()
}

/// Step 6: G, the weight of each digit in the key.
fn gadget(session: &Session, seed: &[u8; 32]) -> Vec<Scalar> {
    let mut prg = session.hash().absorb(labels::SEED, seed).prg(labels::GADGET);
    (0..TREES).map(|_| scalar::random(&mut prg)).collect()
}

fn residues(scalars: &[Scalar]) -> Vec<Residue> {
    scalars.iter().map(Residue::new).collect()
}

/// The shares, summed under their weights.
fn dot(weights: &[Residue], shares: &[Residue]) -> Scalar {
    Residue::dot(weights.iter().zip(shares)).to_scalar()
}

/// For each column, some trees' shares summed under the trees' weights.
fn combine(weights: &[Scalar], trees: &[Shares]) -> Secret<Vec<Scalar>> {
    let weights = residues(weights);
    let column = |column| {
        let shares = trees.iter().filter_map(|shares| shares.get(column));
        Residue::dot(weights.iter().zip(shares)).to_scalar()
    };
    (0..trees.first().map_or(0, |shares| shares.len())).map(column).collect()
}

/// The sum of the vectors that threads have made.
fn total<'a>(
    columns: usize,
    parts: impl IntoIterator<Item = &'a Secret<Vec<Scalar>>>,
) -> Secret<Vec<Scalar>> {
    let mut sums = Secret::new(vec![Scalar::zero(); columns]);
    for part in parts {
        for (sum, term) in sums.iter_mut().zip(part.iter()) {
            *sum += term;
        }
    }
    sums
}
