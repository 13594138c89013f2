//! Certificate requests, and the certificates for them.

use der::asn1::{Any, BitString, OctetString, OctetStringRef};
use der::oid::AssociatedOid;
use der::{Decode, Encode};
use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use kem_pop::pkcs10::{Name, Request, Template};
use kem_pop::{Error, Kem, KeyPair, Preset};
use sha2::{Digest, Sha256};
use tacita_core::Prg;
use x509_cert::attr::Attribute;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};
use x509_cert::request::CertReq;

use crate::common::parameters;

const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";

fn generate(template: &Template, kem: Kem) -> Result<Request, Error> {
    template
        .generate(parameters(kem, Preset::Default), &mut Prg::new(&[1; 32]))
        .map(|(_, request)| request)
}

fn sample(kem: Kem) -> Request {
    generate(
        &Template::new("CN=alice,O=Example").unwrap().name(Name::dns("a.example").unwrap()),
        kem,
    )
    .unwrap()
}

fn outcome(der: &[u8]) -> Option<Error> {
    Request::from_der(der).and_then(|request| request.verify(Preset::ALL)).err()
}

fn changed(request: &Request, change: impl FnOnce(&mut CertReq)) -> Option<Error> {
    let mut decoded = CertReq::from_der(request.as_der()).unwrap();
    change(&mut decoded);
    outcome(&decoded.to_der().unwrap())
}

/// A change here needs a new version of the format.
#[test]
fn a_seeded_request_and_its_key_file_are_frozen() {
    let template = Template::new("CN=a").unwrap().name(Name::dns("a.example").unwrap());
    let mut hash = Sha256::new();
    for &kem in &Kem::ALL[..9] {
        let (key, request) =
            template.generate(parameters(kem, Preset::Default), &mut Prg::new(&[0; 32])).unwrap();
        assert_eq!(request.verify(Preset::CHEAP).unwrap().key().kem(), kem);
        hash.update([key.to_pkcs8_pem().as_str(), &request.to_pem()].concat());
    }
    assert_eq!(
        hex::encode(hash.finalize()),
        "0f20aa2777a7a3b23fe7e5ab6865fc2077d35af055f95c2ec4f394b02278cc72"
    );
}

#[test]
fn subjects_are_read_as_people_type_them() {
    let subjects = [
        ("CN=a b,O=Example,C=DE", "CN=a b,O=Example,C=DE"),
        (" cn = a b , o=Example, C=DE ", "CN=a b,O=Example,C=DE"),
        ("/C=DE/O=Example/CN=a b/", "CN=a b,O=Example,C=DE"),
        ("/O=A, Inc./CN=a\\/b", "CN=a/b,O=A\\, Inc."),
        (
            "CN=C++ \\\"fans\\\"\\ ,O=M\\c3\\bcller\\, 東京",
            "CN=C\\+\\+ \\\"fans\\\"\\ ,O=Müller\\, 東京",
        ),
        ("O=\"Widget Ltd\", CN = \" a,b+c=\\\"d\" ", "O=Widget Ltd,CN=\\ a\\,b\\+c=\\\"d"),
        ("/O=\"A/B\"/CN=5\" disk", "CN=5\\\" disk,O=A/B"),
        ("1.2.3.4=#0c0141", "1.2.3.4=#0c0141"),
        ("CN=a+OU=b,E=a@b.example", "CN=a+OU=b,EMAIL=a@b.example"),
    ];
    for (typed, shown) in subjects {
        for text in [typed, shown] {
            let request = generate(&Template::new(text).unwrap(), Kem::MlKem512).unwrap();
            assert_eq!(request.verify(Preset::CHEAP).unwrap().subject(), shown);
        }
    }
    for refused in [
        "alice",
        "CN=",
        "CN=a,b",
        "XX=a",
        "CN=a\\",
        "CN=a\\00b",
        "CN=\\ff",
        "C=Germany",
        "CN=a+C=USA",
        "CN=a\u{202e}",
        "CN=#zz",
        "C=Ü",
        "=a",
        "O=\"a",
        "O=\"a\"b",
        "O=\"\"",
        "C=#0c024445",
        "C=12",
        "CN=#160161",
        &format!("CN={}", "é".repeat(65)),
    ] {
        assert!(matches!(Template::new(refused), Err(Error::InvalidField(_))), "{refused}");
    }
    for refused in [
        "",
        "a b",
        "a..b",
        "bücher.example",
        "a.*.b",
        "10.0.0.1",
        "a\0.b",
        "-a-.example.com",
        "a-",
        "a_b",
        "a.1",
        "*",
    ] {
        assert!(Name::dns(refused).is_err(), "{refused}");
    }
    for refused in [
        "../x:<y>",
        "a:<y>",
        "a:",
        "a:%zz",
        "1a:b",
        "https://",
        "https://-a/",
        "file:///a",
        "//a.example",
    ] {
        assert!(Name::uri(refused).is_err(), "{refused}");
    }
    for refused in ["a", "@b", "a@", "a@*.b", "a..b@c", "<a>@b", "a@b@c"] {
        assert!(Name::email(refused).is_err(), "{refused}");
    }
    assert!(
        Template::new(&format!(
            "CN={},dnQualifier=a,serialNumber=1,DC=a,countryName=DE",
            "é".repeat(64)
        ))
        .is_ok()
    );
    assert!(
        ["https://[::1]:8/a?b#c", "urn:a:b", "mailto:a@b"].iter().all(|uri| Name::uri(uri).is_ok())
    );
    assert!(matches!(
        generate(&Template::new("").unwrap(), Kem::MlKem512),
        Err(Error::InvalidField(_))
    ));
}

#[test]
fn requests_are_read_as_people_send_them() {
    let request = sample(Kem::MlKem512);
    let pem = request.to_pem();
    let files = [
        request.as_der().into(),
        pem.replace('\n', "\r\n").into(),
        pem.replace("CERTIFICATE", "NEW CERTIFICATE").into(),
        format!("\u{feff}0 days left, so: please sign\n\n{}\nThanks", pem.trim()).into(),
        format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    ];
    for file in files {
        assert_eq!(Request::from_file_contents(&file).unwrap().as_der(), request.as_der());
    }
    for refused in ["", &pem[..pem.len() / 2], &pem.repeat(2), &pem.trim().repeat(2)] {
        assert!(matches!(
            Request::from_file_contents(refused.as_bytes()),
            Err(Error::Malformed(_))
        ));
    }
}

#[test]
fn a_key_proof_binds_the_whole_body_and_is_a_preset_of_its_own() {
    let [key, other] = [1, 2].map(|seed| KeyPair::from_seed(Kem::MlKem512, &[seed; 64]).unwrap());
    let template = Template::new("CN=alice").unwrap().challenge("nonce").unwrap();
    let [request, others] =
        [&key, &other].map(|key| template.prove(key, &mut Prg::new(&[0; 32])).unwrap());
    let proven = request.verify(Preset::CHEAP).unwrap();
    assert_eq!(
        [proven.check_challenge("nonce"), proven.check_challenge("nonc")],
        [Ok(()), Err(Error::WrongChallenge)]
    );
    assert_eq!(
        sample(Kem::XWing).verify(Preset::CHEAP).unwrap().check_challenge("nonce"),
        Err(Error::WrongChallenge)
    );
    assert!(
        proven.check_challenge("").is_err()
            && template.clone().challenge(&"a".repeat(256)).is_err()
    );
    assert_eq!(
        request.verify(&[Preset::Default]).unwrap_err(),
        Error::NotAccepted(Preset::KeyProof)
    );

    let others = CertReq::from_der(others.as_der()).unwrap();
    assert_eq!(
        changed(&request, |r| r.info.public_key = others.info.public_key),
        Some(Error::Unproven)
    );
    assert_eq!(
        changed(&request, |r| r.info.subject = "CN=carol".parse().unwrap()),
        Some(Error::Unproven)
    );
    assert_eq!(
        changed(&request, |r| r.info.attributes = der::asn1::SetOfVec::new()),
        Some(Error::Unproven)
    );
    assert!(others.algorithm.oid.to_string().ends_with(".9392150.4.1"));
}

#[test]
fn the_subject_and_the_names_are_bound() {
    let request = sample(Kem::MlKem512);
    let replaced = |old: &[u8], new: &[u8]| {
        let mut der = request.as_der().to_vec();
        let at = der.windows(old.len()).position(|window| window == old).unwrap();
        der[at..][..new.len()].copy_from_slice(new);
        outcome(&der)
    };
    assert_eq!(replaced(b"alice", b"alice"), None);
    assert_eq!(replaced(b"alice", b"carol"), Some(Error::NotBound));
    assert_eq!(replaced(b"a.example", b"b.example"), Some(Error::NotBound));
    assert_eq!(
        changed(&request, |r| r.info.attributes = der::asn1::SetOfVec::new()),
        Some(Error::NotBound)
    );
}

#[test]
fn the_algorithms_are_bound() {
    let request = sample(Kem::Frodo976Aes);
    let relabel =
        |oid: &str| changed(&request, |r| r.info.public_key.algorithm.oid = oid.parse().unwrap());
    assert_eq!(relabel("1.0.18033.2.2.7.5"), None);
    // The ephemeral variant has the same keys.
    assert_eq!(relabel("1.0.18033.2.2.7.7"), Some(Error::WrongAlgorithm));
    assert_eq!(
        changed(&request, |r| r.algorithm.parameters = Some(Any::null())),
        Some(Error::WrongAlgorithm)
    );
    assert_eq!(
        changed(&request, |r| r.algorithm.oid = "1.3.101.112".parse().unwrap()),
        Some(Error::NoProof)
    );

    let shake = CertReq::from_der(sample(Kem::Frodo976Shake).as_der()).unwrap();
    let both = |r: &mut CertReq| {
        (r.algorithm, r.info.public_key.algorithm) =
            (shake.algorithm, shake.info.public_key.algorithm);
    };
    assert_eq!(changed(&request, both), Some(Error::InvalidChallenge));
}

#[test]
fn sizes_and_presets_are_checked_first() {
    let request = sample(Kem::MlKem512);
    assert_eq!(
        request.verify(&[Preset::Paper256]).unwrap_err(),
        Error::NotAccepted(Preset::Default)
    );
    assert!(matches!(outcome(&[request.as_der(), &[0]].concat()), Some(Error::Malformed(_))));
    let longer = |r: &mut CertReq| {
        r.signature = BitString::new(0, [r.signature.raw_bytes(), &[0]].concat()).unwrap();
    };
    assert!(matches!(changed(&request, longer), Some(Error::Length { .. })));
    let costliest = |r: &mut CertReq| {
        r.algorithm.oid = r.algorithm.oid.to_string().replace(".1.1.8", ".2.1.16").parse().unwrap();
    };
    assert!(matches!(changed(&request, costliest), Some(Error::Length { .. })));

    let huge = OctetString::new(vec![0; 1 << 15]).unwrap().to_der().unwrap();
    let template = Template::new("CN=a").unwrap().attribute("1.2.3", &huge).unwrap();
    assert!(matches!(generate(&template, Kem::MlKem512), Err(Error::Limit(_))));
    let padded = |r: &mut CertReq| {
        let values = [Any::from_der(&huge).unwrap()].try_into().unwrap();
        r.info.attributes.insert(Attribute { oid: "1.2.3".parse().unwrap(), values }).unwrap();
    };
    assert!(matches!(changed(&request, padded), Some(Error::Limit(_))));
}

#[test]
fn a_request_has_one_encoding() {
    let template = Template::new("CN=a").unwrap().attribute("1.2.3", b"\x05\x00").unwrap();
    let request =
        generate(&template.attribute("1.2.4", b"\x05\x00").unwrap(), Kem::MlKem512).unwrap();
    let mut der = request.as_der().to_vec();
    let first = der.windows(6).position(|window| window == b"\x30\x08\x06\x02\x2a\x03").unwrap();
    der[first..first + 20].rotate_left(10);
    assert!(matches!(outcome(&der), Some(Error::Malformed(_))));
}

#[test]
fn other_extensions_are_reported_and_none_may_repeat() {
    let value = BasicConstraints { ca: true, path_len_constraint: None }.to_der().unwrap();
    let ca = Extension {
        extn_id: BasicConstraints::OID,
        critical: true,
        extn_value: OctetString::new(value).unwrap(),
    };
    let asking = |times| {
        let extensions = vec![ca.clone(); times].to_der().unwrap();
        generate(
            &Template::new("CN=a").unwrap().attribute(EXTENSION_REQUEST, &extensions).unwrap(),
            Kem::MlKem512,
        )
    };
    assert_eq!(asking(1).unwrap().verify(Preset::CHEAP).unwrap().other_extensions(), ["2.5.29.19"]);
    let hidden = Template::new("CN=a").unwrap().attribute("1.3.6.1.4.1.311.2.1.14", b"\x30\x00");
    assert!(matches!(generate(&hidden.unwrap(), Kem::MlKem512), Err(Error::InvalidField(_))));
    assert!(matches!(asking(2), Err(Error::InvalidField(_))));
}

#[test]
fn a_name_that_cannot_be_shown_is_refused() {
    let asking = |name: &[u8]| {
        let names = vec![Any::from_der(name).unwrap()].to_der().unwrap();
        let extn_value = OctetString::new(names).unwrap();
        let extension = Extension { extn_id: SubjectAltName::OID, critical: false, extn_value };
        let template = Template::new("CN=a").unwrap();
        let template = template.attribute(EXTENSION_REQUEST, &vec![extension].to_der().unwrap());
        generate(&template.unwrap(), Kem::MlKem512)
    };
    assert_eq!(
        asking(b"\x82\x01a").unwrap().verify(Preset::CHEAP).unwrap().names()[0].value(),
        "a"
    );
    // A registered id, a constructed DNS name, a DNS name that is not text, and a short IP address.
    for name in [&b"\x88\x02\x2a\x03"[..], b"\xa2\x03\x16\x01a", b"\x82\x01\xff", b"\x87\x03abc"] {
        assert!(matches!(asking(name), Err(Error::InvalidField(_))), "{name:x?}");
    }
}

/// A FrodoKEM key can never make a second proof, so the first names a signing key that speaks for it later.
#[test]
fn a_bound_signing_key_authorizes_renewals() {
    // An arc for examples.
    const RENEWAL_KEY: &str = "1.3.6.1.4.1.32473.1";
    let [owner, thief] = [1, 2].map(|seed| SigningKey::from_bytes(&[seed; 32]));
    let encoded = |key: &SigningKey| {
        OctetStringRef::new(key.verifying_key().as_bytes()).unwrap().to_der().unwrap()
    };
    let template =
        Template::new("CN=sensor").unwrap().attribute(RENEWAL_KEY, &encoded(&owner)).unwrap();
    let request = generate(&template, Kem::MlKem768).unwrap();

    // A year later the CA gets the same request, and a signature on a fresh challenge.
    let may_renew = |der: &[u8], signer: &SigningKey| {
        let signature = signer.sign(b"a fresh challenge");
        let value =
            Request::from_der(der).ok()?.verify(Preset::CHEAP).ok()?.attribute(RENEWAL_KEY)?;
        let key = VerifyingKey::from_bytes(value.last_chunk()?).ok()?;
        key.verify_strict(b"a fresh challenge", &signature).ok()
    };
    assert!(may_renew(request.as_der(), &owner).is_some());
    assert!(may_renew(request.as_der(), &thief).is_none());

    let mut stolen = request.as_der().to_vec();
    let at = stolen.windows(34).position(|window| window == encoded(&owner)).unwrap();
    stolen[at..at + 34].copy_from_slice(&encoded(&thief));
    assert!(may_renew(&stolen, &thief).is_none());
}
