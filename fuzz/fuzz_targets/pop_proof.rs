//! A valid key and proof, with some bytes changed. Only the original passes.

#![no_main]

use std::sync::LazyLock;

use kem_pop::{Kem, Parameters, Preset, Proof, PublicKey};
use tacita_core::Prg;

static VALID: LazyLock<[(Parameters, Vec<u8>); 5]> = LazyLock::new(|| {
    let kinds = [
        (Kem::MlKem512, Preset::Fast),
        (Kem::MlKem768, Preset::Paper4),
        (Kem::MlKem512, Preset::KeyProof),
        (Kem::XWing, Preset::KeyProof),
        (Kem::Frodo640Aes, Preset::Default),
    ];
    kinds.map(|(kem, preset)| {
        let parameters = Parameters::new(kem, preset).unwrap();
        let (key, proof) = kem_pop::generate(parameters, b"", &mut Prg::new(&[0; 32]));
        (parameters, [key.public_key().as_bytes(), proof.as_bytes()].concat())
    })
});

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u32, u8)>)| {
    let (parameters, valid) = &VALID[usize::from(input.0) % VALID.len()];
    let mut bytes = valid.clone();
    for (offset, difference) in input.1 {
        bytes[offset as usize % valid.len()] ^= difference;
    }
    let (key, proof) = bytes.split_at(parameters.kem().public_key_len());
    let receive = || {
        let key = PublicKey::from_bytes(parameters.kem(), key)?;
        kem_pop::verify(&key, b"", &Proof::from_bytes(*parameters, proof)?)
    };
    assert_eq!(receive().is_ok(), bytes == *valid);
});
