//! A set's files on disk.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ovuf::set::{Contents, Segment, Source};

use crate::files::cannot_read;

/// Keeps each file open once it has read from it, so an update cannot take the file away.
pub(super) struct Directory {
    path: PathBuf,
    open: RefCell<HashMap<String, File>>,
}

impl Directory {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), open: RefCell::default() }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_open(&self, name: &str) -> bool {
        self.open.borrow().contains_key(name)
    }

    /// Opens a file now, in place of any that was opened under its name.
    pub(super) fn open(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        let file = File::open(&path).with_context(|| cannot_read(&path))?;
        self.open.borrow_mut().insert(name.into(), file);
        Ok(())
    }
}

impl Source for Directory {
    type Error = anyhow::Error;

    fn read(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        if !self.is_open(name) {
            self.open(name)?;
        }
        let read = self.open.borrow()[name].read_exact_at(buffer, offset);
        read.with_context(|| cannot_read(&self.path.join(name)))
    }
}

/// The names and lengths of a segment's files.
pub(super) fn files_of(segment: &Segment) -> [(&str, u64); 2] {
    [segment.index_file(), segment.data_file()]
}

/// Whether a file belongs to a segment, but to none of these sets'.
pub(super) fn is_obsolete(name: &str, sets: &[&Contents]) -> bool {
    let Some((id, kind)) = name.split_once('.') else { return false };
    let mut segments = sets.iter().flat_map(|set| set.segments());
    id.len() == 64
        && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        && matches!(kind, "data" | "index" | "data.part" | "index.part" | "checked")
        && !segments.any(|segment| segment.data_file().0.starts_with(id))
}
