//! Honest runs.

use std::collections::BTreeMap;

use kem_pop::{Error, Kem, Parameters, Preset};
use shake::{ExtendableOutput, Shake128, Update, XofReader};

use crate::common::{all, generate, parameters, sample};

const Q: i64 = 3329;

#[test]
fn every_preset_verifies() {
    // The largest take seconds, so each of their sizes is tried with only the first KEM of each family.
    let is_quick = |p: &Parameters| match p.preset() {
        Preset::Paper65536 => p.kem() == Kem::MlKem512,
        Preset::Paper2048 | Preset::Paper4 | Preset::Paper8 => p.kem().public_key_len() < 10_000,
        _ => true,
    };
    for p in all().filter(is_quick) {
        let (key, proof) = sample(p);
        assert_eq!(key.public_key().as_bytes().len(), p.kem().public_key_len());
        assert_eq!(key.private_key().len(), p.kem().private_key_len());
        assert_eq!((proof.as_bytes().len(), proof.parameters()), (p.proof_len(), p));
    }
}

#[test]
fn names_are_read_as_they_are_shown() {
    for p in all() {
        let (kem, preset) = (p.kem().to_string().to_lowercase(), p.preset().to_string());
        assert_eq!(Parameters::new(kem.parse().unwrap(), preset.parse().unwrap()), Ok(p));
        assert_eq!(Preset::CHEAP.contains(&p.preset()), p.parties() <= 2048);
    }
    assert_eq!("paper".parse(), Ok(Preset::Paper256));
    assert!("paper-16".parse::<Preset>().is_err() && "kyber512".parse::<Kem>().is_err());
    for (kem, preset) in [(Kem::Frodo640Aes, Preset::Fast), (Kem::Frodo976Shake, Preset::Small)] {
        assert_eq!(Parameters::new(kem, preset), Err(Error::NoSuchPreset(kem, preset)));
    }
}

/// Each count must be within five standard deviations of its share, and no other value may occur.
fn assert_distributed(values: &[i64], weights_by_size: &[f64]) {
    let mut counts = BTreeMap::new();
    for &value in values {
        *counts.entry(value).or_insert(0.0) += 1.0;
    }
    let (total, whole) = (
        counts.values().sum::<f64>(),
        2.0 * weights_by_size.iter().sum::<f64>() - weights_by_size[0],
    );
    for (size, weight) in (0i64..).zip(weights_by_size) {
        let expected = total * weight / whole;
        for value in [size, -size] {
            let found = counts.get(&value).unwrap_or(&0.0);
            assert!(
                (found - expected).abs() <= 5.0 * expected.sqrt() + 1.0,
                "{found} of {value}, not {expected}"
            );
        }
    }
    assert!(counts.keys().all(|value| value.unsigned_abs() < weights_by_size.len() as u64));
}

fn twelve_bits(bytes: &[u8]) -> Vec<i64> {
    let pair = |&[a, b, c]: &[u8; 3]| {
        [i64::from(a) | i64::from(b & 15) << 8, i64::from(b >> 4) | i64::from(c) << 4]
    };
    bytes.as_chunks().0.iter().flat_map(pair).collect()
}

/// FIPS 203's transform and its product, straight from their definitions.
struct Plain {
    powers: Vec<i64>,
}

impl Plain {
    fn new() -> Self {
        Self {
            powers: std::iter::successors(Some(1), |power| Some(power * 17 % Q))
                .take(256)
                .collect(),
        }
    }

    fn root(&self, slot: usize, exponent: usize) -> i64 {
        self.powers[(2 * (slot.reverse_bits() >> (usize::BITS - 7)) + 1) * exponent % 256]
    }

    fn centred_inverse(&self, transform: &[i64]) -> Vec<i64> {
        let coefficient = |index: usize| {
            let sum: i64 = (0..128)
                .map(|slot| transform[2 * slot + index % 2] * self.root(slot, 256 - index / 2))
                .sum();
            (sum * 3303 + Q / 2).rem_euclid(Q) - Q / 2
        };
        (0..256).map(coefficient).collect()
    }

    fn subtract_product(&self, rest: &mut [i64], a: &[i64], b: &[i64]) {
        for (even, odd) in (0..128).map(|slot| (2 * slot, 2 * slot + 1)) {
            rest[even] -= (a[even] * b[even] + a[odd] * b[odd] * self.root(even / 2, 1)) % Q;
            rest[odd] -= (a[even] * b[odd] + a[odd] * b[even]) % Q;
        }
    }
}

#[test]
fn ml_kem_secrets_and_errors_are_binomial() {
    let (plain, wide, narrow) = (Plain::new(), &[20.0, 15.0, 6.0, 1.0][..], &[6.0, 4.0, 1.0][..]);
    for (kem, weights) in [(Kem::MlKem512, wide), (Kem::MlKem768, narrow), (Kem::MlKem1024, narrow)]
    {
        let (mut secrets, mut errors) = (Vec::new(), Vec::new());
        for seed in 0..16 {
            let (key, _) = generate(parameters(kem, Preset::Fast), seed);
            let (product, rho) = key.public_key().as_bytes().split_last_chunk::<32>().unwrap();
            let secret = twelve_bits(&key.private_key()[..product.len()]);
            for (rest, row) in twelve_bits(product).chunks_mut(256).zip(0..) {
                for (secret, column) in secret.chunks(256).zip(0..) {
                    let mut bytes = [0; 840];
                    Shake128::default()
                        .chain(rho)
                        .chain([column, row])
                        .finalize_xof()
                        .read(&mut bytes);
                    let entry: Vec<_> =
                        twelve_bits(&bytes).into_iter().filter(|&value| value < Q).collect();
                    plain.subtract_product(rest, &entry, secret);
                }
                errors.extend(plain.centred_inverse(rest));
            }
            secrets.extend(secret.chunks(256).flat_map(|secret| plain.centred_inverse(secret)));
        }
        assert_distributed(&secrets, weights);
        assert_distributed(&errors, weights);
    }
}

/// The weights are those of the specification's table, out of 2^16.
#[test]
fn frodo_secrets_have_the_standard_distribution() {
    let tables: [(_, _, &[u16]); 3] = [
        (Kem::Frodo640Aes, 16, &[9288, 8720, 7216, 5264, 3384, 1918, 958, 422, 164, 56, 17, 4, 1]),
        (Kem::Frodo976Aes, 24, &[11278, 10277, 7774, 4882, 2545, 1101, 396, 118, 29, 6, 1]),
        (Kem::Frodo1344Aes, 32, &[18286, 14320, 6876, 2023, 364, 40, 2]),
    ];
    for (kem, len, weights) in tables {
        let mut secrets = Vec::new();
        for seed in 0..3 {
            let (key, _) = generate(parameters(kem, Preset::Default), seed);
            let matrix =
                &key.private_key()[len + kem.public_key_len()..key.private_key().len() - len];
            secrets.extend(
                matrix.as_chunks().0.iter().map(|&bytes| i64::from(i16::from_le_bytes(bytes))),
            );
        }
        assert_distributed(
            &secrets,
            &weights.iter().map(|&weight| weight.into()).collect::<Vec<_>>(),
        );
    }
}
