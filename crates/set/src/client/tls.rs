//! TLS to both servers, on rustls.

use std::io;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use ureq::tls::{Certificate, TlsConfig};

use crate::error::{Error, ErrorKind, Result};

/// TLS to one query server.
pub(super) struct Connector {
    connector: TlsConnector,
    name: ServerName<'static>,
}

impl Connector {
    pub(super) fn new(address: &str, extra_roots: &[Vec<u8>]) -> Result<Self> {
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned());
        let name = name.map_err(|error| Error::caused(ErrorKind::Address, error))?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots(extra_roots));
        let config = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(Error::setting)?
            .with_root_certificates(store)
            .with_no_client_auth();
        Ok(Self { connector: Arc::new(config).into(), name })
    }

    pub(super) async fn connect(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        self.connector.connect(self.name.clone(), stream).await
    }
}

pub(super) fn for_the_web(extra_roots: &[Vec<u8>]) -> TlsConfig {
    let roots = roots(extra_roots).map(|root| Certificate::from_der(&root).to_owned());
    (TlsConfig::builder().root_certs(roots.into()))
        .unversioned_rustls_crypto_provider(default_provider().into())
        .build()
}

/// The system's trusted certificates, and these.
fn roots(extra: &[Vec<u8>]) -> impl Iterator<Item = CertificateDer<'_>> {
    let extra = extra.iter().map(|der| CertificateDer::from_slice(der));
    extra.chain(rustls_native_certs::load_native_certs().certs)
}
