//! Small services of the operating system that several parts need.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::fd::RawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use nix::unistd::geteuid;
use tacita_core::{Prg, Secret};

use crate::Error;
use crate::error::Context;

pub(crate) fn rng() -> Result<Prg, Error> {
    let mut seed = Secret::new([0; 32]);
    getrandom::fill(&mut *seed).context("no randomness")?;
    Ok(Prg::new(&seed))
}

/// ssh goes by the password database, and never by `$HOME`.
#[cfg(any(test, feature = "client"))]
pub(crate) fn current_user() -> Option<nix::unistd::User> {
    nix::unistd::User::from_uid(nix::unistd::getuid()).ok()?
}

/// Reads a regular file of at most `limit` bytes. It never blocks on a FIFO or a device.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<(Secret<Vec<u8>>, Metadata)> {
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags.bits()).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let len = usize::try_from(metadata.len()).ok().filter(|&len| len <= limit);
    let len = len
        .ok_or_else(|| io::Error::other(format!("it is over the limit of {} KiB", limit / 1024)))?;
    let mut contents = Secret::new(Vec::with_capacity(len));
    file.take(metadata.len()).read_to_end(&mut contents)?;
    Ok((contents, metadata))
}

/// This process's open files, but for the standard three.
pub(crate) fn other_descriptors() -> io::Result<Vec<RawFd>> {
    let entries = fs::read_dir("/dev/fd")?.collect::<io::Result<Vec<_>>>()?;
    let numbers = entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok(numbers.filter(|&number| number > 2).collect())
}

/// Makes the directory if it is missing. It must be our own, and allow nothing that `forbidden` has.
pub(crate) fn ensure_own_directory(path: &Path, mode: u32, forbidden: u32) -> Result<(), Error> {
    match DirBuilder::new().mode(mode).create(path) {
        // The umask may have taken away what others need.
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(mode)).at(path)?,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error).at(path),
    }
    let metadata = fs::symlink_metadata(path).at(path)?;
    if !metadata.is_dir()
        || metadata.uid() != geteuid().as_raw()
        || metadata.mode() & forbidden != 0
    {
        return Err(Error::UnsafeDirectory { path: path.into(), mode });
    }
    Ok(())
}

/// Replaces `%%`, and each other `%` and letter with what `token` makes of the letter.
pub(crate) fn expand_tokens(
    pattern: &str,
    token: impl Fn(char) -> Option<String>,
) -> Option<String> {
    let (mut expanded, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '%').then(|| characters.next()) {
            None | Some(Some('%')) => expanded.push(character),
            Some(letter) => expanded += &token(letter?)?,
        }
    }
    Some(expanded)
}

/// Sleeps until `period` after `start`, so that the time of the work since then does not show. Work that
/// overran waits for the next whole period, and the result is then false.
pub(crate) fn hold(start: Instant, period: Duration) -> bool {
    let elapsed = start.elapsed();
    let into_period = elapsed.as_nanos().checked_rem(period.as_nanos()).unwrap_or(0);
    thread::sleep(period.saturating_sub(Duration::from_nanos_u128(into_period)));
    elapsed < period || period.is_zero()
}

/// Each name, in lower case, and its value, as `ssh -G` and `sshd -T` print them.
#[cfg(any(feature = "client", feature = "setup"))]
pub(crate) fn settings(text: &str) -> Vec<(String, String)> {
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    pairs.map(|(name, value)| (name.to_ascii_lowercase(), value.into())).collect()
}

/// The keyword, in lower case, and the rest of a line as ssh and sshd read it from a file or from `-o`.
#[cfg(any(feature = "client", feature = "setup"))]
pub(crate) fn split_setting(line: &str) -> (String, &str) {
    let is_separator = |character: char| character.is_ascii_whitespace() || character == '=';
    let (keyword, value) = line.trim().split_once(is_separator).unwrap_or((line.trim(), ""));
    (keyword.trim_matches('"').to_ascii_lowercase(), value.trim_start_matches(is_separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holding_ends_no_sooner_than_a_whole_period() {
        let period = Duration::from_millis(20);
        let start = Instant::now();
        hold(start, period);
        assert!(start.elapsed() >= period);

        let start = Instant::now().checked_sub(period * 3 / 2).unwrap();
        assert!(!hold(start, period));
        assert!(start.elapsed() >= period * 2);
    }

    #[test]
    fn a_fifo_and_a_long_file_are_refused_at_once() {
        let dir = tempfile::tempdir().unwrap();
        let (fifo, long) = (dir.path().join("fifo"), dir.path().join("long"));
        nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
        fs::write(&long, [0; 1025]).unwrap();
        assert_eq!(read(&fifo, 1024).unwrap_err().to_string(), "it is not a regular file");
        assert_eq!(read(&long, 1024).unwrap_err().to_string(), "it is over the limit of 1 KiB");
    }
}
