//! Where a set is published.

use std::path::PathBuf;
use std::sync::Arc;

use ovuf::set::Manifest;
use tacita_system::files::{self, cannot_read};

use super::network::Network;
use super::settings::Settings;
use super::web::{self, Web};
use crate::error::Result;

#[derive(Clone)]
pub(super) enum Origin {
    Disk(PathBuf),
    Web(Arc<Web>),
}

impl Origin {
    pub(super) fn new(settings: &Settings, network: Network) -> Result<Self> {
        Ok(match settings.set.to_str().filter(|url| url.contains("://")) {
            Some(url) => Self::Web(Web::new(url, settings, network)?.into()),
            None => Self::Disk(settings.set.clone()),
        })
    }

    /// The same, with any links followed to where they lead now.
    pub(super) fn resolve(&self) -> Result<Self> {
        let Self::Disk(path) = self else { return Ok(self.clone()) };
        // It may be a URL that lacks its scheme.
        let shown = web::without_secrets(&path.to_string_lossy());
        Ok(Self::Disk(path.canonicalize().map_err(cannot_read(shown.as_ref()))?))
    }

    /// What the cache knows it by.
    pub(super) fn location(&self) -> &[u8] {
        match self {
            Self::Disk(path) => path.as_os_str().as_encoded_bytes(),
            Self::Web(web) => web.base().as_bytes(),
        }
    }

    /// One of its files, for messages.
    pub(super) fn show(&self, file: &str) -> String {
        match self {
            Self::Disk(path) => path.join(file).display().to_string(),
            Self::Web(web) => web.show(file),
        }
    }

    pub(super) fn read_manifest(&self, file: &str) -> Result<Vec<u8>> {
        match self {
            Self::Disk(path) => Ok(files::read(&path.join(file), Manifest::MAX_LEN)?.to_vec()),
            Self::Web(web) => web.read(file, Manifest::MAX_LEN),
        }
    }
}
