//! The server's keys, and the ids under which their answers are counted.

use std::sync::Arc;

use base16ct::lower::encode_string as hex;
use ovuf::{PrivateKey, Request};

use super::watched::Readable;
use crate::event::Content;
use crate::keys::KeyRing;
use crate::labels;

#[derive(Clone)]
pub(super) struct Keys {
    ring: KeyRing,
    /// One for each key, oldest first.
    pub(super) ids: Arc<[KeyId]>,
}

/// A hash of a public key, in hex.
pub(super) type KeyId = Arc<str>;

impl Keys {
    pub(super) fn new(ring: KeyRing) -> Self {
        let id = |key: &PrivateKey| {
            let mut hash = labels::transcript();
            hash.absorb(labels::KEY, &key.public_key().to_bytes());
            hex(&hash.digest(labels::ID)[..16]).into()
        };
        Self { ids: ring.keys().iter().map(id).collect(), ring }
    }

    pub(super) fn find(&self, request: &Request) -> Option<(&PrivateKey, &KeyId)> {
        self.ring.keys().iter().zip(&*self.ids).find(|(key, _)| request.is_for(key.public_key()))
    }
}

impl Readable for Keys {
    fn content(&self) -> Content {
        Content::Keys(self.ids.len())
    }
}
