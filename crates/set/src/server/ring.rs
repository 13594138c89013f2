//! The server's keys, which can follow their file.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tacita_system::files;

use crate::error::Result;
use crate::event::{Event, Observer};
use crate::keys::KeyRing;
use crate::system::lock;

pub(super) struct Ring {
    path: Option<PathBuf>,
    /// The keys, after the stamp that the file had.
    state: Mutex<(Option<String>, KeyRing)>,
}

impl Ring {
    pub(super) fn fixed(keys: KeyRing) -> Self {
        Self { path: None, state: Mutex::new((None, keys)) }
    }

    pub(super) fn following(path: &Path) -> Result<Self> {
        Ok(Self { path: Some(path.into()), state: Mutex::new((stamp(path), KeyRing::read(path)?)) })
    }

    pub(super) fn keys(&self, observer: &Observer) -> KeyRing {
        let (seen, ring) = &mut *lock(&self.state);
        if let Some(path) = &self.path
            && let stamp @ Some(_) = stamp(path)
            && stamp != *seen
        {
            *seen = stamp;
            match KeyRing::read(path) {
                Ok(new) => {
                    *ring = new;
                    observer.tell(Event::KeysRead(ring.keys().len()));
                }
                Err(error) => observer.tell(Event::KeysKept(&error)),
            }
        }
        ring.clone()
    }
}

/// A pipe cannot be read twice, and has none.
fn stamp(path: &Path) -> Option<String> {
    path.is_file().then(|| files::stamp(path))?
}
