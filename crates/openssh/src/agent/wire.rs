//! The agent's messages.

use mkem::{PublicKey, SharedSecret};
use tacita_core::Secret;
use tacita_core::codec::{DecodeError, Header, Reader, Writer};
use tacita_ssh_auth::MAX_CLIENT_KEYS;

const REQUEST: Header = Header { kind: 0x40, version: 1 };
const REPLY: Header = Header { kind: 0x41, version: 1 };

/// A key that the agent holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldKey {
    /// Its public half.
    pub key: PublicKey,
    /// What it was added as: its file's path, or the comment that `ssh-add` gave.
    pub name: String,
    /// The SHA-256 of its file, by which a client knows a locked file for a key that it need not unlock. It is zero
    /// for a key from `ssh-add`.
    pub(crate) file_hash: [u8; 32],
}

pub(super) enum Request<'a> {
    Add { name: &'a str, file: &'a [u8], passphrase: &'a [u8] },
    List,
    Decapsulate { keys: Vec<PublicKey>, ciphertext: &'a [u8], context: &'a [u8] },
    Stop,
}

pub(super) enum Reply {
    Done,
    Keys(Vec<HeldKey>),
    Secrets(Vec<Option<SharedSecret>>),
    Refused(String),
}

impl<'a> Request<'a> {
    pub(super) fn from_bytes(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Reader::exact(bytes, |r| {
            r.header(REQUEST)?;
            Ok(match r.array()? {
                [0] => Self::Add { name: text(r)?, file: r.string()?, passphrase: r.string()? },
                [1] => Self::List,
                [2] => Self::Decapsulate {
                    keys: list(r, key)?,
                    ciphertext: r.string()?,
                    context: r.string()?,
                },
                [3] => Self::Stop,
                _ => return Err(DecodeError::InvalidField("operation")),
            })
        })
    }

    pub(super) fn to_bytes(&self) -> Secret<Vec<u8>> {
        let (operation, count, strings) = match self {
            Self::Add { name, file, passphrase } => {
                (0, None, vec![name.as_bytes(), file, passphrase])
            }
            Self::List => (1, None, vec![]),
            Self::Decapsulate { keys, ciphertext, context } => (
                2,
                Some(keys.len()),
                keys.iter().map(PublicKey::as_blob).chain([*ciphertext, context]).collect(),
            ),
            Self::Stop => (3, None, vec![]),
        };
        encode(REQUEST, operation, count, &strings)
    }
}

impl Reply {
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let hash = |bytes: &[u8]| bytes.try_into().or(Err(DecodeError::InvalidField("length")));
        Reader::exact(bytes, |r| {
            r.header(REPLY)?;
            Ok(match r.array()? {
                [0] => Self::Done,
                [1] => Self::Keys(list(r, |r| {
                    Ok(HeldKey {
                        key: key(r)?,
                        name: text(r)?.into(),
                        file_hash: hash(r.string()?)?,
                    })
                })?),
                [2] => Self::Secrets(list(r, |r| match r.string()? {
                    [] => Ok(None),
                    secret => hash(secret).map(SharedSecret::from_bytes).map(Some),
                })?),
                [3] => Self::Refused(text(r)?.into()),
                _ => return Err(DecodeError::InvalidField("operation")),
            })
        })
    }

    pub(super) fn to_bytes(&self) -> Secret<Vec<u8>> {
        let (operation, count, strings) = match self {
            Self::Done => (0, None, vec![]),
            Self::Keys(keys) => {
                let fields = keys
                    .iter()
                    .flat_map(|held| [held.key.as_blob(), held.name.as_bytes(), &held.file_hash]);
                (1, Some(keys.len()), fields.collect())
            }
            Self::Secrets(secrets) => (
                2,
                Some(secrets.len()),
                secrets
                    .iter()
                    .map(|secret| secret.as_ref().map_or(&[][..], AsRef::as_ref))
                    .collect(),
            ),
            Self::Refused(reason) => (3, None, vec![reason.as_bytes()]),
        };
        encode(REPLY, operation, count, &strings)
    }
}

/// Every message is an operation, a count if it has a list, and strings. It is sized once, so that it
/// leaves no copy behind.
fn encode(
    header: Header,
    operation: u8,
    count: Option<usize>,
    strings: &[&[u8]],
) -> Secret<Vec<u8>> {
    let mut writer =
        Writer::with_capacity(7 + strings.iter().map(|string| 4 + string.len()).sum::<usize>());
    writer.bytes(&[header.kind, header.version, operation]);
    if let Some(count) = count {
        writer.count(count);
    }
    Secret::new(strings.iter().fold(&mut writer, |writer, string| writer.string(string)).finish())
}

fn list<'a, T>(
    reader: &mut Reader<'a>,
    read: impl Fn(&mut Reader<'a>) -> Result<T, DecodeError>,
) -> Result<Vec<T>, DecodeError> {
    (0..reader.count(MAX_CLIENT_KEYS)?).map(|_| read(reader)).collect()
}

fn key(reader: &mut Reader<'_>) -> Result<PublicKey, DecodeError> {
    PublicKey::from_blob(reader.string()?).or(Err(DecodeError::InvalidField("key")))
}

fn text<'a>(reader: &mut Reader<'a>) -> Result<&'a str, DecodeError> {
    str::from_utf8(reader.string()?).or(Err(DecodeError::InvalidField("text")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &[u8] = b"\0\0\0\x0bssh-ed25519\0\0\0\x20Xfffffffffffffffffffffffffffffff";

    /// An agent may be older or newer than its client. A change here needs a new version of the format.
    #[test]
    fn the_format_is_frozen() {
        let key = PublicKey::from_blob(KEY).unwrap();
        let one_key = [b"\0\0\0\x01\0\0\0\x33", KEY].concat();
        let requests = [
            (
                Request::Add { name: "n", file: b"f", passphrase: b"p" },
                b"\x40\x01\0\0\0\0\x01n\0\0\0\x01f\0\0\0\x01p".to_vec(),
            ),
            (Request::List, b"\x40\x01\x01".into()),
            (
                Request::Decapsulate { keys: vec![key.clone()], ciphertext: b"c", context: b"" },
                [b"\x40\x01\x02", &*one_key, b"\0\0\0\x01c\0\0\0\0"].concat(),
            ),
            (Request::Stop, b"\x40\x01\x03".into()),
        ];
        for (request, frozen) in requests {
            assert_eq!(*request.to_bytes(), frozen);
            assert_eq!(*Request::from_bytes(&frozen).unwrap().to_bytes(), frozen);
        }
        let replies = [
            (Reply::Done, b"\x41\x01\0".to_vec()),
            (
                Reply::Keys(vec![HeldKey { key, name: "n".into(), file_hash: [7; 32] }]),
                [b"\x41\x01\x01", &*one_key, b"\0\0\0\x01n\0\0\0\x20", &[7; 32]].concat(),
            ),
            (
                Reply::Secrets(vec![None, Some(SharedSecret::from_bytes([7; 32]))]),
                [&b"\x41\x01\x02\0\0\0\x02\0\0\0\0\0\0\0\x20"[..], &[7; 32]].concat(),
            ),
            (Reply::Refused("no".into()), b"\x41\x01\x03\0\0\0\x02no".into()),
        ];
        for (reply, frozen) in replies {
            assert_eq!(*reply.to_bytes(), frozen);
            assert_eq!(*Reply::from_bytes(&frozen).unwrap().to_bytes(), frozen);
        }
    }
}
