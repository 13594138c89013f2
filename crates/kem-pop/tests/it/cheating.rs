//! Changes to a finished proof. Lies that need the prover's secrets are in `src/cheating.rs`.

use kem_pop::{Error, Kem, Preset, verify};

use crate::common::{all, generate, parameters};

#[test]
fn a_proof_is_for_one_key_and_one_text() {
    for kem in [Kem::MlKem512, Kem::Frodo640Aes] {
        let p = parameters(kem, Preset::Default);
        let [(key, proof), (other, _)] = [1, 2].map(|seed| generate(p, seed));
        for attributes in [&b"abd"[..], b"abc\0", b""] {
            assert_eq!(verify(p, key.public_key(), attributes, &proof), Err(Error::NotBound));
        }
        assert_eq!(verify(p, other.public_key(), b"abc", &proof), Err(Error::NotBound));
    }
}

#[test]
fn a_change_in_any_field_is_caught() {
    // The salt, h3, the counter, the corrections, the audited values, the reply and the openings.
    let layouts = [
        (Kem::MlKem512, Preset::Default, [32, 32, 4, 9700, 168, 683, 3200]),
        (Kem::MlKem512, Preset::Paper(32), [32, 32, 4, 55_822, 153, 0, 2912]),
        (Kem::Frodo640Aes, Preset::Default, [32, 32, 4, 116_994, 2030, 0, 5920]),
    ];
    for (kem, preset, lengths) in layouts {
        let (p, mut start) = (parameters(kem, preset), 0);
        let (key, proof) = generate(p, 1);
        for len in lengths.into_iter().filter(|&len| len > 0) {
            for (offset, bit) in
                [(0, 1), (len / 3, 0x10), (len / 2, 2), (len - 1, 1), (len - 1, 0x80)]
            {
                let mut changed = proof.clone();
                changed[start + offset] ^= bit;
                assert!(
                    verify(p, key.public_key(), b"abc", &changed).is_err(),
                    "{p:?} at {start} + {offset}"
                );
            }
            start += len;
        }
        assert_eq!(start, proof.len());
    }
}

#[test]
fn lengths_are_exact() {
    let p = parameters(Kem::MlKem512, Preset::Default);
    let (key, proof) = generate(p, 1);
    let resized =
        |bytes: &[u8], len: usize| bytes.iter().copied().chain([0]).take(len).collect::<Vec<_>>();
    for found in [0, 13_818, 13_820] {
        let error = Error::Length { what: "proof", found, expected: 13_819 };
        assert_eq!(verify(p, key.public_key(), b"abc", &resized(&proof, found)), Err(error));
    }
    for found in [0, 799, 801] {
        let error = Error::Length { what: "public key", found, expected: 800 };
        assert_eq!(verify(p, &resized(key.public_key(), found), b"abc", &proof), Err(error));
    }
}

#[test]
fn a_proof_passes_under_no_other_parameters() {
    for own in
        [parameters(Kem::MlKem512, Preset::Default), parameters(Kem::Frodo640Aes, Preset::Default)]
    {
        let (key, proof) = generate(own, 1);
        for p in all() {
            assert_eq!(verify(p, key.public_key(), b"abc", &proof).is_ok(), p == own, "{p:?}");
        }
    }
}
