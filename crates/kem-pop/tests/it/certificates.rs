//! A CA's certificates: finding its own, and issuing others.

use std::net::Ipv6Addr;
use std::ops::Range;
use std::sync::LazyLock;

use der::asn1::{Any, BitString, OctetString};
use der::oid::AssociatedOid;
use der::{Decode, Encode};
use ed25519_dalek::{Signature, Signer, SigningKey};
use kem_pop::pkcs10::spki::EncodePublicKey;
use kem_pop::pkcs10::{Chain, Issuer, Name, ProvenRequest, Request, SignatureAlgorithm, Template};
use kem_pop::{Error, Kem, KeyPair, Preset, key_proof};
use tacita_core::Prg;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{AuthorityKeyIdentifier, SubjectAltName, SubjectKeyIdentifier};
use x509_cert::request::{CertReq, ExtensionReq};

use crate::common::parameters;

const CA: &str = include_str!("ca.pem");
const OTHERS: &str = include_str!("others.pem");
/// The starts of the years 2000, 2020 and 2040.
const YEARS: [u64; 3] = [946_684_800, 1_577_836_800, 2_208_988_800];
const VALIDITY: Range<u64> = YEARS[1]..YEARS[1] + 86_400;

static REQUEST: LazyLock<ProvenRequest> = LazyLock::new(|| proven("CN=a"));

fn proven(subject: &str) -> ProvenRequest {
    let names = [
        Name::dns("a.example").unwrap(),
        Name::email("a@b.example").unwrap(),
        Name::uri("urn:a").unwrap(),
        Name::ip([192, 0, 2, 1].into()),
        Name::ip(Ipv6Addr::LOCALHOST.into()),
    ];
    let template = Template::new(subject).unwrap().names(names.clone());
    let (_, request) =
        template.generate(parameters(Kem::MlKem512, Preset::Fast), &mut rng()).unwrap();
    let proven = request.verify(Preset::CHEAP).unwrap();
    assert_eq!(proven.names(), names);
    proven
}

fn rng() -> Prg {
    Prg::new(&[0; 32])
}

fn signer(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32])
}

fn issuer() -> Issuer {
    Issuer::from_file_contents(CA.as_bytes()).unwrap()
}

#[test]
fn a_signer_issues_what_a_detached_signature_does() {
    let issued = issuer().issue(&REQUEST, VALIDITY, &signer(1), &mut rng()).unwrap();
    let unsigned =
        issuer().prepare(&REQUEST, VALIDITY, SignatureAlgorithm::Ed25519, &mut rng()).unwrap();
    let signature = signer(1).sign(unsigned.message()).to_bytes();
    assert_eq!(unsigned.finish(&signature).as_ref(), Ok(&issued));

    let certificate = x509_cert::Certificate::from_der(issued.as_der()).unwrap();
    let body = certificate.tbs_certificate();
    let signature = Signature::from_slice(certificate.signature().raw_bytes()).unwrap();
    signer(1).verify_strict(&body.to_der().unwrap(), &signature).unwrap();
    assert_eq!(
        body.subject_public_key_info().to_der().unwrap(),
        REQUEST.key().to_public_key_der().unwrap().as_bytes()
    );

    // This crate encodes these two extensions itself, so `x509-cert` is a second opinion.
    let ca = &tacita_core::pem::decode_all(CA.as_bytes(), &["CERTIFICATE"]).unwrap()[0];
    let ca = x509_cert::Certificate::from_der(ca).unwrap();
    let (_, ca_id) = ca.tbs_certificate().get_extension::<SubjectKeyIdentifier>().unwrap().unwrap();
    let (_, id) = body.get_extension::<AuthorityKeyIdentifier>().unwrap().unwrap();
    assert_eq!(id.key_identifier, Some(ca_id.0));
    let (_, SubjectAltName(names)) = body.get_extension().unwrap().unwrap();
    assert!(matches!(&names[..], [
        GeneralName::DnsName(dns),
        GeneralName::Rfc822Name(email),
        GeneralName::UniformResourceIdentifier(uri),
        GeneralName::IpAddress(v4),
        GeneralName::IpAddress(v6),
    ] if [dns.as_str(), email.as_str(), uri.as_str()] == ["a.example", "a@b.example", "urn:a"]
        && v4.as_bytes() == [192, 0, 2, 1]
        && v6.as_bytes() == Ipv6Addr::LOCALHOST.octets()));
}

#[test]
fn only_the_cas_key_issues_and_only_in_its_time() {
    let error = |request, validity, seed| {
        issuer().issue(request, validity, &signer(seed), &mut rng()).unwrap_err()
    };
    assert_eq!(error(&REQUEST, VALIDITY, 2), Error::WrongSigner);
    for start in [YEARS[1] - 1, YEARS[2]] {
        assert!(matches!(error(&REQUEST, start..start + 1, 1), Error::InvalidIssuer(_)));
    }
    for end in [YEARS[1], u64::MAX] {
        assert!(matches!(error(&REQUEST, YEARS[1]..end, 1), Error::InvalidField(_)));
    }
    let namesake = proven("CN=ca");
    assert_eq!(error(&namesake, VALIDITY, 1), Error::InvalidField("the subject is the CA's own"));
}

#[test]
fn a_chain_gives_the_certificate_of_a_key_and_a_time() {
    let chain = Chain::from_file_contents([CA, OTHERS].concat().as_bytes()).unwrap();
    let validity = |seed, now| {
        let key = signer(seed).verifying_key().to_public_key_der().unwrap();
        chain.issuer(key.as_bytes(), now).map(|issuer| issuer.validity())
    };
    assert_eq!(validity(1, YEARS[0]), Some(YEARS[0]..YEARS[1]));
    assert_eq!(validity(1, YEARS[1]), Some(YEARS[1]..YEARS[2]));
    assert_eq!(validity(2, YEARS[0]), Some(YEARS[1]..YEARS[2]));
    assert_eq!(validity(3, YEARS[1]), None);

    let error = |file: &str| Chain::from_file_contents(file.as_bytes()).unwrap_err();
    let leaf = OTHERS.split_once("Another").unwrap().0;
    assert_eq!(error(leaf), Error::InvalidIssuer("it is not marked CA:TRUE"));
    assert_eq!(error(""), Error::Malformed("it holds no certificate"));
}

/// No template makes these, but other software may, and so did the release.
#[test]
fn a_request_that_breaks_rfc_5280_verifies_and_is_not_certified() {
    let key = KeyPair::from_seed(Kem::MlKem512, &[1; 64]).unwrap();
    let plain =
        CertReq::from_der(Template::new("CN=a").unwrap().prove(&key, &mut rng()).unwrap().as_der())
            .unwrap();
    let issue = |subject: &str, name: &[u8]| {
        let mut request = plain.clone();
        request.info.subject = subject.parse().unwrap();
        let extn_value =
            OctetString::new(vec![Any::from_der(name).unwrap()].to_der().unwrap()).unwrap();
        let extension = Extension { extn_id: SubjectAltName::OID, critical: false, extn_value };
        request.info.attributes.insert(ExtensionReq(vec![extension]).try_into().unwrap()).unwrap();
        let proof =
            key_proof::prove(&key, b"pkcs10", &request.info.to_der().unwrap(), &mut rng()).unwrap();
        request.signature = BitString::from_bytes(proof.as_bytes()).unwrap();
        let proven =
            Request::from_der(&request.to_der().unwrap()).unwrap().verify(Preset::CHEAP).unwrap();
        issuer().issue(&proven, VALIDITY, &signer(1), &mut rng()).err()
    };
    assert_eq!(issue("CN=a", b"\x82\x01a"), None);
    for (subject, name) in [
        (&*format!("CN={}", "a".repeat(200)), &b"\x82\x01a"[..]),
        ("C=#0c024445", b"\x82\x01a"),
        ("emailAddress=a", b"\x82\x01a"),
        ("CN=a", b"\x82\x0f-a-.example.com"),
        ("CN=a", b"\x86\x08../x:<y>"),
        ("CN=a", b"\x81\x05<a>@b"),
    ] {
        assert!(matches!(issue(subject, name), Some(Error::InvalidField(_))), "{subject} {name:?}");
    }
}
