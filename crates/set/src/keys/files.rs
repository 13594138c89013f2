//! Key files on disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ovuf::PrivateKey;
use ovuf::set::SigningKey;
use tacita_core::Secret;
use tacita_system::files::{self, Readers, cannot_write};

use super::public::PublisherKey;
use super::ring::KeyRing;
use super::text::{self, MAX_FILE_LEN, line};
use crate::error::{Error, KeyKind, Result};
use crate::event::Observer;
use crate::system;

/// What [`generate`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyFiles {
    /// The file for query servers.
    pub ring: PathBuf,
    /// The file for the publisher alone.
    pub signing: PathBuf,
    /// The file for clients.
    pub public: PathBuf,
    /// The key in that file.
    pub publisher: PublisherKey,
}

/// Makes a publisher's keys, in `path` and in the same with `.sign` and `.pub` added.
///
/// On Unix, only their owner can read the first two. Elsewhere, choose a private directory.
///
/// ```
/// use tacita_set::keys::{self, PublisherKey};
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("key");
/// let files = keys::generate(&path)?;
/// assert_eq!(PublisherKey::read(&files.public)?, files.publisher);
/// assert!(keys::generate(&path).is_err());
/// # Ok::<(), tacita_set::Error>(())
/// ```
///
/// # Errors
/// [`ErrorKind::Io`](crate::ErrorKind::Io) if any of the three exists or cannot be written. None is
/// written then.
pub fn generate(path: impl AsRef<Path>) -> Result<KeyFiles> {
    generate_at(path.as_ref())
}

fn generate_at(path: &Path) -> Result<KeyFiles> {
    let rng = &mut system::rng()?;
    let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
    let (signing, public) = (signing_path(path), files::with_suffix(path, ".pub"));
    files::create_all(&[
        (path, &line(KeyKind::Private, &key.to_bytes()), Readers::Owner),
        (&signing, &line(KeyKind::Signing, &signer.to_bytes()), Readers::Owner),
        (&public, &line(KeyKind::Public, &signer.verifying_key().to_bytes()), Readers::Anyone),
    ])?;
    Ok(KeyFiles { ring: path.into(), signing, public, publisher: signer.verifying_key().into() })
}

impl PublisherKey {
    /// Reads `key.pub`.
    ///
    /// # Errors
    /// If it cannot be read, or holds anything but one public key and comments.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read(path.as_ref(), Self::from_file_contents)
    }
}

impl KeyRing {
    /// Reads `key`.
    ///
    /// # Errors
    /// If it cannot be read, or holds no private key, or anything else but comments.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read(path.as_ref(), Self::from_file_contents)
    }
}

/// The signing key that is beside a ring.
pub(crate) fn signer(ring: &Path) -> Result<SigningKey> {
    read(&signing_path(ring), |file| {
        text::parse_only(&text::from_file(file), KeyKind::Signing, SigningKey::from_bytes)
    })
}

/// A ring that is known to take one more key. It grows in place, so that no kill leaves a copy of it.
pub(crate) struct OpenRing<'a> {
    path: &'a Path,
    key: &'a PrivateKey,
}

impl<'a> OpenRing<'a> {
    pub(crate) fn new(path: &'a Path, key: &'a PrivateKey) -> Result<Self> {
        let ring = Self { path, key };
        ring.addition()?;
        ring.open()?;
        Ok(ring)
    }

    /// Opens the file anew: an editor may have put another in its place while the set was built.
    pub(crate) fn append(self, observer: &Observer) -> Result<()> {
        // Two sets may share the ring.
        let _lock = observer.lock(&signing_path(self.path))?;
        let mut file = self.open()?;
        let (addition, len) = (self.addition()?, file.metadata()?.len());
        let written = file.write_all(&addition).and_then(|()| file.sync_all());
        Ok(written.inspect_err(|_| _ = file.set_len(len)).map_err(cannot_write(self.path))?)
    }

    fn open(&self) -> io::Result<File> {
        File::options().append(true).open(self.path).map_err(cannot_write(self.path))
    }

    /// What adds the key to the file as it is now.
    fn addition(&self) -> Result<Secret<Vec<u8>>> {
        read(self.path, |old| {
            let line_end: &[u8] = if old.ends_with(b"\n") { b"" } else { b"\n" };
            let line = line(KeyKind::Private, &self.key.to_bytes());
            let addition = Secret::new([line_end, &line].concat());
            let new = Secret::new([old, &addition].concat());
            if new.len() > MAX_FILE_LEN {
                return Err(Error::malformed("it is full: delete its first lines"));
            }
            let count = |file| KeyRing::from_file_contents(file).map(|ring| ring.keys().len());
            if count(&new).ok() != Some(count(old)? + 1) {
                return Err(Error::malformed(
                    "it cannot take another line: save it as UTF-8, with LF or CRLF",
                ));
            }
            Ok(addition)
        })
    }
}

fn signing_path(ring: &Path) -> PathBuf {
    files::with_suffix(ring, ".sign")
}

fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    parse(&files::read(path, MAX_FILE_LEN)?).map_err(|error| error.at(path.display()))
}
