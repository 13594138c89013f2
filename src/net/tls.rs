//! Ordinary TLS and its signing keys, on rustls.

use std::sync::Arc;

use anyhow::{Context, Result};
use der::Encode;
use der::asn1::OctetStringRef;
use kemtls_ss::pkcs8::PrivateKeyInfoRef;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::SigningKey;
use tacita_core::Secret;

use crate::key_kinds::{self, Kind};

pub(crate) const NO_TLS: &str =
    "this build has no TLS and no signatures: build it with the `aws-lc` feature";

pub(crate) fn provider() -> Result<Arc<CryptoProvider>> {
    #[cfg(feature = "aws-lc")]
    let provider = Some(rustls::crypto::aws_lc_rs::default_provider());
    #[cfg(not(feature = "aws-lc"))]
    let provider = None;
    provider.map(Arc::new).context(NO_TLS)
}

pub(crate) fn load(der: &[u8]) -> Result<Arc<dyn SigningKey>> {
    let (provider, standard) = (provider()?, in_standard_form(der));
    let der = standard.as_ref().map_or(der, |der| der);
    let load =
        |der: PrivateKeyDer<'_>| provider.key_provider.load_private_key(der.clone_key()).ok();
    PrivateKeyDer::try_from(der)
        .ok()
        .and_then(load)
        .with_context(|| key_kinds::of(der).why_it_cannot_sign())
}

/// AWS-LC reads an ML-DSA key only in the forms of RFC 9881.
fn in_standard_form(der: &[u8]) -> Option<Secret<Vec<u8>>> {
    let (Kind::MlDsa44(parts) | Kind::MlDsa65(parts) | Kind::MlDsa87(parts)) = key_kinds::of(der)
    else {
        return None;
    };
    let body = Secret::new(match parts.seed {
        Some(seed) => [&[0x80, 32], seed].concat(),
        None => OctetStringRef::new(parts.expanded?).ok()?.to_der().ok()?,
    });
    let algorithm = PrivateKeyInfoRef::try_from(der).ok()?.algorithm;
    PrivateKeyInfoRef::new(algorithm, OctetStringRef::new(&body).ok()?)
        .to_der()
        .ok()
        .map(Secret::new)
}
