//! Reading a user's files as sshd would: with that user's rights, and under `StrictModes`.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use nix::unistd::{User, geteuid};
#[cfg(not(target_vendor = "apple"))]
use nix::unistd::{getegid, getgroups, initgroups, setegid, seteuid, setgroups};
use tacita_core::Secret;

use crate::error::Context;
use crate::{AuthorizedKeys, Error, system};

/// So many files of one pattern are read.
pub(super) const MAX_MATCHES: usize = 4096;

/// The outer error means that our own identity is in doubt. The inner one is about the file.
pub(super) fn read(
    user: &User,
    path: &Path,
    strict_modes: bool,
) -> Result<io::Result<Secret<Vec<u8>>>, Error> {
    let read = || {
        let (contents, metadata) = system::read(path, AuthorizedKeys::MAX_LEN)?;
        if strict_modes {
            ensure_safe(user, path, &metadata)?;
        }
        Ok(contents)
    };
    as_user(user, read).context("cannot take on the user's identity")
}

/// The files that a pattern stands for, in order, as this user can list them.
pub(super) fn matches(user: &User, pattern: &Path) -> Result<Vec<PathBuf>, Error> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    // To the C library, two stars are one. To this one they would be a whole tree.
    let mut characters: Vec<_> = pattern.to_string_lossy().chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    let list = || {
        glob::glob_with(&String::from_iter(&characters), options)
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_MATCHES + 1)
            .collect()
    };
    as_user(user, list).context("cannot take on the user's identity")
}

/// Nobody but the user and root may be able to change the file, or any directory up to the user's home.
fn ensure_safe(user: &User, path: &Path, file: &Metadata) -> io::Result<()> {
    let ensure = |path: &Path, metadata: &Metadata| {
        if [0, user.uid.as_raw()].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0 {
            return Ok(());
        }
        let path = path.display();
        Err(io::Error::other(format!(
            "others could change {path}: mend its owner, or `chmod go-w` it"
        )))
    };
    let (path, home) = (fs::canonicalize(path)?, fs::canonicalize(&user.dir).ok());
    ensure(&path, file)?;
    for directory in path.ancestors().skip(1) {
        ensure(directory, &fs::metadata(directory)?)?;
        if Some(directory) == home.as_deref() {
            break;
        }
    }
    Ok(())
}

/// Only root can change identity, and only root could read more than it should.
fn as_user<T>(user: &User, work: impl FnOnce() -> T) -> io::Result<T> {
    let uid = geteuid();
    if !uid.is_root() || user.uid.is_root() {
        return Ok(work());
    }
    cfg_select! {
        target_vendor = "apple" => Err(io::ErrorKind::Unsupported.into()),
        _ => {
            let name = std::ffi::CString::new(user.name.as_str())?;
            let (gid, groups) = (getegid(), getgroups()?);
            let switched = initgroups(&name, user.gid)
                .and_then(|()| setegid(user.gid))
                .and_then(|()| seteuid(user.uid));
            let result = switched.map(|()| work());
            seteuid(uid)?;
            setegid(gid)?;
            setgroups(&groups)?;
            Ok(result?)
        }
    }
}
