//! Generating a key with its proof. The steps are those of `docs/spec/kem-pop.md`.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::rand_core::CryptoRng;
use tacita_core::{Buffer, Secret};
use tacita_kernels::spread;

use crate::challenge::{self, Audit};
use crate::column::Column;
use crate::hash::Label;
use crate::ring::{self, Vector};
use crate::statement::{self, Matrix, Statement, transpose};
use crate::tree::Tree;
use crate::wire::{self, Proof};
use crate::{KeyPair, Parameters, code, ml_kem, pack};

/// Generates a key pair, and a proof that binds its public key to `attributes`.
///
/// # Security
/// Keep the proof for as long as it may be needed: this key can never get another. Attributes that start
/// with `pkcs10` are those of certificate requests, so do not let strangers choose them.
pub fn generate(
    parameters: Parameters,
    attributes: &[u8],
    rng: &mut (impl CryptoRng + ?Sized),
) -> (KeyPair, Vec<u8>) {
    let mut seed = Secret::new([0; 32]);
    rng.fill_bytes(&mut *seed);
    spread::enter(|| generate_from(&parameters, &seed, attributes))
}

fn generate_from(p: &Parameters, seed: &[u8; 32], attributes: &[u8]) -> (KeyPair, Vec<u8>) {
    let seeds = Seeds::new(p, seed, attributes);
    let (secrets, shares) = spread::join(|| Secrets::new(&seeds, seed), || seeds.share());
    let commitment = secrets.commit(shares);
    let audit = commitment.audit();

    let matrix = Matrix::new(p.kem, &audit.matrix_seed);
    let (key, audited) = secrets.split(&audit, &matrix);
    let digest = &audit.statement(p, &key.public, &audited);
    let (reply, images) =
        commitment.respond(&Statement { parameters: p, matrix: &matrix, audit: &audit, digest });
    let response = challenge::response(p, digest, &reply, images);
    let counter = challenge::grind(p, &response);
    (key, commitment.open(&audited, &reply, &response, counter))
}

/// The short values that the seed expands to.
pub(crate) struct Seeds<'a> {
    p: &'a Parameters,
    attributes: Vec<u8>,
    salt: Vec<u8>,
    roots: Buffer<u8>,
    rejection: Buffer<u8>,
}

/// What the parties hold, which does not depend on the values.
pub(crate) struct Shares {
    /// The columns' digests.
    columns: Vec<u8>,
    /// For each column, u and S.
    sums: Vec<(Vector, Vector)>,
}

/// The values that are committed to.
pub(crate) struct Secrets<'a> {
    seeds: &'a Seeds<'a>,
    /// In planes.
    pub(crate) cells: Vector,
    masks: Vector,
}

/// Every column, shared among its parties.
pub(crate) struct Commitment<'a> {
    seeds: &'a Seeds<'a>,
    /// U, as k vectors back to back.
    values: Vector,
    columns: Vec<u8>,
    pub(crate) deltas: Vec<u8>,
    weighted: Vec<Vector>,
}

impl<'a> Seeds<'a> {
    /// Step 1.
    pub(crate) fn new(p: &'a Parameters, seed: &[u8; 32], attributes: &[u8]) -> Self {
        let (attributes, len) = (p.digest(Label::Attributes, &[attributes]), p.kem.seed_len());
        let mut stream = p.hash(Label::Seeds, &[seed, &attributes]).stream();
        Self {
            p,
            salt: stream.bytes(2 * len).to_vec(),
            roots: stream.bytes(p.columns * len),
            rejection: stream.bytes(32),
            attributes,
        }
    }

    /// Grows every tree, and sums its tapes.
    pub(crate) fn share(&self) -> Shares {
        let (columns, sums) =
            self.p.digest_columns(Label::Column, &self.salt, self.trees(), |(tree, root)| {
                let Column { commitments, plain, weighted } =
                    Column::new(&tree, tree.grow(root), None);
                (commitments, (plain, weighted))
            });
        Shares { columns, sums }
    }

    fn trees(&self) -> impl Iterator<Item = (Tree<'_>, &[u8])> {
        let trees = (0..).map(|column| Tree { parameters: self.p, salt: &self.salt, column });
        trees.zip(self.roots.chunks(self.p.kem.seed_len()))
    }
}

impl<'a> Secrets<'a> {
    /// Step 2.
    pub(crate) fn new(seeds: &'a Seeds<'a>, seed: &[u8; 32]) -> Self {
        let (p, stream) =
            (seeds.p, |label| seeds.p.hash(label, &[seed, &seeds.attributes]).stream());
        let masks = ring::elements(&stream(Label::Masks).uniform_words(p.reply_len()));
        Self { seeds, cells: statement::noise(p, &mut stream(Label::Noise)), masks }
    }

    /// Step 3.
    pub(crate) fn commit(&self, Shares { columns, sums }: Shares) -> Commitment<'a> {
        let (p, values) = (self.seeds.p, self.values());
        let (ring, len) = (p.kem.ring(), pack::len(p.height(), p.kem.ring().bits()));
        let mut deltas = vec![0; p.columns * len];
        let jobs = sums.into_iter().zip(deltas.chunks_mut(len)).enumerate();
        let weighted = spread::map(jobs, |(column, ((plain, weighted), place))| {
            let (mut delta, mut bytes) =
                (code::encode(p, &values, column), Vec::with_capacity(len));
            ring.add_scaled(&mut delta, ring.largest(), &plain);
            pack::write(delta.iter().copied(), ring.bits(), &mut bytes);
            place.copy_from_slice(&bytes);
            weighted
        });
        Commitment { seeds: self.seeds, values, columns, deltas, weighted }
    }

    /// Step 5: the key pair, and the audited cells.
    pub(crate) fn split(&self, audit: &Audit, matrix: &Matrix) -> (KeyPair, Vec<u8>) {
        let (Seeds { p, rejection, .. }, gathered) = (self.seeds, audit.gather(&self.cells));
        spread::join(
            || matrix.key_pair(p, &audit.matrix_seed, &gathered, rejection),
            || wire::write_audited(p, &gathered),
        )
    }

    fn values(&self) -> Vector {
        if self.masks.is_empty() {
            return self.cells.clone();
        }
        let masks = ml_kem::blocks_with_traces(self.seeds.p, &self.masks, core::iter::repeat(0));
        transpose(&Vector::concat(&[&self.cells, &masks]), self.seeds.p.packing)
    }
}

impl Commitment<'_> {
    /// Step 4.
    pub(crate) fn audit(&self) -> Audit {
        let Seeds { p, salt, attributes, .. } = self.seeds;
        Audit::new(p, salt, attributes, &self.columns, &self.deltas)
    }

    /// Step 6: the reply, and each column's images.
    pub(crate) fn respond(&self, statement: &Statement<'_>) -> (Vec<u8>, Vec<Vector>) {
        let (p, mut reply) = (self.seeds.p, Vec::new());
        let values = (p.combinations > 0).then_some(&self.values);
        let lists: Vec<_> =
            self.weighted.iter().chain(values).map(|list| list.as_slice()).collect();
        let mut images = statement.apply(&lists);
        for target in images.split_off(p.columns) {
            pack::write(ml_kem::without_last_entries(p, &target), p.kem.ring().bits(), &mut reply);
        }
        (reply, images)
    }

    /// Step 7. It takes the commitment, since a second opening would reveal the key.
    pub(crate) fn open(
        self,
        audited: &[u8],
        reply: &[u8],
        response: &[u8],
        counter: u32,
    ) -> Vec<u8> {
        let Self { seeds, deltas, weighted, .. } = self;
        let (_, hidden) = challenge::hidden_parties(seeds.p, response, counter);
        let openings = spread::map(seeds.trees().zip(hidden).zip(weighted), |job| {
            // The sums come along so that the threads share the wiping.
            let (((tree, root), hidden), _sums) = job;
            tree.open(root, hidden)
        });
        Proof {
            salt: &seeds.salt,
            response,
            counter,
            deltas: &deltas,
            audited,
            reply,
            openings: &openings.concat(),
        }
        .to_bytes()
    }
}
