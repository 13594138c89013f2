//! The function against a second BLS12-381 library, and every format frozen.

use ark_bls12_381::{Fr, G1Affine, G2Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{Field, PrimeField};
use ark_serialize::CanonicalSerialize;
use ovuf::set::{Change, Evidence, Rule, Rules};
use sha2::{Digest, Sha256};

use crate::common::{PROTOCOLS, Publisher, numbers, session};

/// `secret(output; inputs)` of the specification.
fn secret(output: &str, inputs: &[(&str, &[u8])]) -> [u8; 32] {
    let inputs = inputs.iter().map(|&(label, data)| (1, label, data));
    let frames =
        [(0, "tacita/ovuf/v1", &[][..])].into_iter().chain(inputs).chain([(3, output, &[][..])]);
    let mut hash = Sha256::new();
    for (operation, label, data) in frames {
        hash.update([operation, label.len().try_into().unwrap()]);
        hash.update([label.as_bytes(), &(data.len() as u64).to_be_bytes(), data].concat());
    }
    hash.finalize().into()
}

fn encode(value: impl CanonicalSerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.serialize_compressed(&mut bytes).unwrap();
    bytes
}

#[test]
fn keys_values_and_tags_match_arkworks() {
    for (seed, count) in [(1, 600), (2, 1), (3, 2)] {
        let (key, items) = (Publisher::new(seed).key, numbers(0..count));
        let sk = Fr::from_le_bytes_mod_order(&key.to_bytes()[2..]);
        let pk = encode((G2Affine::generator() * sk).into_affine());
        assert_eq!(pk, key.public_key().to_bytes());

        for (item, value) in items.iter().zip(key.evaluate(&items)) {
            let wide = ["low", "high"]
                .map(|half| secret(half, &[("key", &pk), ("item", item.as_bytes())]));
            let y = Fr::from_le_bytes_mod_order(wide.as_flattened());
            let point = encode((G1Affine::generator() * (sk + y).inverse().unwrap()).into_affine());
            assert_eq!(point, value.as_bytes());
            let tag = secret("tag", &[("key", &pk), ("input", &encode(y)), ("value", &point)]);
            assert_eq!(tag[..16], value.tag().to_bytes());
        }
    }
}

#[test]
fn digests_are_those_of_breach_lists() {
    let digests = [
        (Rule::Sha1, "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8"),
        (Rule::Ntlm, "8846F7EAEE8FB117AD06BDD830B7586C"),
    ];
    for (rule, digest) in digests {
        let rules = Rules::new(&[rule]).unwrap();
        let item = rules.query_item(b"password").unwrap();
        for line in [digest.into(), digest.to_lowercase(), format!("{digest}:52256179")] {
            assert_eq!(*rules.listed_item(line.as_bytes()).unwrap().unwrap(), *item);
        }
        for line in [&digest[1..], &format!("{digest}0"), &format!("{digest}:x"), "password"] {
            assert!(rules.listed_item(line.as_bytes()).is_err(), "{line}");
        }
    }
}

#[cfg(feature = "pkcs8")]
#[test]
fn the_keys_of_manifests_have_the_encodings_of_rfc_8410() {
    use ovuf::set::ed25519::pkcs8::{
        DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey,
    };
    use ovuf::set::{SigningKey, VerifyingKey};

    let signer = Publisher::new(1).signer;
    let public = signer.verifying_key();
    let der = |prefix, stored: &[u8]| [&hex::decode(prefix).unwrap(), &stored[2..]].concat();
    let mut pkcs8 = der("302e020100300506032b657004220420", &signer.to_bytes());
    let mut spki = der("302a300506032b6570032100", &public.to_bytes());
    assert_eq!(signer.to_pkcs8_der().unwrap().as_bytes(), pkcs8);
    assert_eq!(public.to_public_key_der().unwrap().as_bytes(), spki);
    assert_eq!(SigningKey::from_pkcs8_der(&pkcs8).unwrap().verifying_key(), public);
    assert_eq!(VerifyingKey::from_public_key_der(&spki).unwrap(), public);

    // The same bytes under the identifier of X25519.
    (pkcs8[11], spki[8]) = (0x6e, 0x6e);
    assert!(SigningKey::from_pkcs8_der(&pkcs8).is_err());
    assert!(VerifyingKey::from_public_key_der(&spki).is_err());
}

/// The same on every backend. A change here needs a new version of the format.
#[test]
fn seeded_sessions_are_frozen() {
    let hashes = PROTOCOLS.map(|protocol| {
        let mut hash = Sha256::new();
        session(&Publisher::new(0).key, protocol, &["a", "b"], |_, message| hash.update(message))
            .unwrap();
        hex::encode(hash.finalize())
    });
    assert_eq!(
        hashes,
        [
            "ecd960f56e54a2816e053d4454850ab176bd092d306d348ad5cc0107328890d2",
            "b9f0d17084d166fd759b39ab19c031c02d98db877a138d6ced1e817d5e8276be"
        ]
    );
}

#[test]
fn seeded_files_are_frozen() {
    let mut publisher = Publisher::new(0);
    publisher.publish(Change::Add, &numbers(0..5000));
    publisher.publish(Change::Remove, &["7"]);
    let Publisher { key, signer, set, files, .. } = &publisher;
    let evidence = Evidence::collect(set, b"8", &key.evaluate(&["8"])[0], files).unwrap();

    let mut hash = Sha256::new();
    for (name, contents) in files {
        hash.update([name.as_bytes(), contents].concat());
    }
    for bytes in [
        &*key.to_bytes(),
        &signer.to_bytes(),
        &signer.verifying_key().to_bytes(),
        &evidence.to_bytes(),
    ] {
        hash.update(bytes);
    }
    assert_eq!(
        hex::encode(hash.finalize()),
        "945dac73e1f007f1a4c862181391d270ca85ea1103b61dedcdb008b8764e4938"
    );
}
