//! The formats that OpenSSL writes: PKCS#1, SEC1 and PKCS#8 for private keys, and SPKI for public ones.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use pkcs8::der::asn1::{AnyRef, BitStringRef, ContextSpecific, OctetStringRef, UintRef};
use pkcs8::der::{self, Decode, Encode, Reader, Tag, TagMode, TagNumber, Tagged};
use pkcs8::spki::{self, AlgorithmIdentifierRef, EncodePublicKey, SubjectPublicKeyInfoRef};
use pkcs8::{Document, EncodePrivateKey, ObjectIdentifier, PrivateKeyInfoRef, SecretDocument};
use tacita_core::Secret;

use super::invalid;

use crate::curve::{Curve, Nist};
use crate::{Error, PrivateKey, PublicKey, backend, integer, private_key, public_key, rsa};

const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const EC: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
static CURVES: [(Nist, ObjectIdentifier); 3] = [
    (Nist::P256, ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7")),
    (Nist::P384, ObjectIdentifier::new_unwrap("1.3.132.0.34")),
    (Nist::P521, ObjectIdentifier::new_unwrap("1.3.132.0.35")),
];

/// Gives [`pkcs8::DecodePrivateKey`]. [`PrivateKey::from_file_contents`] reads the same, with errors that say more.
impl TryFrom<PrivateKeyInfoRef<'_>> for PrivateKey {
    type Error = pkcs8::Error;

    fn try_from(info: PrivateKeyInfoRef<'_>) -> pkcs8::Result<Self> {
        read_private_key_info(&info).map_err(|error| spki_error(&error, &info.algorithm).into())
    }
}

/// Writes the key as OpenSSL does.
///
/// ```
/// use mkem::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey};
/// use mkem::{KeyType, PrivateKey, PublicKey};
///
/// let mut rng = mkem::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = PrivateKey::generate(KeyType::EcdsaP256, &mut rng)?;
/// let (private, public) = (key.to_pkcs8_der()?, key.public_key().to_public_key_der()?);
///
/// let loaded = PrivateKey::from_pkcs8_der(private.as_bytes())?;
/// assert_eq!(*loaded.public_key(), PublicKey::from_public_key_der(public.as_bytes())?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl EncodePrivateKey for PrivateKey {
    fn to_pkcs8_der(&self) -> pkcs8::Result<SecretDocument> {
        let public = self.public_key();
        let key = Secret::new(match &self.material {
            private_key::Material::Ed25519 { seed, .. } => {
                OctetStringRef::new(seed.as_slice())?.to_der()?
            }
            private_key::Material::Ecdsa(_, scalar) => {
                // RFC 5915's version, scalar and point. The curve is named outside.
                let point =
                    Secret::new(BitStringRef::from_bytes(&subject_public_key(public)?)?.to_der()?);
                let explicit = Tag::ContextSpecific { constructed: true, number: TagNumber(1) };
                [
                    AnyRef::new(Tag::Integer, &[1])?,
                    AnyRef::new(Tag::OctetString, scalar)?,
                    AnyRef::new(explicit, &point)?,
                ]
                .to_der()?
            }
            private_key::Material::Rsa(key) => {
                let rsa::PrivateNumbers { d, p, q, dp, dq, q_inverse } =
                    key.numbers().or(Err(spki::Error::KeyMalformed))?;
                let (version, rsa::PublicKey { modulus, exponent, .. }) = (&[0], &key.public);
                integers(&[version, modulus, exponent, &d, &p, &q, &dp, &dq, &q_inverse])?
            }
        });
        PrivateKeyInfoRef::new(algorithm(public), OctetStringRef::new(&key)?).try_into()
    }
}

/// Gives [`pkcs8::DecodePublicKey`], with the checks of [`PublicKey::from_blob`]. As in SSH, a point must not
/// be compressed.
impl TryFrom<SubjectPublicKeyInfoRef<'_>> for PublicKey {
    type Error = spki::Error;

    fn try_from(info: SubjectPublicKeyInfoRef<'_>) -> spki::Result<Self> {
        read_public_key_info(&info).map_err(|error| spki_error(&error, &info.algorithm))
    }
}

/// Writes the key as OpenSSL does. Unlike the key, the document is not wiped.
impl EncodePublicKey for PublicKey {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        let key = subject_public_key(self)?;
        let subject_public_key = BitStringRef::from_bytes(&key)?;
        SubjectPublicKeyInfoRef { algorithm: algorithm(self), subject_public_key }.try_into()
    }
}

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
    let key = PrivateKey::ecdsa(curve, integer::trim(scalar))?;
    match point.map(|point| point.raw_bytes()) {
        Some(point @ [4, ..]) => key.matching(&PublicKey::ecdsa(curve, point)?),
        _ => Ok(key),
    }
}

pub(super) fn read_pkcs8(der: &[u8]) -> Result<PrivateKey, Error> {
    read_private_key_info(&PrivateKeyInfoRef::from_der(der).or(Err(invalid("PKCS#8 structure")))?)
}

fn read_private_key_info(info: &PrivateKeyInfoRef<'_>) -> Result<PrivateKey, Error> {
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

fn read_public_key_info(info: &SubjectPublicKeyInfoRef<'_>) -> Result<PublicKey, Error> {
    let key = info.subject_public_key.as_bytes().ok_or(invalid("length"))?;
    match (info.algorithm.oid, info.algorithm.parameters) {
        (RSA, Some(parameters)) if parameters.is_null() => {
            let key = pkcs1::RsaPublicKeyRef::from_der(key).or(Err(invalid("PKCS#1 structure")))?;
            rsa::PublicKey::new(key.modulus.as_bytes(), key.public_exponent.as_bytes())
                .map(PublicKey::rsa)
        }
        (EC, Some(curve)) => PublicKey::ecdsa(read_curve(curve)?, key),
        (ED25519, None) => PublicKey::ed25519(key.try_into().or(Err(invalid("length")))?),
        (RSA | EC | ED25519, _) => Err(invalid("algorithm's parameters")),
        (other, _) => Err(Error::UnsupportedKeyType(name(other))),
    }
}

fn algorithm(key: &PublicKey) -> AlgorithmIdentifierRef<'static> {
    let (oid, parameters) = match &key.material {
        public_key::Material::Ed25519(_) => (ED25519, None),
        public_key::Material::Ecdsa(curve, _) => {
            (EC, CURVES.iter().find(|(known, _)| known == curve).map(|(_, oid)| oid.into()))
        }
        public_key::Material::Rsa(_) => (RSA, Some(AnyRef::NULL)),
    };
    AlgorithmIdentifierRef { oid, parameters }
}

fn subject_public_key(key: &PublicKey) -> spki::Result<Secret<Vec<u8>>> {
    Ok(Secret::new(match &key.material {
        public_key::Material::Ed25519(_) => {
            key.as_blob().last_chunk::<32>().ok_or(spki::Error::KeyMalformed)?.into()
        }
        public_key::Material::Ecdsa(_, point) => point.to_vec(),
        public_key::Material::Rsa(key) => integers(&[&key.modulus, &key.exponent])?,
    }))
}

/// A sequence of big-endian numbers, as both of PKCS#1's keys are.
fn integers(numbers: &[&[u8]]) -> der::Result<Vec<u8>> {
    numbers.iter().map(|number| UintRef::new(number)).collect::<der::Result<Vec<_>>>()?.to_der()
}

/// The traits' errors have room for no more than this.
fn spki_error(error: &Error, algorithm: &AlgorithmIdentifierRef<'_>) -> spki::Error {
    match error {
        Error::UnsupportedKeyType(_) => {
            spki::Error::OidUnknown { oid: algorithm.parameters_oid().unwrap_or(algorithm.oid) }
        }
        _ => spki::Error::KeyMalformed,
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
        backend::multiply_base(Curve::Nist(*curve), &one).is_ok_and(|point| *point == generator)
    };
    let known = CURVES.iter().map(|(curve, _)| *curve).find(generates);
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
