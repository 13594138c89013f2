//! For each check, a lie that only that check catches: from a sender, or from whoever supplies a key.

use curve25519_dalek::constants::EIGHT_TORSION;
use mkem::KeyType::{EcdsaP256, EcdsaP384, EcdsaP521, Ed25519};
use mkem::{Ciphertext, DecodeError, Error, Padding, PrivateKey, PublicKey};
use num_bigint::BigUint;
use tacita_core::Prg;

use crate::plain::{blob, modulus, rsa_key};

fn honest_ciphertext() -> Vec<u8> {
    mkem::encapsulate(&[], Padding::ROUNDED, &mut Prg::new(&[1; 32])).unwrap().1.to_bytes()
}

#[test]
fn a_ciphertext_with_a_point_off_its_curve_is_refused() {
    let ends = [(EcdsaP256, 35 + 65), (EcdsaP384, 100 + 97), (EcdsaP521, 197 + 133)];
    for (key_type, end) in ends {
        let mut bytes = honest_ciphertext();
        bytes[end - 1] ^= 1;
        assert_eq!(Ciphertext::from_bytes(&bytes).err(), Some(Error::InvalidPoint(key_type)));
    }
}

#[test]
fn a_ciphertext_with_a_bad_ed25519_point_is_refused() {
    let decode = |u: [u8; 32]| Ciphertext::from_bytes(&[&[0x10, 1, 1][..], &u].concat()).err();
    let with_ends = |low: u8, middle: u8, high: u8| {
        let mut u = [middle; 32];
        (u[0], u[31]) = (low, high);
        u
    };
    assert_eq!(decode(with_ends(9, 0, 0)), None);

    let (twist, top_bit, p_plus_9) =
        (with_ends(2, 0, 0), with_ends(9, 0, 0x80), with_ends(0xf6, 0xff, 0x7f));
    for u in EIGHT_TORSION
        .map(|point| point.to_montgomery().0)
        .into_iter()
        .chain([twist, top_bit, p_plus_9])
    {
        assert_eq!(decode(u), Some(Error::InvalidPoint(Ed25519)), "{u:?}");
    }
}

#[test]
fn a_ciphertext_of_the_wrong_shape_names_its_fault() {
    let fault = |bytes: &[u8]| match Ciphertext::from_bytes(bytes) {
        Err(Error::Malformed(fault)) => fault,
        other => panic!("{other:?}"),
    };
    let honest = honest_ciphertext();
    for len in 0..honest.len() {
        assert_eq!(fault(&honest[..len]), DecodeError::Truncated);
    }
    assert_eq!(fault(&[&honest[..], &[0]].concat()), DecodeError::TrailingBytes(1));
    assert_eq!(fault(&[0x10, 2, 0]), DecodeError::UnknownVersion(2));
    assert_eq!(fault(&[0x10, 1, 0x20]), DecodeError::InvalidField("list of key types"));
    assert_eq!(fault(&[0x10, 1, 0x10, 0, 0, 0, 0]), DecodeError::InvalidField("RSA capacity"));
    let oversized = DecodeError::Oversized { count: (1 << 21) + 1, limit: 1 << 21 };
    assert_eq!(fault(&[0x10, 1, 0x10, 0, 0x20, 0, 1]), oversized);
}

#[test]
fn a_secret_holds_only_for_its_context_and_its_whole_ciphertext() {
    let rng = &mut Prg::new(&[1; 32]);
    let key = PrivateKey::generate(Ed25519, rng).unwrap();
    let (encapsulation, ciphertext) =
        mkem::encapsulate(&[key.public_key().clone()], Padding::ROUNDED, rng).unwrap();
    let secret = encapsulation.secrets(b"here").pop();

    // The last byte is in the RSA store, which this key never reads.
    let mut changed = ciphertext.to_bytes();
    *changed.last_mut().unwrap() ^= 1;
    let changed = Ciphertext::from_bytes(&changed).unwrap();
    assert_eq!(key.decapsulate(&ciphertext, b"here", rng).unwrap(), secret);
    assert_ne!(key.decapsulate(&ciphertext, b"there", rng).unwrap(), secret);
    assert_ne!(key.decapsulate(&changed, b"here", rng).unwrap(), secret);
}

#[test]
fn a_curve_key_that_anyone_could_use_is_refused() {
    let ed25519 = |point: &[u8]| PublicKey::from_blob(&blob(&[b"ssh-ed25519", point])).err();
    for point in EIGHT_TORSION {
        assert_eq!(
            ed25519(&point.compress().0),
            Some(Error::InvalidKey("its point has small order"))
        );
    }
    let off_curve = Some(Error::InvalidKey("its point is not on the curve"));
    assert_eq!(ed25519(&[2; 32]), off_curve);

    let p256 = |point: &[u8]| {
        PublicKey::from_blob(&blob(&[b"ecdsa-sha2-nistp256", b"nistp256", point])).err()
    };
    assert_eq!(p256(&[4; 65]), off_curve);
    assert_eq!(p256(&[0]), off_curve);
}

#[test]
fn an_rsa_key_must_have_a_supported_size_and_usable_numbers() {
    let prg = &mut Prg::new(&[1; 32]);
    let (n, three) = (modulus(1024, prg), BigUint::from(3u8));
    assert!(rsa_key(&n, &three).is_ok() && rsa_key(&n, &(&n - 2u8)).is_ok());
    assert!(rsa_key(&modulus(16384, prg), &three).is_ok());

    assert_eq!(rsa_key(&modulus(1023, prg), &three), Err(Error::RsaSize(1023)));
    assert_eq!(rsa_key(&modulus(16385, prg), &three), Err(Error::RsaSize(16385)));
    assert_eq!(rsa_key(&BigUint::ZERO, &three), Err(Error::RsaSize(0)));
    assert_eq!(PrivateKey::generate_rsa(1023, prg).err(), Some(Error::RsaSize(1023)));
    assert_eq!(rsa_key(&(&n - 1u8), &three), Err(Error::InvalidKey("its RSA modulus is even")));
    for e in [BigUint::ZERO, 1u8.into(), 4u8.into(), n.clone(), &n * 257u32] {
        let expected = Error::InvalidKey("its RSA exponent is even, 1, or not below the modulus");
        assert_eq!(rsa_key(&n, &e), Err(expected));
    }
}

#[test]
fn a_key_that_is_not_what_it_says_names_its_fault() {
    let field = |name| Err(Error::MalformedKey(DecodeError::InvalidField(name)));
    let key = PrivateKey::generate(EcdsaP256, &mut Prg::new(&[1; 32])).unwrap();
    let (line, point) = (key.public_key().to_openssh(), &key.public_key().as_blob()[39..]);

    assert_eq!(
        PublicKey::from_blob(&blob(&[b"ecdsa-sha2-nistp256", b"nistp384", point])),
        field("curve name")
    );
    assert_eq!(PublicKey::from_blob(&blob(&[b"ssh-ed25519", &[9; 31]])), field("length"));
    assert_eq!(PublicKey::from_blob(&blob(&[b"ssh-rsa", &[3], &[0xff; 128]])), field("sign"));
    let overlong = [vec![0; 2000], vec![0xff; 128]].concat();
    assert_eq!(PublicKey::from_blob(&blob(&[b"ssh-rsa", &[3], &overlong])), field("length"));
    assert_eq!(PublicKey::from_openssh(line.replace("p256 ", "p384 ")), field("type name"));
    assert_eq!(PublicKey::from_openssh(line.replace("AAAA", "!!!!")), field("base64"));
    let escaped = Error::UnsupportedKeyType("ssh-dss\\x1b".into());
    assert_eq!(PublicKey::from_blob(&blob(&[b"ssh-dss\x1b"])), Err(escaped));
}
