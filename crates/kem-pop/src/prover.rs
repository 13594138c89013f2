//! Generating a key with its proof: `cPoP.KPG`, the paper's Figure 4.
//!
//! The prover commits to more small values than a key needs. A hash chooses some to be audited, and the rest
//! become the key. MPC-in-the-head then shows that the audited values and the public key both come from what was
//! committed to. Each stage is a type, so that `cheating.rs` can lie between any two of them.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::rand_core::CryptoRng;
use tacita_core::{Buffer, scrubbed_to};
use tacita_kernels::spread;

use crate::challenge::{self, Audit};
use crate::labels::Label;
use crate::lattice::{self, Matrix};
use crate::mpc::column::{Column, Columns};
use crate::mpc::ggm_tree::GgmTree;
use crate::ring::{self, Vector, transpose};
use crate::statement::Statement;
use crate::wire::{self, Fields};
use crate::{KeyPair, Parameters, Preset, Proof, PublicKey, code, combinations, key_proof};

/// Generates a key pair, and a proof that binds its public key to `attributes`.
///
/// ```
/// use kem_pop::{Kem, Parameters, Preset};
///
/// let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
/// let parameters = Parameters::new(Kem::MlKem512, Preset::Fast)?;
/// let (key, proof) = kem_pop::generate(parameters, b"sensor 17", rng);
///
/// // Store `key.private_key()`, and send these two.
/// assert_eq!(key.public_key().as_bytes().len(), 800);
/// assert_eq!(proof.as_bytes().len(), 18_282);
/// # Ok::<(), kem_pop::Error>(())
/// ```
///
/// Under [`Preset::KeyProof`] it is an ordinary key from a seed, with a [`key_proof`] in the empty context. Under
/// the others the key has no seed, and can never get another proof of generation.
///
/// # Security
/// Attributes that start with `pkcs10` are those of certificate requests, so do not let strangers choose them.
#[inline(always)]
#[must_use]
pub fn generate(
    parameters: Parameters,
    attributes: &[u8],
    rng: &mut (impl CryptoRng + ?Sized),
) -> (KeyPair, Proof) {
    // Inlined, this leaves the other prover out of a small device's flash.
    let prove =
        if parameters.preset == Preset::KeyProof { key_proof::generate } else { generate_from };
    prove(&parameters, &draw_seed(rng), attributes)
}

/// All of a proof's randomness comes from one seed. It is on the heap, since a move would leave a copy above the wiped stack.
pub(crate) fn draw_seed(rng: &mut (impl CryptoRng + ?Sized)) -> Buffer {
    let mut seed = Buffer::zeros(32);
    rng.fill_bytes(&mut seed);
    seed
}

/// Does a prover's work, and wipes the stack that it used. `tests/memory.rs` and `checks/cortex-m4` show that this covers it.
pub(crate) fn in_secret<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    const DEPTH: usize = if cfg!(target_os = "none") { 12 << 10 } else { 32 << 10 };
    scrubbed_to::<DEPTH, T>(|| spread::enter(work))
}

/// Figure 4, from top to bottom.
pub(crate) fn generate_from(p: &Parameters, seed: &[u8], attributes: &[u8]) -> (KeyPair, Proof) {
    in_secret(|| {
        // Figure 4, phase 1: commit to the parties' seeds, and to sharings of M small cells.
        let seeds = Seeds::new(p, seed, attributes);
        let (secrets, columns) = spread::join(|| Secrets::new(&seeds, seed), || seeds.simulate());
        let commitment = secrets.commit(columns);

        // Figure 4, phase 2: the first challenge chooses the cells to audit.
        let audit = &commitment.audit();

        // Figure 4, phase 3: the other cells become the key, and the parties compute on their shares.
        let matrix = &Matrix::new(p.kem, &audit.matrix_seed);
        let (key, audited) = secrets.split(audit, matrix);
        let h2 = &audit.h2(p, key.public.as_bytes(), &audited);
        let (reply, images) = commitment.respond(&Statement { parameters: p, matrix, audit, h2 });

        // Figure 4, phase 4: the second challenge chooses one party in each column to stay hidden.
        let h3 = challenge::h3(p, h2, &reply, images);
        let counter = challenge::grind(p, &h3);

        // Figure 4, step 5: open all other parties.
        (key, commitment.open(&audited, &reply, &h3, counter))
    })
}

/// The short values that the seed expands to.
pub(crate) struct Seeds<'a> {
    p: &'a Parameters,
    /// A digest of the attributes.
    attributes: Vec<u8>,
    salt: Vec<u8>,
    /// The root of each column's GGM tree, back to back.
    roots: Buffer,
    /// The private key's secret for implicit rejection, which is no part of the proof.
    rejection: Buffer,
}

/// The values that are committed to.
pub(crate) struct Secrets<'a> {
    seeds: &'a Seeds<'a>,
    /// The paper's small values v: M cells, as the planes that `lattice` describes.
    pub(crate) cells: Vector,
    /// The free entries of the blocks that mask the reply. It is empty without combinations.
    masks: Vector,
}

/// The values, encoded into columns, each of which is shared among its parties: the paper's bundles.
pub(crate) struct Commitment<'a> {
    seeds: &'a Seeds<'a>,
    /// U, as k vectors back to back.
    values: Vector,
    /// A digest of each column's commitments.
    digests: Vec<u8>,
    /// Each column's correction, as the proof has it.
    pub(crate) deltas: Vec<u8>,
    /// Each column's weighted sums of tapes.
    weighted: Vec<Vector>,
}

impl<'a> Seeds<'a> {
    /// Figure 4, phase 1, lines 1 and 4.
    ///
    /// The attributes go into every expansion of the seed. So if a broken generator repeats a seed, other
    /// attributes give other trees and another key, and not a second opening of the same ones.
    pub(crate) fn new(p: &'a Parameters, seed: &[u8], attributes: &[u8]) -> Self {
        let (attributes, len) = (p.digest(Label::Attributes, &[attributes]), p.kem.seed_len());
        let mut stream = p.stream(Label::Seeds, &[seed, &attributes]);
        Self {
            p,
            salt: stream.public_bytes(2 * len),
            roots: stream.secret_bytes(p.columns * len),
            rejection: stream.secret_bytes(32),
            attributes,
        }
    }

    /// Figure 4, phase 1, lines 5 to 9: grows each GGM tree, commits to its leaves, and sums their tapes.
    pub(crate) fn simulate(&self) -> Columns {
        Columns::new(self.p, &self.salt, &|tree| Column::from_root(tree, self.root(tree.column)))
    }

    fn root(&self, column: usize) -> &[u8] {
        let len = self.p.kem.seed_len();
        self.roots.split_at(column * len).1.split_at(len).0
    }
}

impl<'a> Secrets<'a> {
    /// Figure 4, phase 1, line 2.
    pub(crate) fn new(seeds: &'a Seeds<'a>, seed: &[u8]) -> Self {
        let p = seeds.p;
        let stream = |label| p.stream(label, &[seed, &seeds.attributes]);
        let masks = ring::elements(&stream(Label::Masks).uniform_words(p.reply_len()));
        Self { seeds, cells: lattice::noise(p, &mut stream(Label::Noise)), masks }
    }

    /// Figure 4, phase 1, lines 10 to 13: each column's correction Δ is its values, less the sum of its tapes.
    ///
    /// Line 12 adds Δ to the first party's share. That party's weights are all zero, so here no weighted sum
    /// changes, and there is nothing to do.
    pub(crate) fn commit(&self, Columns { digests, sums }: Columns) -> Commitment<'a> {
        let (p, values) = (self.seeds.p, self.values());
        let (ring, len) = (p.kem.ring(), wire::delta_len(p));
        let mut deltas = vec![0; p.columns * len];
        let columns = sums.into_iter().zip(deltas.chunks_mut(len)).enumerate();
        let weighted = spread::map(columns, |(column, (sums, place))| {
            let mut delta = code::encode(p, &values, column);
            ring.add_scaled(&mut delta, ring.negate(1), &sums.plain);
            place.copy_from_slice(&wire::write_entries(p, &delta));
            sums.weighted
        });
        Commitment { seeds: self.seeds, values, digests, deltas, weighted }
    }

    /// Figure 4, phase 3, lines 1 and 3: the key pair, and the audited cells as the proof has them.
    pub(crate) fn split(&self, audit: &Audit, matrix: &Matrix) -> (KeyPair, Vec<u8>) {
        let (Seeds { p, rejection, .. }, arranged) = (self.seeds, audit.arrange(&self.cells));
        let ((bytes, private), audited) = spread::join(
            || matrix.keys(p, &audit.matrix_seed, &arranged, rejection),
            || wire::write_audited(p, &arranged),
        );
        (KeyPair { public: PublicKey { kem: p.kem, bytes }, private, seed: None }, audited)
    }

    /// U, as k vectors back to back.
    fn values(&self) -> Vector {
        let p = self.seeds.p;
        if p.combinations == 0 {
            // Either k is 1, or each of FrodoKEM's planes is a vector.
            return self.cells.clone();
        }
        // The cells fill U row by row, and the masks follow below them.
        let masks = combinations::complete_blocks(p, &self.masks, &vec![0; p.combinations]);
        transpose(&Vector::concat(&[&self.cells, &masks]), p.packing)
    }
}

impl Commitment<'_> {
    /// Figure 4, phase 2.
    pub(crate) fn audit(&self) -> Audit {
        let Seeds { p, salt, attributes, .. } = self.seeds;
        Audit::new(p, salt, attributes, &self.digests, &self.deltas)
    }

    /// Figure 4, phase 3, lines 4 to 8: the reply as the proof has it, and the parties' outputs.
    ///
    /// Λ is linear, so it is applied to each column's few weighted sums, and not to each party's share.
    pub(crate) fn respond(&self, statement: &Statement<'_>) -> (Vec<u8>, Vec<Vector>) {
        let sums: Vec<_> = self.weighted.iter().map(|sums| sums.as_slice()).collect();
        let (images, reply) = statement.apply_and_reply(&sums, &self.values);
        (wire::write_entries(self.seeds.p, &reply), images)
    }

    /// Figure 4, step 5. It takes the commitment, since a second opening would reveal the key.
    pub(crate) fn open(self, audited: &[u8], reply: &[u8], h3: &[u8], counter: u32) -> Proof {
        let Self { seeds, deltas, weighted, .. } = self;
        let (p, salt) = (seeds.p, &*seeds.salt);
        let (_, hidden) = challenge::hidden_parties(p, h3, counter);
        // Each job drops a column's sums, so that the threads share the wiping of up to megabytes.
        let columns = hidden.iter().zip(weighted).enumerate();
        let openings = spread::map(columns, |(column, (&hidden, _sums))| {
            GgmTree { parameters: p, salt, column }.open(seeds.root(column), hidden)
        });
        let (deltas, openings) = (&deltas, &openings.concat());
        Proof::from_fields(*p, &Fields { salt, h3, counter, deltas, audited, reply, openings })
    }
}
