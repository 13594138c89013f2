//! Certificates for proven requests. The caller signs them, so a CA's key can be anywhere.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::time::Duration;

use der::asn1::{Any, AnyRef, BitStringRef, GeneralizedTime, OctetString, UintRef, UtcTime};
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{DateTime, Decode, Encode, Sequence};
use sha2::{Digest, Sha256};
use tacita_core::rand_core::CryptoRng;
use tacita_kernels::x509::Authority;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, KeyUsage, KeyUsages, NameConstraints,
    SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::Time;

use super::template::{alternative_names, extension};
use super::{ProvenRequest, malformed, too_long};
use crate::Error;

/// A CA's certificate.
#[derive(Clone, Debug)]
pub struct Issuer {
    name: Name,
    public_key: Vec<u8>,
    key_id: Option<OctetString>,
    validity: Range<u64>,
    constrains_names: bool,
}

/// How a CA signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignatureAlgorithm {
    /// ML-DSA-44, with an empty context.
    MlDsa44,
    /// ML-DSA-65, with an empty context.
    MlDsa65,
    /// ML-DSA-87, with an empty context.
    MlDsa87,
    /// Ed25519.
    Ed25519,
    /// ECDSA with SHA-256, in DER.
    EcdsaSha256,
    /// ECDSA with SHA-384, in DER.
    EcdsaSha384,
    /// ECDSA with SHA-512, in DER.
    EcdsaSha512,
    /// RSA with PKCS#1 v1.5 and SHA-256.
    RsaSha256,
}

/// A certificate that lacks only its signature.
#[derive(Clone, Debug)]
#[must_use]
pub struct Unsigned {
    body: Vec<u8>,
    algorithm: SignatureAlgorithm,
}

/// `x509-cert` builds one only together with a signer of its own kind.
#[derive(Sequence)]
struct Body<'a> {
    #[asn1(context_specific = "0")]
    version: u8,
    serial: UintRef<'a>,
    algorithm: AlgorithmIdentifierOwned,
    issuer: Name,
    validity: Vec<Time>,
    subject: Name,
    public_key: SubjectPublicKeyInfoOwned,
    #[asn1(context_specific = "3")]
    extensions: Vec<Extension>,
}

#[derive(Sequence)]
struct Signed<'a> {
    body: AnyRef<'a>,
    algorithm: AlgorithmIdentifierOwned,
    signature: BitStringRef<'a>,
}

impl Issuer {
    /// Reads a CA's certificate.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::InvalidIssuer`] if no verifier would take it for a CA's.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let certificate = CertificateInner::<Raw>::from_der(der).map_err(malformed)?;
        let body = certificate.tbs_certificate();
        match Authority::of(body).map_err(malformed)? {
            Authority::Ca { .. } => {}
            Authority::NotCa => return Err(Error::InvalidIssuer("it is not marked CA:TRUE")),
            Authority::NoCertSign => {
                return Err(Error::InvalidIssuer("its key usage lacks keyCertSign"));
            }
        }
        let seconds = |time: Time| time.to_unix_duration().as_secs();
        Ok(Self {
            name: body.subject().clone(),
            public_key: body.subject_public_key_info().to_der().map_err(malformed)?,
            key_id: body
                .get_extension::<SubjectKeyIdentifier>()
                .map_err(malformed)?
                .map(|(_, id)| id.0),
            constrains_names: body
                .extensions()
                .is_some_and(|all| all.iter().any(|e| e.extn_id == NameConstraints::OID)),
            validity: seconds(body.validity().not_before)..seconds(body.validity().not_after),
        })
    }

    /// The CA's key, as a `SubjectPublicKeyInfo`.
    #[must_use]
    pub fn public_key_der(&self) -> &[u8] {
        &self.public_key
    }

    /// When the CA's own certificate is valid, in Unix seconds.
    #[must_use]
    pub fn validity(&self) -> Range<u64> {
        self.validity.clone()
    }

    /// Whether it has name constraints. [`prepare`](Self::prepare) does not apply them, but verifiers will.
    #[must_use]
    pub fn constrains_names(&self) -> bool {
        self.constrains_names
    }

    /// Prepares a certificate with the request's key, subject and names, and a random serial number. It is
    /// never a CA's, and its one key usage is `keyEncipherment`. `validity` is in Unix seconds.
    ///
    /// # Errors
    /// [`Error::InvalidIssuer`] if the CA is not valid when the certificate starts, or
    /// [`Error::InvalidField`] if it would have the CA's own subject, or end before it starts or after the year 9999.
    pub fn prepare(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        algorithm: SignatureAlgorithm,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Unsigned, Error> {
        if !self.validity.contains(&validity.start) {
            return Err(Error::InvalidIssuer("it has expired, or is not valid yet"));
        }
        let (Some(start), Some(end), false) =
            (time(validity.start), time(validity.end), validity.is_empty())
        else {
            return Err(Error::InvalidField(
                "a certificate ends after it starts, and by the year 9999",
            ));
        };
        if request.info.subject == self.name {
            return Err(Error::InvalidField("the subject is the CA's own"));
        }
        let mut serial = [0x40; 17];
        rng.fill_bytes(&mut serial[1..]);
        let encode = || {
            Body {
                version: 2,
                serial: UintRef::new(&serial)?,
                algorithm: algorithm.identifier(),
                issuer: self.name.clone(),
                validity: vec![start, end],
                subject: request.info.subject.clone(),
                public_key: request.info.public_key.clone(),
                extensions: self.extensions(request)?,
            }
            .to_der()
        };
        Ok(Unsigned { body: encode().map_err(too_long)?, algorithm })
    }

    fn extensions(&self, request: &ProvenRequest) -> der::Result<Vec<Extension>> {
        // The first method of RFC 7093.
        let key_id = OctetString::new(Sha256::digest(request.key().as_bytes()).split_at(20).0)?;
        let mut extensions = vec![
            extension(&BasicConstraints { ca: false, path_len_constraint: None }, true)?,
            extension(&KeyUsage(KeyUsages::KeyEncipherment.into()), true)?,
            extension(&SubjectKeyIdentifier(key_id), false)?,
        ];
        if self.key_id.is_some() {
            let id = AuthorityKeyIdentifier {
                key_identifier: self.key_id.clone(),
                ..Default::default()
            };
            extensions.push(extension(&id, false)?);
        }
        if !request.names().is_empty() {
            extensions.push(alternative_names(request.names(), &request.info.subject)?);
        }
        Ok(extensions)
    }
}

impl Unsigned {
    /// The bytes for the CA to sign.
    #[must_use]
    pub fn message(&self) -> &[u8] {
        &self.body
    }

    /// The certificate, in DER.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if the signature is too long for DER.
    pub fn finish(self, signature: &[u8]) -> Result<Vec<u8>, Error> {
        let encode = || {
            let (body, signature) =
                (AnyRef::from_der(&self.body)?, BitStringRef::from_bytes(signature)?);
            Signed { body, algorithm: self.algorithm.identifier(), signature }.to_der()
        };
        encode().map_err(too_long)
    }
}

impl SignatureAlgorithm {
    fn identifier(self) -> AlgorithmIdentifierOwned {
        let oid = match self {
            Self::MlDsa44 => const { ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.17") },
            Self::MlDsa65 => const { ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.18") },
            Self::MlDsa87 => const { ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.19") },
            Self::Ed25519 => const { ObjectIdentifier::new_unwrap("1.3.101.112") },
            Self::EcdsaSha256 => const { ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.2") },
            Self::EcdsaSha384 => const { ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.3") },
            Self::EcdsaSha512 => const { ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.4") },
            Self::RsaSha256 => const { ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.11") },
        };
        AlgorithmIdentifierOwned { oid, parameters: (self == Self::RsaSha256).then(Any::null) }
    }
}

/// RFC 5280 wants two digits for the year until 2049.
fn time(seconds: u64) -> Option<Time> {
    let time = DateTime::from_unix_duration(Duration::from_secs(seconds)).ok()?;
    Some(
        UtcTime::from_date_time(time)
            .map_or(GeneralizedTime::from_date_time(time).into(), Time::from),
    )
}
