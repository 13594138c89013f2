//! The key that clients pin.

use alloc::string::String;
use core::fmt;
use core::str::FromStr;

use ovuf::set::{Manifest, VerifyingKey};

use super::text;
use crate::error::{Error, ErrorKind, KeyKind, Result};

/// The contents of `key.pub`. It verifies all of a publisher's sets, and outlives rotations.
///
/// # Security
/// Get it from the publisher by a way that you trust, and never from the host of the set.
///
/// ```
/// use tacita_set::keys::PublisherKey;
///
/// let line = "tacita-set-public-key YgHqSmxj4pxSCr71UHsTLsX5lUd2rr6+e5JCHuppFEbSLA==";
/// assert_eq!(line.parse::<PublisherKey>()?.to_string(), line);
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublisherKey(VerifyingKey);

impl PublisherKey {
    /// Reads a file's text, in UTF-8 or in what its byte-order mark says.
    ///
    /// # Errors
    /// If it holds anything but one public key and comments.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self> {
        Self::from_utf8(&text::from_file(contents))
    }

    fn from_utf8(text: &[u8]) -> Result<Self> {
        text::parse_only(text, KeyKind::Public, VerifyingKey::from_bytes).map(Self)
    }

    /// The key, as [`Manifest::from_bytes`] takes it.
    #[must_use]
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.0
    }

    pub(crate) fn open(&self, manifest: &[u8]) -> Result<Manifest, ErrorKind> {
        Manifest::from_bytes(manifest, &self.0).map_err(ErrorKind::NotSigned)
    }
}

impl From<VerifyingKey> for PublisherKey {
    fn from(key: VerifyingKey) -> Self {
        Self(key)
    }
}

impl FromStr for PublisherKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A string needs no decoder, whose tables would be a fifth of a browser's download.
        Self::from_utf8(text.trim_start_matches('\u{feff}').as_bytes())
    }
}

/// Its line in `key.pub`.
impl fmt::Display for PublisherKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = text::line(KeyKind::Public, &self.0.to_bytes());
        f.write_str(String::from_utf8_lossy(&line).trim_end())
    }
}
