//! A proof's bytes. The parameters fix every length, and their version is in every hash.

use alloc::vec::Vec;

use crate::ring::Vector;
use crate::statement::transpose;
use crate::{Error, Parameters, pack};

/// A proof's fields, in order, with their lengths checked.
pub(crate) struct Proof<'a> {
    pub(crate) salt: &'a [u8],
    /// h3.
    pub(crate) response: &'a [u8],
    pub(crate) counter: u32,
    /// For each column, what its tapes lack of its values.
    pub(crate) deltas: &'a [u8],
    pub(crate) audited: &'a [u8],
    pub(crate) reply: &'a [u8],
    /// For each column, the hidden party's commitment and the seeds of all others.
    pub(crate) openings: &'a [u8],
}

pub(crate) fn lengths(p: &Parameters) -> [usize; 7] {
    let (len, bits) = (p.kem.seed_len(), p.kem.ring().bits());
    [
        2 * len,
        2 * len,
        4,
        p.columns * pack::len(p.height(), bits),
        pack::len(p.audited_cells() * p.kem.width(), audited_bits(p)),
        pack::len(p.reply_len(), bits),
        p.columns * (p.depth() + 2) * len,
    ]
}

impl<'a> Proof<'a> {
    pub(crate) fn from_bytes(p: &Parameters, mut bytes: &'a [u8]) -> Result<Self, Error> {
        let (found, expected) = (bytes.len(), p.proof_len());
        if found != expected {
            return Err(Error::Length { what: "proof", found, expected });
        }
        let [salt, response, counter, deltas, audited, reply, openings] =
            lengths(p).map(|len| bytes.split_off(..len).unwrap_or_default());
        let counter = counter.first_chunk().copied().map_or(0, u32::from_le_bytes);
        Ok(Self { salt, response, counter, deltas, audited, reply, openings })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let counter = self.counter.to_le_bytes();
        [self.salt, self.response, &counter, self.deltas, self.audited, self.reply, self.openings]
            .concat()
    }

    pub(crate) fn deltas(&self, p: &Parameters) -> Result<Vec<Vec<u16>>, Error> {
        let columns = self.deltas.chunks(self.deltas.len() / p.columns);
        columns.map(|bytes| reduced(p, bytes, p.height(), "corrections")).collect()
    }

    pub(crate) fn reply(&self, p: &Parameters) -> Result<Vec<u16>, Error> {
        reduced(p, self.reply, p.reply_len(), "reply")
    }

    /// The audited cells in planes, once they have passed the range check.
    pub(crate) fn audited(&self, p: &Parameters) -> Result<Vector, Error> {
        let (ring, bound) = (p.kem.ring(), p.kem.bound());
        let entries = pack::read(self.audited, p.audited_cells() * p.kem.width(), audited_bits(p));
        let mut entries = entries.ok_or(Error::Encoding("audited values"))?;
        if entries.iter().any(|&entry| entry > 2 * bound) {
            return Err(Error::LargeAuditedValue);
        }
        for entry in &mut entries {
            *entry = ring.multiply_add(bound, ring.largest(), *entry);
        }
        Ok(transpose(&entries, p.kem.width()))
    }
}

/// The audited cells of gathered planes, cell by cell, with the bound added to each entry.
pub(crate) fn write_audited(p: &Parameters, gathered: &[u16]) -> Vec<u8> {
    let planes: Vec<_> =
        gathered.chunks(p.cells).map(|plane| plane.split_at(2 * p.kem.dimension()).1).collect();
    let (cells, mut bytes) = (transpose(&planes.concat(), p.audited_cells()), Vec::new());
    let shifted = cells.iter().map(|&entry| p.kem.ring().multiply_add(1, entry, p.kem.bound()));
    pack::write(shifted, audited_bits(p), &mut bytes);
    bytes
}

fn audited_bits(p: &Parameters) -> usize {
    (2 * p.kem.bound()).ilog2() as usize + 1
}

fn reduced(
    p: &Parameters,
    bytes: &[u8],
    count: usize,
    what: &'static str,
) -> Result<Vec<u16>, Error> {
    let ring = p.kem.ring();
    let is_reduced =
        |entries: &Vec<u16>| entries.iter().fold(0, |a, &b| b.max(a)) <= ring.largest();
    pack::read(bytes, count, ring.bits()).filter(is_reduced).ok_or(Error::Encoding(what))
}
