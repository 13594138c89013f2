//! PEM armour, and the encryption that OpenSSL puts in its headers (RFC 1421).

use alloc::vec::Vec;

use md5::{Digest, Md5};
use ssh_cipher::Cipher;
use tacita_core::Secret;

use super::{blame_passphrase, decode_hex, invalid, lines};
use crate::error::printable;
use crate::public_key::decode_base64;
use crate::{DecodeError, Error, PrivateKey};

pub(super) struct Block<'a> {
    /// What stands between `BEGIN` and `PRIVATE KEY`.
    pub(super) kind: &'a [u8],
    pub(super) contents: Secret<Vec<u8>>,
    /// The cipher's name, a comma, and the IV.
    dek_info: Option<&'a [u8]>,
}

impl<'a> Block<'a> {
    /// The first private key, past any text, certificates or curve parameters.
    pub(super) fn find_private_key(text: &'a [u8]) -> Result<Option<Self>, Error> {
        let mut lines = lines(text).map(<[u8]>::trim_ascii);
        let begin =
            |line: &'a [u8]| line.strip_prefix(b"-----BEGIN ")?.strip_suffix(b"PRIVATE KEY-----");
        let Some(kind) = lines.find_map(begin) else { return Ok(None) };

        let (mut body, mut dek_info) = (Vec::new(), None);
        for line in lines {
            if line.starts_with(b"-----END ") {
                let contents = decode_base64(body.into_iter())?;
                return Ok(Some(Self { kind: kind.trim_ascii(), contents, dek_info }));
            } else if line.contains(&b':') {
                dek_info = line.strip_prefix(b"DEK-Info:").or(dek_info);
            } else {
                body.push(line);
            }
        }
        Err(DecodeError::Truncated.into())
    }

    /// Decrypts the contents if a header says to, and passes them to `read`.
    pub(super) fn open(
        mut self,
        passphrase: Option<&[u8]>,
        read: impl FnOnce(&[u8]) -> Result<PrivateKey, Error>,
    ) -> Result<PrivateKey, Error> {
        let Some(dek_info) = self.dek_info else { return read(&self.contents) };
        let mut fields = dek_info.trim_ascii().splitn(2, |&byte| byte == b',');
        let (cipher, key_len) = match fields.next().unwrap_or_default() {
            b"AES-128-CBC" => (Cipher::Aes128Cbc, 16),
            b"AES-192-CBC" => (Cipher::Aes192Cbc, 24),
            b"AES-256-CBC" => (Cipher::Aes256Cbc, 32),
            b"DES-EDE3-CBC" => (Cipher::TdesCbc, 24),
            other => return Err(Error::UnsupportedEncryption(printable(other))),
        };
        let iv = decode_hex(fields.next().unwrap_or_default(), "IV")?;
        let salt = iv.first_chunk().ok_or(invalid("IV"))?;

        let mut key = derive_key(passphrase.ok_or(Error::PassphraseRequired)?, *salt);
        key.truncate(key_len);
        cipher.decrypt(&key, &iv, &mut self.contents, None).or(Err(invalid("length")))?;
        let padding = self.contents.last().map_or(0, |&len| usize::from(len));
        let len = self.contents.len().saturating_sub(padding);
        self.contents.truncate(len);
        read(&self.contents).map_err(blame_passphrase)
    }
}

/// OpenSSL's `EVP_BytesToKey`, with MD5 and one iteration, for 32 bytes.
fn derive_key(passphrase: &[u8], salt: [u8; 8]) -> Secret<Vec<u8>> {
    let mut key = Secret::new(Vec::with_capacity(32));
    for _ in 0..2 {
        let hash = Md5::new().chain_update(&*key).chain_update(passphrase).chain_update(salt);
        key.extend(hash.finalize());
    }
    key
}
