//! A certificate for a proven request, before and after the CA signs it (RFC 5280, Section 4.1).

use alloc::string::{String, ToString};
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::time::Duration;

use der::asn1::{Any, BitStringRef, GeneralizedTime, OctetStringRef, UintRef, UtcTime};
use der::oid::db::rfc5280;
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{DateTime, Decode, Encode, Sequence, TagNumber};
use sha2::{Digest, Sha256};
use tacita_core::pem;
use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, KeyUsage, KeyUsages, SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::Time;

use super::encoding::{Signed, extension, malformed, too_long};
use super::name;
use crate::Error;
use crate::error::Hex;

/// A signed certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    der: Vec<u8>,
    serial: [u8; 20],
}

/// A certificate that lacks only its signature.
#[derive(Clone, Debug)]
#[must_use]
pub struct Unsigned {
    body: Vec<u8>,
    algorithm: AlgorithmIdentifierOwned,
    serial: [u8; 20],
}

/// Which end of a connection a certificate may be shown by: its extended key usage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Usage {
    /// `clientAuth`.
    Client,
    /// `serverAuth`.
    Server,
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

/// What a certificate says of its holder.
pub(super) struct Grant<'a> {
    pub(super) subject: &'a Name,
    pub(super) public_key: &'a SubjectPublicKeyInfoOwned,
    pub(super) names: Vec<super::Name>,
    pub(super) usages: &'a [Usage],
}

/// What it says of itself.
pub(super) struct Terms<'a> {
    pub(super) issuer: &'a Name,
    pub(super) issuer_key_id: &'a [u8],
    pub(super) serial: [u8; 20],
    pub(super) validity: Range<u64>,
    pub(super) algorithm: AlgorithmIdentifierOwned,
    pub(super) crl_addresses: &'a [super::Name],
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

    /// Its serial number in hex, as OpenSSL shows it.
    #[must_use]
    pub fn serial(&self) -> String {
        Hex(&self.serial).to_string()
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
        Ok(Certificate { der: encode().map_err(too_long)?, serial: self.serial })
    }

    pub(super) fn new(grant: &Grant<'_>, terms: Terms<'_>) -> Result<Self, Error> {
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
                serial: UintRef::new(&terms.serial)?,
                algorithm: terms.algorithm.clone(),
                issuer: terms.issuer.clone(),
                validity: vec![start, end],
                subject: grant.subject.clone(),
                public_key: grant.public_key.clone(),
                extensions: extensions(grant, &terms)?,
            }
            .to_der()
        };
        Ok(Self {
            body: encode().map_err(too_long)?,
            algorithm: terms.algorithm,
            serial: terms.serial,
        })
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

impl Usage {
    pub(super) fn oid(self) -> ObjectIdentifier {
        match self {
            Self::Client => rfc5280::ID_KP_CLIENT_AUTH,
            Self::Server => rfc5280::ID_KP_SERVER_AUTH,
        }
    }
}

/// What a certificate says. Its signature is not checked.
pub(super) fn read_body(der: &[u8]) -> Result<TbsCertificateInner<Raw>, Error> {
    Signed::from_der(der).and_then(|certificate| certificate.body.decode_as()).map_err(malformed)
}

fn extensions(grant: &Grant<'_>, terms: &Terms<'_>) -> der::Result<Vec<Extension>> {
    let constraints = BasicConstraints { ca: false, path_len_constraint: None };
    let usage = KeyUsage(KeyUsages::KeyEncipherment.into());
    let purposes: Vec<_> = grant.usages.iter().map(|usage| usage.oid()).collect();
    // The first method of RFC 7093.
    let digest = Sha256::digest(grant.public_key.subject_public_key.raw_bytes());
    let key_id = OctetStringRef::new(digest.split_at(20).0)?;
    // A sequence of optional fields, of which we give only `[0] keyIdentifier`.
    let issuer_key_id = vec![Any::new(TagNumber(0).context_specific(false), terms.issuer_key_id)?];
    let mut extensions = vec![
        extension(BasicConstraints::OID, true, constraints.to_der()?)?,
        extension(KeyUsage::OID, true, usage.to_der()?)?,
        extension(rfc5280::ID_CE_EXT_KEY_USAGE, false, purposes.to_der()?)?,
        extension(SubjectKeyIdentifier::OID, false, key_id.to_der()?)?,
        extension(AuthorityKeyIdentifier::OID, false, issuer_key_id.to_der()?)?,
    ];
    if !grant.names.is_empty() {
        extensions.push(name::encode_all(&grant.names, grant.subject)?);
    }
    if !terms.crl_addresses.is_empty() {
        // One point, whose `[0] distributionPoint` has each address in its `[0] fullName`.
        let wrap = |contents| Any::new(TagNumber(0).context_specific(true), contents);
        let addresses: der::Result<Vec<_>> =
            terms.crl_addresses.iter().map(|it| it.encode()?.to_der()).collect();
        let points = vec![vec![wrap(wrap(addresses?.concat())?.to_der()?)?]];
        extensions.push(extension(
            rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS,
            false,
            points.to_der()?,
        )?);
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
