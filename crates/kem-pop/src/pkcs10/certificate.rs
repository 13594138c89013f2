//! A certificate for a proven request, before and after the CA signs it (RFC 5280, Section 4.1).

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::time::Duration;

use der::asn1::{Any, BitStringRef, GeneralizedTime, OctetStringRef, UintRef, UtcTime};
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{DateTime, Encode, Sequence, TagNumber};
use sha2::{Digest, Sha256};
use tacita_core::pem;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, KeyUsage, KeyUsages, SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::Time;

use super::encoding::{Signed, extension, too_long};
use super::{ProvenRequest, name};
use crate::Error;

/// A signed certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    der: Vec<u8>,
}

/// A certificate that lacks only its signature.
#[derive(Clone, Debug)]
#[must_use]
pub struct Unsigned {
    body: Vec<u8>,
    algorithm: AlgorithmIdentifierOwned,
}

/// How a CA signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// What the CA puts into a certificate, beside the request's own fields.
pub(super) struct Terms<'a> {
    pub(super) issuer: &'a Name,
    pub(super) issuer_key_id: Option<&'a [u8]>,
    pub(super) serial: &'a [u8],
    pub(super) validity: Range<u64>,
    pub(super) algorithm: AlgorithmIdentifierOwned,
}

/// `TBSCertificate`. `x509-cert` builds one only together with a signer of its own kind.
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

impl Certificate {
    /// The certificate in DER.
    #[must_use]
    pub fn as_der(&self) -> &[u8] {
        &self.der
    }

    /// The certificate in PEM.
    #[must_use]
    pub fn to_pem(&self) -> String {
        pem::encode("CERTIFICATE", &self.der)
    }
}

impl Unsigned {
    /// The bytes for the CA to sign.
    #[must_use]
    pub fn message(&self) -> &[u8] {
        &self.body
    }

    /// Adds the signature, which is not checked.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is too long for DER.
    pub fn finish(self, signature: &[u8]) -> Result<Certificate, Error> {
        let encode =
            || Signed::encode(&self.body, self.algorithm, BitStringRef::from_bytes(signature)?);
        Ok(Certificate { der: encode().map_err(too_long)? })
    }

    pub(super) fn new(request: &ProvenRequest, terms: Terms<'_>) -> Result<Self, Error> {
        let (Some(start), Some(end), false) =
            (time(terms.validity.start), time(terms.validity.end), terms.validity.is_empty())
        else {
            return Err(Error::InvalidField(
                "a certificate ends after it starts, and by the year 9999",
            ));
        };
        let encode = || {
            Body {
                // X.509 counts from zero: this is version 3.
                version: 2,
                serial: UintRef::new(terms.serial)?,
                algorithm: terms.algorithm.clone(),
                issuer: terms.issuer.clone(),
                validity: vec![start, end],
                subject: request.info.subject.clone(),
                public_key: request.info.public_key.clone(),
                extensions: extensions(request, terms.issuer_key_id)?,
            }
            .to_der()
        };
        Ok(Self { body: encode().map_err(too_long)?, algorithm: terms.algorithm })
    }
}

impl SignatureAlgorithm {
    pub(super) fn identifier(self) -> AlgorithmIdentifierOwned {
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

/// Of all that the request asks for, only its names are granted.
fn extensions(
    request: &ProvenRequest,
    issuer_key_id: Option<&[u8]>,
) -> der::Result<Vec<Extension>> {
    let constraints = BasicConstraints { ca: false, path_len_constraint: None };
    let usage = KeyUsage(KeyUsages::KeyEncipherment.into());
    // The first method of RFC 7093.
    let digest = Sha256::digest(request.key().as_bytes());
    let key_id = OctetStringRef::new(digest.split_at(20).0)?;
    let mut extensions = vec![
        extension(BasicConstraints::OID, true, constraints.to_der()?)?,
        extension(KeyUsage::OID, true, usage.to_der()?)?,
        extension(SubjectKeyIdentifier::OID, false, key_id.to_der()?)?,
    ];
    if let Some(id) = issuer_key_id {
        // A sequence of optional fields, of which we give only `[0] keyIdentifier`.
        let fields = vec![Any::new(TagNumber(0).context_specific(false), id)?];
        extensions.push(extension(AuthorityKeyIdentifier::OID, false, fields.to_der()?)?);
    }
    if !request.names().is_empty() {
        extensions.push(name::encode_all(request.names(), &request.info.subject)?);
    }
    Ok(extensions)
}

/// RFC 5280 wants two digits for the year until 2049.
fn time(seconds: u64) -> Option<Time> {
    let time = DateTime::from_unix_duration(Duration::from_secs(seconds)).ok()?;
    Some(
        UtcTime::from_date_time(time)
            .map_or(GeneralizedTime::from_date_time(time).into(), Time::from),
    )
}
