//! The file in which a client keeps what it knows of its server.

use std::path::Path;

use anyhow::{Result, ensure};
use kemtls_ss::KnownServer;
use tacita_core::text;

use crate::files::{self, Readers};
use crate::input;
use crate::output::note;

/// A file that cannot be written only costs a round trip next time.
pub(super) fn write(path: &Path, known: &KnownServer) {
    if let Err(error) = files::replace(path, &known.to_bytes(), Readers::Owner) {
        note(format!("warning: {error:#}"));
    }
}

/// `None` if it is missing or damaged.
pub(super) fn read(path: &Path) -> Result<Option<KnownServer>> {
    ensure!(
        !input::is_stdin(path) && (path.is_file() || !path.exists()),
        "{}: --state needs a regular file",
        path.display()
    );
    if !path.exists() {
        return Ok(None);
    }
    let stored = input::read(path, 16 * KnownServer::MAX_LEN)?;
    // It is about to be replaced, so a slip of the hand must not name a key.
    let decoded = text::decode(&stored);
    let is_key = |word: &[u8]| decoded.windows(word.len()).any(|window| window == word);
    ensure!(
        !is_key(b"-----BEGIN") && !is_key(b"tacita-set-"),
        "{}: it holds a key or a certificate, and no state",
        path.display()
    );
    let known = KnownServer::from_bytes(&stored);
    if let Some(error) = known.as_ref().err().filter(|_| !stored.is_empty()) {
        // It may be some other file altogether, so it is kept.
        let kept = files::with_suffix(path, ".damaged");
        let _ = std::fs::rename(path, &kept);
        note(format!(
            "warning: {}: starting afresh, since {error}; it is now {}",
            path.display(),
            kept.display()
        ));
    }
    Ok(known.ok())
}
