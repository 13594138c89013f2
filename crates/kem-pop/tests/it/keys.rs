//! Keys as bytes, in sets, and in files.

use std::collections::HashSet;

use kem_pop::{Error, Kem, KeyPair, Preset, PublicKey};

use crate::common::{parameters, sample};

fn key(kem: Kem) -> &'static KeyPair {
    &sample(parameters(kem, Preset::Default)).0
}

#[test]
fn a_private_key_gives_its_pair_back_unless_it_is_damaged() {
    for &kem in Kem::ALL.iter().filter(|&&kem| kem != Kem::XWing) {
        let (public, private) = (key(kem).public_key(), key(kem).private_key());
        let read = KeyPair::from_private_key(kem, private).unwrap();
        assert_eq!((read.public_key(), &**read.private_key()), (public, &**private));

        let start = private.windows(32).position(|it| it == &public.as_bytes()[..32]).unwrap();
        let mut damaged = private.to_vec();
        damaged[start] ^= 1;
        let error = |bytes| KeyPair::from_private_key(kem, bytes).unwrap_err();
        assert_eq!(error(&damaged), Error::Encoding("private key"));
        assert!(matches!(error(&private[1..]), Error::Length { what: "private key", .. }));
    }
}

#[test]
fn public_keys_are_equal_by_their_kem_and_their_bytes() {
    let own = key(Kem::Frodo640Aes).public_key();
    let set = HashSet::from([own.clone()]);
    let read = |kem| PublicKey::from_bytes(kem, own.as_bytes()).unwrap();
    assert!(set.contains(&read(Kem::Frodo640Aes)) && !set.contains(&read(Kem::Frodo640Shake)));
    assert!(!set.contains(sample(parameters(Kem::Frodo640Aes, Preset::Paper32)).0.public_key()));
}

#[test]
fn debug_output_is_short_and_has_no_secret() {
    let (key, proof) = sample(parameters(Kem::MlKem512, Preset::Default));
    let shown = hex::encode(&key.public_key().as_bytes()[16..24]);
    assert_eq!(
        format!("{key:?} {proof:?}"),
        format!(
            "KeyPair {{ public: PublicKey(MlKem512, ..{shown}..), .. }} \
             Proof(MlKem512, Default, 13819 bytes)"
        )
    );
}

#[cfg(feature = "pkcs10")]
mod files {
    use der::Encode;
    use der::asn1::{AnyRef, BitStringRef, OctetStringRef};
    use kem_pop::pkcs10::pkcs8::{self, DecodePrivateKey, EncodePrivateKey, PrivateKeyInfoRef};
    use kem_pop::pkcs10::spki::{self, DecodePublicKey, EncodePublicKey};

    use super::*;

    #[test]
    fn keys_are_read_as_they_are_written_with_or_without_the_traits() {
        for &kem in Kem::ALL {
            let (pair, public) = (key(kem), key(kem).public_key());
            let der = EncodePrivateKey::to_pkcs8_der(pair).unwrap();
            assert_eq!(der.as_bytes(), *pair.to_pkcs8_der());
            for read in [
                KeyPair::from_pkcs8_der(der.as_bytes()).unwrap(),
                KeyPair::from_file_contents(der.as_bytes()).unwrap(),
                KeyPair::from_file_contents(pair.to_pkcs8_pem().as_bytes()).unwrap(),
            ] {
                assert_eq!(
                    (read.public_key(), &**read.private_key()),
                    (public, &**pair.private_key())
                );
            }

            let der = public.to_public_key_der().unwrap();
            assert_eq!(der.as_bytes(), public.to_spki_der());
            assert_eq!(PublicKey::from_public_key_der(der.as_bytes()).as_ref(), Ok(public));
            for file in [der.as_bytes(), public.to_spki_pem().as_bytes()] {
                assert_eq!(PublicKey::from_file_contents(file).as_ref(), Ok(public));
            }
        }
    }

    #[test]
    fn each_form_of_a_key_loads_unless_its_parts_disagree() {
        let [own, other] =
            [1, 2].map(|seed| KeyPair::from_seed(Kem::MlKem768, &[seed; 64]).unwrap());
        let string = |bytes: &[u8]| OctetStringRef::new(bytes).unwrap().to_der().unwrap();
        let both = |key: &KeyPair| {
            [&[0x30, 0x82, 9, 0xa6][..], &string(&[1; 64]), &string(key.private_key())].concat()
        };
        let with_public =
            |key: &KeyPair| string(&[own.private_key(), key.public_key().as_bytes()].concat());
        let der = own.to_pkcs8_der();
        let read = |body: &[u8]| {
            let mut info = PrivateKeyInfoRef::try_from(&der[..]).unwrap();
            info.private_key = OctetStringRef::new(body).unwrap();
            KeyPair::from_file_contents(&info.to_der().unwrap())
                .map(|key| key.private_key().to_vec())
        };
        assert!(der.ends_with(&[&[0x80, 64][..], &[1; 64]].concat()));
        let bare = own.private_key().to_vec();
        for body in [
            &der[der.len() - 66..],
            &[1; 64],
            &bare,
            &string(&bare),
            &both(&own),
            &with_public(&own),
        ] {
            assert_eq!(read(body).as_ref(), Ok(&bare));
        }
        for body in [both(&other), with_public(&other)] {
            assert_eq!(
                read(&body),
                Err(Error::Malformed("the parts of the key do not belong together"))
            );
        }
    }

    #[test]
    fn other_private_keys_are_refused() {
        let pair = key(Kem::MlKem512);
        let der = pair.to_pkcs8_der();
        let valid = PrivateKeyInfoRef::try_from(&der[..]).unwrap();
        let seed = [&[0x81, 64][..], &[7; 64]].concat();
        let copy = |bytes| Some(BitStringRef::from_bytes(bytes).unwrap());
        let [mut seeded, mut ed25519, mut with_parameters, mut same_copy, mut other_copy] =
            [(); 5].map(|()| valid.clone());
        seeded.private_key = OctetStringRef::new(&seed).unwrap();
        ed25519.algorithm.oid = "1.3.101.112".parse().unwrap();
        with_parameters.algorithm.parameters = Some(AnyRef::NULL);
        same_copy.public_key = copy(pair.public_key().as_bytes());
        other_copy.public_key = copy(&[0; 800]);

        let read =
            |info: &PrivateKeyInfoRef<'_>| KeyPair::from_file_contents(&info.to_der().unwrap());
        assert!(read(&same_copy).is_ok());
        for refused in [&seeded, &ed25519, &with_parameters, &other_copy] {
            assert!(matches!(read(refused), Err(Error::Malformed(_))));
        }
        let unknown = spki::Error::OidUnknown { oid: ed25519.algorithm.oid };
        assert_eq!(KeyPair::try_from(ed25519).unwrap_err(), pkcs8::Error::PublicKey(unknown));
        for file in [String::new(), pair.to_pkcs8_pem().repeat(2), pair.public_key().to_spki_pem()]
        {
            assert!(matches!(
                KeyPair::from_file_contents(file.as_bytes()),
                Err(Error::Malformed(_))
            ));
        }
    }

    #[test]
    fn a_public_key_in_a_file_must_be_reduced() {
        let mut der = key(Kem::MlKem512).public_key().to_spki_der();
        let start = der.len() - 800;
        der[start..start + 2].fill(0xff);
        assert_eq!(PublicKey::from_file_contents(&der), Err(Error::Encoding("public key")));
        assert_eq!(PublicKey::from_public_key_der(&der), Err(spki::Error::KeyMalformed));
    }
}
