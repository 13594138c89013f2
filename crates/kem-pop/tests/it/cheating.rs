//! Changes to a finished proof. Lies that need the prover's secrets are in `src/cheating.rs`.

use kem_pop::{Error, Kem, Parameters, Preset, PublicKey, verify};

use crate::common::{all, generate, parameters, receive, sample};

fn bytes(p: Parameters) -> (&'static [u8], &'static [u8]) {
    let (key, proof) = sample(p);
    (key.public_key().as_bytes(), proof.as_bytes())
}

#[test]
fn a_proof_is_for_one_key_and_one_text() {
    for kem in [Kem::MlKem512, Kem::Frodo640Aes] {
        let p = parameters(kem, Preset::Default);
        let ((key, proof), (other, _)) = (sample(p), generate(p, 2));
        for attributes in [&b"abd"[..], b"abc\0", b""] {
            assert_eq!(verify(key.public_key(), attributes, proof), Err(Error::NotBound));
        }
        assert_eq!(verify(other.public_key(), b"abc", proof), Err(Error::NotBound));
    }
}

#[test]
fn a_change_in_any_field_is_caught() {
    // The salt, h3, the counter, the corrections, the audited values, the reply and the openings.
    let layouts = [
        (Kem::MlKem512, Preset::Default, [32, 32, 4, 9700, 168, 683, 3200]),
        (Kem::MlKem512, Preset::Paper32, [32, 32, 4, 55_822, 153, 0, 2912]),
        (Kem::Frodo640Aes, Preset::Default, [32, 32, 4, 116_994, 2030, 0, 5920]),
    ];
    for (kem, preset, lengths) in layouts {
        let (p, mut start) = (parameters(kem, preset), 0);
        let (key, proof) = bytes(p);
        for len in lengths.into_iter().filter(|&len| len > 0) {
            for (offset, bit) in
                [(0, 1), (len / 3, 0x10), (len / 2, 2), (len - 1, 1), (len - 1, 0x80)]
            {
                let mut changed = proof.to_vec();
                changed[start + offset] ^= bit;
                assert!(receive(p, key, &changed).is_err(), "{p:?} at {start} + {offset}");
            }
            start += len;
        }
        assert_eq!(start, proof.len());
    }
}

#[test]
fn lengths_are_exact() {
    let p = parameters(Kem::MlKem512, Preset::Default);
    let (key, proof) = bytes(p);
    let resized =
        |bytes: &[u8], len: usize| bytes.iter().copied().chain([0]).take(len).collect::<Vec<_>>();
    for found in [0, 13_818, 13_820] {
        let error = Error::Length { what: "proof", found, expected: 13_819 };
        assert_eq!(receive(p, key, &resized(proof, found)), Err(error));
    }
    for found in [0, 799, 801] {
        let error = Error::Length { what: "public key", found, expected: 800 };
        assert_eq!(receive(p, &resized(key, found), proof), Err(error));
    }
}

#[test]
fn a_proof_passes_under_no_other_parameters() {
    for own in
        [parameters(Kem::MlKem512, Preset::Default), parameters(Kem::Frodo640Aes, Preset::Default)]
    {
        let (key, proof) = bytes(own);
        for p in all() {
            assert_eq!(receive(p, key, proof).is_ok(), p == own, "{p:?}");
        }
    }
}

/// FrodoKEM's two variants have keys of one length, so no other check would catch this.
#[test]
fn the_key_must_be_of_the_proofs_kem() {
    let (key, proof) = sample(parameters(Kem::Frodo640Aes, Preset::Default));
    let relabelled =
        PublicKey::from_bytes(Kem::Frodo640Shake, key.public_key().as_bytes()).unwrap();
    assert_eq!(verify(&relabelled, b"abc", proof), Err(Error::WrongAlgorithm));
}
