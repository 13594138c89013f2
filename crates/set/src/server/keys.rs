//! The server's keys, and the ids under which their answers are counted.

use std::sync::Arc;

use base16ct::lower::encode_string as hex;
use ovuf::{Function, PrivateKey, Request};

use super::watched::Readable;
use crate::event::Content;
use crate::keys::KeyRing;
use crate::labels;

/// A mirror has none.
#[derive(Clone, Default)]
pub(super) struct Keys {
    /// For each line of the ring, its key of each function.
    private: Arc<Vec<PrivateKey>>,
    /// One for each of those, oldest first.
    pub(super) ids: Arc<[KeyId]>,
    lines: usize,
}

/// A hash of a public key, in hex.
pub(super) type KeyId = Arc<str>;

impl Keys {
    pub(super) fn new(ring: &KeyRing) -> Self {
        let id = |key: &PrivateKey| {
            let mut hash = labels::transcript();
            hash.absorb(labels::KEY, &key.public_key().to_bytes());
            hex(&hash.digest(labels::ID)[..16]).into()
        };
        // Sized once, so that no key is left behind by a move.
        let mut keys = Vec::with_capacity(Function::ALL.len() * ring.keys().len());
        for key in ring.keys() {
            keys.extend(
                Function::ALL.iter().filter_map(|&function| key.for_function(function).ok()),
            );
        }
        Self { ids: keys.iter().map(id).collect(), private: keys.into(), lines: ring.keys().len() }
    }

    pub(super) fn find(&self, request: &Request) -> Option<(&PrivateKey, &KeyId)> {
        self.private.iter().zip(&*self.ids).find(|(key, _)| request.is_for(key.public_key()))
    }
}

impl Readable for Keys {
    fn content(&self) -> Content {
        Content::Keys(self.lines)
    }
}
