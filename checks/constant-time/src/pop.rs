//! A key and its proof. All of the prover's randomness is secret; a verifier has no secrets.

use kem_pop::{Kem, Parameters, Preset, Proof, PublicKey};
use tacita_core::Prg;

use crate::{planted_branch, sent};

pub(crate) fn run(kem: Kem, preset: Preset, rng: &mut Prg) {
    let parameters = Parameters::new(kem, preset).unwrap();
    let (key, proof) = kem_pop::generate(parameters, b"attributes", rng);
    let public = PublicKey::from_bytes(kem, &sent(key.public_key().as_bytes())).unwrap();
    let proof = Proof::from_bytes(parameters, &sent(proof.as_bytes())).unwrap();
    assert!(kem_pop::verify(&public, b"attributes", &proof).is_ok());
    planted_branch(key.private_key());
}
