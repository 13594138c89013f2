//! Reading files that may hold secrets, and writing them so that each appears whole or not at all, even
//! across a crash.
//!
//! An error keeps the system's [`io::ErrorKind`], and its text names the file.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process;

use tacita_core::Secret;
use tempfile::NamedTempFile;

use crate::platform;

/// How a draft's name starts.
pub const DRAFT_PREFIX: &str = ".tacita-draft-";

/// Who may read a file.
#[derive(Clone, Copy, Debug)]
pub enum Readers {
    /// For keys, and whatever shows what a user has done.
    Owner = 0o600,
    /// For what is published.
    Anyone = 0o644,
}

/// A file that has no proper name yet, and is deleted when dropped. Writes are not buffered.
///
/// Its writer holds a lock on it, which tells it from one that a killed process left behind.
#[derive(Debug)]
pub struct Draft(NamedTempFile);

impl Draft {
    /// Starts a file in `directory`.
    pub fn new(directory: &Path, readers: Readers) -> io::Result<Self> {
        Self::marked(directory, "", readers)
    }

    /// A draft that [`sweep_drafts`] can find by `mark`.
    pub fn marked(directory: &Path, mark: &str, readers: Readers) -> io::Result<Self> {
        let (mut builder, prefix) = (tempfile::Builder::new(), format!("{DRAFT_PREFIX}{mark}"));
        platform::set_mode(builder.prefix(&prefix), readers as u32);
        // The error's own text would give the draft's random name.
        let file = builder.tempfile_in(directory).map_err(|error| io::Error::from(error.kind()));
        let file = file.map_err(cannot_write(directory))?;
        // Where there are no locks, nothing is swept either.
        let _ = file.as_file().lock();
        Ok(Self(file))
    }

    /// Starts a file that is to become `path`.
    pub fn beside(path: &Path, readers: Readers) -> io::Result<Self> {
        sweep_drafts(parent(path), "");
        Self::new(parent(path), readers).map_err(cannot_write(path))
    }

    /// Appends to it.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.as_file().write_all(bytes).map_err(cannot_write(parent(self.0.path())))
    }

    /// Gives the file its name, in place of any file that has it.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        self.persist(path, |file| file.persist(path))
    }

    fn persist(
        self,
        path: &Path,
        rename: impl FnOnce(NamedTempFile) -> Result<File, tempfile::PersistError>,
    ) -> io::Result<()> {
        let steps = || {
            self.0.as_file().sync_all()?;
            rename(self.0)?;
            platform::sync_directory(parent(path))
        };
        steps().map_err(cannot_write(path))
    }
}

/// Reads a whole file of at most `limit` bytes, which is a multiple of 1024.
pub fn read(path: &Path, limit: usize) -> io::Result<Secret<Vec<u8>>> {
    let mut file = File::open(path).map_err(cannot_read(path))?;
    read_from(&mut file, path, limit)
}

/// The same for a file that is open. `name` is for errors.
pub fn read_from(source: &mut dyn Read, name: &Path, limit: usize) -> io::Result<Secret<Vec<u8>>> {
    let contents = read_up_to(source, limit + 1).map_err(cannot_read(name))?;
    if contents.len() > limit {
        let what = format!("it is over the limit of {} KiB: is it the right file?", limit / 1024);
        return Err(error(ErrorKind::FileTooLarge, name, what));
    }
    Ok(contents)
}

/// Fills `buffer` from `offset` on. Several threads may do so at once. An error names no file.
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    platform::read_at(file, offset, buffer)
}

/// Writes a file, in place of any that has its name.
pub fn replace(path: &Path, contents: &[u8], readers: Readers) -> io::Result<()> {
    let mut draft = Draft::beside(path, readers)?;
    draft.write(contents)?;
    draft.replace(path)
}

/// Writes files that belong together: all of them, or none if any exists or fails.
pub fn create_all(files: &[(&Path, &[u8], Readers)]) -> io::Result<()> {
    let mut drafts = Vec::new();
    for &(path, contents, readers) in files {
        ensure_absent(path)?;
        let mut draft = Draft::beside(path, readers)?;
        draft.write(contents)?;
        drafts.push((draft, path));
    }
    for (written, (draft, path)) in drafts.into_iter().enumerate() {
        draft.persist(path, |file| file.persist_noclobber(path)).inspect_err(|_| {
            for (path, ..) in &files[..written] {
                let _ = fs::remove_file(path);
            }
        })?;
    }
    Ok(())
}

/// Fails if anything has this name, even a link that leads nowhere.
pub fn ensure_absent(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        let what = "it exists already and is left as it is: choose another name";
        return Err(error(ErrorKind::AlreadyExists, path, what));
    }
    Ok(())
}

/// Makes a directory and those above it, unless they exist.
pub fn create_directory(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path).map_err(failure(path, "cannot make a directory"))
}

/// The same, for the owner's eyes alone. An error names no file.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    platform::create_private_directory(path)
}

/// Deletes the files whose names `unwanted` picks. One that resists only wastes space.
pub fn sweep(directory: &Path, unwanted: &dyn Fn(&str) -> bool) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(unwanted) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Deletes the drafts that killed processes left. An empty one may be just short of its lock, and stays.
pub fn sweep_drafts(directory: &Path, mark: &str) {
    sweep(directory, &|name| {
        let is_abandoned = |path: &Path| {
            path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
                && File::open(path).is_ok_and(|file| file.try_lock().is_ok())
        };
        name.strip_prefix(DRAFT_PREFIX).is_some_and(|rest| rest.starts_with(mark))
            && is_abandoned(&directory.join(name))
    });
}

/// A text that changes whenever the file does.
#[must_use]
pub fn stamp(path: &Path) -> Option<String> {
    path.metadata().ok().as_ref().map(platform::stamp)
}

/// Whether two paths lead to one file, which need not exist yet.
#[must_use]
pub fn is_same(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| {
        path.canonicalize()
            .ok()
            .or_else(|| Some(parent(path).canonicalize().ok()?.join(path.file_name()?)))
    };
    resolve(a).is_some_and(|a| Some(a) == resolve(b))
}

/// Such as `KEY.pub`, whatever dots `KEY` has.
pub fn with_suffix(path: &Path, suffix: impl AsRef<OsStr>) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A lock on a file or a directory. It ends when it is dropped.
#[derive(Debug)]
pub struct Lock {
    file: File,
    /// The process that took it.
    owner: u32,
}

/// A forked child shares the open file. Closing it alone would leave the lock with the child, and the child's
/// copy must not end it for the parent.
impl Drop for Lock {
    fn drop(&mut self) {
        if self.owner == process::id() {
            let _ = self.file.unlock();
        }
    }
}

/// Takes the lock on a file or a directory, and calls `on_wait` first if someone else holds it.
pub fn lock(path: &Path, on_wait: &dyn Fn()) -> io::Result<Lock> {
    let file = platform::open_to_lock(path).map_err(cannot_read(path))?;
    if file.try_lock().is_err() {
        on_wait();
        file.lock().map_err(failure(path, "cannot lock it"))?;
    }
    Ok(Lock { file, owner: process::id() })
}

/// Adds to an error that `path` was being read.
pub fn cannot_read(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    failure(path, "cannot read it")
}

/// Adds to an error that `path` was being written.
pub fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    failure(path, "cannot write there")
}

/// The directory that holds `path`, which is `.` for a bare name.
#[must_use]
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn failure(path: &Path, what: &str) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| error(cause.kind(), path, format_args!("{what}: {cause}"))
}

fn error(kind: ErrorKind, path: &Path, what: impl Display) -> io::Error {
    io::Error::new(kind, format!("{}: {what}", path.display()))
}

/// The buffer grows by hand, since a `Vec` would leave its earlier contents behind.
fn read_up_to(source: &mut dyn Read, limit: usize) -> io::Result<Secret<Vec<u8>>> {
    let mut contents = Secret::new(Vec::new());
    loop {
        let room = (2 * contents.len()).max(1 << 14).min(limit);
        let mut larger = Secret::new(Vec::with_capacity(room));
        larger.extend_from_slice(&contents);
        source.take((room - contents.len()) as u64).read_to_end(&mut larger)?;
        contents = larger;
        if contents.len() < room || room == limit {
            return Ok(contents);
        }
    }
}
