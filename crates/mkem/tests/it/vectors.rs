//! The format: against a second implementation, and frozen.

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint, Scalar};
use mkem::{KeyType, Padding, PrivateKey, PublicKey};
use num_bigint::BigUint;
use sha2::{Digest, Sha256};
use tacita_core::Prg;

use crate::plain;

#[test]
fn a_second_implementation_decapsulates_rsa() {
    let rng = &mut Prg::new(&[1; 32]);
    // Two Mersenne primes.
    let [p, q] = [521, 607].map(|bits| (BigUint::from(1u8) << bits) - 1u8);
    let (n, e): (BigUint, _) = (&p * &q, BigUint::from(65537u32));
    let d = e.modinv(&((p - 1u8) * (q - 1u8))).unwrap();
    let keys = [plain::rsa_key(&n, &e).unwrap()];

    for padding in [Padding::NONE, Padding::NONE.with_rsa_room(100, 3072)] {
        let (encapsulation, ciphertext) = mkem::encapsulate(&keys, padding, rng).unwrap();
        let ciphertext = ciphertext.to_bytes();
        let mut raw = plain::look_up(&ciphertext, &keys[0]).modpow(&d, &n).to_bytes_le();
        raw.resize(141, 0);
        raw.reverse();
        let expected = plain::shared_secret(&ciphertext, b"context", &keys[0], &raw);
        assert_eq!(*encapsulation.secrets(b"context")[0].as_bytes(), expected);
    }
}

/// Were the sender's scalar reduced, its low bits would show through a key with a torsion part.
#[test]
fn the_torsion_part_of_an_ed25519_key_cancels() {
    let rng = &mut Prg::new(&[1; 32]);
    let scalar = Scalar::from_bytes_mod_order(rng.bytes());
    let keys = EIGHT_TORSION.map(|torsion| {
        let point = (EdwardsPoint::mul_base(&scalar) + torsion).compress();
        PublicKey::from_blob(&plain::blob(&[b"ssh-ed25519", &point.0])).unwrap()
    });
    let (encapsulation, ciphertext) = mkem::encapsulate(&keys, Padding::NONE, rng).unwrap();
    let ciphertext = ciphertext.to_bytes();

    let point = MontgomeryPoint(ciphertext[3..].try_into().unwrap()).to_edwards(0).unwrap();
    let raw = (point * scalar).to_montgomery().0;
    for (key, secret) in keys.iter().zip(encapsulation.secrets(b"")) {
        assert_eq!(*secret.as_bytes(), plain::shared_secret(&ciphertext, b"", key, &raw));
    }
}

/// The same on every backend. A change here needs a new version of the format.
#[test]
fn a_seeded_encapsulation_is_frozen() {
    use KeyType::{EcdsaP256, EcdsaP384, EcdsaP521, Ed25519};

    let rng = &mut Prg::new(&[0; 32]);
    let mut keys: Vec<_> = [Ed25519, EcdsaP256, EcdsaP384, EcdsaP521]
        .map(|key_type| PrivateKey::generate(key_type, rng).unwrap().public_key().clone())
        .into();
    for bits in [1024, 3072, 4096, 16384, 16384, 16384] {
        keys.push(plain::rsa_key(&plain::modulus(bits, rng), &65537u32.into()).unwrap());
    }
    let (encapsulation, ciphertext) = mkem::encapsulate(&keys, Padding::ROUNDED, rng).unwrap();

    let mut hash = Sha256::new_with_prefix(ciphertext.to_bytes());
    encapsulation.secrets(b"context").iter().for_each(|secret| hash.update(secret));
    assert_eq!(
        hex::encode(hash.finalize()),
        "84ff3980dae0b1997b584f69b804ad96824c1442a67267247b8b2154d729bd41"
    );
}
