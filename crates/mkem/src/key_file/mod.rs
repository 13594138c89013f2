//! Private key files: read as people have them, and written as OpenSSH and OpenSSL do.
//!
//! Ciphers, key derivations and DER come from libraries. The two SSH containers are read here,
//! because `ssh-key` refuses some files that PuTTYgen writes, and does not wipe what it decrypts
//! from them.

mod asn1;
mod openssh;
mod putty;

use alloc::string::String;
use alloc::vec::Vec;

use tacita_core::codec::Reader;
use tacita_core::pem::{Block, UnlockError};
use tacita_core::{Prg, Secret, text};

use crate::error::printable;
use crate::rand_core::CryptoRng;
use crate::{DecodeError, Error, PrivateKey, PublicKey};

/// The longest key file that is read, in bytes. One for RSA-16384 has about 13,000.
pub const MAX_KEY_FILE_LEN: usize = 1 << 20;

impl PrivateKey {
    /// Reads a private key file in OpenSSH, PuTTY (versions 2 and 3), PKCS#1, SEC1 or PKCS#8 format.
    ///
    /// Line ends, a byte-order mark, UTF-16 and text around a PEM block make no difference. The
    /// passphrase is ignored if the key is not encrypted.
    ///
    /// # Errors
    /// [`Error::PassphraseRequired`] says to ask for one and call again. Every other error names
    /// what is wrong with the file or the passphrase.
    ///
    /// # Examples
    /// ```
    /// use mkem::{Error, PrivateKey};
    ///
    /// # let mut rng = mkem::rand_core::UnwrapErr(getrandom::SysRng);
    /// # let key = PrivateKey::generate(mkem::KeyType::Ed25519, &mut rng)?;
    /// # let file = key.to_encrypted_openssh("", b"sesame", &mut rng)?;
    /// # let (contents, ask) = (file.as_bytes(), || b"sesame");
    /// let loaded = match PrivateKey::from_file_contents(contents, None) {
    ///     Err(Error::PassphraseRequired) => PrivateKey::from_file_contents(contents, Some(ask())),
    ///     other => other,
    /// }?;
    /// # assert_eq!(loaded.public_key(), key.public_key());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_file_contents(contents: &[u8], passphrase: Option<&[u8]>) -> Result<Self, Error> {
        if contents.len() > MAX_KEY_FILE_LEN {
            return Err(Error::KeyFileLimit("1 MiB"));
        }
        let text = text::decode(contents);
        if text.trim_ascii_start().starts_with(putty::MAGIC) {
            return putty::read(text.trim_ascii_start(), passphrase);
        }
        let Some(mut block) = Block::private_key_in_text(&text)? else {
            return Err(if is_public_key(&text) {
                Error::PublicKeyGiven
            } else {
                Error::NotAPrivateKey
            });
        };
        let read = match block.label.trim_end_matches("PRIVATE KEY").trim() {
            "OPENSSH" => return openssh::read(&block.contents, passphrase),
            "RSA" => asn1::read_pkcs1,
            "EC" => |der: &[u8]| asn1::read_sec1(der, None),
            "" | "ENCRYPTED" => asn1::read_pkcs8,
            other => return Err(Error::UnsupportedKeyType(printable(other.as_bytes()))),
        };
        let was_encrypted = block.is_encrypted();
        block.unlock(passphrase).map_err(|error| match error {
            UnlockError::PassphraseRequired => Error::PassphraseRequired,
            UnlockError::WrongPassphrase => Error::WrongPassphrase,
            UnlockError::Unsupported(scheme) => {
                Error::UnsupportedEncryption(printable(scheme.as_bytes()))
            }
            UnlockError::Limit(limit) => Error::KeyFileLimit(limit),
            UnlockError::Invalid(field) => invalid(field),
            _ => invalid("encryption"),
        })?;
        read(&block.contents).map_err(|error| match error {
            // The cipher is not authenticated, so a wrong passphrase shows only as nonsense.
            Error::MalformedKey(_) if was_encrypted => Error::WrongPassphrase,
            other => other,
        })
    }

    /// Reads a key as an ssh-agent is sent one: its type's name and its fields. It also returns what follows them.
    ///
    /// # Errors
    /// Each names what is wrong with the key.
    pub fn from_ssh_fields(bytes: &[u8]) -> Result<(Self, &[u8]), Error> {
        Reader::exact(bytes, |r| Ok((openssh::read_key(r)?, r.rest())))
    }

    /// The key's file in OpenSSH's format, with no passphrase. ssh takes it once only its owner can read it.
    ///
    /// For PKCS#8, see [`pkcs8::EncodePrivateKey`].
    ///
    /// # Errors
    /// [`Error::Fault`].
    ///
    /// # Examples
    /// ```
    /// use mkem::{KeyType, PrivateKey};
    ///
    /// let mut rng = mkem::rand_core::UnwrapErr(getrandom::SysRng);
    /// let key = PrivateKey::generate(KeyType::Ed25519, &mut rng)?;
    /// let (id_ed25519, id_ed25519_pub) = (key.to_openssh("me@laptop")?, key.public_key().to_openssh());
    ///
    /// let loaded = PrivateKey::from_file_contents(id_ed25519.as_bytes(), None)?;
    /// assert_eq!(loaded.public_key().to_openssh(), id_ed25519_pub);
    /// # Ok::<(), mkem::Error>(())
    /// ```
    pub fn to_openssh(&self, comment: &str) -> Result<Secret<String>, Error> {
        openssh::write(self, comment, None)
    }

    /// The same under a passphrase, as `ssh-keygen` encrypts by default: AES-256-CTR, with a key from 24
    /// rounds of bcrypt.
    ///
    /// # Errors
    /// [`Error::EmptyPassphrase`] or [`Error::Fault`].
    pub fn to_encrypted_openssh(
        &self,
        comment: &str,
        passphrase: &[u8],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Secret<String>, Error> {
        openssh::write(self, comment, Some((passphrase, &mut Prg::from_rng(rng))))
    }

    /// Checks the key against the public half that its file states.
    fn matching(self, stated: &PublicKey) -> Result<Self, Error> {
        if self.public_key() != stated {
            return Err(Error::InvalidKey("its public and private halves do not belong together"));
        }
        Ok(self)
    }
}

impl PublicKey {
    /// The public half that a private key file in OpenSSH's format has outside its encryption.
    ///
    /// Nothing checks it against the private half until that is unlocked.
    #[must_use]
    pub fn stated_in_key_file(contents: &[u8]) -> Option<Self> {
        let text = text::decode(contents.get(..MAX_KEY_FILE_LEN).unwrap_or(contents));
        let block = Block::private_key_in_text(&text).ok()??;
        Reader::exact(&block.contents, |r| {
            Ok::<_, Error>((openssh::read_header(r)?.public, r.rest()).0)
        })
        .ok()
    }
}

/// The lines that are not empty, whatever ends them.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.is_empty())
}

fn is_public_key(text: &[u8]) -> bool {
    // In base64, every SSH key begins with the three zero bytes of a short name's length.
    let markers: [&[u8]; 4] = [b" AAAA", b"\tAAAA", b" PUBLIC KEY", b"BEGIN CERTIFICATE"];
    markers.iter().any(|marker| text.windows(marker.len()).any(|window| window == *marker))
}

fn invalid(field: &'static str) -> Error {
    Error::MalformedKey(DecodeError::InvalidField(field))
}

fn decode_hex(text: &[u8], field: &'static str) -> Result<Vec<u8>, Error> {
    base16ct::mixed::decode_vec(text.trim_ascii()).or(Err(invalid(field)))
}
