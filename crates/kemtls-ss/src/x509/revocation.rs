//! Revocation lists. webpki reads none of version 1, which is what OpenSSL writes by default.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::panic::RefUnwindSafe;

use spin::Once;
use tacita_core::pem;
use tacita_kernels::x509::{List, Unusable};
use x509_cert::ext::pkix::KeyUsage;

use super::signatures::verifies;
use super::{Body, key_of};
use crate::{Clock, Error, KeyError, Refusal, Time};

/// A CA's list of the certificates that it has revoked (a CRL), for [`Authorities::revoking`](super::Authorities::revoking).
pub struct RevocationList {
    der: Vec<u8>,
    list: List,
    /// The key that is known to have signed it. A long list takes longer to hash than a handshake takes.
    signer: Once<Vec<u8>>,
}

impl RevocationList {
    /// Reads a list of version 1 or 2. Its signature is checked when it is used.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, is a delta, is indirect, or has only some reasons.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let list = List::from_der(der).map_err(|unusable| match unusable {
            Unusable::Damaged => KeyError::DamagedList,
            Unusable::Partial => KeyError::PartialList,
        })?;
        Ok(Self { der: der.into(), list, signer: Once::new() })
    }

    /// Each list in a file of PEM or DER. A file that has only certificates gives none.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if the file is damaged, or as for [`from_der`](Self::from_der).
    pub fn all_from_pem(file: impl AsRef<[u8]>) -> Result<Vec<Self>, Error> {
        let blocks = pem::decode_all(file.as_ref(), &["X509 CRL"]).or(Err(KeyError::DamagedPem))?;
        blocks
            .iter()
            .filter(|der| super::read(der).is_none())
            .map(|der| Self::from_der(der))
            .collect()
    }

    /// The list in DER.
    #[must_use]
    pub fn as_der(&self) -> &[u8] {
        &self.der
    }

    /// Whether the key with this `SubjectPublicKeyInfo` has signed it.
    #[must_use]
    pub fn is_signed_by(&self, public_key_der: &[u8]) -> bool {
        if self.signer.get().is_some_and(|signer| signer == public_key_der) {
            return true;
        }
        let is_signed = verifies(&self.list.signature, public_key_der);
        if is_signed {
            self.signer.call_once(|| public_key_der.into());
        }
        is_signed
    }
}

/// The last second for which the lists vouch that a CA has not revoked a certificate.
///
/// The CA of a peer's own certificate must have a list. A CA above that is asked if it has one.
pub(super) fn check(
    lists: &[Arc<RevocationList>],
    ca: &Body,
    certificate: &Body,
    is_ca: bool,
    now: Clock,
) -> Result<Time, Refusal> {
    let named: Vec<_> = lists.iter().filter(|it| it.list.issuer == *certificate.issuer()).collect();
    if lists.is_empty() || (is_ca && named.is_empty()) {
        return Ok(Time::MAX);
    }
    let own = signed_by(&named, ca);
    if own.iter().any(|list| list.names(certificate)) {
        return Err(Refusal::Revoked);
    }
    match own
        .iter()
        .filter(|list| list.covers(certificate, is_ca))
        .map(|list| Time::Unix(list.end))
        .max()
    {
        Some(end) if now.time().is_some_and(|now| now > end) => Err(Refusal::ExpiredList),
        Some(end) => Ok(end),
        None if own.is_empty() && !named.is_empty() => Err(Refusal::UnverifiableList),
        None if is_ca => Ok(Time::MAX),
        None => Err(Refusal::NoList),
    }
}

/// Why none of the lists in a CA's name can be used.
pub(super) fn fault(lists: &[Arc<RevocationList>], ca: &Body, now: Time) -> Option<Refusal> {
    let named: Vec<_> = lists.iter().filter(|it| it.list.issuer == *ca.subject()).collect();
    match signed_by(&named, ca).iter().map(|list| Time::Unix(list.end)).max() {
        Some(end) => (now > end).then_some(Refusal::ExpiredList),
        None if named.is_empty() => Some(Refusal::NoList),
        None => Some(Refusal::UnverifiableList),
    }
}

/// Whether an issuer with a current list among the `earlier` has only expired ones among the `later`.
pub(super) fn has_lapsed(
    earlier: &[Arc<RevocationList>],
    later: &[Arc<RevocationList>],
    now: Time,
) -> bool {
    earlier.iter().filter(|old| now <= Time::Unix(old.list.end)).any(|old| {
        let ends =
            later.iter().filter(|it| it.list.issuer == old.list.issuer).map(|it| it.list.end);
        ends.max().is_some_and(|end| now > Time::Unix(end))
    })
}

/// A CA that has changed its key has a list under each.
fn signed_by<'a>(lists: &[&'a Arc<RevocationList>], ca: &Body) -> Vec<&'a List> {
    let may_sign = ca
        .get_extension::<KeyUsage>()
        .is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.crl_sign()));
    let key = key_of(ca);
    lists.iter().filter(|it| may_sign && it.is_signed_by(&key)).map(|it| &it.list).collect()
}

/// A root may have an issuer whose key is not known. A list in that one's name cannot be verified, yet is not ignored.
pub(super) fn names_root(lists: &[Arc<RevocationList>], root: &Body) -> bool {
    lists.iter().any(|it| {
        it.list.issuer == *root.issuer() && root.issuer() != root.subject() && it.list.names(root)
    })
}

/// Its one cell is either empty or right.
impl RefUnwindSafe for RevocationList {}

impl fmt::Debug for RevocationList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RevocationList({} entries)", self.list.serials().count())
    }
}
