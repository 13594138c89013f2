//! Verifying a proof: `cPoP.Vf`, the paper's Figure 5. All of its inputs are public.

use alloc::vec::Vec;
use core::mem;

use tacita_kernels::spread;

use crate::challenge::{self, Audit};
use crate::labels::Label;
use crate::lattice::{self, Matrix};
use crate::mpc::column::{Column, Columns};
use crate::mpc::fold;
use crate::ring::Vector;
use crate::statement::{Claim, Statement};
use crate::wire::Fields;
use crate::{Error, Parameters, Preset, Proof, ProvenKey, PublicKey, code, key_proof};

/// Checks that a public key was generated for these attributes. It takes about as long as generating does.
///
/// ```
/// use kem_pop::{Error, Kem, Parameters, Preset, Proof, PublicKey};
///
/// // The verifier chooses the parameters, and is sent the bytes of a key and of a proof.
/// let parameters = Parameters::new(Kem::MlKem512, Preset::Fast)?;
/// # let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
/// # let (key, proof) = kem_pop::generate(parameters, b"sensor 17", rng);
/// # let (key_bytes, proof_bytes) = (key.public_key().as_bytes(), proof.as_bytes());
/// let key = PublicKey::from_bytes(parameters.kem(), key_bytes)?;
/// let proof = Proof::from_bytes(parameters, proof_bytes)?;
///
/// let proven = kem_pop::verify(&key, b"sensor 17", &proof)?;
/// assert_eq!(proven.as_bytes(), key_bytes);
/// assert_eq!(kem_pop::verify(&key, b"sensor 18", &proof), Err(Error::NotBound));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// The first check that fails, in this order: [`Error::WrongAlgorithm`], [`Error::LargeAuditedValue`],
/// [`Error::InvalidChallenge`], [`Error::NotBound`] and [`Error::WrongKey`]. The first three come before any
/// heavy work. A key proof goes to [`key_proof::verify`], with the empty context.
pub fn verify(key: &PublicKey, attributes: &[u8], proof: &Proof) -> Result<ProvenKey, Error> {
    let p = &proof.parameters();
    if p.preset == Preset::KeyProof {
        return key_proof::verify(key, &[], attributes, proof);
    }
    if key.kem != p.kem {
        return Err(Error::WrongAlgorithm);
    }
    spread::enter(|| check(p, key.as_bytes(), attributes, &proof.fields()))?;
    Ok(ProvenKey(key.clone()))
}

/// Figure 5, with its cheap checks first.
fn check(p: &Parameters, key: &[u8], attributes: &[u8], proof: &Fields<'_>) -> Result<(), Error> {
    // Figure 5, lines 12 and 13: the audited values must be small.
    let audited = &proof.small_audited(p)?;

    // Figure 5, line 1. The paper also expands h1 here, which we recompute below.
    let (matrix_seed, product) = lattice::decode_public_key(p.kem, key);
    let (true, hidden) = challenge::hidden_parties(p, proof.h3, proof.counter) else {
        return Err(Error::InvalidChallenge);
    };

    // Figure 5, lines 3 to 8: simulate every party but the hidden ones.
    let columns = simulate(p, proof, &hidden);

    // Figure 5, lines 18 to 20, for h1. The paper compares it with a copy in the proof. Here it must lead to the
    // seed of the key's matrix, which also binds the key to the attributes.
    let attributes = p.digest(Label::Attributes, &[attributes]);
    let audit = &Audit::new(p, proof.salt, &attributes, &columns.digests, proof.deltas);
    if matrix_seed != audit.matrix_seed {
        return Err(Error::NotBound);
    }

    // Figure 5, lines 2, 9 and 10: apply Λ to what is known of the shares.
    let (matrix, h2) = (&Matrix::new(p.kem, matrix_seed), &audit.h2(p, key, proof.audited));
    let sums: Vec<_> = columns.sums.iter().map(|sums| sums.weighted.as_slice()).collect();
    let claim = Claim { product: &product, audited, reply: &proof.reply(p) };
    let (mut images, target) =
        Statement { parameters: p, matrix, audit, h2 }.apply_and_target(&sums, &claim);

    // Figure 5, line 11 and lines 14 to 17: the hidden parties' outputs are whatever makes the claim true.
    add_target(p, &target, &hidden, &mut images);

    // Figure 5, lines 18 to 20, for the paper's h2: those must be the outputs that the prover committed to.
    if challenge::h3(p, h2, proof.reply, images) != proof.h3 {
        return Err(Error::WrongKey);
    }
    Ok(())
}

/// Recomputes each column's commitments, and all of its weighted sums that does not depend on its values.
///
/// Let primes mark sums without the hidden party, and ω be that party's weight. Its tape is the column's values
/// less u' + Δ. So a weighted sum of all tapes is S = S' − ω (u' + Δ) + ω · values. This leaves out the last
/// term, which is secret.
fn simulate(p: &Parameters, proof: &Fields<'_>, hidden: &[usize]) -> Columns {
    let ring = p.kem.ring();
    Columns::new(p, proof.salt, &|tree| {
        let hidden = hidden.get(tree.column).copied().unwrap_or(0);
        let mut column = Column::from_opening(tree, hidden, proof.opening(p, tree.column));
        let mut known = mem::take(&mut column.sums.plain);
        ring.add_scaled(&mut known, 1, &proof.delta(p, tree.column));
        for (sum, weight) in
            column.sums.weighted.chunks_mut(p.height()).zip(fold::weights(p, hidden))
        {
            ring.add_scaled(sum, ring.negate(weight), &known);
        }
        column
    })
}

/// Adds Λ of the term that [`simulate`] left out. If the claim is true, Λ takes a column's values to that column
/// of the encoding of Y, which is public.
fn add_target(p: &Parameters, target: &[u16], hidden: &[usize], images: &mut [Vector]) {
    spread::map(images.iter_mut().zip(hidden).enumerate(), |(column, (images, &hidden))| {
        let target = code::encode(p, target, column);
        for (image, weight) in images.chunks_mut(target.len()).zip(fold::weights(p, hidden)) {
            p.kem.ring().add_scaled(image, weight, &target);
        }
    });
}
