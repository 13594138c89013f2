//! What a client knows of its server, in memory and perhaps in a file.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use kemtls_ss::KnownServer;
use tacita_core::text;

use crate::files::{self, Readers};
use crate::input;
use crate::output::note;

pub(super) struct State {
    path: Option<PathBuf>,
    known: Mutex<KnownServer>,
}

impl State {
    /// Takes what `adopt` makes of the file, if that is whole. Otherwise it starts from `first_contact`.
    pub(super) fn open(
        path: Option<&Path>,
        first_contact: KnownServer,
        adopt: impl FnOnce(KnownServer) -> Option<KnownServer>,
    ) -> Result<Self> {
        let stored = path.map(read).transpose()?.flatten().and_then(adopt);
        Ok(Self {
            path: path.map(Path::to_owned),
            known: Mutex::new(stored.unwrap_or(first_contact)),
        })
    }

    pub(super) fn get(&self) -> KnownServer {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A file that cannot be written only costs a round trip next time.
    pub(super) fn set(&self, news: KnownServer) {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = self.path.as_ref().filter(|_| news != *known)
            && let Err(error) = files::replace(path, &news.to_bytes(), Readers::Owner)
        {
            note(format!("warning: {error:#}"));
        }
        *known = news;
    }
}

fn read(path: &Path) -> Result<Option<KnownServer>> {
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
