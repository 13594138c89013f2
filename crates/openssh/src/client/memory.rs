//! What the wrapper remembers: which hosts have given a private login, each account's padded set size, and the key
//! that last matched there.
//!
//! Each fact is a file, whose name shows neither the user nor the host.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64ct::{Base64UrlUnpadded, Encoding};
use tacita_core::{Label, Transcript};
use tempfile::NamedTempFile;

use super::config::Config;
use super::failure::Failure;
use super::files;
use super::identities::Tag;
use crate::error::Context;
use crate::scope::Scope;
use crate::system;

const SET_SIZE: Label = Label::new("tacita/openssh/v1/set size");
const PRIVATE_HOST: Label = Label::new("tacita/openssh/v1/private host");
const LAST_KEY: Label = Label::new("tacita/openssh/v1/last key");
const KEY: Label = Label::new("key");
const USER: Label = Label::new("user");
const HOST_KEY: Label = Label::new("host key");
const HOST_NAME: Label = Label::new("host name");
const PORT: Label = Label::new("port");
const SCOPE: Label = Label::new("scope");
const FILE_NAME: Label = Label::new("file name");

const SIZES: &str = "set-sizes";
const HOSTS: &str = "private-hosts";
const KEYS: &str = "last-keys";

/// A size's file holds this, the size, and a line feed.
const SIZE_VERSION: &str = "tacita-set-size-v1 ";
/// A host's file holds nothing else.
const HOST_VERSION: &str = "tacita-private-host-v1";

/// A key's file holds this, and a hash of the account and the key.
const KEY_VERSION: &str = "tacita-last-key-v1 ";

pub(super) struct Memory(PathBuf);

impl Memory {
    pub(super) fn find() -> Result<Self, Failure> {
        let directory = files::own_directory("XDG_STATE_HOME", ".local/state");
        directory.map(Self).ok_or(Failure::NoHome)
    }

    /// A login that is not remembered would let its host change its set, or pass for a plain one, unnoticed.
    pub(super) fn find_writable() -> Result<Self, Failure> {
        let memory = Self::find()?;
        for directory in [SIZES, HOSTS].map(|name| memory.0.join(name)) {
            draft_in(&directory)
                .map_err(|cause| Failure::CannotRemember { path: directory.clone(), cause })?;
        }
        Ok(memory)
    }

    /// By the host's key or else by its name, so that a new key does not start afresh. A damaged file counts
    /// as none.
    pub(super) fn set_size(
        &self,
        config: &Config,
        scope: Option<&Scope>,
        host_key: &[u8; 32],
    ) -> Option<usize> {
        self.size_files(config, scope, host_key).iter().find_map(|path| read_size(path))
    }

    pub(super) fn keep_set_size(
        &self,
        config: &Config,
        scope: Option<&Scope>,
        host_key: &[u8; 32],
        size: usize,
    ) -> Result<(), Failure> {
        let files = self.size_files(config, scope, host_key);
        let mut stale = files.iter().filter(|path| read_size(path) != Some(size));
        stale.try_for_each(|path| write(path, &format!("{SIZE_VERSION}{size}")))
    }

    /// By its name and by its key, since either may change.
    pub(super) fn keep_host(&self, config: &Config, host_key: &[u8; 32]) -> Result<(), Failure> {
        let files = [self.name_file(config), self.key_file(host_key)];
        files.iter().filter(|path| !path.exists()).try_for_each(|path| write(path, HOST_VERSION))
    }

    pub(super) fn knows_name(&self, config: &Config) -> Result<bool, Failure> {
        exists(&self.name_file(config))
    }

    /// A set size is kept only after a private login, so that counts too.
    pub(super) fn knows_key(&self, user: &str, host_key: &[u8; 32]) -> Result<bool, Failure> {
        Ok(exists(&self.key_file(host_key))?
            || exists(&self.file(SIZES, &size_by_key(user, host_key)))?)
    }

    pub(super) fn is_last_key(&self, config: &Config, scope: Option<&Scope>, key: &Tag) -> bool {
        let (path, line) = self.last_key(config, scope, key);
        system::read(&path, 1024).is_ok_and(|(text, _)| text.trim_ascii_end() == line.as_bytes())
    }

    /// This only saves the user a passphrase, so nothing fails with it.
    pub(super) fn keep_last_key(&self, config: &Config, scope: Option<&Scope>, key: Option<Tag>) {
        let (path, line) = self.last_key(config, scope, &key.unwrap_or_default());
        match key {
            Some(key) if self.is_last_key(config, scope, &key) => {}
            Some(_) => drop(write(&path, &line)),
            None => drop(fs::remove_file(path)),
        }
    }

    /// Each scope has its own, or a failed login would show that the key for one scope is not in another.
    fn last_key(&self, config: &Config, scope: Option<&Scope>, key: &Tag) -> (PathBuf, String) {
        let mut fact = scoped(account(LAST_KEY, config), scope);
        let path = self.file(KEYS, &fact);
        let hash = Base64UrlUnpadded::encode_string(&fact.absorb(KEY, key).digest(KEY));
        (path, format!("{KEY_VERSION}{hash}"))
    }

    /// Each scope has a size of its own.
    fn size_files(
        &self,
        config: &Config,
        scope: Option<&Scope>,
        host_key: &[u8; 32],
    ) -> [PathBuf; 2] {
        [size_by_key(config.user(), host_key), account(SET_SIZE, config)]
            .map(|fact| self.file(SIZES, &scoped(fact, scope)))
    }

    fn key_file(&self, host_key: &[u8; 32]) -> PathBuf {
        self.file(HOSTS, Transcript::new(PRIVATE_HOST).absorb(HOST_KEY, host_key))
    }

    fn name_file(&self, config: &Config) -> PathBuf {
        let [name, port] =
            ["hostname", "port"].map(|name| config.get(name).unwrap_or_default().as_bytes());
        self.file(HOSTS, Transcript::new(PRIVATE_HOST).absorb(HOST_NAME, name).absorb(PORT, port))
    }

    fn file(&self, directory: &str, fact: &Transcript) -> PathBuf {
        self.0.join(directory).join(Base64UrlUnpadded::encode_string(&fact.digest(FILE_NAME)))
    }
}

fn scoped(mut fact: Transcript, scope: Option<&Scope>) -> Transcript {
    if let Some(scope) = scope {
        fact.absorb(SCOPE, scope.as_str().as_bytes());
    }
    fact
}

fn size_by_key(user: &str, host_key: &[u8; 32]) -> Transcript {
    let mut fact = Transcript::new(SET_SIZE);
    fact.absorb(USER, user.as_bytes()).absorb(HOST_KEY, host_key);
    fact
}

fn account(fact: Label, config: &Config) -> Transcript {
    let mut account = Transcript::new(fact);
    account.absorb(USER, config.user().as_bytes()).absorb(HOST_NAME, config.host().as_bytes());
    account.absorb(PORT, config.get("port").unwrap_or_default().as_bytes());
    account
}

fn read_size(path: &Path) -> Option<usize> {
    let (text, _) = system::read(path, 1024).ok()?;
    str::from_utf8(&text).ok()?.strip_prefix(SIZE_VERSION)?.trim().parse().ok()
}

fn exists(path: &Path) -> Result<bool, Failure> {
    match path.try_exists() {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(false),
        other => Ok(other.at(path)?),
    }
}

fn draft_in(directory: &Path) -> io::Result<NamedTempFile> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    NamedTempFile::new_in(directory)
}

fn write(path: &Path, line: &str) -> Result<(), Failure> {
    let replace = || -> io::Result<()> {
        let mut file = draft_in(&path.with_file_name(""))?;
        writeln!(file, "{line}")?;
        Ok(file.persist(path).map(drop)?)
    };
    Ok(replace().at(path)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_account_has_a_size_and_a_damaged_one_starts_afresh() {
        let directory = tempfile::tempdir().unwrap();
        let memory = Memory(directory.path().into());
        let account =
            |user, host| Config::parse("ssh".as_ref(), &format!("user {user}\nhostname {host}"));
        let size = |user, host, key| memory.set_size(&account(user, host), None, &[key; 32]);
        memory.keep_set_size(&account("a", "h"), None, &[0; 32], 64).unwrap();
        assert_eq!([size("a", "h", 1), size("a", "other", 0)], [Some(64); 2]);
        assert_eq!([size("b", "h", 0), size("a", "other", 1)], [None; 2]);
        assert_eq!(memory.set_size(&account("a", "h"), Scope::new("s").as_ref(), &[0; 32]), None);
        assert_eq!(["a", "b"].map(|user| memory.knows_key(user, &[0; 32]).unwrap()), [true, false]);

        // A change to this name or text needs a new version.
        let path = directory.path().join("set-sizes/hFbzxDdLjJDp9AhVd9vIJWrdFfLfWckHn9wweZpofGI");
        assert_eq!(fs::read_to_string(&path).unwrap(), "tacita-set-size-v1 64\n");
        fs::write(&path, "tacita-set").unwrap();
        assert_eq!(size("a", "other", 0), None);
    }

    #[test]
    fn a_host_is_known_by_its_name_and_port_or_by_its_key() {
        let directory = tempfile::tempdir().unwrap();
        let memory = Memory(directory.path().into());
        let at = |port| Config::parse("ssh".as_ref(), &format!("hostname h\nport {port}"));
        memory.keep_host(&at(22), &[0; 32]).unwrap();
        assert_eq!([22, 23].map(|port| memory.knows_name(&at(port)).unwrap()), [true, false]);
        assert_eq!([0, 1].map(|byte| memory.knows_key("any", &[byte; 32]).unwrap()), [true, false]);
    }
}
