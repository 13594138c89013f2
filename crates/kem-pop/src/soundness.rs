//! Recomputes, in exact integers, every bound of `docs/spec/kem-pop.md`.
//!
//! They replace those of the paper's Section 4.3, and ask for a little more. Its Lemmas 4 and 9 do not count the
//! ways to place the large entries, and its Equation (4) does not count a cheat's candidates for the values.

use alloc::vec::Vec;

use num_bigint::BigUint;

use crate::{Kem, Parameters, Preset, code};

fn power(base: impl Into<BigUint>, exponent: usize) -> BigUint {
    base.into().pow(exponent.try_into().unwrap())
}

fn choose(n: usize, k: usize) -> BigUint {
    (0..k).fold(1u8.into(), |ways: BigUint, step| ways * (n - step) / (step + 1))
}

fn modulus(kem: Kem) -> u32 {
    u32::from(kem.ring().largest()) + 1
}

/// γ, in place of Lemmas 4 and 9: the most large cells with which a uniform public key still has no secret, but
/// for a chance of 2^-κ. That chance is at most the number of such secrets over the number of public keys.
fn gamma(kem: Kem) -> usize {
    let (cells, small) = (2 * kem.dimension(), power(2 * kem.bound() + 1, kem.width()));
    let large = power(modulus(kem), kem.width()) - &small;
    let allowed = power(modulus(kem), kem.dimension() * kem.width()) >> (8 * kem.seed_len());
    // The number of secrets with exactly `count` large cells, and with at most so many.
    let (mut exactly, mut at_most) = (power(small.clone(), cells), BigUint::ZERO);
    let too_many = |&count: &usize| {
        at_most += &exactly;
        exactly = &exactly * (cells - count) * &large / (&small * (count + 1));
        at_most > allowed
    };
    (0..cells).find(too_many).unwrap() - 1
}

/// d, the fewest columns in which two encodings differ.
fn distance(p: &Parameters) -> usize {
    let generator: Vec<Vec<_>> =
        (0..p.columns).map(|column| code::generator(p, column).collect()).collect();
    if p.kem.is_frodo() || p.packing == 1 {
        // Modulo a power of two, the distance is that modulo two.
        let is_odd = |message: usize, column: &[u16]| {
            (0..p.packing).filter(|&row| message >> row & 1 == 1 && column[row] == 1).count() % 2
                == 1
        };
        let weight = |message| generator.iter().filter(|column| is_odd(message, column)).count();
        return (1..1 << p.packing).map(weight).min().unwrap();
    }
    // The powers of distinct points: a polynomial of degree under k has fewer than k roots.
    for (point, column) in generator.iter().enumerate() {
        let powers = (0..p.packing).map(|exponent| power(point, exponent) % modulus(p.kem));
        assert!(powers.eq(column.iter().map(|&entry| entry.into())) && point < 3329);
    }
    p.columns - p.packing + 1
}

#[test]
fn every_preset_meets_its_security_level() {
    let mut presets = 0;
    for (&kem, stated) in Kem::ALL.iter().zip([245, 419, 559, 338, 586, 911, 338, 586, 911]) {
        let (kappa, gamma) = (8 * kem.seed_len(), gamma(kem));
        assert_eq!(gamma, stated);
        let presets_of_generation =
            Preset::ALL.iter().filter(|&&preset| preset != Preset::KeyProof);
        for p in presets_of_generation.filter_map(|&preset| Parameters::new(kem, preset).ok()) {
            // Any k columns determine a candidate for U, so h1 leaves a cheat at most C(n, k) of them.
            let tries = choose(p.columns, p.packing) << kappa;
            // Equation (4): the chance that γ + 1 large cells are all among the σ that are not audited.
            let escapes = choose(2 * kem.dimension(), gamma + 1);
            assert!(&tries * escapes <= choose(p.cells, gamma + 1), "the audit of {p:?}");
            // The paper's N^τ ≥ 2^κ, with the code's distance for τ, and with the proof of work.
            assert!(p.depth() * distance(&p) + p.work_bits >= kappa, "the hidden parties of {p:?}");
            if p.combinations > 0 {
                assert!(tries <= power(modulus(kem), p.combinations), "the combinations of {p:?}");
                assert!(p.parties() <= 3329 && p.cells % p.packing == 0);
            }
            presets += 1;
        }
    }
    assert_eq!(presets, 3 * 9 + 6 * 7);
}

#[test]
fn the_codes_have_their_stated_distances() {
    let distances = |preset, kems: &[Kem]| -> Vec<_> {
        kems.iter().map(|&kem| distance(&Parameters::new(kem, preset).unwrap())).collect()
    };
    assert_eq!(distances(Preset::Default, &Kem::ALL[..9]), [15, 23, 31].repeat(3));
    assert_eq!(distances(Preset::Fast, &Kem::ALL[..3]), [24, 37, 50]);
    assert_eq!(distances(Preset::Small, &Kem::ALL[..3]), [11, 17, 23]);
}
