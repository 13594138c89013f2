//! Telling what OpenSSL wrote into a file, so that a sound one which we do not read is named, and not called damaged.

use std::iter;

use der::asn1::AnyRef;
use der::oid::ObjectIdentifier;
use der::{Decode, SliceReader, Tag, Tagged};
use tacita_kernels::key_forms::{Lengths, Parts};

/// What a private key is.
pub(crate) enum Kind<'a> {
    /// These have the secret scalar.
    P256(&'a [u8]),
    P384(&'a [u8]),
    P521(&'a [u8]),
    Ed25519,
    Rsa,
    MlDsa44(Parts<'a>),
    MlDsa65(Parts<'a>),
    MlDsa87(Parts<'a>),
    /// An EC key that spells out its curve.
    ExplicitCurve,
    /// Of another algorithm or curve, by its name or identifier.
    Other(String),
    Unknown,
}

/// Of PKCS#8, PKCS#1, SEC1, or OpenSSL's own form for DSA.
pub(crate) fn of(der: &[u8]) -> Kind<'_> {
    let all = fields(der);
    match &*all {
        [_, algorithm, key, ..] if algorithm.tag() == Tag::Sequence => {
            let algorithm = within(algorithm);
            let parts = |expanded, public| {
                Parts::of(key.value(), Lengths { seed: 32, expanded, public }).unwrap_or_default()
            };
            match algorithm.first().and_then(dotted).as_deref() {
                Some("1.2.840.10045.2.1") => {
                    curve(algorithm.get(1), fields(key.value()).get(1).map_or(&[], |it| it.value()))
                }
                Some("1.2.840.113549.1.1.1") => Kind::Rsa,
                Some("1.3.101.112") => Kind::Ed25519,
                Some("2.16.840.1.101.3.4.3.17") => Kind::MlDsa44(parts(2560, 1312)),
                Some("2.16.840.1.101.3.4.3.18") => Kind::MlDsa65(parts(4032, 1952)),
                Some("2.16.840.1.101.3.4.3.19") => Kind::MlDsa87(parts(4896, 2592)),
                other => other.map_or(Kind::Unknown, named),
            }
        }
        [_, key, parameters, ..] if key.tag() == Tag::OctetString => {
            curve(AnyRef::from_der(parameters.value()).ok().as_ref(), key.value())
        }
        [_, _, _, _, _, _] => Kind::Other("DSA".into()),
        _ if all.len() >= 9 => Kind::Rsa,
        _ => Kind::Unknown,
    }
}

/// The name of a container that we do not read, and the command that converts it.
pub(crate) fn container(file: &[u8], labels: &[String]) -> Option<String> {
    let (all, has) = (fields(file), |label: &str| labels.iter().any(|found| found == label));
    let (name, command) = match (&*all, file) {
        ([version, ..], _) if version.tag() == Tag::Integer && version.value() == [3] => {
            ("a PKCS#12 file", "pkcs12 -in FILE -out FILE.pem`, with `-legacy")
        }
        ([kind, _], _) if dotted(kind).is_some() => {
            ("a PKCS#7 file", "pkcs7 -inform DER -print_certs -in FILE -out FILE.pem")
        }
        (_, [0x1e, 0xf1, 0xb5, 0xb0, ..]) => {
            ("a PVK file", "rsa -inform PVK -in FILE -aes256 -out FILE.pem")
        }
        (_, [7, 2, 0, 0, ..]) => {
            ("a key in Microsoft's format", "rsa -inform MSBLOB -in FILE -aes256 -out FILE.pem")
        }
        _ if has("CERTIFICATE") => return None,
        _ if has("PKCS7") => ("a PKCS#7 file", "pkcs7 -print_certs -in FILE -out FILE.pem"),
        _ if has("TRUSTED CERTIFICATE") => {
            ("a certificate with OpenSSL's trust settings", "x509 -in FILE -out FILE.pem")
        }
        _ => return None,
    };
    let end = if command.ends_with("-legacy") { " if it is old" } else { "" };
    Some(format!("it is {name}: convert it with `openssl {command}`{end}"))
}

impl Kind<'_> {
    /// For a key that did not load.
    pub(crate) fn why_it_cannot_sign(&self) -> String {
        const KINDS: &str =
            "ML-DSA, Ed25519, ECDSA on P-256, P-384 or P-521, or RSA of 2048 to 8192 bits";
        match self {
            Self::Rsa => "it is an RSA key, but not one of two primes and 2048 to 8192 bits".into(),
            Self::ExplicitCurve => {
                "it spells out its curve: convert it with `openssl pkey -in FILE -ec_param_enc named_curve -aes256 -out FILE.pem`, \
                 and renew any certificate that does so too"
                    .into()
            }
            Self::Other(name) => format!("it is a key of {name}, and only {KINDS} can sign here"),
            _ => format!("it is no whole key of {KINDS}"),
        }
    }
}

fn curve<'a>(parameters: Option<&AnyRef<'_>>, scalar: &'a [u8]) -> Kind<'a> {
    match parameters.and_then(dotted).as_deref() {
        Some("1.2.840.10045.3.1.7") => Kind::P256(scalar),
        Some("1.3.132.0.34") => Kind::P384(scalar),
        Some("1.3.132.0.35") => Kind::P521(scalar),
        Some(other) => named(other),
        None if parameters.is_some_and(|it| it.tag() == Tag::Sequence) => Kind::ExplicitCurve,
        None => Kind::Unknown,
    }
}

fn named<'a>(oid: &str) -> Kind<'a> {
    const NAMES: [(&str, &str); 13] = [
        ("1.2.156.10197.1.301", "SM2"),
        ("1.2.840.10040.4.1", "DSA"),
        ("1.2.840.10045.3.", "a curve of X9.62"),
        ("1.2.840.113549.1.1.10", "RSA-PSS"),
        ("1.3.101.110", "X25519"),
        ("1.3.101.111", "X448"),
        ("1.3.101.113", "Ed448"),
        ("1.3.132.0.10", "secp256k1"),
        ("1.3.132.0.", "a curve of SEC 2"),
        ("1.3.36.3.3.2.8.1.1.", "a Brainpool curve"),
        ("2.16.840.1.101.3.4.3.2", "SLH-DSA"),
        ("2.16.840.1.101.3.4.3.3", "SLH-DSA"),
        ("2.16.840.1.101.3.4.4.", "ML-KEM"),
    ];
    let name = NAMES.iter().find(|(start, _)| oid.starts_with(start));
    Kind::Other(name.map_or(oid.into(), |(_, name)| format!("{name} ({oid})")))
}

fn fields(der: &[u8]) -> Vec<AnyRef<'_>> {
    AnyRef::from_der(der)
        .ok()
        .filter(|all| all.tag() == Tag::Sequence)
        .as_ref()
        .map(within)
        .unwrap_or_default()
}

fn within<'a>(sequence: &AnyRef<'a>) -> Vec<AnyRef<'a>> {
    let Ok(mut reader) = SliceReader::new(sequence.value()) else { return Vec::new() };
    // No key needs more to be told apart.
    iter::from_fn(|| AnyRef::decode(&mut reader).ok()).take(9).collect()
}

fn dotted(value: &AnyRef<'_>) -> Option<String> {
    Some(value.decode_as::<ObjectIdentifier>().ok()?.to_string())
}
