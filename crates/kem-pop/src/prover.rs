//! Generating a key with its proof. The steps are those of `docs/spec/kem-pop.md`.

use alloc::vec::Vec;

use tacita_core::rand_core::CryptoRng;
use tacita_core::{Secret, spread};

use crate::buffer::Buffer;
use crate::challenge::{self, Audit};
use crate::column::Column;
use crate::hash::Label;
use crate::ring::Vector;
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
    spread::enter(|| generate_from(parameters, &seed, attributes))
}

fn generate_from(parameters: Parameters, seed: &[u8; 32], attributes: &[u8]) -> (KeyPair, Vec<u8>) {
    let secrets = Secrets::new(&parameters, seed, attributes);
    let commitment = secrets.commit();
    let audit = commitment.audit();

    let matrix = Matrix::new(parameters.kem, &audit.matrix_seed);
    let (key, audited) = secrets.split(&audit, &matrix);
    let digest = &audit.statement(&parameters, &key.public, &audited);
    let (reply, images) = commitment.respond(&Statement {
        parameters: &parameters,
        matrix: &matrix,
        audit: &audit,
        digest,
    });
    let response = challenge::response(&parameters, digest, &reply, &images);
    let counter = challenge::grind(&parameters, &response);
    (key, commitment.open(&audited, &reply, &response, counter))
}

/// All that the seed expands to.
pub(crate) struct Secrets<'a> {
    p: &'a Parameters,
    attributes: Vec<u8>,
    salt: Vec<u8>,
    roots: Buffer<u8>,
    rejection: Buffer<u8>,
    /// In planes.
    pub(crate) cells: Vector,
    masks: Vector,
}

/// Every column, shared among its parties.
pub(crate) struct Commitment<'a> {
    secrets: &'a Secrets<'a>,
    /// U, as k vectors back to back.
    pub(crate) values: Vector,
    columns: Vec<u8>,
    pub(crate) deltas: Vec<u8>,
    weighted: Vec<Vector>,
}

impl<'a> Secrets<'a> {
    /// Steps 1 and 2.
    pub(crate) fn new(p: &'a Parameters, seed: &[u8; 32], attributes: &[u8]) -> Self {
        let (attributes, len) = (p.digest(Label::Attributes, &[attributes]), p.kem.seed_len());
        let stream = |label| p.hash(label, &[seed, &attributes]).stream();
        let mut seeds = stream(Label::Seeds);
        Self {
            p,
            salt: seeds.bytes(2 * len).to_vec(),
            roots: seeds.bytes(p.columns * len),
            rejection: seeds.bytes(32),
            cells: statement::noise(p, &mut stream(Label::Noise)),
            masks: stream(Label::Masks).elements(p.reply_len()),
            attributes,
        }
    }

    /// Step 3.
    pub(crate) fn commit(&self) -> Commitment<'_> {
        let (p, values) = (self.p, self.values());
        let (ring, trees) = (p.kem.ring(), self.trees().collect::<Vec<_>>());
        let (columns, results) =
            p.digest_columns(Label::Column, &self.salt, &trees, |column, (tree, root)| {
                let Column { commitments, plain, weighted } =
                    Column::new(tree, tree.grow(root), None);
                let mut delta = code::encode(p, &values, column);
                ring.add_scaled(&mut delta, ring.largest(), &plain);
                let mut bytes = Vec::with_capacity(pack::len(delta.len(), ring.bits()));
                pack::write(delta.iter().copied(), ring.bits(), &mut bytes);
                (commitments, (bytes, weighted))
            });
        let (deltas, weighted): (Vec<_>, _) = results.into_iter().unzip();
        Commitment { secrets: self, values, columns, deltas: deltas.concat(), weighted }
    }

    /// Step 5: the key pair, and the audited cells.
    pub(crate) fn split(&self, audit: &Audit, matrix: &Matrix) -> (KeyPair, Vec<u8>) {
        let gathered = audit.gather(&self.cells);
        let key = matrix.key_pair(self.p, &audit.matrix_seed, &gathered, &self.rejection);
        (key, wire::write_audited(self.p, &gathered))
    }

    fn values(&self) -> Vector {
        if self.masks.is_empty() {
            return self.cells.clone();
        }
        let masks = ml_kem::blocks_with_traces(self.p, &self.masks, core::iter::repeat(0));
        transpose(&Vector::concat(&[&self.cells, &masks]), self.p.packing)
    }

    fn trees(&self) -> impl Iterator<Item = (Tree<'_>, &[u8])> {
        let trees = (0..).map(|column| Tree { parameters: self.p, salt: &self.salt, column });
        trees.zip(self.roots.chunks(self.p.kem.seed_len()))
    }
}

impl Commitment<'_> {
    /// Step 4.
    pub(crate) fn audit(&self) -> Audit {
        let Secrets { p, salt, attributes, .. } = self.secrets;
        Audit::new(p, salt, attributes, &self.columns, &self.deltas)
    }

    /// Step 6: the reply, and each column's images.
    pub(crate) fn respond(&self, statement: &Statement<'_>) -> (Vec<u8>, Vec<Vector>) {
        let (p, mut reply) = (self.secrets.p, Vec::new());
        let values = (p.combinations > 0).then_some(&self.values);
        let lists: Vec<_> = self.weighted.iter().chain(values).map(|list| &**list).collect();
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
        let (Self { secrets, deltas, .. }, mut openings) = (self, Vec::new());
        let (_, hidden) = challenge::hidden_parties(secrets.p, response, counter);
        for ((tree, root), hidden) in secrets.trees().zip(hidden) {
            tree.open(root, hidden, &mut openings);
        }
        Proof {
            salt: &secrets.salt,
            response,
            counter,
            deltas: &deltas,
            audited,
            reply,
            openings: &openings,
        }
        .to_bytes()
    }
}
