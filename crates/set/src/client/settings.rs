//! What a builder has been told.

use std::path::PathBuf;
use std::time::Duration;

use tacita_core::Secret;

use crate::event::Observer;
use crate::machine::Expected;
use crate::policy::Fetch;

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) expected: Expected,
    /// A directory or a URL. This and the server's address may hold passwords.
    pub(super) set: PathBuf,
    pub(super) server: String,
    pub(super) token: Option<Secret<Vec<u8>>>,
    /// In DER.
    pub(super) roots: Vec<Vec<u8>>,
    pub(super) cache: Option<PathBuf>,
    pub(super) timeout: Duration,
    pub(super) refresh_after: Duration,
    pub(super) keep_connections: bool,
    pub(super) fetch: Fetch,
    pub(super) observer: Observer,
}
