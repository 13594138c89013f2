//! PuTTY's `.ppk` format, versions 2 and 3, as in appendix C of its manual.

use alloc::vec;
use alloc::vec::Vec;

use argon2::{Algorithm, Argon2, Params, Version};
use hmac::{Hmac, KeyInit, Mac};
use sha1::{Digest, Sha1};
use sha2::Sha256;
use ssh_cipher::Cipher;
use tacita_core::codec::{Reader, Writer};
use tacita_core::{Secret, pem};

use super::{decode_hex, invalid, lines};
use crate::error::printable;
use crate::public_key::{Material, read_integer};
use crate::{DecodeError, Error, PrivateKey, PublicKey, rsa};

pub(super) const MAGIC: &[u8] = b"PuTTY-User-Key-File-";

/// In KiB. PuTTYgen uses 8 MiB, and a few dozen passes over it.
const MAX_ARGON2_MEMORY: u32 = 1 << 20;
const MAX_ARGON2_WORK: u64 = 1 << 25;

pub(super) fn read(text: &[u8], passphrase: Option<&[u8]>) -> Result<PrivateKey, Error> {
    let mut fields = Fields(lines(text));
    let (version, algorithm) = match fields.line()?.trim_ascii_end().strip_prefix(MAGIC) {
        Some([digit @ b'0'..=b'9', b':', b' ', algorithm @ ..]) => (digit - b'0', algorithm),
        _ => return Err(invalid("header")),
    };
    if !matches!(version, 2 | 3) {
        return Err(DecodeError::UnknownVersion(version).into());
    }
    let (encryption, comment) = (fields.text("Encryption")?, fields.untrimmed("Comment")?);
    let public_blob = fields.blob("Public-Lines")?;
    let public = PublicKey::from_blob(&public_blob)?;
    let encrypted = match encryption {
        b"none" => false,
        b"aes256-cbc" => true,
        other => return Err(Error::UnsupportedEncryption(printable(other))),
    };
    let argon2 = (encrypted && version == 3).then(|| fields.argon2()).transpose()?;
    let mut private = fields.blob("Private-Lines")?;
    let mac = decode_hex(fields.text("Private-MAC")?, "MAC")?;

    let passphrase = if encrypted { passphrase.ok_or(Error::PassphraseRequired)? } else { b"" };
    let material = match argon2 {
        Some((argon2, salt)) => derive_v3(&argon2, &salt, passphrase)?,
        None if version == 3 => Secret::new(vec![0; 48]),
        None => derive_v2(passphrase),
    };
    let (key, rest) = material.split_at(32);
    let (iv, mac_key) = rest.split_at(16);
    if encrypted {
        Cipher::Aes256Cbc.decrypt(key, iv, &mut private, None).or(Err(invalid("length")))?;
    }

    let verify =
        if version == 3 { is_authentic::<Hmac<Sha256>> } else { is_authentic::<Hmac<Sha1>> };
    // Blanks at the end of the comment may be the user's, or may have come from a copy and paste.
    let covered = |comment| [algorithm, encryption, comment, &public_blob, &private];
    if ![comment, comment.trim_ascii_end()].iter().any(|c| verify(mac_key, &covered(c), &mac)) {
        return Err(if encrypted { Error::WrongPassphrase } else { invalid("MAC") });
    }
    Reader::exact(&private, |r| {
        let key = read_key(r, &public)?;
        let _padding = r.rest();
        key.matching(&public)
    })
}

fn read_key(r: &mut Reader<'_>, public: &PublicKey) -> Result<PrivateKey, Error> {
    match &public.material {
        // PuTTY takes the seed for a little-endian number, and some versions drop its high zeros.
        Material::Ed25519(_) => {
            let (stored, mut seed) = (r.string()?, Secret::new([0; 32]));
            seed.get_mut(..stored.len()).ok_or(invalid("length"))?.copy_from_slice(stored);
            PrivateKey::ed25519(&seed)
        }
        Material::Ecdsa(curve, _) => PrivateKey::ecdsa(*curve, read_integer(r)?),
        Material::Rsa(public) => {
            let (d, primes) = (read_integer(r)?, [read_integer(r)?, read_integer(r)?]);
            rsa::PrivateKey::new(public.clone(), d, &primes).map(PrivateKey::rsa)
        }
    }
}

/// The cipher's key, its IV, and the MAC's key.
fn derive_v3(
    argon2: &Argon2<'_>,
    salt: &[u8],
    passphrase: &[u8],
) -> Result<Secret<Vec<u8>>, Error> {
    let mut material = Secret::new(vec![0; 80]);
    let mut memory = Secret::new(vec![argon2::Block::new(); argon2.params().block_count()]);
    let derived =
        argon2.hash_password_into_with_memory(passphrase, salt, &mut material, &mut *memory);
    derived.map(|()| material).or(Err(invalid("Argon2-Salt")))
}

/// Laid out as in version 3.
fn derive_v2(passphrase: &[u8]) -> Secret<Vec<u8>> {
    let hash = |prefix: &[u8]| Sha1::new().chain_update(prefix).chain_update(passphrase).finalize();
    let key = hash(&[0, 0, 0, 0]).into_iter().chain(hash(&[0, 0, 0, 1])).take(32);
    key.chain([0; 16]).chain(hash(b"putty-private-key-file-mac-key")).collect()
}

fn is_authentic<M: Mac + KeyInit>(key: &[u8], fields: &[&[u8]], expected: &[u8]) -> bool {
    M::new_from_slice(key).is_ok_and(|mut mac| {
        for field in fields {
            mac.update(&Secret::new(Writer::with_capacity(4 + field.len()).string(field).finish()));
        }
        mac.verify_slice(expected).is_ok()
    })
}

/// The file's `Name: value` lines, which come in a fixed order.
struct Fields<I>(I);

impl<'a, I: Iterator<Item = &'a [u8]>> Fields<I> {
    fn line(&mut self) -> Result<&'a [u8], Error> {
        self.0.next().ok_or(DecodeError::Truncated.into())
    }

    fn text(&mut self, name: &'static str) -> Result<&'a [u8], Error> {
        self.untrimmed(name).map(<[u8]>::trim_ascii)
    }

    fn untrimmed(&mut self, name: &'static str) -> Result<&'a [u8], Error> {
        match self.line()?.strip_prefix(name.as_bytes()) {
            Some([b':', b' ', value @ ..] | [b':', value @ ..]) => Ok(value),
            _ => Err(invalid(name)),
        }
    }

    fn number(&mut self, name: &'static str) -> Result<u32, Error> {
        let text = str::from_utf8(self.text(name)?).ok();
        text.and_then(|text| text.parse().ok()).ok_or(invalid(name))
    }

    fn blob(&mut self, name: &'static str) -> Result<Secret<Vec<u8>>, Error> {
        let lines = (0..self.number(name)?).map(|_| self.line()).collect::<Result<Vec<_>, _>>()?;
        Ok(pem::decode_base64(&lines.into_iter().map(<[u8]>::trim_ascii).collect::<Vec<_>>())?)
    }

    /// The function and its salt.
    fn argon2(&mut self) -> Result<(Argon2<'static>, Vec<u8>), Error> {
        let algorithm = match self.text("Key-Derivation")? {
            b"Argon2d" => Algorithm::Argon2d,
            b"Argon2i" => Algorithm::Argon2i,
            b"Argon2id" => Algorithm::Argon2id,
            other => return Err(Error::UnsupportedEncryption(printable(other))),
        };
        let (memory, passes) = (self.number("Argon2-Memory")?, self.number("Argon2-Passes")?);
        let lanes = self.number("Argon2-Parallelism")?;
        if memory > MAX_ARGON2_MEMORY || u64::from(memory) * u64::from(passes) > MAX_ARGON2_WORK {
            return Err(Error::KeyFileLimit("1 GiB for Argon2, and 32 GiB over all its passes"));
        }
        let params = (lanes <= memory).then(|| Params::new(memory, passes, lanes, None).ok());
        let params = params.flatten().ok_or(invalid("Argon2 cost"))?;
        let salt = decode_hex(self.text("Argon2-Salt")?, "Argon2-Salt")?;
        Ok((Argon2::new(algorithm, Version::V0x13, params), salt))
    }
}
