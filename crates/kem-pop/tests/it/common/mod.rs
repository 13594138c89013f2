//! Parameters and proofs for the tests.

#![allow(dead_code, reason = "each test file uses its own part")]

use kem_pop::{Kem, KeyPair, Parameters, Preset};
use tacita_core::Prg;

pub(crate) fn parameters(kem: Kem, preset: Preset) -> Parameters {
    Parameters::new(kem, preset).unwrap()
}

pub(crate) fn all() -> impl Iterator<Item = Parameters> {
    Kem::ALL
        .iter()
        .flat_map(|&kem| Preset::ALL.iter().filter_map(move |&p| Parameters::new(kem, p).ok()))
}

pub(crate) fn generate(parameters: Parameters, seed: u8) -> (KeyPair, Vec<u8>) {
    kem_pop::generate(parameters, b"abc", &mut Prg::new(&[seed; 32]))
}
