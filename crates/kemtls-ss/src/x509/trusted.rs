//! Sorting trusted CAs into roots and those that a root has certified.
//!
//! A file of CAs often holds a whole chain. If each were a root, an intermediate would escape its root's constraints
//! and its revocation list.

use alloc::vec::Vec;

use rustls_pki_types::{CertificateDer, TrustAnchor};
use tacita_kernels::x509::Signature;

use super::signatures::verifies;
use super::{Body, key_of, may_issue, read};
use crate::KeyError;

const MAX_CAS: usize = 4096;
/// Far more than the six intermediates that webpki follows.
const MAX_DEPTH: usize = 64;
/// So many of one name are tried as a CA's parent.
const MAX_NAMESAKES: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Trusted {
    pub(super) roots: Vec<(TrustAnchor<'static>, Body)>,
    pub(super) intermediates: Vec<CertificateDer<'static>>,
}

struct Ca {
    der: CertificateDer<'static>,
    anchor: TrustAnchor<'static>,
    body: Body,
}

impl Trusted {
    pub(super) fn new(certificates: &[&[u8]]) -> Result<Self, KeyError> {
        if certificates.len() > MAX_CAS {
            return Err(KeyError::TooManyAuthorities);
        }
        let all: Option<Vec<_>> = certificates.iter().map(|der| Ca::read(der)).collect();
        let all = all.ok_or(KeyError::NotAnAuthority)?;
        let parents: Vec<_> = all.iter().map(|ca| ca.parents(&all)).collect();
        // CAs that only certify each other lead to no root, and stay roots themselves.
        let mut is_rooted: Vec<_> = parents.iter().map(Vec::is_empty).collect();
        for _ in 0..MAX_DEPTH {
            let has_root = |parents: &Vec<usize>| {
                parents.is_empty() || parents.iter().any(|&at| is_rooted.get(at) == Some(&true))
            };
            is_rooted = parents.iter().map(has_root).collect();
        }
        let mut trusted = Self { roots: Vec::new(), intermediates: Vec::new() };
        for ((ca, parents), is_rooted) in all.into_iter().zip(parents).zip(is_rooted) {
            if is_rooted && !parents.is_empty() {
                trusted.intermediates.push(ca.der);
            } else {
                trusted.roots.push((ca.anchor, ca.body));
            }
        }
        Ok(trusted)
    }
}

impl Ca {
    /// `None` unless it is a certificate that may issue others.
    fn read(der: &[u8]) -> Option<Self> {
        let der = CertificateDer::from(der.to_vec());
        let anchor = webpki::anchor_from_trusted_cert(&der).ok()?.to_owned();
        Some(Self { body: read(&der).filter(may_issue)?, der, anchor })
    }

    /// The places of those with another key that have signed it.
    fn parents(&self, all: &[Self]) -> Vec<usize> {
        let (Ok(signature), own_key) =
            (Signature::of(&self.der), self.body.subject_public_key_info())
        else {
            return Vec::new();
        };
        let named = all.iter().enumerate().filter(|(_, ca)| {
            ca.body.subject() == self.body.issuer() && ca.body.subject_public_key_info() != own_key
        });
        named
            .take(MAX_NAMESAKES)
            .filter(|(_, ca)| verifies(&signature, &key_of(&ca.body)))
            .map(|(at, _)| at)
            .collect()
    }
}
