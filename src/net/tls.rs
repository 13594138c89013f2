//! Ordinary TLS and its signing keys, on rustls.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::SigningKey;

use crate::{input, key_kinds, pem_files};

pub(crate) const NO_TLS: &str =
    "this build has no TLS and no signatures: build it with the `aws-lc` feature";

pub(crate) fn provider() -> Result<Arc<CryptoProvider>> {
    #[cfg(feature = "aws-lc")]
    let provider = Some(rustls::crypto::aws_lc_rs::default_provider());
    #[cfg(not(feature = "aws-lc"))]
    let provider = None;
    provider.map(Arc::new).context(NO_TLS)
}

pub(crate) fn signing_key(
    path: &Path,
    passphrase_file: Option<&Path>,
) -> Result<Arc<dyn SigningKey>> {
    load(&pem_files::read_private_key(path, passphrase_file)?).with_context(|| input::name(path))
}

pub(crate) fn load(der: &[u8]) -> Result<Arc<dyn SigningKey>> {
    let provider = provider()?;
    let load =
        |der: PrivateKeyDer<'_>| provider.key_provider.load_private_key(der.clone_key()).ok();
    PrivateKeyDer::try_from(der)
        .ok()
        .and_then(load)
        .with_context(|| key_kinds::of(der).why_it_cannot_sign())
}
