//! The formats that OpenSSL writes: PKCS#1, SEC1 and PKCS#8.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use pkcs8::der::asn1::{AnyRef, BitStringRef, ContextSpecific, OctetStringRef, UintRef};
use pkcs8::der::{self, Decode, Reader, Tag, TagMode, TagNumber, Tagged};
use pkcs8::{ObjectIdentifier, PrivateKeyInfoRef};

use super::invalid;
use crate::backend::portable;
use crate::curve::{Curve, Nist};
use crate::{Error, PrivateKey, PublicKey, rsa};

const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const EC: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const CURVES: [(Nist, ObjectIdentifier); 3] = [
    (Nist::P256, ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7")),
    (Nist::P384, ObjectIdentifier::new_unwrap("1.3.132.0.34")),
    (Nist::P521, ObjectIdentifier::new_unwrap("1.3.132.0.35")),
];

pub(super) fn read_pkcs1(der: &[u8]) -> Result<PrivateKey, Error> {
    let key = pkcs1::RsaPrivateKeyRef::from_der(der).or(Err(invalid("PKCS#1 structure")))?;
    let public = rsa::PublicKey::new(key.modulus.as_bytes(), key.public_exponent.as_bytes())?;
    let primes = [key.prime1.as_bytes(), key.prime2.as_bytes()];
    rsa::PrivateKey::new(public, key.private_exponent.as_bytes(), &primes).map(PrivateKey::rsa)
}

/// `outer` holds the curve's parameters when the key is inside PKCS#8.
///
/// The `sec1` crate takes only named curves, and `ssh-keygen` on LibreSSL spells them out.
pub(super) fn read_sec1(der: &[u8], outer: Option<AnyRef<'_>>) -> Result<PrivateKey, Error> {
    let fields = AnyRef::from_der(der).and_then(|key| {
        key.sequence(|r| {
            let (_version, scalar) = (r.decode::<u8>()?, r.decode::<&OctetStringRef>()?);
            let parameters = ContextSpecific::<AnyRef<'_>>::decode_explicit(r, TagNumber(0))?;
            let point = r.context_specific::<BitStringRef<'_>>(TagNumber(1), TagMode::Explicit)?;
            Ok::<_, der::Error>((scalar.as_bytes(), parameters.map(|field| field.value), point))
        })
    });
    let (scalar, parameters, point) = fields.or(Err(invalid("SEC1 structure")))?;

    let curve = read_curve(outer.or(parameters).ok_or(invalid("curve"))?)?;
    let key = PrivateKey::ecdsa(curve, rsa::trim(scalar))?;
    match point.map(|point| point.raw_bytes()) {
        Some(point @ [4, ..]) => key.matching(&PublicKey::ecdsa(curve, point)?),
        _ => Ok(key),
    }
}

pub(super) fn read_pkcs8(der: &[u8]) -> Result<PrivateKey, Error> {
    let info = PrivateKeyInfoRef::from_der(der).or(Err(invalid("PKCS#8 structure")))?;
    let key = info.private_key.as_bytes();
    match info.algorithm.oid {
        RSA => read_pkcs1(key),
        EC => read_sec1(key, info.algorithm.parameters),
        ED25519 => {
            let seed =
                <&OctetStringRef>::from_der(key).ok().and_then(|seed| seed.as_bytes().as_array());
            PrivateKey::ed25519(seed.ok_or(invalid("length"))?)
        }
        other => Err(Error::UnsupportedKeyType(name(other))),
    }
}

/// A curve by its name or, when its parameters are spelled out, by its generator.
fn read_curve(parameters: AnyRef<'_>) -> Result<Nist, Error> {
    if parameters.tag() == Tag::ObjectIdentifier {
        let oid = parameters.decode_as().or(Err(invalid("curve")))?;
        let known = CURVES.iter().find(|(_, known)| *known == oid);
        return known.map(|(curve, _)| *curve).ok_or_else(|| Error::UnsupportedKeyType(name(oid)));
    }

    let generator = parameters.sequence(|r| {
        let (_version, _field, _equation) =
            (r.decode::<u8>()?, r.decode::<AnyRef<'_>>()?, r.decode::<AnyRef<'_>>()?);
        let generator = r.decode::<&OctetStringRef>()?;
        let (_order, _cofactor) = (r.decode::<UintRef<'_>>()?, r.decode::<Option<UintRef<'_>>>()?);
        Ok::<_, der::Error>(generator.as_bytes())
    });
    let generator = generator.or(Err(invalid("curve")))?;
    let generates = |curve: &Nist| {
        let one: Vec<u8> = (1..curve.scalar_len()).map(|_| 0).chain([1]).collect();
        portable::multiply_base(Curve::Nist(*curve), &one).is_ok_and(|point| *point == generator)
    };
    let known = CURVES.into_iter().map(|(curve, _)| curve).find(generates);
    known.ok_or_else(|| Error::UnsupportedKeyType("ECDSA on an unknown curve".into()))
}

fn name(oid: ObjectIdentifier) -> String {
    match oid.to_string().as_str() {
        "1.2.840.10040.4.1" => "DSA".into(),
        "1.2.840.113549.1.1.10" => "RSA-PSS".into(),
        "1.3.101.110" => "X25519".into(),
        "1.3.101.113" => "Ed448".into(),
        "1.3.132.0.10" => "secp256k1".into(),
        other => other.into(),
    }
}
