//! What Unix does in one way, and other systems in another.

#[cfg(not(unix))]
pub(crate) use self::other::*;
#[cfg(unix)]
pub(crate) use self::unix::*;

#[cfg(unix)]
mod unix {
    use std::fs::{DirBuilder, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
    use std::path::Path;

    pub(crate) fn set_mode(builder: &mut tempfile::Builder<'_, '_>, mode: u32) {
        builder.permissions(Permissions::from_mode(mode));
    }

    pub(crate) fn create_private_directory(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub(crate) fn sync_directory(path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    pub(crate) fn open_to_lock(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }

    /// No program can set the time of the last change, as it can that of the last write.
    pub(crate) fn stamp(file: &Metadata) -> String {
        format!("{} {} {}.{}\n", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }
}

/// Here a file has no mode, and takes its permissions from its directory.
#[cfg(not(unix))]
mod other {
    use std::fs::{self, File, Metadata};
    use std::io::{self, Read, Seek, SeekFrom};
    use std::path::Path;
    use std::sync::Mutex;

    pub(crate) fn set_mode(_: &mut tempfile::Builder<'_, '_>, _: u32) {}

    pub(crate) fn create_private_directory(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    #[expect(clippy::unnecessary_wraps, reason = "it can fail on Unix")]
    pub(crate) fn sync_directory(_: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Windows cannot lock a directory, and keeps readers out of a locked file. So another file stands in.
    pub(crate) fn open_to_lock(path: &Path) -> io::Result<File> {
        let stand_in = if path.metadata()?.is_dir() {
            path.join(".lock")
        } else {
            path.with_added_extension("lock")
        };
        File::options().write(true).create(true).truncate(false).open(stand_in)
    }

    pub(crate) fn read_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        // Threads share a file's position.
        static POSITION: Mutex<()> = Mutex::new(());
        let _turn = POSITION.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }

    pub(crate) fn stamp(file: &Metadata) -> String {
        format!("{} {:?} {:?}\n", file.len(), file.created().ok(), file.modified().ok())
    }
}
