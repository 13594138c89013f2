//! What a builder has been told.

use std::path::PathBuf;
use std::time::Duration;

use tacita_core::Secret;

use crate::event::Observer;
use crate::machine::Expected;

/// How a client gets what it needs of a large segment. Neither way shows anyone its items.
///
/// A segment of up to 256 KiB is always downloaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fetch {
    /// Whichever takes fewer bytes, given the query's size and what the cache holds. A client that keeps
    /// retrieving downloads once it has spent as much. If it can get no rows, it downloads.
    #[default]
    Auto,
    /// It downloads the segment, once.
    Download,
    /// It downloads the segment's table, once, and then retrieves a row for each item. If it cannot, it fails.
    Private,
}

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
