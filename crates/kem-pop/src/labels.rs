//! Domain separation. Every hash of the proof starts with a prefix that names its purpose and its parameters.
//!
//! The hashes are SHAKE, as in the paper, and not the core's `Transcript`, so that four can share each Keccak
//! permutation. They need no framing: the parameters fix the length of every input but the attributes, and
//! those are hashed alone.

use crate::{Parameters, Preset};

const VERSION: u8 = 1;
/// Added to the KEM's id under the paper's presets, which have the same tree depths as the others.
const PAPER: u8 = 0x80;
/// Added to it in a key proof, which has labels of its own.
const KEY_PROOF: u8 = 0x40;

/// What a hash is for. The number is the t of the specification's `H_t`.
#[derive(Clone, Copy)]
pub(crate) enum Label {
    /// Shortens the attributes to a digest.
    Attributes = 0,
    /// Expands the prover's seed into the salt, the roots of the GGM trees and the rejection secret.
    Seeds = 1,
    /// Expands the prover's seed into the small values.
    Noise = 2,
    /// Expands the prover's seed into the masks of the reply.
    Masks = 3,
    /// The paper's `Commit`, and the first half of its `ExpandTape`.
    Leaf = 4,
    /// Shortens the commitments of one column's parties to a digest.
    Column = 5,
    /// The paper's H1, which gives h1.
    Commitment = 6,
    /// Derives the seed of the matrix A from h1.
    MatrixSeed = 7,
    /// The paper's `Expand`, from h1 to the audited cells.
    Audit = 8,
    /// The first half of the paper's H2, which gives our h2.
    Statement = 9,
    /// Expands h2 into the random combinations.
    Combinations = 10,
    /// Shortens the outputs of one column's parties to a digest.
    Image = 11,
    /// The second half of the paper's H2, which gives our h3.
    Response = 12,
    /// The paper's `Expand`, from h3 to the hidden parties.
    HiddenParties = 13,
    /// Expands the seed of [`generate`](crate::generate) under [`Preset::KeyProof`], past that proof's own labels.
    KeySeeds = 17,
}

impl From<Label> for u8 {
    fn from(label: Label) -> Self {
        label as Self
    }
}

/// `"kempop" ‖ version ‖ id ‖ D ‖ t`.
pub(crate) fn prefix(p: &Parameters, label: u8) -> [u8; 10] {
    let family = match p.preset {
        Preset::KeyProof => KEY_PROOF,
        preset if preset.is_paper() => PAPER,
        _ => 0,
    };
    let mut prefix = *b"kempop....";
    prefix[6..].copy_from_slice(&[VERSION, p.kem as u8 | family, p.preset.depth(), label]);
    prefix
}
