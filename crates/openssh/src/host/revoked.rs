//! sshd's `RevokedKeys`: a list of public keys, or a KRL as in OpenSSH's `PROTOCOL.krl`.

use std::path::Path;

use mkem::PublicKey;
use sha1::{Digest, Sha1};
use tacita_core::Secret;
use tacita_core::codec::{DecodeError, Reader};
use tacita_core::ct::{self, Block};

use crate::authorized_keys::key_id;
use crate::error::Context;
use crate::{AuthorizedKeys, Error, system};

const KRL_MAGIC: &[u8] = b"SSHKRL\n\0";

const CERTIFICATES: u8 = 1;
const KEYS: u8 = 2;
const SHA1_HASHES: u8 = 3;
const SIGNATURE: u8 = 4;
const SHA256_HASHES: u8 = 5;
const EXTENSION: u8 = 255;

#[derive(Default)]
struct Revoked {
    sha256: Vec<Block>,
    sha1: Vec<Block>,
}

/// For each key, whether the file revokes it. As in sshd, a file that cannot be read admits nobody.
pub(super) fn find(path: &Path, keys: &[&PublicKey]) -> Result<Vec<bool>, Error> {
    let (contents, _) = system::read(path, AuthorizedKeys::MAX_LEN).at(path)?;
    let revoked = match contents.strip_prefix(KRL_MAGIC) {
        Some(krl) => read_krl(krl).map_err(|error| format!("the KRL is malformed: {error}")),
        None => read_list(&contents),
    };
    let revoked =
        revoked.map_err(|error| Error::local(format_args!("{}: {error}", path.display())))?;

    // The keys are secrets, so each is compared with the whole list.
    let is_among = |list: &[Block], id: Secret<Block>| {
        list.iter().fold(ct::Mask::FALSE, |found, entry| found | ct::Mask::equal(entry, &id))
    };
    let is_revoked = |key: &&PublicKey| {
        let sha1 = Secret::new(sha1_block(&Sha1::digest(key.as_blob()).into()));
        // Which lines are skipped is public.
        (is_among(&revoked.sha256, Secret::new(key_id(key))) | is_among(&revoked.sha1, sha1))
            .declassify()
    };
    Ok(keys.iter().map(is_revoked).collect())
}

fn read_list(contents: &[u8]) -> Result<Revoked, String> {
    let mut revoked = Revoked::default();
    for (number, line) in (1..).zip(contents.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)) {
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        // A certificate's line revokes its key too, so that is not a type to pass over.
        match PublicKey::from_openssh(line) {
            Ok(key) => revoked.sha256.push(key_id(&key)),
            Err(mkem::Error::RsaSize(_)) => {}
            Err(mkem::Error::UnsupportedKeyType(name))
                if name == "ssh-dss" || name.starts_with("sk-") => {}
            Err(_) => match certified_key(line) {
                Some(key) => revoked.sha256.push(key_id(&key)),
                None => return Err(format!("line {number} is not a public key")),
            },
        }
    }
    Ok(revoked)
}

/// A certificate holds a nonce, and then its key's own fields.
fn certified_key(line: &[u8]) -> Option<PublicKey> {
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let name = words.next()?.strip_suffix(b"-cert-v01@openssh.com")?;
    let blob = Reader::exact(&crate::carrier::decode(words.next()?).ok()?, |r| {
        let (_name, _nonce) = (r.string()?, r.string()?);
        let mut blob = tacita_core::codec::Writer::default();
        blob.string(name).string(r.string()?);
        if name != b"ssh-ed25519" {
            blob.string(r.string()?);
        }
        r.rest();
        Ok::<_, DecodeError>(blob.finish())
    });
    PublicKey::from_blob(&blob.ok()?).ok()
}

fn read_krl(krl: &[u8]) -> Result<Revoked, DecodeError> {
    let mut revoked = Revoked::default();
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
        Ok(revoked)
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
