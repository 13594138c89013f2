//! The two ways in which OpenSSL encrypts a private key.

use alloc::string::String;
use alloc::vec::Vec;

use md5::{Digest, Md5};
use pkcs8::EncryptedPrivateKeyInfoRef;
use pkcs8::der::Decode;
use pkcs8::der::asn1::AnyRef;
use pkcs8::pkcs5::pbes2::Kdf;
use ssh_cipher::Cipher;

use super::Block;
use crate::Secret;

/// OpenSSL uses 2048, and password guidelines ask for about a million.
const MAX_PBKDF2_ITERATIONS: u32 = 10_000_000;
/// N · r · p, in units of 128 bytes. OpenSSL uses 2^17.
const MAX_SCRYPT_WORK: u128 = 1 << 23;

/// Why a block could not be decrypted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnlockError {
    /// There is no passphrase, and nothing else is wrong so far.
    #[error("it is encrypted, and needs a passphrase")]
    PassphraseRequired,
    /// What came out is no key.
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    /// The text names the scheme, and comes from the file.
    #[error("it is encrypted with {0}, which is not supported")]
    Unsupported(String),
    /// Deriving the key would cost more than this.
    #[error("it is over the limit of {0}")]
    Limit(&'static str),
    /// This field is invalid.
    #[error("its {0} is invalid")]
    Invalid(&'static str),
}

impl Block {
    /// Decrypts a private key in place, if it is encrypted. The label then says what it is.
    ///
    /// # Errors
    /// The error says whether to ask for a passphrase. The block is left as it was.
    pub fn unlock(&mut self, passphrase: Option<&[u8]>) -> Result<(), UnlockError> {
        let (plain, label) = match &self.cipher {
            Some(cipher) => {
                (decrypt_legacy(cipher, &self.contents, passphrase)?, self.label.clone())
            }
            None if self.is_encrypted() => {
                (decrypt_pkcs8(&self.contents, passphrase)?, "PRIVATE KEY".into())
            }
            None => return Ok(()),
        };
        // Neither cipher is authenticated, so a wrong passphrase shows only as nonsense.
        AnyRef::from_der(&plain).or(Err(UnlockError::WrongPassphrase))?;
        *self = Self { label, contents: plain, cipher: None };
        Ok(())
    }
}

fn decrypt_pkcs8(der: &[u8], passphrase: Option<&[u8]>) -> Result<Secret<Vec<u8>>, UnlockError> {
    let unsupported =
        || UnlockError::Unsupported("a scheme other than PBES2 with AES or 3DES".into());
    AnyRef::from_der(der).or(Err(UnlockError::Invalid("PKCS#8 structure")))?;
    let info = EncryptedPrivateKeyInfoRef::from_der(der).map_err(|_| unsupported())?;
    let scheme = info.encryption_algorithm.pbes2().ok_or_else(unsupported)?;
    match &scheme.kdf {
        Kdf::Pbkdf2(kdf) if kdf.iteration_count > MAX_PBKDF2_ITERATIONS => {
            return Err(UnlockError::Limit("10,000,000 PBKDF2 iterations"));
        }
        Kdf::Scrypt(kdf) => {
            let blocks = u128::from(kdf.block_size) * u128::from(kdf.parallelization);
            // The library panics on a cost of zero.
            if blocks == 0 || kdf.cost_parameter < 2 || !kdf.cost_parameter.is_power_of_two() {
                return Err(UnlockError::Invalid("scrypt cost"));
            }
            if u128::from(kdf.cost_parameter) * blocks > MAX_SCRYPT_WORK {
                return Err(UnlockError::Limit("1 GiB for scrypt"));
            }
        }
        _ => {}
    }
    let mut buffer: Secret<Vec<u8>> = Secret::new(info.encrypted_data.as_bytes().into());
    if buffer.is_empty() || !buffer.len().is_multiple_of(8) {
        return Err(UnlockError::Invalid("length"));
    }
    let passphrase = passphrase.ok_or(UnlockError::PassphraseRequired)?;
    let len = scheme
        .decrypt_in_place(passphrase, &mut buffer)
        .or(Err(UnlockError::WrongPassphrase))?
        .len();
    buffer.truncate(len);
    Ok(buffer)
}

fn decrypt_legacy(
    header: &[u8],
    encrypted: &[u8],
    passphrase: Option<&[u8]>,
) -> Result<Secret<Vec<u8>>, UnlockError> {
    let mut fields = header.trim_ascii().splitn(2, |&byte| byte == b',');
    let (cipher, key_len) = match fields.next().unwrap_or_default() {
        b"AES-128-CBC" => (Cipher::Aes128Cbc, 16),
        b"AES-192-CBC" => (Cipher::Aes192Cbc, 24),
        b"AES-256-CBC" => (Cipher::Aes256Cbc, 32),
        b"DES-EDE3-CBC" => (Cipher::TdesCbc, 24),
        other => {
            return Err(UnlockError::Unsupported(
                String::from_utf8_lossy(other).chars().take(64).collect(),
            ));
        }
    };
    let iv = base16ct::mixed::decode_vec(fields.next().unwrap_or_default().trim_ascii())
        .unwrap_or_default();
    let salt = iv.first_chunk().ok_or(UnlockError::Invalid("IV"))?;

    let mut key = derive_key(passphrase.ok_or(UnlockError::PassphraseRequired)?, *salt);
    key.truncate(key_len);
    let mut buffer = Secret::new(encrypted.to_vec());
    cipher.decrypt(&key, &iv, &mut buffer, None).or(Err(UnlockError::Invalid("length")))?;
    let len = buffer.len().saturating_sub(buffer.last().map_or(0, |&len| len.into()));
    buffer.truncate(len);
    Ok(buffer)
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
