//! One CA's certificate, and what it allows below it.

use alloc::vec::Vec;
use core::ops::Range;

use der::Encode;
use sha1::{Digest, Sha1};
use tacita_kernels::x509::{self, Authority};
use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::ext::pkix::{AuthorityKeyIdentifier, SubjectKeyIdentifier};
use x509_cert::time::Time;

use super::certificate::{Grant, read_body};
use super::constraints;
use super::encoding::malformed;
use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Ca {
    pub(super) der: Vec<u8>,
    pub(super) body: TbsCertificateInner<Raw>,
    /// As a `SubjectPublicKeyInfo`.
    pub(super) public_key: Vec<u8>,
    pub(super) key_id: Vec<u8>,
    path_len: Option<u32>,
}

impl Ca {
    pub(super) fn from_der(der: &[u8]) -> Result<Self, Error> {
        let body = read_body(der)?;
        let path_len = match Authority::of(&body).map_err(malformed)? {
            Authority::Ca { path_len } => path_len,
            Authority::NotCa => return Err(Error::InvalidIssuer("it is not marked CA:TRUE")),
            Authority::NoCertSign => {
                return Err(Error::InvalidIssuer("its key usage lacks keyCertSign"));
            }
        };
        if body.subject().is_empty() {
            return Err(Error::InvalidIssuer("its subject is empty"));
        }
        let key = body.subject_public_key_info();
        let key_id = match body.get_extension::<SubjectKeyIdentifier>().map_err(malformed)? {
            Some((_, id)) => id.0.as_bytes().into(),
            // The first method of RFC 5280, which is what OpenSSL will give this CA if it is renewed.
            None => Sha1::digest(key.subject_public_key.raw_bytes()).to_vec(),
        };
        Ok(Self {
            der: der.into(),
            public_key: key.to_der().map_err(malformed)?,
            key_id,
            path_len,
            body,
        })
    }

    /// In Unix seconds.
    pub(super) fn validity(&self) -> Range<u64> {
        let seconds = |time: Time| time.to_unix_duration().as_secs();
        seconds(self.body.validity().not_before)..seconds(self.body.validity().not_after)
    }

    pub(super) fn is_root(&self) -> bool {
        self.body.subject() == self.body.issuer()
            && self.issuer_key_id().is_none_or(|id| id == self.key_id)
    }

    /// Those of all these that may have issued it, by their names and any key's identifier.
    pub(super) fn parents<'a>(&self, all: &'a [Self]) -> impl Iterator<Item = &'a Self> {
        let (name, id) = (self.body.issuer(), self.issuer_key_id());
        let states_id =
            |ca: &Self| matches!(ca.body.get_extension::<SubjectKeyIdentifier>(), Ok(Some(_)));
        all.iter().filter(move |ca| {
            ca.body.subject() == name
                && id.as_ref().is_none_or(|id| *id == ca.key_id || !states_id(ca))
        })
    }

    /// Whether a verifier would take a certificate that starts then, with `depth` CAs between it and this one.
    pub(super) fn check(&self, grant: &Grant<'_>, depth: usize, start: u64) -> Result<(), Error> {
        let own_or_above =
            |own, above| Err(Error::InvalidIssuer(if depth == 0 { own } else { above }));
        if !self.validity().contains(&start) {
            return own_or_above(
                "it has expired, or is not valid yet",
                "a CA above it has expired, or is not valid yet",
            );
        }
        if self.path_len.is_some_and(|len| depth > len as usize) {
            return Err(Error::InvalidIssuer("the path length of a CA above it is too short"));
        }
        if x509::has_unknown_critical_extension(&self.body) {
            return own_or_above(
                "it has a critical extension that is not known",
                "a CA above it has a critical extension that is not known",
            );
        }
        if !grant.usages.iter().all(|usage| x509::serves(&self.body, usage.oid())) {
            return own_or_above(
                "its extended key usage rules this usage out",
                "the extended key usage of a CA above it rules this usage out",
            );
        }
        match self.body.get_extension().or(Err(constraints::UNCHECKABLE))? {
            Some((_, limits)) => constraints::check(&limits, grant.subject, &grant.names),
            None => Ok(()),
        }
    }

    fn issuer_key_id(&self) -> Option<Vec<u8>> {
        let (_, id) = self.body.get_extension::<AuthorityKeyIdentifier>().ok()??;
        Some(id.key_identifier?.as_bytes().into())
    }
}
