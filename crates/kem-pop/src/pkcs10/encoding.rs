//! The DER and PEM plumbing that requests, certificates and key files share.

use alloc::vec::Vec;

use der::asn1::{AnyRef, BitStringRef, OctetString};
use der::oid::ObjectIdentifier;
use der::{Decode, Encode, Sequence};
use tacita_core::{Secret, pem};
use x509_cert::ext::Extension;
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::Error;

/// The outer layer of a request or a certificate, with its body still encoded.
///
/// `x509-cert` has a type for each of the two, but this one lets a body's size be checked before it is decoded.
#[derive(Sequence)]
pub(super) struct Signed<'a> {
    pub(super) body: AnyRef<'a>,
    pub(super) algorithm: AlgorithmIdentifierOwned,
    pub(super) signature: BitStringRef<'a>,
}

impl Signed<'_> {
    /// Wraps a body that is given in DER.
    pub(super) fn encode(
        body: &[u8],
        algorithm: AlgorithmIdentifierOwned,
        signature: BitStringRef<'_>,
    ) -> der::Result<Vec<u8>> {
        Signed { body: AnyRef::from_der(body)?, algorithm, signature }.to_der()
    }
}

pub(super) fn malformed(_: der::Error) -> Error {
    Error::Malformed("its DER encoding is invalid")
}

/// What was decoded or checked already can fail to encode only by its size.
pub(super) fn too_long(_: der::Error) -> Error {
    Error::InvalidField("a field is too long")
}

/// The DER of each PEM block with one of these labels, or the whole file if it is DER.
pub(super) fn blocks(file: &[u8], labels: &[&str]) -> Result<Vec<Secret<Vec<u8>>>, Error> {
    pem::decode_all(file, labels).or(Err(Error::Malformed("its PEM block is damaged or cut short")))
}

/// An X.509 extension, whose value is given in DER.
pub(super) fn extension(
    oid: ObjectIdentifier,
    critical: bool,
    value: Vec<u8>,
) -> der::Result<Extension> {
    Ok(Extension { extn_id: oid, critical, extn_value: OctetString::new(value)? })
}
