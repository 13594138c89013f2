//! A key proof's bytes. Like a proof of generation, it has no header: its version and KEM are in every hash.

use alloc::vec::Vec;

use super::matrix::Matrix;
use super::schnorr;
use super::shape::{Scheme, WIDTH};
use super::tree::Opening;
use crate::ring::Q;
use crate::{Error, Kem, Parameters, Proof, pack};

const BITS: usize = 12;

pub(super) struct Fields<'a> {
    pub(super) salt: &'a [u8],
    pub(super) last_digest: &'a [u8],
    pub(super) counters: [u32; 4],
    /// Test of U's high columns.
    pub(super) test: Matrix,
    /// Q(0) to Q(D). The first is not sent.
    pub(super) values: Matrix,
    /// Fold of U's high columns.
    pub(super) fold: Matrix,
    pub(super) opening: Opening,
    /// That of X-Wing's Schnorr proof.
    pub(super) response: Option<[u8; 32]>,
}

impl<'a> Fields<'a> {
    /// `bytes` must have passed [`check`].
    pub(super) fn read(scheme: &Scheme, bytes: &'a [u8]) -> Self {
        let [salt, last_digest, counters, packed, tapes, nodes, response] = split(scheme, bytes);
        let entries = pack::read(packed, entry_count(scheme), BITS);
        let mut rest = entries.as_slice();
        let [test, later_values, fold, columns] = shapes(scheme)
            .map(|(height, width)| rest.split_off(..height * width).unwrap_or_default());
        let mut values = Matrix::zeros(scheme.degree() + 1, scheme.theta);
        values.set_rows(1, later_values);
        Self {
            salt,
            last_digest,
            counters: core::array::from_fn(|round| {
                u32::from_le_bytes(counters.as_chunks().0[round])
            }),
            test: Matrix::new(test, WIDTH),
            values,
            fold: Matrix::new(fold, WIDTH),
            opening: Opening {
                columns: Matrix::new(columns, scheme.rows()),
                tapes: tapes.into(),
                nodes: nodes.into(),
            },
            response: response.as_array().copied(),
        }
    }

    pub(super) fn write(&self, scheme: &Scheme) -> Proof {
        let Opening { columns, tapes, nodes } = &self.opening;
        let (mut bytes, mut entries) =
            (Vec::with_capacity(len(scheme.p)), Vec::with_capacity(entry_count(scheme)));
        for row in self
            .test
            .rows()
            .chain(self.values.rows().skip(1))
            .chain(self.fold.rows())
            .chain(columns.rows())
        {
            entries.extend_from_slice(row);
        }
        for part in
            [self.salt, self.last_digest, self.counters.map(u32::to_le_bytes).as_flattened()]
        {
            bytes.extend_from_slice(part);
        }
        pack::write(&entries, BITS, &mut bytes);
        for part in [tapes, nodes, self.response.as_slice().as_flattened()] {
            bytes.extend_from_slice(part);
        }
        Proof::written(scheme.p, bytes)
    }
}

pub(crate) fn len(p: Parameters) -> usize {
    lengths(&Scheme::new(p)).iter().sum()
}

/// Passes only bytes whose numbers are reduced and whose padding is zero. They must have a proof's length.
pub(crate) fn check(p: Parameters, bytes: &[u8]) -> Result<(), Error> {
    let scheme = &Scheme::new(p);
    let [_, _, _, packed, _, _, response] = split(scheme, bytes);
    let is_canonical = pack::is_canonical(packed, entry_count(scheme), BITS, Q - 1)
        && response.as_array().is_none_or(schnorr::is_reduced);
    is_canonical.then_some(()).ok_or(Error::Encoding("proof"))
}

fn split<'a>(scheme: &Scheme, mut bytes: &'a [u8]) -> [&'a [u8]; 7] {
    lengths(scheme).map(|len| bytes.split_off(..len).unwrap_or_default())
}

pub(super) fn lengths(scheme: &Scheme) -> [usize; 7] {
    [
        scheme.digest_len(),
        scheme.digest_len(),
        size_of::<[u32; 4]>(),
        pack::len(entry_count(scheme), BITS),
        scheme.openings * scheme.tape_len(),
        scheme.nodes * scheme.digest_len(),
        if scheme.p.kem == Kem::XWing { 32 } else { 0 },
    ]
}

/// The height and width of each matrix that is sent.
pub(super) fn shapes(scheme: &Scheme) -> [(usize, usize); 4] {
    [
        (scheme.tests, WIDTH),
        (scheme.degree(), scheme.theta),
        ((scheme.layers + 1) * scheme.theta, WIDTH),
        (scheme.openings, scheme.rows()),
    ]
}

fn entry_count(scheme: &Scheme) -> usize {
    shapes(scheme).iter().map(|(height, width)| height * width).sum()
}
