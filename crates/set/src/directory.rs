//! A set's files on disk.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ovuf::set::{Manifest, Segment, Source};
use tacita_system::files::{self, cannot_read};

use crate::error::{Error, Result};
use crate::set::split_file_name;
use crate::system::lock;

/// Keeps each file open once it has read from it, so an update cannot take the file away.
pub(crate) struct Directory {
    path: PathBuf,
    open: Mutex<HashMap<String, Arc<File>>>,
}

impl Directory {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.into(), open: Mutex::default() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn is_open(&self, name: &str) -> bool {
        lock(&self.open).contains_key(name)
    }

    /// Opens a file now, in place of any that was opened under its name.
    pub(crate) fn open(&self, name: &str) -> Result<Arc<File>> {
        let path = self.path.join(name);
        let file = Arc::new(File::open(&path).map_err(cannot_read(&path))?);
        lock(&self.open).insert(name.into(), Arc::clone(&file));
        Ok(file)
    }
}

impl Source for Directory {
    type Error = Error;

    fn read(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let file = lock(&self.open).get(name).cloned();
        let file = file.map_or_else(|| self.open(name), Ok)?;
        files::read_at(&file, offset, buffer)
            .map_err(|error| cannot_read(&self.path.join(name))(error).into())
    }
}

/// The names and lengths of a segment's files.
pub(crate) fn files_of(segment: &Segment) -> [(&str, u64); 2] {
    [segment.index_file(), segment.data_file()]
}

/// Deletes the files that belong to a segment, but to none of these versions'.
pub(crate) fn sweep_segments(path: &Path, kept: &[&Manifest]) {
    files::sweep(path, &|name| {
        let Some((id, kind)) = split_file_name(name) else { return false };
        let mut segments = kept.iter().flat_map(|manifest| manifest.contents().segments());
        matches!(kind, "data" | "index" | "data.part" | "index.part" | "checked")
            && !segments.any(|segment| segment.data_file().0.starts_with(id))
    });
}

/// Deletes every draft. Only the holder of the directory's lock may.
pub(crate) fn sweep_drafts(path: &Path) {
    files::sweep(path, &|name| name.starts_with(files::DRAFT_PREFIX));
}
