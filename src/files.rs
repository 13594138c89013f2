//! Writing files so that each appears whole or not at all, even across a crash.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// How a draft's name starts.
pub(crate) const DRAFT_PREFIX: &str = ".tacita-draft-";

/// Who may read a file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    Owner = 0o600,
    Anyone = 0o644,
}

/// A file that has no proper name yet, and is deleted when dropped. Writes are not buffered.
///
/// Its writer holds a lock on it, which tells it from one that a killed command left behind.
pub(crate) struct Draft(NamedTempFile);

impl Draft {
    pub(crate) fn new(directory: &Path, readers: Readers) -> Result<Self> {
        Self::marked(directory, "", readers)
    }

    /// A draft that [`sweep_drafts`] can find by `mark`.
    pub(crate) fn marked(directory: &Path, mark: &str, readers: Readers) -> Result<Self> {
        let (mut builder, prefix) = (tempfile::Builder::new(), format!("{DRAFT_PREFIX}{mark}"));
        builder.prefix(&prefix).permissions(Permissions::from_mode(readers as u32));
        let file = builder.tempfile_in(directory).map_err(|error| io::Error::from(error.kind()));
        let file = file.with_context(|| cannot_write(directory))?;
        // Where there are no locks, nothing is swept either.
        let _ = file.as_file().lock();
        Ok(Self(file))
    }

    pub(crate) fn beside(path: &Path, readers: Readers) -> Result<Self> {
        sweep_drafts(parent(path), "");
        Self::new(parent(path), readers).with_context(|| cannot_write(path))
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.as_file().write_all(bytes).with_context(|| cannot_write(parent(self.0.path())))
    }

    /// Gives the file its name, in place of any file that has it.
    pub(crate) fn replace(self, path: &Path) -> Result<()> {
        self.persist(path, |file| file.persist(path))
    }

    fn persist(
        self,
        path: &Path,
        rename: impl FnOnce(NamedTempFile) -> Result<File, tempfile::PersistError>,
    ) -> Result<()> {
        let steps = || {
            self.0.as_file().sync_all()?;
            rename(self.0)?;
            File::open(parent(path))?.sync_all()
        };
        steps().with_context(|| cannot_write(path))
    }
}

/// Writes a file, in place of any that has its name.
pub(crate) fn replace(path: &Path, contents: &[u8], readers: Readers) -> Result<()> {
    let mut draft = Draft::beside(path, readers)?;
    draft.write(contents)?;
    draft.replace(path)
}

/// Writes files that belong together: all of them, or none if any exists or fails.
pub(crate) fn create_all(files: &[(&Path, &[u8], Readers)]) -> Result<()> {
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

pub(crate) fn ensure_absent(path: &Path) -> Result<()> {
    ensure!(
        path.symlink_metadata().is_err(),
        "{}: it exists already and is left as it is: choose another name",
        path.display()
    );
    Ok(())
}

pub(crate) fn create_directory(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("{}: cannot make a directory", path.display()))
}

/// Deletes the files whose names `unwanted` picks. One that resists only wastes space.
pub(crate) fn sweep(directory: &Path, unwanted: impl Fn(&str) -> bool) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(&unwanted) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Deletes the drafts that killed commands left. An empty one may be just short of its lock, and stays.
pub(crate) fn sweep_drafts(directory: &Path, mark: &str) {
    sweep(directory, |name| {
        let is_abandoned = |path: &Path| {
            path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
                && File::open(path).is_ok_and(|file| file.try_lock().is_ok())
        };
        name.strip_prefix(DRAFT_PREFIX).is_some_and(|rest| rest.starts_with(mark))
            && is_abandoned(&directory.join(name))
    });
}

/// A text that changes whenever the file does.
pub(crate) fn stamp(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    Some(format!("{} {} {}.{}\n", file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// Whether two paths lead to one file, which need not exist yet.
pub(crate) fn is_same(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| {
        path.canonicalize()
            .ok()
            .or_else(|| Some(parent(path).canonicalize().ok()?.join(path.file_name()?)))
    };
    resolve(a).is_some_and(|a| Some(a) == resolve(b))
}

/// Such as `KEY.pub`, whatever dots `KEY` has.
pub(crate) fn with_suffix(path: &Path, suffix: impl AsRef<OsStr>) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Waits until no other process holds `path`. The lock ends with the file, or with the process.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let file = File::open(path).with_context(|| cannot_read(path))?;
    if file.try_lock().is_err() {
        crate::output::note(format!(
            "{}: waiting for another command to finish with it",
            path.display()
        ));
        file.lock().with_context(|| format!("{}: cannot lock it", path.display()))?;
    }
    Ok(file)
}

pub(crate) fn cannot_read(path: &Path) -> String {
    format!("{}: cannot read it", crate::input::name(path))
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("{}: cannot write there", path.display())
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
