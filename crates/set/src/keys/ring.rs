//! The keys that evaluate the function.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use ovuf::{Function, PrivateKey, PublicKey};

use super::text;
use crate::error::{ErrorKind, KeyKind, Result};

/// The contents of `key`: every key that the publisher still answers for. There is at least one.
///
/// Clones share the keys, which are wiped when the last is dropped.
#[derive(Clone)]
pub struct KeyRing(Arc<Vec<PrivateKey>>);

impl KeyRing {
    /// Reads a file's text, in UTF-8 or in what its byte-order mark says.
    ///
    /// # Errors
    /// If it holds no private key, or anything else but comments.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self> {
        Ok(Self(
            text::parse(&text::from_file(contents), KeyKind::Private, PrivateKey::from_bytes)?
                .into(),
        ))
    }

    /// The keys, oldest first. Each also stands for [the one derived from it](PrivateKey::for_function).
    #[must_use]
    pub fn keys(&self) -> &[PrivateKey] {
        &self.0
    }

    pub(crate) fn newest(&self, function: Function) -> Result<PrivateKey> {
        let newest = self.0.last().ok_or(ErrorKind::NoKey)?;
        Ok(newest.for_function(function).or(Err(ErrorKind::KeyMissing))?)
    }

    pub(crate) fn key_for(&self, public: &PublicKey) -> Result<PrivateKey> {
        let mut keys = self.0.iter().filter_map(|key| key.for_function(public.function()).ok());
        Ok(keys.find(|key| key.public_key() == public).ok_or(ErrorKind::KeyMissing)?)
    }
}

impl fmt::Debug for KeyRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KeyRing(..)")
    }
}
