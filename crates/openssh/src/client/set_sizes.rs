//! Remembers each account's padded set size. A sharp change may be a server that is narrowing it down.

use std::env;
use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64ct::{Base64UrlUnpadded, Encoding};
use tacita_core::{Label, Transcript};

use super::log::Log;
use crate::system;

const PROTOCOL: Label = Label::new("tacita/openssh/v1/set size");
const USER: Label = Label::new("user");
const HOST_KEY: Label = Label::new("host key");
const FILE_NAME: Label = Label::new("file name");

/// A file holds this, the size, and a line feed.
const VERSION: &str = "tacita-set-size-v1 ";

/// One key more or less can double or halve a padded size, but never more.
const SHARP_FACTOR: usize = 4;

pub(super) fn record(user: &str, host_key: &[u8; 32], size: usize, log: Log) {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let Some(state) =
        variable("XDG_STATE_HOME").or(variable("HOME").map(|home| home.join(".local/state")))
    else {
        return;
    };
    let directory = state.join("tacita/set-sizes");
    match replace(&directory, user, host_key, size) {
        Ok(Some(before)) if before.max(size) >= before.min(size).saturating_mul(SHARP_FACTOR) => {
            log.warn(format_args!("this host's set has gone from {before} keys to {size}: see --min-set-size and --max-set-size"));
        }
        Ok(_) => {}
        Err(error) => log.verbose(format_args!("{}: {error}", directory.display())),
    }
}

/// Stores `size`, and returns the one before. The file's name shows neither the user nor the host.
fn replace(
    directory: &Path,
    user: &str,
    host_key: &[u8; 32],
    size: usize,
) -> io::Result<Option<usize>> {
    let name = Transcript::new(PROTOCOL)
        .absorb(USER, user.as_bytes())
        .absorb(HOST_KEY, host_key)
        .digest(FILE_NAME);
    let path = directory.join(Base64UrlUnpadded::encode_string(&name));
    let read = |text: &[u8]| str::from_utf8(text).ok()?.strip_prefix(VERSION)?.trim().parse().ok();
    let before = system::read(&path, 1024).ok().and_then(|(text, _)| read(&text));
    if before != Some(size) {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        writeln!(file, "{VERSION}{size}")?;
        file.persist(path)?;
    }
    Ok(before)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_account_has_a_file_and_a_damaged_one_starts_afresh() {
        let directory = tempfile::tempdir().unwrap();
        let replace = |user, size| replace(directory.path(), user, &[0; 32], size).unwrap();
        assert_eq!([replace("a", 16), replace("b", 8), replace("a", 64)], [None, None, Some(16)]);

        // A change to this name or text needs a new version.
        let path = directory.path().join("hFbzxDdLjJDp9AhVd9vIJWrdFfLfWckHn9wweZpofGI");
        assert_eq!(fs::read_to_string(&path).unwrap(), "tacita-set-size-v1 64\n");
        fs::write(&path, "tacita-set").unwrap();
        assert_eq!([replace("a", 4), replace("a", 4)], [None, Some(4)]);
    }
}
