//! Keys in files, and behind the ecosystem's traits.

use std::collections::HashSet;

use kemtls_harness::{CLIENT_SEED, NOW, Start, World, key, trusting};
use kemtls_ss::pkcs8::{
    self, DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, spki,
};
use kemtls_ss::{
    AllowList, ClientAuth, Credential, Error, ForeignKey, Identity, Kem, KeyError, Mode,
    PrivateKey, PublicKey, Verify, certificates_from_pem,
};
use tacita_core::pem;

/// Where the last byte of an ML-KEM key's OID is, in its `SubjectPublicKeyInfo` and in its PKCS#8.
const OID_ENDS: [usize; 2] = [16, 17];

fn public(seed: u8) -> PublicKey {
    key(Kem::MlKem512, seed).public_key().clone()
}

#[test]
fn each_kems_files_load_from_pem_and_from_der() {
    for &kem in Kem::ALL {
        let key = key(kem, 1);
        let public = key.public_key();
        let edited = format!("\u{feff}# ours\n{}", public.to_spki_pem()).replace('\n', "\r\n");
        for file in [public.to_spki_pem().into(), edited.into(), public.to_spki_der()] {
            assert_eq!(PublicKey::from_spki_pem(file).as_ref(), Ok(public));
        }
        let after_another_block = public.to_spki_pem() + &key.to_pkcs8_pem();
        for file in [after_another_block.as_bytes(), &key.to_pkcs8_der()] {
            assert_eq!(
                *PrivateKey::from_pkcs8_pem(file).unwrap().to_pkcs8_der(),
                *key.to_pkcs8_der()
            );
        }
    }
}

#[test]
fn a_file_of_the_wrong_kind_says_what_is_wrong() {
    let (private, public) = (key(Kem::MlKem512, 1).to_pkcs8_pem(), public(1).to_spki_pem());
    let encrypted = private.replace("PRIVATE", "ENCRYPTED PRIVATE");
    let errors = [
        (PrivateKey::from_pkcs8_pem(&public).err(), KeyError::NoPrivateKey),
        (PrivateKey::from_pkcs8_pem(&private[..50]).err(), KeyError::DamagedPem),
        (PrivateKey::from_pkcs8_pem(encrypted).err(), KeyError::Encrypted),
        (PublicKey::from_spki_pem(&private).err(), KeyError::NoPublicKey),
        (PublicKey::from_spki_pem(public.repeat(2)).err(), KeyError::SeveralKeys),
        (AllowList::from_pem("").err(), KeyError::NoPublicKey),
        (AllowList::from_pem(public.clone() + &public[..500]).err(), KeyError::DamagedPem),
        (certificates_from_pem(&public).err(), KeyError::NoCertificate),
    ];
    for (found, expected) in errors {
        assert_eq!(found, Some(expected.into()));
    }
}

#[test]
fn a_list_trusts_the_keys_of_its_file_and_names_a_bad_one() {
    let file = format!("{}and\n{}", public(1).to_spki_pem(), public(2).to_spki_pem());
    let list = AllowList::from_pem(&file).unwrap();
    let trusts = |seed| list.verify(Credential::KeyId(&public(seed).id()), NOW.into()).is_ok();
    assert_eq!([1, 2, 3].map(trusts), [true, true, false]);
    assert_eq!(
        AllowList::from_pem(file + &pem::encode("PUBLIC KEY", b"junk")).err(),
        Some(Error::InvalidListedKey(3, KeyError::Damaged))
    );
}

#[test]
#[expect(deprecated, reason = "OpenSSL still writes the expanded form")]
fn an_expanded_key_loads_alone_or_beside_its_seed_if_its_parts_agree() {
    use der::Encode;
    use der::asn1::OctetStringRef;
    use ml_kem::ExpandedKeyEncoding;

    let ours = key(Kem::MlKem512, 1);
    let load = |body: &[u8]| {
        let der = ours.to_pkcs8_der();
        let mut info = pkcs8::PrivateKeyInfoRef::try_from(der.as_slice()).unwrap();
        info.private_key = OctetStringRef::new(body).unwrap();
        PrivateKey::from_pkcs8_der(&info.to_der().unwrap()).map(|key| key.public_key().clone())
    };
    let theirs = ml_kem::DecapsulationKey::<ml_kem::MlKem512>::from_seed([1; 64].into());
    let expanded = theirs.to_expanded_bytes();
    let [seed, expanded] = [&[1; 64], &expanded[..]].map(|part| OctetStringRef::new(part).unwrap());
    for mut body in [expanded.to_der().unwrap(), [seed, expanded].to_der().unwrap()] {
        assert_eq!(load(&body).as_ref(), Ok(ours.public_key()));
        // A coefficient of the secret half.
        body[99] ^= 1;
        assert_eq!(load(&body), Err(KeyError::Inconsistent.into()));
    }
    assert_eq!(load(&[seed, expanded, seed].to_der().unwrap()), Err(KeyError::Damaged.into()));
}

#[test]
fn the_traits_of_pkcs8_and_spki_give_the_same_bytes() {
    for &kem in Kem::ALL {
        let key = key(kem, 1);
        let private = EncodePrivateKey::to_pkcs8_der(&key).unwrap();
        let public = key.public_key().to_public_key_der().unwrap();
        assert_eq!(private.as_bytes(), *key.to_pkcs8_der());
        assert_eq!(public.as_bytes(), key.public_key().to_spki_der());
        let loaded: PrivateKey = DecodePrivateKey::from_pkcs8_der(private.as_bytes()).unwrap();
        assert_eq!(loaded.public_key(), key.public_key());
        assert_eq!(
            PublicKey::from_public_key_der(public.as_bytes()).as_ref(),
            Ok(key.public_key())
        );
    }
}

/// A caller that tries several types of key moves on at this error.
#[test]
fn those_traits_name_an_unknown_algorithm() {
    let key = key(Kem::MlKem512, 1);
    let mut files = [key.public_key().to_spki_der(), key.to_pkcs8_der().to_vec()];
    files.iter_mut().zip(OID_ENDS).for_each(|(der, end)| der[end] = 9);
    let unknown = spki::Error::OidUnknown { oid: "2.16.840.1.101.3.4.4.9".parse().unwrap() };
    assert_eq!(PublicKey::from_public_key_der(&files[0]), Err(unknown));
    assert_eq!(
        <PrivateKey as DecodePrivateKey>::from_pkcs8_der(&files[1]).err(),
        Some(unknown.into())
    );
}

#[test]
fn public_keys_can_be_kept_in_a_hash_set() {
    let set = HashSet::from([public(1), public(2), public(1)]);
    assert!(set.len() == 2 && set.contains(&public(2)) && !set.contains(&public(3)));
}

#[test]
fn a_key_of_another_library_can_be_an_identity() {
    let theirs = || x_wing::DecapsulationKey::from([CLIENT_SEED; 32]);
    let kem = Kem::MlKem768X25519;
    World::of(kem, Start::Current, ClientAuth::required(trusting(kem, CLIENT_SEED)))
        .client(|client| client.identity(Identity::new(ForeignKey::new(kem, theirs()).unwrap())))
        .run()
        .assert_works(Mode::Matching);
    assert_eq!(
        ForeignKey::new(Kem::MlKem768, theirs()).err(),
        Some(KeyError::InvalidPublicKey.into())
    );
}

/// Each is a hash's output, so a server answers an unknown id alike from one release to the next.
#[test]
fn the_unowned_keys_are_frozen() {
    let ids: Vec<_> =
        Kem::ALL.iter().map(|&kem| hex::encode(&PublicKey::unowned(kem).id()[..8])).collect();
    assert_eq!(
        ids,
        ["10c58459e3d0b5ef", "44aa3b865a1b87ce", "08a56827654ea23e", "0785e260ba831b52",]
    );
}
