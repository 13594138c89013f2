//! Extends 128 base transfers to any number, with the roles reversed.
//!
//! With the corrections that `paper` sends under these pads, it gives the correlated OT of the paper's
//! Figure 3.
//!
//! This is the IKNP matrix with the column check of Roy's `SoftSpokenOT` (ePrint 2022/192) at k = 1. The
//! proof of the older KOS check rests on a lemma that Roy refuted.

use alloc::vec::Vec;

use polyval::hazmat::FieldElement;
use tacita_core::codec::Writer;
use tacita_core::ct::{self, Mask};
use tacita_core::{Prg, Secret};
use tacita_kernels::spread;

use super::Pads;
use crate::scalar::{self, Scalar};
use crate::session::{Offered, Session};
use crate::stream;
use crate::{Error, labels, wire};

/// The number of base transfers, and of bits in a row.
pub(crate) const WIDTH: usize = 128;

/// The client's end: one row of the matrix T for each transfer.
pub(crate) struct Receiver {
    pub(crate) rows: Secret<Vec<u128>>,
}

/// The server's end: each row is the client's, XOR `offset` where the client chose 1.
pub(crate) struct Sender {
    pub(crate) rows: Secret<Vec<u128>>,
    pub(crate) offset: Secret<u128>,
}

/// The client's matrix, before it is sent.
pub(crate) struct Columns {
    choices: Secret<Vec<u128>>,
    own: Vec<Secret<Vec<u128>>>,
    pub(crate) sent: Vec<[u8; 16]>,
}

impl Columns {
    pub(crate) fn new(pads: &[Pads], choices: &[Mask], prg: &mut Prg) -> Self {
        // A last block of random choices hides the others in the check.
        let mask = u128::from_le_bytes(prg.bytes());
        let choices: Secret<Vec<_>> = choices.chunks(WIDTH).map(pack).chain([mask]).collect();
        let mut sent = Vec::with_capacity(WIDTH * choices.len());
        let column = |pads: &Pads| {
            let [own, other] = pads.each_ref().map(|pad| stream::words(pad, choices.len()));
            let blocks = own.iter().zip(other.iter()).zip(choices.iter());
            sent.extend(
                blocks.map(|((own, other), choices)| (own ^ other ^ choices).to_le_bytes()),
            );
            own
        };
        Self { own: pads.iter().map(column).collect(), choices, sent }
    }

    /// Adds the hashes which show that every column has the same choices.
    pub(crate) fn prove(self, session: &Session) -> (Receiver, Vec<u8>) {
        let weights = weights(session, &self.sent);
        let mut writer = Writer::new(wire::PAPER_COLUMNS);
        writer.bytes(self.sent.as_flattened());
        for hash in spread::map([&self.choices].into_iter().chain(&self.own), |c| hash(c, &weights))
        {
            writer.bytes(&hash.to_le_bytes());
        }
        (Receiver { rows: transpose(&self.own) }, writer.finish())
    }
}

impl Sender {
    pub(crate) fn read(offered: &Offered, count: usize, message: &[u8]) -> Result<Self, Error> {
        let blocks = count.div_ceil(WIDTH) + 1;
        let (sent, choices_hash, hashes) = wire::read(message, wire::PAPER_COLUMNS, |reader| {
            Ok((reader.arrays(WIDTH * blocks)?, reader.array()?, reader.arrays::<16>(WIDTH)?))
        })?;
        let weights = weights(&offered.session, sent);

        let transfers = offered.pads.iter().zip(offered.choices.iter());
        let received = sent.chunks(blocks).zip(hashes);
        let mut checked =
            spread::map(transfers.zip(received), |((pad, &choice), (sent, claimed))| {
                // This is the client's own column, XOR its choices if we chose 1. The hash is linear.
                let mut column = stream::words(pad, blocks);
                for (block, sent) in column.iter_mut().zip(sent) {
                    *block ^= keep_if(choice, sent);
                }
                let expected = u128::from_le_bytes(*claimed) ^ keep_if(choice, choices_hash);
                let error = Secret::new(hash(&column, &weights) ^ expected);
                (column, error)
            });
        let (mut columns, mut errors) = (Vec::with_capacity(WIDTH), Secret::new(0));
        // The results stay where they are, so that dropping them wipes each error.
        for (column, error) in &mut checked {
            columns.push(core::mem::take(column));
            *errors |= **error;
        }
        // One verdict for all columns, which the client learns from whether the session goes on.
        if ct::declassified(*errors != 0) {
            return Err(Error::InconsistentClient);
        }
        Ok(Self { rows: transpose(&columns), offset: Secret::new(pack(&offered.choices)) })
    }
}

/// A transfer's pad. One transfer gives an independent pad for each `slot`.
pub(crate) fn pad(session: &Session, transfer: usize, slot: u8, row: u128) -> Scalar {
    scalar::hash(session.hash_at(transfer, slot).absorb(labels::ROW, &row.to_le_bytes()))
}

fn pack(bits: &[Mask]) -> u128 {
    bits.iter().rfold(0, |word, bit| word << 1 | u128::from(bit.to_bit()))
}

fn keep_if(condition: Mask, bytes: &[u8; 16]) -> u128 {
    let mut kept = [0; 2];
    condition.xor(&mut kept, &stream::seed_from_bytes(bytes));
    u128::from_le_bytes(stream::seed_to_bytes(&kept))
}

/// One for each block but the last. They must depend on every column, or a client could cancel its errors.
fn weights(session: &Session, sent: &[[u8; 16]]) -> Vec<FieldElement> {
    let mut prg =
        session.hash().absorb(labels::COLUMNS, sent.as_flattened()).prg(labels::CHALLENGE);
    (1..sent.len() / WIDTH).map(|_| prg.bytes::<16>().into()).collect()
}

/// A linear universal hash: the blocks summed under their weights, plus the last one as a mask.
fn hash(column: &[u128], weights: &[FieldElement]) -> u128 {
    let terms =
        column.iter().zip(weights).map(|(&block, &weight)| FieldElement::from(block) * weight);
    terms.fold(column.last().copied().unwrap_or(0), |sum, term| sum ^ u128::from(term))
}

/// Eklundh's transposition, on one square of 128 by 128 bits at a time.
fn transpose(columns: &[Secret<Vec<u128>>]) -> Secret<Vec<u128>> {
    let blocks = columns.first().map_or(0, |column| column.len());
    let mut rows = Secret::new(Vec::with_capacity(WIDTH * blocks));
    for block in 0..blocks {
        rows.extend(columns.iter().filter_map(|column| column.get(block)));
    }
    for square in rows.chunks_exact_mut(WIDTH) {
        // Swap the off-diagonal quarters of ever smaller squares.
        let mut low_halves = u128::MAX;
        for half in [64, 32, 16, 8, 4, 2, 1] {
            low_halves ^= low_halves << half;
            for rows in square.chunks_exact_mut(2 * half) {
                let (upper, lower) = rows.split_at_mut(half);
                for (upper, lower) in upper.iter_mut().zip(lower) {
                    let difference = (*upper >> half ^ *lower) & low_halves;
                    *upper ^= difference << half;
                    *lower ^= difference;
                }
            }
        }
    }
    rows
}
