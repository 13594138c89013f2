//! A key and its proof. All of the prover's randomness is secret; a verifier has no secrets.

use kem_pop::{Kem, KeyPair, Parameters, Preset, Proof, PublicKey, key_proof};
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

/// A key from a seed, which is then read as an expanded one.
pub(crate) fn key_proof(kem: Kem, rng: &mut Prg) {
    let seed: [u8; 64] = rng.bytes();
    let key = KeyPair::from_seed(kem, &seed[..if kem == Kem::XWing { 32 } else { 64 }]).unwrap();
    let key = KeyPair::from_private_key(kem, key.private_key()).unwrap();
    let proof = key_proof::prove(&key, b"context", b"message", rng).unwrap();
    let received = Proof::from_bytes(proof.parameters(), &sent(proof.as_bytes())).unwrap();
    assert!(key_proof::verify(key.public_key(), b"context", b"message", &received).is_ok());
    planted_branch(proof.as_bytes());
}
