//! Honest use, through the encoded ciphertext.

use std::collections::HashSet;
use std::sync::LazyLock;

use mkem::KeyType::{EcdsaP256, EcdsaP384, EcdsaP521, Ed25519};
use mkem::{Ciphertext, Error, Padding, PrivateKey, PublicKey};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tacita_core::Prg;

use crate::plain;

pub(crate) static KEYS: LazyLock<Vec<PrivateKey>> = LazyLock::new(|| {
    let rng = &mut Prg::new(&[1; 32]);
    let curves = [Ed25519, Ed25519, EcdsaP256, EcdsaP256, EcdsaP384, EcdsaP521];
    let mut keys = Vec::from(curves.map(|key_type| PrivateKey::generate(key_type, rng).unwrap()));
    keys.extend([1024, 1100, 2048].map(|bits| PrivateKey::generate_rsa(bits, rng).unwrap()));
    keys
});

fn recipients() -> impl Strategy<Value = Vec<PublicKey>> {
    vec((0..KEYS.len()).prop_map(|i| KEYS[i].public_key().clone()), 0..8)
}

fn size(keys: &[PublicKey], padding: Padding) -> Result<usize, Error> {
    Ok(mkem::encapsulate(keys, padding, &mut Prg::new(&[2; 32]))?.1.to_bytes().len())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn each_recipient_and_nobody_else_gets_its_secret(keys in recipients(), rounded: bool, seed: [u8; 32]) {
        let rng = &mut Prg::new(&seed);
        let padding = if rounded { Padding::ROUNDED } else { Padding::NONE };
        let (encapsulation, ciphertext) = mkem::encapsulate(&keys, padding, rng).unwrap();
        let ciphertext = Ciphertext::from_bytes(&ciphertext.to_bytes()).unwrap();
        let secrets = encapsulation.secrets(b"context");

        for key in KEYS.iter() {
            let ours = key.decapsulate(&ciphertext, b"context", rng).unwrap();
            let is_carried = keys.iter().any(|k| k.key_type() == key.public_key().key_type());
            prop_assert_eq!(ours.is_some(), rounded || is_carried);
            for (recipient, secret) in keys.iter().zip(&secrets) {
                prop_assert_eq!(ours.as_ref() == Some(secret), recipient == key.public_key());
            }
        }
    }

    #[test]
    fn within_the_room_every_ciphertext_has_one_size(keys in recipients()) {
        let padding = Padding::ROUNDED.with_rsa_room(8, 2048);
        prop_assert_eq!(size(&keys, padding), size(&[], padding));
    }
}

#[test]
fn rounding_hides_the_number_of_rsa_keys_up_to_a_power_of_two() {
    let key = plain::rsa_key(&plain::modulus(3072, &mut Prg::new(&[1; 32])), &3u8.into()).unwrap();
    let sizes: Vec<_> =
        (0..=9).map(|n| size(&vec![key.clone(); n], Padding::ROUNDED).unwrap()).collect();
    let expected = [1usize, 1, 2, 4, 4, 8, 8, 8, 8, 16]
        .map(|room| 3 + 32 + 65 + 97 + 133 + 36 + 32 * (13 * room + (13 * room).div_ceil(8) + 48));
    assert_eq!(sizes, expected);
}

#[test]
fn a_curve_costs_one_point_for_any_number_of_keys() {
    assert_eq!(size(&[], Padding::NONE), Ok(3));
    assert_eq!(size(&vec![KEYS[0].public_key().clone(); 100], Padding::NONE), Ok(3 + 32));
}

#[test]
fn too_much_room_is_refused() {
    assert_eq!(size(&[], Padding::NONE.with_rsa_room(161_320, 3072)), Err(Error::TooManyRsaKeys));
    let most = Padding::ROUNDED.with_rsa_room(usize::MAX, usize::MAX);
    assert_eq!(size(&[], most), Err(Error::TooManyRsaKeys));
}

#[test]
fn public_keys_survive_both_encodings() {
    for key in KEYS.iter().map(PrivateKey::public_key) {
        assert_eq!(PublicKey::from_blob(key.as_blob()).as_ref(), Ok(key));
        let line = format!("\u{feff} {}\ta comment\r\n", key.to_openssh());
        assert_eq!(PublicKey::from_openssh(line).as_ref(), Ok(key));
    }
}

#[test]
fn equal_public_keys_hash_alike_and_others_do_not() {
    let state = std::hash::RandomState::new();
    let hash = |key: &PublicKey| std::hash::BuildHasher::hash_one(&state, key);
    let hashes: HashSet<_> = KEYS.iter().map(|key| hash(key.public_key())).collect();
    assert_eq!(hashes.len(), KEYS.len());
    for key in KEYS.iter() {
        assert!(hashes.contains(&hash(&PublicKey::from_blob(key.public_key().as_blob()).unwrap())));
    }
}

/// Keys of one size and exponent are encrypted to four at a time, wherever they are in the list.
#[test]
fn every_rsa_key_of_a_mixed_list_gets_its_own_secret() {
    let rng = &mut Prg::new(&[3; 32]);
    let held = [&KEYS[6], &KEYS[7], &PrivateKey::generate_rsa(1024, rng).unwrap()];
    let other_exponent = plain::rsa_key(&plain::modulus(1024, rng), &3u8.into()).unwrap();
    let order = [0, 1, 2, 2, 1, 0, 2, 0, 2];
    let mut keys = Vec::from(order.map(|i| held[i].public_key().clone()));
    keys.insert(0, other_exponent);

    let (encapsulation, ciphertext) = mkem::encapsulate(&keys, Padding::NONE, rng).unwrap();
    let own = held.map(|key| key.decapsulate(&ciphertext, b"", rng).unwrap().unwrap());
    assert_eq!(encapsulation.secrets(b"")[1..], order.map(|i| own[i].clone()));
}

#[test]
fn keys_and_secrets_print_nothing() {
    let rng = &mut Prg::new(&[1; 32]);
    let (_, ciphertext) = mkem::encapsulate(&[], Padding::ROUNDED, rng).unwrap();
    let secret = KEYS[0].decapsulate(&ciphertext, b"", rng).unwrap().unwrap();
    assert_eq!(
        format!("{:?} {:?} {secret:?}", KEYS[0], KEYS[0].public_key()),
        "PrivateKey(ssh-ed25519, ..) PublicKey(ssh-ed25519, ..) SharedSecret(Secret(..))"
    );
}
