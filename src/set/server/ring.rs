//! The server's keys, which follow their file so that a rotation needs no restart.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use ovuf::PrivateKey;

use crate::output::{count, note};
use crate::set::keys;
use crate::{files, input};

type Keys = Arc<Vec<PrivateKey>>;

pub(super) struct Ring {
    path: PathBuf,
    /// The keys, after the stamp that the file had.
    state: Mutex<(Option<String>, Keys)>,
}

impl Ring {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), state: Mutex::new((stamp(path), keys::ring(path)?.into())) })
    }

    pub(super) fn keys(&self) -> Keys {
        let (seen, keys) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = stamp(&self.path);
        if stamp.is_some() && stamp != *seen {
            *seen = stamp;
            match keys::ring(&self.path) {
                Ok(new) => {
                    note(format!(
                        "{}: it now has {}",
                        self.path.display(),
                        count(new.len(), "key")
                    ));
                    *keys = new.into();
                }
                Err(error) => note(format!("warning: keeping the keys read earlier: {error:#}")),
            }
        }
        Arc::clone(keys)
    }
}

/// A pipe cannot be read twice, and has none.
fn stamp(path: &Path) -> Option<String> {
    (!input::is_stdin(path) && path.is_file()).then(|| files::stamp(path))?
}
