//! TLS to servers and proxies, on rustls.

use std::io;
use std::sync::{Arc, OnceLock};

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;
use url::Url;

use super::retry::Failure;
use crate::error::{Error, ErrorKind, Result};
use crate::socket::Stream;
use crate::system::offload;

pub(super) struct Tls {
    /// In DER, besides the system's.
    roots: Vec<Vec<u8>>,
    /// Made when it is first needed, since reading the system's certificates is slow.
    connector: OnceLock<TlsConnector>,
}

impl Tls {
    pub(super) fn new(roots: &[Vec<u8>]) -> Self {
        Self { roots: roots.into(), connector: OnceLock::new() }
    }

    pub(super) async fn secure(
        &self,
        stream: Box<dyn Stream>,
        url: &Url,
    ) -> Result<Box<dyn Stream>, Failure> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned());
        let name = name.map_err(|error| Error::caused(ErrorKind::Address, error))?;
        match self.connector().await?.connect(name, stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(Error::caused(ErrorKind::Tls, error).into())
            }
            Err(error) => Err(Failure::of_connection(error)),
        }
    }

    async fn connector(&self) -> Result<&TlsConnector> {
        if let Some(connector) = self.connector.get() {
            return Ok(connector);
        }
        let roots = self.roots.clone();
        let connector = offload(|| connector(roots)).await?;
        Ok(self.connector.get_or_init(|| connector))
    }
}

fn connector(roots: Vec<Vec<u8>>) -> Result<TlsConnector> {
    let (mut store, roots) = (RootCertStore::empty(), roots.into_iter().map(CertificateDer::from));
    store.add_parsable_certificates(roots.chain(rustls_native_certs::load_native_certs().certs));
    let config = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(Error::setting)?
        .with_root_certificates(store)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
