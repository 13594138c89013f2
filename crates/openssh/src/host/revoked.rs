//! sshd's `RevokedKeys`: a list of public keys, or a KRL as in OpenSSH's `PROTOCOL.krl`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mkem::PublicKey;
use sha1::{Digest, Sha1};
use tacita_core::Secret;
use tacita_core::codec::{DecodeError, Reader, Writer};
use tacita_core::ct::{self, Block, Mask};

use super::refusal::Refusal;
use crate::authorized_keys::{key_id, starts_with_other_type};
use crate::error::Context;
use crate::{AuthorizedKeys, carrier, system};

const KRL_MAGIC: &[u8] = b"SSHKRL\n\0";

const CERTIFICATES: u8 = 1;
const KEYS: u8 = 2;
const SHA1_HASHES: u8 = 3;
const SIGNATURE: u8 = 4;
const SHA256_HASHES: u8 = 5;
const EXTENSION: u8 = 255;

#[derive(Default)]
pub(crate) struct Revoked {
    sha256: Vec<Block>,
    sha1: Vec<Block>,
}

impl Revoked {
    /// As in sshd, a file that cannot be read must admit nobody.
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self, Refusal> {
        let mut revoked = Self::default();
        for path in paths {
            let (contents, _) = system::read(path, AuthorizedKeys::MAX_LEN).at(path)?;
            match contents.strip_prefix(KRL_MAGIC) {
                Some(krl) => read_krl(krl, &mut revoked)
                    .map_err(|cause| Refusal::InvalidKrl { path: path.clone(), cause })?,
                None => read_list(path, &contents, &mut revoked)?,
            }
        }
        Ok(revoked)
    }

    /// The key is a secret, so it is compared with every entry.
    pub(super) fn contains(&self, key: &PublicKey) -> bool {
        let is_among = |list: &[Block], id: Secret<Block>| {
            list.iter().fold(Mask::FALSE, |found, entry| found | Mask::equal(entry, &id))
        };
        let (sha256, sha1) = (key_id(key), sha1_block(&Sha1::digest(key.as_blob()).into()));
        // Which lines are skipped is public.
        (is_among(&self.sha256, Secret::new(sha256)) | is_among(&self.sha1, Secret::new(sha1)))
            .declassify()
    }

    /// More than [`Self::contains`] takes.
    pub(super) fn lookup_time(&self) -> Duration {
        Duration::from_nanos(5 * (self.sha256.len() + self.sha1.len()) as u64)
    }
}

fn read_list(path: &Path, contents: &[u8], revoked: &mut Revoked) -> Result<(), Refusal> {
    // A lone CR ends a line too, or one comment could hide the whole list.
    let lines = (1..).zip(contents.split(|&byte| byte == b'\n'));
    let lines = lines.flat_map(|(number, line)| {
        line.split(|&byte| byte == b'\r').map(move |line| (number, line.trim_ascii()))
    });
    for (number, line) in lines {
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        // A certificate's line revokes its key too, so that is not a type to pass over.
        match PublicKey::from_openssh(line) {
            Ok(key) => revoked.sha256.push(key_id(&key)),
            Err(mkem::Error::RsaSize(_)) => {}
            Err(_) if starts_with_other_type(line) => {}
            Err(_) => match certified_key(line) {
                Some(key) => revoked.sha256.push(key_id(&key)),
                None => return Err(Refusal::InvalidRevokedKey { path: path.into(), line: number }),
            },
        }
    }
    Ok(())
}

/// A certificate holds a nonce, and then its key's own fields.
fn certified_key(line: &[u8]) -> Option<PublicKey> {
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let name = words.next()?.strip_suffix(b"-cert-v01@openssh.com")?;
    let blob = Reader::exact(&carrier::decode(words.next()?).ok()?, |r| {
        let (_name, _nonce) = (r.string()?, r.string()?);
        let mut blob = Writer::default();
        blob.string(name).string(r.string()?);
        if name != b"ssh-ed25519" {
            blob.string(r.string()?);
        }
        r.rest();
        Ok::<_, DecodeError>(blob.finish())
    });
    PublicKey::from_blob(&blob.ok()?).ok()
}

fn read_krl(krl: &[u8], revoked: &mut Revoked) -> Result<(), DecodeError> {
    let wrong_length = |_| DecodeError::InvalidField("hash length");
    Reader::exact(krl, |r| {
        if r.u32()? != 1 {
            return Err(DecodeError::InvalidField("version"));
        }
        let (_version_date_and_flags, _reserved, _comment) =
            (r.bytes(24)?, r.string()?, r.string()?);
        while !r.is_empty() {
            let (&[kind], section) = (r.array()?, r.string()?);
            match kind {
                CERTIFICATES => {}
                KEYS => revoked.sha256.extend(
                    strings(section)?
                        .into_iter()
                        .flat_map(PublicKey::from_blob)
                        .map(|key| key_id(&key)),
                ),
                SHA1_HASHES => {
                    for hash in strings(section)? {
                        revoked.sha1.push(sha1_block(hash.try_into().map_err(wrong_length)?));
                    }
                }
                SHA256_HASHES => {
                    for hash in strings(section)? {
                        revoked.sha256.push(ct::to_block(hash.try_into().map_err(wrong_length)?));
                    }
                }
                SIGNATURE => _ = r.string()?,
                EXTENSION
                    if Reader::exact(section, |r| {
                        Ok::<_, DecodeError>((r.string()?, r.array()?, r.string()?))
                    })?
                    .1 == &[0] => {}
                _ => return Err(DecodeError::InvalidField("section")),
            }
        }
        Ok(())
    })
}

fn strings(section: &[u8]) -> Result<Vec<&[u8]>, DecodeError> {
    Reader::exact(section, |r| {
        let mut strings = Vec::new();
        while !r.is_empty() {
            strings.push(r.string()?);
        }
        Ok(strings)
    })
}

fn sha1_block(hash: &[u8; 20]) -> Block {
    ct::to_block(&std::array::from_fn(|i| hash.get(i).copied().unwrap_or(0)))
}
