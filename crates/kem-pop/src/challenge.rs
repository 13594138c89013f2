//! The Fiat-Shamir transform: the hashes that stand in for the verifier's challenges, in their order.
//!
//! The paper has two, h1 and h2. Here its h2 is computed in two halves, so that the random combinations can
//! be drawn between them:
//!
//! | Here | Fixes | Chooses | In Figure 4 |
//! |---|---|---|---|
//! | h1 | The attributes and all shares | The audited cells and the matrix A | h1, in phase 2 |
//! | h2 | The public key and the audited cells | The combinations, if there are any | |
//! | h3 | The reply and the parties' outputs | The hidden parties | h2, in phase 4 |

use alloc::vec;
use alloc::vec::Vec;
use core::hint::select_unpredictable;
use core::mem;

use tacita_core::{Buffer, ct};
use tacita_kernels::keccak;
use tacita_kernels::spread;

use crate::Parameters;
use crate::labels::Label;
use crate::parameters::index;
use crate::ring::Vector;

/// The first challenge, a cut-and-choose: which cells are opened, and which become the key.
pub(crate) struct Audit {
    h1: Vec<u8>,
    /// The seed of the public key's matrix A.
    pub(crate) matrix_seed: Vec<u8>,
    /// The numbers of all M cells: first the paper's set C, which makes the secret and then the error, and
    /// after it the audited cells. Each of the two parts ascends.
    pub(crate) order: Vec<u16>,
}

impl Audit {
    /// Figure 4, phase 2. The paper's m1 is `columns`, the digests of the parties' commitments, and `deltas`.
    /// `attributes` is a digest too.
    pub(crate) fn new(
        p: &Parameters,
        salt: &[u8],
        attributes: &[u8],
        columns: &[u8],
        deltas: &[u8],
    ) -> Self {
        // Figure 4, phase 2, line 1.
        let mut h1 = p.digest(Label::Commitment, &[salt, attributes, columns, deltas]);
        // It is a challenge, which every verifier works out from the proof.
        ct::declassify(h1.as_mut_slice());

        // Figure 4, phase 3, line 2 lets the prover choose this seed. Deriving it from h1 puts a hash of the
        // attributes into the public key, so that other attributes for that key need a second preimage.
        let matrix_seed = p.stream(Label::MatrixSeed, &[&h1]).public_bytes(p.kem.matrix_seed_len());

        // Figure 4, phase 2, line 2. Which cells are audited is random, so a branch on it would be mispredicted.
        let mut order = vec![0; p.cells];
        let (mut next_kept, mut next_audited) = (0, p.cells - p.audited_cells());
        for (cell, &is_audited) in choose_audited(p, &h1).iter().enumerate() {
            if let Some(place) =
                order.get_mut(select_unpredictable(is_audited, next_audited, next_kept))
            {
                *place = index(cell);
            }
            next_kept += usize::from(!is_audited);
            next_audited += usize::from(is_audited);
        }
        Self { h1, matrix_seed, order }
    }

    /// The paper's `Arrange`: reorders each plane of M entries into the secret, the error and the audited.
    pub(crate) fn arrange(&self, planes: &[u16]) -> Vector {
        let (mut arranged, len) = (Vector::zeros(planes.len()), self.order.len());
        for (arranged, plane) in arranged.chunks_mut(len).zip(planes.chunks(len)) {
            for (entry, &cell) in arranged.iter_mut().zip(&self.order) {
                *entry = plane.get(usize::from(cell)).copied().unwrap_or(0);
            }
        }
        arranged
    }

    /// Our h2, which fixes what is to be proven: that the shares lead to this key and these audited cells.
    pub(crate) fn h2(&self, p: &Parameters, public_key: &[u8], audited: &[u8]) -> Vec<u8> {
        p.digest(Label::Statement, &[&self.h1, public_key, audited])
    }
}

/// Marks M − σ distinct cells, uniformly: a draw is rejected if it is out of range or has come before.
fn choose_audited(p: &Parameters, h1: &[u8]) -> Vec<bool> {
    let (mut stream, mask) = (p.stream(Label::Audit, &[h1]), p.cells.next_power_of_two() - 1);
    let (mut is_audited, mut missing) = (vec![false; p.cells], p.audited_cells());
    let mut draws = [[0; 2]; 32];
    loop {
        stream.fill(draws.as_flattened_mut());
        for &draw in &draws {
            if let Some(cell) = is_audited.get_mut(usize::from(u16::from_le_bytes(draw)) & mask) {
                missing -= usize::from(!mem::replace(cell, true));
            }
            if missing == 0 {
                return is_audited;
            }
        }
    }
}

/// Our h3, which is the paper's h2: Figure 4, phase 4, line 1.
///
/// The paper's m2 (Figure 4, phase 3, line 9) has every party's output. `images` has weighted sums of them,
/// for each column.
pub(crate) fn h3(p: &Parameters, h2: &[u8], reply: &[u8], mut images: Vec<Vector>) -> Vec<u8> {
    let lanes = keccak::lanes();
    let digests = spread::map(images.chunks_mut(lanes).enumerate(), |(group, images)| {
        // Each image is dropped here, so that the threads share the wiping.
        let bodies: Vec<_> = images.iter_mut().map(|it| little_endian(&mem::take(it))).collect();
        p.digest_columns(Label::Image, h2, group * lanes, &bodies)
    });
    let mut h3 = p.digest(Label::Response, &[h2, reply, &digests.concat()]);
    // It is part of the proof.
    ct::declassify(h3.as_mut_slice());
    h3
}

fn little_endian(entries: &[u16]) -> Buffer {
    let mut bytes = Buffer::zeros(2 * entries.len());
    for (bytes, entry) in bytes.as_chunks_mut().0.iter_mut().zip(entries) {
        *bytes = entry.to_le_bytes();
    }
    bytes
}

/// Grinding, which the paper does not have: finds the first counter whose challenge starts with w zero bits.
///
/// Each try at the hidden parties then costs a cheat 2^w hashes, which saves columns. As w is at most 8, the
/// search ends long before the counters do.
pub(crate) fn grind(p: &Parameters, h3: &[u8]) -> u32 {
    let lanes = keccak::lanes();
    let head = p.sponges(Label::HiddenParties, lanes, &[h3]);
    let mut sponges = head.clone();
    for first in (0..u32::MAX - 4).step_by(lanes) {
        sponges.rewind(&head);
        sponges.absorb_numbers::<4>(first as usize);
        sponges.finish();
        for (lane, counter) in (0..lanes).zip(first..) {
            let mut start = [0; 8];
            sponges.read(lane, 0, &mut start);
            if has_work(p, u16::from_le_bytes([start[0], start[1]])) {
                return counter;
            }
        }
    }
    0
}

/// Figure 4, phase 4, line 2: whether this counter does the work, and the party that stays hidden in each
/// column. The paper calls that party unopened, and writes i*.
pub(crate) fn hidden_parties(p: &Parameters, h3: &[u8], counter: u32) -> (bool, Vec<usize>) {
    let mut stream = p.stream(Label::HiddenParties, &[h3, &counter.to_le_bytes()]);
    let mut draw = || {
        let mut bytes = [0; 2];
        stream.fill(&mut bytes);
        u16::from_le_bytes(bytes)
    };
    // N divides 2^16, so each party is as likely as any other.
    (has_work(p, draw()), (0..p.columns).map(|_| usize::from(draw()) % p.parties()).collect())
}

fn has_work(p: &Parameters, first_word: u16) -> bool {
    first_word.is_multiple_of(1 << p.work_bits)
}
