//! Verifying a proof. All of its inputs are public.

use alloc::vec::Vec;

use tacita_kernels::spread;

use crate::challenge::{self, Audit};
use crate::column::Column;
use crate::hash::Label;
use crate::statement::{self, Matrix, Statement};
use crate::tree::Tree;
use crate::wire::Proof;
use crate::{Error, Parameters, ProvenKey, code};

/// Checks that a public key was generated for these attributes.
///
/// Lengths and encodings are checked before any heavy work. The rest takes as long as generating does, so
/// think before you let a stranger choose the parameters.
///
/// # Errors
/// If the proof is invalid. The error names the first check that failed.
pub fn verify(
    parameters: Parameters,
    public_key: &[u8],
    attributes: &[u8],
    proof: &[u8],
) -> Result<ProvenKey, Error> {
    spread::enter(|| check(&parameters, public_key, attributes, proof))
}

fn check(
    p: &Parameters,
    public_key: &[u8],
    attributes: &[u8],
    proof: &[u8],
) -> Result<ProvenKey, Error> {
    let ring = p.kem.ring();
    let proof = Proof::from_bytes(p, proof)?;
    let (matrix_seed, product) = statement::read_public_key(p.kem, public_key)?;
    let (deltas, audited, reply) = (proof.deltas(p)?, proof.audited(p)?, proof.reply(p)?);
    let (true, hidden) = challenge::hidden_parties(p, proof.response, proof.counter) else {
        return Err(Error::InvalidChallenge);
    };

    // The hidden tape is the column's values, less the other tapes and the correction. So a weighted sum
    // of all tapes is what is computed here, plus the hidden party's weight times the values.
    let openings = proof.openings.chunks(proof.openings.len() / p.columns);
    let jobs = openings.zip(deltas).zip(&hidden).enumerate();
    let (digests, lists) = p.digest_columns(Label::Column, proof.salt, jobs, |job| {
        let (column, ((opening, delta), &hidden)) = job;
        let (commitment, siblings) = opening.split_at(2 * p.kem.seed_len());
        let tree = Tree { parameters: p, salt: proof.salt, column };
        let Column { commitments, mut plain, mut weighted } =
            Column::new(&tree, tree.regrow(hidden, siblings), Some((hidden, commitment)));
        ring.add_scaled(&mut plain, 1, &delta);
        for (sum, weight) in weighted.chunks_mut(p.height()).zip(p.weights(hidden)) {
            ring.add_scaled(sum, ring.negate(weight), &plain);
        }
        (commitments, weighted)
    });
    let lists: Vec<_> = lists.iter().map(|list| list.as_slice()).collect();

    let attributes = p.digest(Label::Attributes, &[attributes]);
    let audit = &Audit::new(p, proof.salt, &attributes, &digests, proof.deltas);
    if matrix_seed != audit.matrix_seed {
        return Err(Error::NotBound);
    }

    // Under the map, the column's values are a column of the encoded target, which is public.
    let (matrix, digest) =
        (&Matrix::new(p.kem, matrix_seed), &audit.statement(p, public_key, proof.audited));
    let statement = Statement { parameters: p, matrix, audit, digest };
    let (mut images, target) = statement.apply_with_target(&lists, &product, &audited, &reply);
    spread::map(images.iter_mut().zip(hidden).enumerate(), |(column, (images, hidden))| {
        let target = code::encode(p, &target, column);
        for (image, weight) in images.chunks_mut(target.len()).zip(p.weights(hidden)) {
            ring.add_scaled(image, weight, &target);
        }
    });
    if challenge::response(p, digest, proof.reply, images) != proof.response {
        return Err(Error::WrongKey);
    }
    Ok(ProvenKey { kem: p.kem, bytes: public_key.into() })
}
