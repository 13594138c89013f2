//! The hashes that stand in for a verifier's challenges, in their order.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::{Secret, spread};

use crate::Parameters;
use crate::hash::Label;
use crate::parameters::index;
use crate::ring::Vector;

/// What the commitment decides: the key's matrix, and which cells are opened.
pub(crate) struct Audit {
    /// h1.
    digest: Vec<u8>,
    pub(crate) matrix_seed: Vec<u8>,
    /// The cells of the secret, then those of the error, and then the audited ones.
    order: Vec<u16>,
}

impl Audit {
    /// `attributes` and `columns` are digests.
    pub(crate) fn new(
        p: &Parameters,
        salt: &[u8],
        attributes: &[u8],
        columns: &[u8],
        deltas: &[u8],
    ) -> Self {
        let digest = p.digest(Label::Commitment, &[salt, attributes, columns, deltas]);
        let mut stream = p.hash(Label::Audit, &[&digest]).stream();
        let (mut is_audited, mut left) = (vec![false; p.cells], p.audited_cells());
        while left > 0 {
            if let Some(cell @ false) =
                is_audited.get_mut(stream.u16() % p.cells.next_power_of_two())
            {
                (*cell, left) = (true, left - 1);
            }
        }
        let cells = |wanted| {
            (0..).zip(&is_audited).filter(move |(_, is)| **is == wanted).map(|(cell, _)| cell)
        };
        let matrix_seed = p.hash(Label::MatrixSeed, &[&digest]).finish(p.kem.matrix_seed_len());
        Self { order: cells(false).chain(cells(true)).collect(), digest, matrix_seed }
    }

    /// Puts each run of M cells into the order secret, error, audited.
    pub(crate) fn gather(&self, cells: &[u16]) -> Vector {
        let mut gathered = Secret::new(Vec::with_capacity(cells.len()));
        for run in cells.chunks(self.order.len()) {
            gathered.extend(
                self.order.iter().map(|&cell| run.get(usize::from(cell)).copied().unwrap_or(0)),
            );
        }
        gathered
    }

    /// Where each cell of that order is.
    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.order.iter().copied().map(usize::from)
    }

    /// h2.
    pub(crate) fn statement(&self, p: &Parameters, public_key: &[u8], audited: &[u8]) -> Vec<u8> {
        p.digest(Label::Statement, &[&self.digest, public_key, audited])
    }
}

/// h3, from h2 and each column's images under the statement's map.
pub(crate) fn response(
    p: &Parameters,
    statement: &[u8],
    reply: &[u8],
    images: &[Vector],
) -> Vec<u8> {
    let digests = spread::map(images.iter().enumerate(), |(column, image)| {
        let mut bytes = Secret::new(vec![[0; 2]; image.len()]);
        bytes.iter_mut().zip(image.iter()).for_each(|(bytes, entry)| *bytes = entry.to_le_bytes());
        p.digest(Label::Image, &[statement, &index(column).to_le_bytes(), bytes.as_flattened()])
    });
    p.digest(Label::Response, &[statement, reply, &digests.concat()])
}

/// Whether this counter does the work, and the party that it hides in each column.
pub(crate) fn hidden_parties(p: &Parameters, response: &[u8], counter: u32) -> (bool, Vec<usize>) {
    let mut stream = p.hash(Label::HiddenParties, &[response, &counter.to_le_bytes()]).stream();
    let has_work = stream.u16().is_multiple_of(1 << p.work_bits);
    (has_work, (0..p.columns).map(|_| stream.u16() % p.parties()).collect())
}
