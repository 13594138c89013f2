//! A set's files on disk.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ovuf::set::{Contents, Manifest, Source};
use tacita_system::files::{self, cannot_read};

use crate::error::{Error, ErrorKind, Result};
use crate::machine::MANIFEST;
use crate::set::split_file_name;
use crate::system::lock;
use crate::tables::Offer;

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

    pub(crate) fn reader(&self) -> impl Fn(&str, u64, &mut [u8]) -> Result<()> + Sync {
        |name, offset, buffer| self.read(name, offset, buffer)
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

/// The set in a directory, for those who have no key to verify it with.
pub(crate) fn read_contents(directory: &Path) -> Result<Contents> {
    let path = directory.join(MANIFEST);
    if directory.is_dir() && !path.exists() {
        return Err(Error::from(ErrorKind::NoSet).at(directory.display()));
    }
    let contents = Manifest::unverified_contents(&files::read(&path, Manifest::MAX_LEN)?);
    contents.map_err(|error| Error::from(error).at(path.display()))
}

/// Each place that is a file, and the files with this extension in each that is a directory.
pub(crate) fn files_at(places: &[impl AsRef<Path>], extension: &str) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for place in places.iter().map(AsRef::as_ref) {
        if !place.is_dir() {
            all.push(place.into());
            continue;
        }
        let entries =
            fs::read_dir(place).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(cannot_read(place))?;
        paths.retain(|path| path.extension().is_some_and(|own| own == extension));
        paths.sort();
        all.append(&mut paths);
    }
    Ok(all)
}

/// Deletes the files that belong to a segment, but to none of these versions'.
pub(crate) fn sweep_segments(path: &Path, kept: &[&Manifest]) {
    let segments = kept.iter().flat_map(|manifest| manifest.contents().segments());
    let tables: Vec<_> =
        segments.clone().filter_map(Offer::of).map(|offer| offer.file().0).collect();
    files::sweep(path, &|name| match split_file_name(name) {
        Some((id, "data" | "index" | "data.part" | "index.part" | "checked")) => {
            !segments.clone().any(|segment| segment.data_file().0.starts_with(id))
        }
        Some((id, "table" | "table.part" | "spent")) => {
            !tables.iter().any(|name| name.starts_with(id))
        }
        _ => false,
    });
}

/// Deletes every draft. Only the holder of the directory's lock may.
pub(crate) fn sweep_drafts(path: &Path) {
    files::sweep(path, &|name| name.starts_with(files::DRAFT_PREFIX));
}
