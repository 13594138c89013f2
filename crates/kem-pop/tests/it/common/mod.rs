//! Parameters and proofs for the tests.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{LazyLock, OnceLock};

use kem_pop::rand_core::{TryCryptoRng, TryRng};
use kem_pop::{Error, Kem, KeyPair, Parameters, Preset, Proof, ProvenKey, PublicKey};
use tacita_core::Prg;

pub(crate) fn parameters(kem: Kem, preset: Preset) -> Parameters {
    Parameters::new(kem, preset).unwrap()
}

pub(crate) fn all() -> impl Iterator<Item = Parameters> {
    Kem::ALL
        .iter()
        .flat_map(|&kem| Preset::ALL.iter().filter_map(move |&p| Parameters::new(kem, p).ok()))
}

pub(crate) fn generate(parameters: Parameters, seed: u8) -> (KeyPair, Proof) {
    kem_pop::generate(parameters, b"abc", &mut Prg::new(&[seed; 32]))
}

/// Verifies as a peer would, who has only bytes.
pub(crate) fn receive(p: Parameters, key: &[u8], proof: &[u8]) -> Result<ProvenKey, Error> {
    kem_pop::verify(&PublicKey::from_bytes(p.kem(), key)?, b"abc", &Proof::from_bytes(p, proof)?)
}

/// The key and the proof of the known answers. They are made and verified once, for all tests.
pub(crate) fn sample(p: Parameters) -> &'static (KeyPair, Proof) {
    static SAMPLES: LazyLock<HashMap<Parameters, OnceLock<(KeyPair, Proof)>>> =
        LazyLock::new(|| all().map(|p| (p, OnceLock::new())).collect());
    SAMPLES[&p].get_or_init(|| {
        let (key, proof) = kem_pop::generate(p, b"abc", &mut Counting);
        let proven = receive(p, key.public_key().as_bytes(), proof.as_bytes());
        assert_eq!(proven.as_deref(), Ok(key.public_key()), "{p:?}");
        (key, proof)
    })
}

/// Gives the seed 00 01 02 and so on.
struct Counting;

impl TryRng for Counting {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        unreachable!("a seed is drawn as bytes")
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        unreachable!("a seed is drawn as bytes")
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.iter_mut().zip(0..).for_each(|(byte, number)| *byte = number);
        Ok(())
    }
}

impl TryCryptoRng for Counting {}
