//! Ordinary TLS, on rustls.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tacita_core::text;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::input;

const MAX_FILE_LEN: usize = 1 << 22;

pub(crate) fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let pem = text::decode(&input::read(key, MAX_FILE_LEN)?);
    // The parser's own errors can quote the file.
    let private = PrivateKeyDer::from_pem_slice(&pem).ok().with_context(|| {
        format!("{}: it holds no unencrypted PEM private key", input::name(key))
    })?;
    let config = (ServerConfig::builder_with_provider(provider()?))
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_single_cert(certificates(chain)?, private);
    let mut config = config.with_context(|| {
        format!("{}: cannot use it with {}", input::name(key), input::name(chain))
    })?;
    // A ticket would be state between connections.
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}

pub(crate) fn connector(extra_roots: Option<&Path>) -> Result<TlsConnector> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots(extra_roots)?);
    let config = (ClientConfig::builder_with_provider(provider()?))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(store)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

/// The system's trusted certificates, and those in a file.
pub(crate) fn roots(extra: Option<&Path>) -> Result<Vec<CertificateDer<'static>>> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.extend(extra.map(certificates).transpose()?.into_iter().flatten());
    Ok(roots)
}

pub(crate) fn provider() -> Result<Arc<CryptoProvider>> {
    #[cfg(feature = "aws-lc")]
    let provider = Some(rustls::crypto::aws_lc_rs::default_provider());
    #[cfg(not(feature = "aws-lc"))]
    let provider = None;
    provider.map(Arc::new).context("this build has no TLS: build it with the `aws-lc` feature")
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let pem = text::decode(&input::read(path, MAX_FILE_LEN)?);
    let chain: Vec<_> =
        CertificateDer::pem_slice_iter(&pem).collect::<Result<_, _>>().unwrap_or_default();
    ensure!(!chain.is_empty(), "{}: it is not a file of PEM certificates", input::name(path));
    Ok(chain)
}
