//! How many answers each key has given, in a file for each that several processes can share.
//!
//! A count is on disk before its answers go out. To spare the disk, a process counts a little ahead, and
//! what it has not used when it ends stays counted. So a count is never too low.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use tacita_core::text;
use tacita_system::files::{self, Draft, Readers, cannot_write};

use super::order::MAX_ANSWERS;
use crate::error::{Error, Result};
use crate::rows::rows;
use crate::server::keys::KeyId;

/// A file's first word, which names its version.
const LABEL: &str = "tacita-set-answers-v1";
/// A process counts ahead by a sixteenth of what it has answered, up to so many.
const MAX_AHEAD: u64 = 1 << 16;

pub(in crate::server) struct Counts {
    directory: PathBuf,
    keys: HashMap<KeyId, Lease>,
    /// The last write failed.
    is_failing: bool,
}

#[derive(Clone, Copy, Default)]
struct Lease {
    /// The highest that the file has been.
    counted: u64,
    /// How much of that this process may still answer.
    unused: u64,
    used: u64,
}

impl Counts {
    /// Fails now if it could not count later.
    pub(in crate::server) fn open(directory: PathBuf) -> Result<Self> {
        files::create_private_directory(&directory).map_err(cannot_write(&directory))?;
        Draft::beside(&directory.join(LABEL), Readers::Owner)?;
        Ok(Self { directory, keys: HashMap::new(), is_failing: false })
    }

    /// Whether so many answers, and at least one, are on disk already. They then need no wait for it.
    pub(super) fn has_ahead(&self, key: &KeyId, items: u64) -> bool {
        !self.is_failing
            && self.keys.get(key).is_some_and(|lease| (1..=lease.unused).contains(&items))
    }

    /// Those before these items. After a write has failed, so does this until one succeeds. No session then
    /// starts that could not end.
    pub(super) fn answers(&mut self, key: &KeyId, items: u64) -> Result<u64> {
        if self.is_failing {
            self.raise(key, |counted| counted)?;
        }
        let counted = if self.has_ahead(key, items) { 0 } else { read(&self.directory, key)? };
        let lease = self.keys.entry(KeyId::clone(key)).or_default();
        lease.counted = lease.counted.max(counted);
        Ok(lease.counted - lease.unused)
    }

    /// What the file holds.
    #[cfg(feature = "valkey")]
    pub(super) fn on_disk(&self, key: &KeyId) -> Result<u64> {
        read(&self.directory, key)
    }

    /// Returns the answers before these. It counts them only if they fit.
    pub(super) fn spend(&mut self, key: &KeyId, items: u64) -> Result<u64> {
        let Lease { unused, used, .. } = self.keys.get(key).copied().unwrap_or_default();
        let mut taken = 0;
        if let Some(needed @ 1..) = items.checked_sub(unused) {
            self.raise(key, |counted| {
                let room = MAX_ANSWERS.saturating_sub(counted);
                taken = if needed > room { 0 } else { room.min(needed + MAX_AHEAD.min(used / 16)) };
                counted + taken
            })?;
        }
        let lease = self.keys.entry(KeyId::clone(key)).or_default();
        lease.unused += taken;
        let before = lease.counted - lease.unused;
        if before.saturating_add(items) <= MAX_ANSWERS {
            (lease.unused, lease.used) = (lease.unused - items, lease.used + items);
        }
        Ok(before)
    }

    /// Writes what `change` makes of a key's count, while no other process can.
    pub(super) fn raise(&mut self, key: &KeyId, change: impl FnOnce(u64) -> u64) -> Result<()> {
        self.is_failing = true;
        files::create_private_directory(&self.directory).map_err(cannot_write(&self.directory))?;
        let _lock = files::lock(&self.directory, &|| {})?;
        let lease = self.keys.entry(KeyId::clone(key)).or_default();
        let counted = change(lease.counted.max(read(&self.directory, key)?));
        let line = format!("{LABEL} {counted}\n");
        files::replace(&self.directory.join(&**key), line.as_bytes(), Readers::Owner)?;
        (lease.counted, self.is_failing) = (counted, false);
        Ok(())
    }
}

/// A key that has no file has given no answers. A damaged file is never taken for that.
fn read(directory: &Path, key: &str) -> Result<u64> {
    let path = directory.join(key);
    match files::read(&path, 1 << 10) {
        Ok(file) => parse(&file).ok_or_else(|| {
            let form =
                format!("it should hold `{LABEL}`, a space, and the key's number of answers");
            Error::malformed(form).at(path.display())
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        Err(error) => Err(error.into()),
    }
}

pub(in crate::server) fn parse(file: &[u8]) -> Option<u64> {
    let text = text::decode(file);
    let words: Vec<_> = rows(&text).flat_map(|(_, words)| words).collect();
    let [label, count] = words[..] else { return None };
    str::from_utf8(count).ok()?.parse().ok().filter(|_| label == LABEL.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_never_behind_and_never_far_ahead() {
        let (home, key) = (tempfile::tempdir().unwrap(), KeyId::from("key"));
        let mut processes = [(); 2].map(|()| Counts::open(home.path().into()).unwrap());
        let (mut total, mut written) = (0, std::collections::BTreeSet::new());
        for (turn, items) in [4096, 4096].into_iter().chain([3; 200]).enumerate() {
            processes[turn % 2].spend(&key, items).unwrap();
            total += items;
            let counted = read(home.path(), &key).unwrap();
            assert!((total..=total + total / 16).contains(&counted));
            written.insert(counted);
        }
        assert!(written.len() < 10);
    }

    #[test]
    fn processes_together_do_not_pass_the_limit() {
        let (home, key) = (tempfile::tempdir().unwrap(), KeyId::from("key"));
        let [mut a, mut b] = [(); 2].map(|()| Counts::open(home.path().into()).unwrap());
        assert_eq!(b.answers(&key, 0).unwrap(), 0);
        assert_eq!(a.spend(&key, MAX_ANSWERS - 2).unwrap(), 0);
        assert_eq!(b.spend(&key, 3).unwrap(), MAX_ANSWERS - 2);
        assert_eq!(a.spend(&key, 2).unwrap(), MAX_ANSWERS - 2);
        assert_eq!(b.spend(&key, 1).unwrap(), MAX_ANSWERS);
    }
}
