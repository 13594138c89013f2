//! A proof for a key that exists already: any ML-KEM or X-Wing key, for any message, as often as needed.
//!
//! It shows knowledge of the private key, and so works as a signature under the KEM key. The *context* says what
//! kind of message it is, so that a proof for one purpose is worth nothing for another.
//!
//! ```
//! use kem_pop::{Kem, KeyPair, key_proof};
//!
//! let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
//! # let seed = [7; 64];
//! let key = KeyPair::from_seed(Kem::MlKem768, &seed)?;
//! let proof = key_proof::prove(&key, b"example.com login", b"nonce 8f3a", rng)?;
//!
//! assert!(key_proof::verify(key.public_key(), b"example.com login", b"nonce 8f3a", &proof).is_ok());
//! assert!(key_proof::verify(key.public_key(), b"example.com login", b"nonce 8f3b", &proof).is_err());
//! # Ok::<(), kem_pop::Error>(())
//! ```
//!
//! The argument is that of Feneuil and Rivain, *SmallWood* (2025). Its parameters above 128 bits, its use as a
//! signature and the half for X-Wing's curve are ours, and have had no outside review.

#![expect(
    clippy::indexing_slicing,
    reason = "the table fixes every size, and a proof's length is checked first"
)]

// Start with `prover.rs` and `verifier.rs`. "The specification" here is `docs/spec/key-proof.md`.

mod challenge;
#[cfg(test)]
mod cheating;
mod constraints;
mod extension;
mod interpolation;
mod labels;
mod maps;
mod matrix;
mod prover;
mod schnorr;
mod shape;
#[cfg(test)]
mod soundness;
mod tree;
mod verifier;
pub(crate) mod wire;
mod witness;

use tacita_core::Buffer;
use tacita_core::rand_core::CryptoRng;

use self::shape::Scheme;
use self::witness::Witness;
use crate::labels::Label;
use crate::prover::{draw_seed, in_secret};
use crate::{Error, KeyPair, Parameters, Preset, Proof, ProvenKey, PublicKey};

/// Proves knowledge of a private key, for one message in one context. The proof has [`Preset::KeyProof`].
///
/// # Errors
/// [`Error::NoSuchPreset`] for a FrodoKEM key, [`Error::Limit`] if the context is over 255 bytes, or
/// [`Error::KeyOutOfRange`].
///
/// # Security
/// The context `pkcs10` is that of certificate requests, so do not let strangers choose the context. Anyone who
/// is given the proof can show it to others, and it is only as fresh as its message.
pub fn prove(
    key: &KeyPair,
    context: &[u8],
    message: &[u8],
    rng: &mut (impl CryptoRng + ?Sized),
) -> Result<Proof, Error> {
    let (p, message) =
        (Parameters::new(key.kem(), Preset::KeyProof)?, [&length(context)?, context, message]);
    let seed = draw_seed(rng);
    in_secret(|| Ok(prover::prove(&Scheme::new(p), &Witness::of(key)?, &message, &seed)))
}

/// Checks that the holder of a key made this proof, for this message in this context.
///
/// # Errors
/// [`Error::NotAccepted`] for a proof of generation, [`Error::WrongAlgorithm`], [`Error::Limit`] if the context is
/// over 255 bytes, [`Error::Encoding`], [`Error::InvalidChallenge`] or [`Error::Unproven`].
pub fn verify(
    key: &PublicKey,
    context: &[u8],
    message: &[u8],
    proof: &Proof,
) -> Result<ProvenKey, Error> {
    let (p, message) = (proof.parameters(), [&length(context)?, context, message]);
    if p.preset != Preset::KeyProof {
        return Err(Error::NotAccepted(p.preset));
    }
    if key.kem != p.kem {
        return Err(Error::WrongAlgorithm);
    }
    verifier::check(&Scheme::new(p), key, &message, proof.as_bytes())?;
    Ok(ProvenKey(key.clone()))
}

/// An ordinary key, and its proof in the empty context.
pub(crate) fn generate(p: &Parameters, seed: &[u8], message: &[u8]) -> (KeyPair, Proof) {
    in_secret(|| {
        let (key, seed) = new_key(p, seed, message);
        // A key from a seed is in range.
        let proof =
            prover::prove(&Scheme::new(*p), &Witness::unchecked(&key), &[&[0], message], &seed);
        (key, proof)
    })
}

/// An ordinary key, and a seed for its proof. The message goes in, in case a broken generator repeats a seed.
pub(crate) fn new_key(p: &Parameters, seed: &[u8], message: &[u8]) -> (KeyPair, Buffer) {
    let mut stream = p.stream(Label::KeySeeds, &[seed, message]);
    (KeyPair::expand(p.kem, &stream.secret_bytes(p.kem.key_seed_len())), stream.secret_bytes(32))
}

fn length(context: &[u8]) -> Result<[u8; 1], Error> {
    Ok([context.len().try_into().or(Err(Error::Limit("a context has at most 255 bytes")))?])
}
