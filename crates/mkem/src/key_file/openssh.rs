//! OpenSSH's own format, as in its `PROTOCOL.key`.

use alloc::vec;
use alloc::vec::Vec;

use ssh_cipher::{Cipher, Tag};
use tacita_core::Secret;
use tacita_core::codec::Reader;

use super::invalid;
use crate::curve::Curve;
use crate::error::printable;
use crate::public_key::read_integer;
use crate::{Error, KeyType, PrivateKey, PublicKey, rsa};

const MAGIC: &[u8; 15] = b"openssh-key-v1\0";

/// About a minute's work. `ssh-keygen` uses 16 or 24, and the cautious ask it for 100.
const MAX_BCRYPT_ROUNDS: u32 = 10_000;

pub(super) fn read(contents: &[u8], passphrase: Option<&[u8]>) -> Result<PrivateKey, Error> {
    Reader::exact(contents, |r| {
        if r.array()? != MAGIC {
            return Err(invalid("header"));
        }
        let (cipher, kdf, kdf_options) = (r.string()?, r.string()?, r.string()?);
        if r.u32()? != 1 {
            return Err(invalid("number of keys"));
        }
        // This comes first, so that nobody is asked to unlock a key that cannot be used.
        let public = PublicKey::from_blob(r.string()?)?;
        let mut private = Secret::new(r.string()?.to_vec());

        let cipher = (str::from_utf8(cipher).ok().and_then(|name| Cipher::new(name).ok()))
            .ok_or_else(|| Error::UnsupportedEncryption(printable(cipher)))?;
        let tag = cipher.has_tag().then(|| r.array().map(|&tag| Tag::from(tag))).transpose()?;
        if let Some((key_len, iv_len)) = cipher.key_and_iv_size() {
            if !private.len().is_multiple_of(cipher.block_size()) {
                return Err(invalid("length"));
            }
            // OpenSSH derives two ChaCha20 keys and no IV. The second key is only for packet lengths.
            let is_chacha = cipher == Cipher::ChaCha20Poly1305;
            let len = if is_chacha { 2 * key_len } else { key_len + iv_len };
            let material = derive(kdf, kdf_options, passphrase, len)?;
            let (key, iv) = material.split_at(key_len);
            let iv = if is_chacha { &[0; 8] } else { iv };
            cipher.decrypt(key, iv, &mut private, tag).or(Err(Error::WrongPassphrase))?;
        }

        Reader::exact(&private, |r| {
            if r.u32()? != r.u32()? {
                return Err(if cipher.is_some() {
                    Error::WrongPassphrase
                } else {
                    invalid("checksum")
                });
            }
            let key = read_key(r)?.matching(&public)?;
            let _comment = r.string()?;
            // Any length will do: PuTTYgen adds a whole block where OpenSSH adds none.
            if !r
                .rest()
                .iter()
                .zip(1..)
                .all(|(&byte, count): (_, usize)| usize::from(byte) == count)
            {
                return Err(invalid("padding"));
            }
            Ok(key)
        })
    })
}

fn derive(
    kdf: &[u8],
    options: &[u8],
    passphrase: Option<&[u8]>,
    len: usize,
) -> Result<Secret<Vec<u8>>, Error> {
    if kdf != b"bcrypt" {
        return Err(Error::UnsupportedEncryption(printable(kdf)));
    }
    let (salt, rounds) = Reader::exact(options, |r| Ok::<_, Error>((r.string()?, r.u32()?)))?;
    if rounds > MAX_BCRYPT_ROUNDS {
        return Err(Error::KeyFileLimit("10,000 bcrypt rounds"));
    }
    let passphrase = passphrase.ok_or(Error::PassphraseRequired)?;
    if passphrase.is_empty() {
        return Err(Error::WrongPassphrase);
    }
    let mut material = Secret::new(vec![0; len]);
    bcrypt_pbkdf::bcrypt_pbkdf(passphrase, salt, rounds, &mut material)
        .or(Err(invalid("salt or round count")))?;
    Ok(material)
}

fn read_key(r: &mut Reader<'_>) -> Result<PrivateKey, Error> {
    match KeyType::from_name(r.string()?)?.curve() {
        Some(Curve::Ed25519) => {
            let _point = r.string()?;
            PrivateKey::ed25519(r.string()?.first_chunk().ok_or(invalid("length"))?)
        }
        Some(Curve::Nist(curve)) => {
            let (_curve_name, _point) = (r.string()?, r.string()?);
            PrivateKey::ecdsa(curve, read_integer(r)?)
        }
        None => {
            let public = rsa::PublicKey::new(read_integer(r)?, read_integer(r)?)?;
            let (d, _coefficient) = (read_integer(r)?, r.string()?);
            let primes = [read_integer(r)?, read_integer(r)?];
            rsa::PrivateKey::new(public, d, &primes).map(PrivateKey::rsa)
        }
    }
}
