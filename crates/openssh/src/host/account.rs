//! Reading a user's files as sshd would: with that user's rights, and under `StrictModes`.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use nix::unistd::{User, geteuid};
#[cfg(not(target_vendor = "apple"))]
use nix::unistd::{getgroups, getresgid, getresuid, initgroups, setgroups, setresgid, setresuid};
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
            ensure_safe(Some(user), path, &metadata)?;
        }
        Ok(contents)
    };
    as_user(user, false, read)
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
    as_user(user, false, list)
}

/// Does `work` with the user's real identity too, so that a program that it starts cannot get back to root.
pub(super) fn wholly_as<T>(user: &User, work: impl FnOnce() -> T) -> Result<T, Error> {
    as_user(user, true, work)
}

/// Nobody but the user and root may be able to change the file, or any directory up to the user's home.
pub(super) fn ensure_safe(user: Option<&User>, path: &Path, file: &Metadata) -> io::Result<()> {
    let owners = [0, user.map_or(0, |user| user.uid.as_raw())];
    let ensure = |path: &Path, metadata: &Metadata| {
        if owners.contains(&metadata.uid()) && metadata.mode() & 0o022 == 0 {
            return Ok(());
        }
        let path = path.display();
        Err(io::Error::other(format!(
            "others could change {path}: mend its owner, or `chmod go-w` it"
        )))
    };
    let (path, home) =
        (fs::canonicalize(path)?, user.and_then(|user| user.dir.canonicalize().ok()));
    ensure(&path, file)?;
    for directory in path.ancestors().skip(1) {
        ensure(directory, &fs::metadata(directory)?)?;
        if Some(directory) == home.as_deref() {
            break;
        }
    }
    Ok(())
}

/// Only root can change identity, and only root could read more than it should. Root stays the saved
/// identity, which an exec drops.
fn as_user<T>(user: &User, is_real: bool, work: impl FnOnce() -> T) -> Result<T, Error> {
    if !geteuid().is_root() || user.uid.is_root() {
        return Ok(work());
    }
    let switch = || -> io::Result<T> {
        cfg_select! {
            target_vendor = "apple" => {
                let _ = (is_real, work);
                Err(io::ErrorKind::Unsupported.into())
            }
            _ => {
                let name = std::ffi::CString::new(user.name.as_str())?;
                let (uid, gid, groups) = (getresuid()?, getresgid()?, getgroups()?);
                let real = if is_real { (user.uid, user.gid) } else { (uid.real, gid.real) };
                let switched = initgroups(&name, user.gid)
                    .and_then(|()| setresgid(real.1, user.gid, gid.saved))
                    .and_then(|()| setresuid(real.0, user.uid, uid.effective));
                let result = switched.map(|()| work());
                setresuid(uid.real, uid.effective, uid.saved)?;
                setresgid(gid.real, gid.effective, gid.saved)?;
                setgroups(&groups)?;
                Ok(result?)
            }
        }
    };
    switch().context("cannot take on the user's identity")
}
