//! Reading a certificate revocation list (RFC 5280, Section 5).

use alloc::vec::Vec;

use der::asn1::{AnyRef, IntRef};
use der::oid::AssociatedOid;
use der::{Decode, Sequence};
use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{CrlDistributionPoints, IssuingDistributionPoint};
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::Signature;

/// A list whose signature has not been checked.
#[derive(Clone, Debug)]
pub struct List {
    /// The CA that it claims to be from.
    pub issuer: Name,
    /// Its last second, in Unix time. Its first is of no account: a list that is ahead of a slow clock is the better one.
    pub end: u64,
    /// Not yet checked.
    pub signature: Signature,
    /// In order, and without leading zeros.
    serials: Vec<Vec<u8>>,
    scope: Option<IssuingDistributionPoint>,
}

/// Why a list cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// It cannot be parsed.
    Damaged,
    /// It is a delta, is indirect, has only some reasons, or has another critical extension that is not known.
    Partial,
}

/// `x509-cert` wants a version, which the lists of version 1 lack. OpenSSL writes those by default.
#[derive(Sequence)]
struct Body<'a> {
    version: Option<u8>,
    algorithm: AnyRef<'a>,
    issuer: Name,
    this_update: Time,
    next_update: Option<Time>,
    entries: Option<Vec<Entry<'a>>>,
    #[asn1(context_specific = "0", optional = "true")]
    extensions: Option<Extensions>,
}

#[derive(Sequence)]
struct Entry<'a> {
    serial: IntRef<'a>,
    date: Time,
    extensions: Option<Extensions>,
}

impl List {
    /// Reads version 1 or 2.
    ///
    /// # Errors
    /// If it is damaged, or a certificate that it does not name might yet be revoked.
    pub fn from_der(der: &[u8]) -> Result<Self, Unusable> {
        let signature = Signature::of(der)?;
        let body = Body::from_der(&signature.message)?;
        if body.algorithm.value() != signature.algorithm
            || body.version.is_some_and(|version| version != 1)
        {
            return Err(Unusable::Damaged);
        }
        let entries = body.entries.unwrap_or_default();
        let (mut scope, of_entries) = (None, entries.iter().flat_map(|entry| &entry.extensions));
        for extension in body.extensions.iter().chain(of_entries).flatten() {
            if extension.extn_id == IssuingDistributionPoint::OID && scope.is_none() {
                scope = Some(IssuingDistributionPoint::from_der(extension.extn_value.as_bytes())?);
            } else if extension.critical {
                return Err(Unusable::Partial);
            }
        }
        if scope.as_ref().is_some_and(|it| {
            it.indirect_crl || it.only_some_reasons.is_some() || it.only_contains_attribute_certs
        }) {
            return Err(Unusable::Partial);
        }
        let mut serials: Vec<Vec<u8>> =
            entries.iter().map(|entry| trimmed(entry.serial.as_bytes()).into()).collect();
        serials.sort_unstable();
        Ok(Self {
            issuer: body.issuer,
            end: body.next_update.map_or(u64::MAX, |time| time.to_unix_duration().as_secs()),
            signature,
            serials,
            scope,
        })
    }

    /// The serial numbers that it revokes.
    pub fn serials(&self) -> impl Iterator<Item = &[u8]> {
        self.serials.iter().map(Vec::as_slice)
    }

    /// Whether it has the serial number of a certificate from its CA.
    #[must_use]
    pub fn names(&self, certificate: &TbsCertificateInner<Raw>) -> bool {
        let serial = trimmed(certificate.serial_number().as_bytes());
        self.serials.binary_search_by(|listed| listed.as_slice().cmp(serial)).is_ok()
    }

    /// Whether it would name such a certificate if that were revoked. A CA may split its list into several.
    #[must_use]
    pub fn covers(&self, certificate: &TbsCertificateInner<Raw>, is_ca: bool) -> bool {
        let Some(scope) = &self.scope else { return true };
        let is_left_out =
            if is_ca { scope.only_contains_user_certs } else { scope.only_contains_ca_certs };
        let is_its_address = match (&scope.distribution_point, certificate.get_extension()) {
            (None, _) => true,
            // RFC 5280, Section 6.3.3, gives a certificate with no address its issuer's name for one.
            (Some(own), Ok(None)) => overlap(
                own,
                &DistributionPointName::FullName(
                    [GeneralName::DirectoryName(self.issuer.clone())].into(),
                ),
            ),
            (Some(own), Ok(Some((_, CrlDistributionPoints(points))))) => points
                .iter()
                .flat_map(|point| &point.distribution_point)
                .any(|point| overlap(own, point)),
            (_, Err(_)) => false,
        };
        is_its_address && !is_left_out
    }
}

impl From<der::Error> for Unusable {
    fn from(_: der::Error) -> Self {
        Self::Damaged
    }
}

fn overlap(a: &DistributionPointName, b: &DistributionPointName) -> bool {
    match (a, b) {
        (DistributionPointName::FullName(a), DistributionPointName::FullName(b)) => {
            a.iter().any(|name| b.contains(name))
        }
        _ => a == b,
    }
}

fn trimmed(serial: &[u8]) -> &[u8] {
    serial.strip_prefix(&[0]).unwrap_or(serial)
}
