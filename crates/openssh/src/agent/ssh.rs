//! The little of the ssh-agent protocol that is needed to stand in front of one.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use mkem::{PrivateKey, PublicKey};
use tacita_core::codec::{DecodeError, Reader};

use crate::socket;

/// OpenSSH's own limit.
pub(super) const MAX_MESSAGE_LEN: usize = 256 << 10;

pub(super) const FAILURE: &[u8] = &[5];
pub(super) const SUCCESS: &[u8] = &[6];
const REQUEST_IDENTITIES: u8 = 11;
const IDENTITIES_ANSWER: u8 = 12;
const ADD_IDENTITY: u8 = 17;
const REMOVE_IDENTITY: u8 = 18;
const REMOVE_ALL_IDENTITIES: u8 = 19;
const LOCK: u8 = 22;
const UNLOCK: u8 = 23;
const ADD_ID_CONSTRAINED: u8 = 25;
const ADD_SMARTCARD_KEY_CONSTRAINED: u8 = 26;
const EXTENSION: u8 = 27;
const CONSTRAIN_LIFETIME: u8 = 1;

/// A request that changes what may be done with keys.
pub(super) enum Change {
    Add {
        key: Box<PrivateKey>,
        comment: String,
    },
    /// A key is removed, or added for some hosts only or to be confirmed at each use. A private login could keep
    /// to neither.
    Withdraw(PublicKey),
    RemoveAll,
    Lock,
    Unlock,
}

impl Change {
    /// `None` for any other request, and for a key that cannot take part.
    pub(super) fn parse(request: &[u8]) -> Option<Self> {
        match request.split_first()? {
            (&(ADD_IDENTITY | ADD_ID_CONSTRAINED), fields) => {
                let (key, rest) = PrivateKey::from_ssh_fields(fields).ok()?;
                let split = Reader::exact(rest, |r| Ok::<_, DecodeError>((r.string()?, r.rest())));
                let (comment, constraints) = split.ok()?;
                Some(match constraints {
                    [] | [CONSTRAIN_LIFETIME, _, _, _, _] => Self::Add {
                        key: key.into(),
                        comment: String::from_utf8_lossy(comment).into(),
                    },
                    _ => Self::Withdraw(key.public_key().clone()),
                })
            }
            (&REMOVE_IDENTITY, fields) => {
                PublicKey::from_blob(Reader::exact(fields, Reader::string).ok()?)
                    .ok()
                    .map(Self::Withdraw)
            }
            (&REMOVE_ALL_IDENTITIES, _) => Some(Self::RemoveAll),
            (&LOCK, _) => Some(Self::Lock),
            (&UNLOCK, _) => Some(Self::Unlock),
            _ => None,
        }
    }
}

/// Whether it asks to add, remove or lock keys, of any type.
pub(super) fn is_change(request: &[u8]) -> bool {
    matches!(
        request,
        [ADD_IDENTITY..=UNLOCK | ADD_ID_CONSTRAINED | ADD_SMARTCARD_KEY_CONSTRAINED, ..]
    )
}

/// From 8.9, ssh sends this first on each connection that it forwards.
pub(super) fn is_session_bind(request: &[u8]) -> bool {
    matches!(request, [EXTENSION, _, _, _, _, name @ ..] if name.starts_with(b"session-bind@openssh.com"))
}

/// An entry for each key that the agent at `path` lists: `None` if its type cannot take part.
pub(crate) fn list(path: &Path) -> io::Result<Vec<Option<PublicKey>>> {
    let stream = UnixStream::connect(path)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    socket::send(&stream, &[REQUEST_IDENTITIES])?;
    read_list(&socket::receive_up_to(&stream, MAX_MESSAGE_LEN)?).map_err(io::Error::other)
}

pub(super) fn read_list(reply: &[u8]) -> Result<Vec<Option<PublicKey>>, DecodeError> {
    Reader::exact(reply, |r| {
        if r.array()? != &[IDENTITIES_ANSWER] {
            return Err(DecodeError::InvalidField("type"));
        }
        let entries = (0..r.u32()?).map(|_| {
            let (blob, _comment) = (r.string()?, r.string()?);
            Ok(PublicKey::from_blob(blob).ok())
        });
        entries.collect()
    })
}
