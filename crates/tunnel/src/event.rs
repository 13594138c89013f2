//! What a tunnel's end has to tell its operator.

use std::io;

use kemtls_ss::{Mode, Peer, PublicKey};

use crate::{Address, Error};

/// Something that has happened. Each `from` is the address of whoever connected.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields' names say all")]
pub enum Event<'a> {
    /// A handshake is over.
    Opened { from: &'a str, mode: Mode, peer: Option<&'a Peer> },
    /// A connection has failed.
    Failed { from: &'a str, error: &'a Error },
    /// Files have been read again, and are in force.
    Reloaded(Content),
    /// They cannot be used, so the earlier settings stay.
    NotReloaded { content: Content, cause: &'a str },
    /// So many other replicas are linked now.
    Links(usize),
    /// A link to another replica has failed, or cannot be made.
    Unlinked { other: &'a str, error: &'a io::Error },
    /// A follower starts without the source's keys.
    NoKeysFrom(&'a Address),
    /// It will try again shortly.
    CannotAccept(&'a io::Error),
    /// It has stopped listening, with so many connections open.
    Stopping(usize),
}

/// Files that are read together. A fault in one group holds no other up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// This side's keys and certificates.
    Identity,
    /// Whom it trusts, and their revocation lists.
    Trust,
}

impl Content {
    /// A word for scripts and metrics.
    #[must_use]
    pub fn code(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Trust => "trust",
        }
    }
}

/// The SHA-256 of a key's `SubjectPublicKeyInfo`, in hex.
#[must_use]
pub fn fingerprint(key: &PublicKey) -> String {
    base16ct::lower::encode_string(&key.id())
}

/// A word for scripts and metrics.
#[must_use]
pub fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Matching => "matching",
        Mode::Retry => "retry",
        _ => "full",
    }
}
