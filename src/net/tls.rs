//! Ordinary TLS and its signing keys, on rustls.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};

use crate::{input, pem_files};

pub(crate) const NO_TLS: &str =
    "this build has no TLS and no signatures: build it with the `aws-lc` feature";

pub(crate) fn server_config(chain: &Path, key: &Path) -> Result<Arc<ServerConfig>> {
    let identity = CertifiedKey::new(certificates(chain)?, signing_key(key, None)?);
    (identity.keys_match()).with_context(|| {
        format!("{}: cannot use it with {}", input::name(key), input::name(chain))
    })?;
    let mut config = (ServerConfig::builder_with_provider(provider()?))
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    // A ticket would be state between connections.
    config.send_tls13_tickets = 0;
    Ok(config.into())
}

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
    let (provider, der) = (provider()?, pem_files::read_private_key(path, passphrase_file)?);
    let load =
        |der: PrivateKeyDer<'_>| provider.key_provider.load_private_key(der.clone_key()).ok();
    PrivateKeyDer::try_from(der.as_slice()).ok().and_then(load).with_context(|| {
        let kinds = "ML-DSA, Ed25519, ECDSA on P-256, P-384 or P-521, or RSA of 2048 to 8192 bits";
        format!("{}: it is damaged, or is not {kinds}", input::name(path))
    })
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    Ok(pem_files::read_all(path, "CERTIFICATE")?.into_iter().map(CertificateDer::from).collect())
}
