//! What a CA's certificate allows, for the CA that issues and the peer that verifies.

mod revocation;

use alloc::vec::Vec;

use der::asn1::{AnyRef, BitStringRef};
use der::oid::db::rfc5280;
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{Decode, Encode, Sequence};
use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::ext::pkix::{ExtendedKeyUsage, KeyUsage};

pub use self::revocation::{List, Unusable};

/// The extensions that are applied, and those that limit nothing for a verifier which takes any policy.
const KNOWN: [ObjectIdentifier; 11] = [
    rfc5280::ID_CE_BASIC_CONSTRAINTS,
    rfc5280::ID_CE_EXT_KEY_USAGE,
    rfc5280::ID_CE_KEY_USAGE,
    rfc5280::ID_CE_NAME_CONSTRAINTS,
    rfc5280::ID_CE_AUTHORITY_KEY_IDENTIFIER,
    rfc5280::ID_CE_CERTIFICATE_POLICIES,
    rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS,
    rfc5280::ID_CE_INHIBIT_ANY_POLICY,
    rfc5280::ID_CE_POLICY_MAPPINGS,
    rfc5280::ID_CE_SUBJECT_ALT_NAME,
    rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER,
];

/// What a certificate's key may do with certificates (RFC 5280, 4.2.1.3 and 4.2.1.9).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// It may issue them.
    Ca {
        /// How many more CAs may come between it and a leaf, if it says.
        path_len: Option<u32>,
    },
    /// It is not marked CA:TRUE.
    NotCa,
    /// It is a CA's, but has a key usage without keyCertSign.
    NoCertSign,
}

/// `x509-cert` has one byte for the length.
#[derive(Sequence)]
struct BasicConstraints {
    #[asn1(default = "Default::default")]
    ca: bool,
    path_len_constraint: Option<u32>,
}

impl AssociatedOid for BasicConstraints {
    const OID: ObjectIdentifier = rfc5280::ID_CE_BASIC_CONSTRAINTS;
}

/// The signature on a certificate or a list.
#[derive(Clone, Debug)]
pub struct Signature {
    /// What is signed.
    pub message: Vec<u8>,
    /// The contents of its `AlgorithmIdentifier`.
    pub algorithm: Vec<u8>,
    /// The signature itself.
    pub bytes: Vec<u8>,
}

impl Signature {
    /// Takes a certificate or a list apart.
    ///
    /// # Errors
    /// If it does not have those three parts.
    pub fn of(der: &[u8]) -> der::Result<Self> {
        AnyRef::from_der(der)?.sequence(|fields| {
            let (message, algorithm) =
                (AnyRef::decode(fields)?.to_der()?, AnyRef::decode(fields)?.value().into());
            Ok(Self { message, algorithm, bytes: BitStringRef::decode(fields)?.raw_bytes().into() })
        })
    }
}

impl Authority {
    /// Reads a certificate's basic constraints and key usage.
    ///
    /// # Errors
    /// If either is malformed, or is there twice.
    pub fn of(body: &TbsCertificateInner<Raw>) -> der::Result<Self> {
        let constraints = body.get_extension::<BasicConstraints>()?.map(|(_, value)| value);
        let usage = body.get_extension::<KeyUsage>()?.map(|(_, value)| value);
        // A root from before version 3 has no extensions to say so with.
        let is_old_root = body.extensions().is_none() && body.subject() == body.issuer();
        Ok(if !constraints.as_ref().map_or(is_old_root, |constraints| constraints.ca) {
            Self::NotCa
        } else if usage.is_some_and(|usage| !usage.key_cert_sign()) {
            Self::NoCertSign
        } else {
            Self::Ca { path_len: constraints.and_then(|c| c.path_len_constraint) }
        })
    }
}

/// Whether a CA's certificate may have a limit that nothing here would apply.
#[must_use]
pub fn has_unknown_critical_extension(body: &TbsCertificateInner<Raw>) -> bool {
    body.extensions().into_iter().flatten().any(|it| it.critical && !KNOWN.contains(&it.extn_id))
}

/// Whether a CA's extended key usage, if it has one, lets it certify for this purpose.
#[must_use]
pub fn serves(body: &TbsCertificateInner<Raw>, purpose: ObjectIdentifier) -> bool {
    let allows = |(_, ExtendedKeyUsage(all))| {
        all.contains(&purpose) || all.contains(&rfc5280::ANY_EXTENDED_KEY_USAGE)
    };
    body.get_extension().is_ok_and(|usage| usage.is_none_or(allows))
}
