//! A TLS server's certificate and key, which can be read again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};

use super::tls::{load, provider};
use crate::{input, pem_files};

pub(crate) struct Identity {
    chain: PathBuf,
    key: PathBuf,
    /// The key as it was first read, which may have taken a passphrase from the terminal.
    first_key: OnceLock<Arc<dyn SigningKey>>,
}

impl Identity {
    pub(crate) fn new(chain: &Path, key: &Path) -> Self {
        Self { chain: chain.into(), key: key.into(), first_key: OnceLock::new() }
    }

    /// Only the first call may ask for a passphrase. A certificate that is renewed for that key needs none.
    pub(crate) fn read(&self) -> Result<Arc<ServerConfig>> {
        let chain = pem_files::read_all(&self.chain, "CERTIFICATE")?;
        let certify = |key| {
            let identity = CertifiedKey::new(chain.iter().cloned().map(Into::into).collect(), key);
            identity.keys_match().map(|()| identity).with_context(|| {
                format!(
                    "{}: cannot use it with {}",
                    input::name(&self.key),
                    input::name(&self.chain)
                )
            })
        };
        let read = |passphrase_file: Option<&Path>| {
            load(&pem_files::read_private_key(&self.key, passphrase_file)?)
                .with_context(|| input::name(&self.key))
        };
        let identity = match self.first_key.get() {
            Some(first) => certify(Arc::clone(first))
                .or_else(|_| certify(read(Some("/dev/null".as_ref()))?))?,
            None => certify(read(None)?)?,
        };
        self.first_key.get_or_init(|| Arc::clone(&identity.key));

        let mut config = (ServerConfig::builder_with_provider(provider()?))
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        // A ticket would be state between connections.
        config.send_tls13_tickets = 0;
        Ok(config.into())
    }
}
