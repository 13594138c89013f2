//! The hashes that stand in for a verifier's challenges, in their order.

use alloc::vec;
use alloc::vec::Vec;
use core::hint::select_unpredictable;
use core::mem;

use tacita_core::{Buffer, ct};
use tacita_kernels::keccak;

use crate::Parameters;
use crate::hash::Label;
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
        let mut digest = p.digest(Label::Commitment, &[salt, attributes, columns, deltas]);
        // A challenge, which every verifier works out from the proof.
        ct::declassify(digest.as_mut_slice());
        let mask = p.cells.next_power_of_two() - 1;
        let mut words = p.hash(Label::Audit, &[&digest]).stream().into_u16s();
        let (mut is_audited, mut left) = (vec![false; p.cells], p.audited_cells());
        while left > 0
            && let Some(word) = words.next()
        {
            if let Some(cell) = is_audited.get_mut(word & mask) {
                left -= usize::from(!mem::replace(cell, true));
            }
        }
        let (mut order, mut kept, mut audited) = (vec![0; p.cells], 0, p.cells - p.audited_cells());
        for (cell, is_audited) in (0..).zip(is_audited) {
            let place = select_unpredictable(is_audited, audited, kept);
            order.get_mut(place).into_iter().for_each(|place| *place = cell);
            (kept, audited) = (kept + usize::from(!is_audited), audited + usize::from(is_audited));
        }
        let matrix_seed = p.hash(Label::MatrixSeed, &[&digest]).finish(p.kem.matrix_seed_len());
        Self { digest, matrix_seed, order }
    }

    /// Puts each run of M cells into the order secret, error, audited.
    pub(crate) fn gather(&self, cells: &[u16]) -> Vector {
        let (mut gathered, len) = (Vector::zeros(cells.len()), self.order.len());
        for (gathered, run) in gathered.chunks_mut(len).zip(cells.chunks(len)) {
            for (entry, place) in gathered.iter_mut().zip(self.places()) {
                *entry = run.get(place).copied().unwrap_or(0);
            }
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
    images: Vec<Vector>,
) -> Vec<u8> {
    let (digests, _) = p.digest_columns(Label::Image, statement, images, |image| {
        let mut bytes = Buffer::zeros(2 * image.len());
        for (bytes, entry) in bytes.as_chunks_mut().0.iter_mut().zip(image.iter()) {
            *bytes = entry.to_le_bytes();
        }
        (bytes, ())
    });
    let mut response = p.digest(Label::Response, &[statement, reply, &digests]);
    // It is part of the proof.
    ct::declassify(response.as_mut_slice());
    response
}

/// The first counter that does the work. One in 256 does, at the least.
pub(crate) fn grind(p: &Parameters, response: &[u8]) -> u32 {
    let abreast = keccak::lanes();
    let head = p.sponges(Label::HiddenParties, abreast, &[response]);
    let mut hash = head.clone();
    let search = |first: u32| {
        hash.rewind(&head);
        hash.absorb_numbers::<4>(first as usize);
        hash.finish();
        (0..abreast).zip(first..).find_map(|(lane, counter)| {
            let mut start = [0; 8];
            hash.read(lane, 0, &mut start);
            has_work(p, u64::from_le_bytes(start)).then_some(counter)
        })
    };
    (0..u32::MAX - 4).step_by(abreast).find_map(search).unwrap_or(0)
}

/// Whether this counter does the work, and the party that it hides in each column.
pub(crate) fn hidden_parties(p: &Parameters, response: &[u8], counter: u32) -> (bool, Vec<usize>) {
    let mut words =
        p.hash(Label::HiddenParties, &[response, &counter.to_le_bytes()]).stream().into_u16s();
    let has_work = words.next().is_some_and(|word| has_work(p, word as u64));
    (has_work, words.take(p.columns).map(|word| word % p.parties()).collect())
}

fn has_work(p: &Parameters, start: u64) -> bool {
    start.is_multiple_of(1 << p.work_bits)
}
