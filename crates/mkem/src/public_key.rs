//! Public keys, and their encoding in SSH (RFC 4253, 5656 and 8709).

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::hash::{Hash, Hasher};

use base64ct::{Base64, Base64Unpadded, Encoding};
use sha2::{Digest, Sha256};
use tacita_core::codec::{Reader, Writer};
use tacita_core::ct::{self, Mask};
use tacita_core::{Secret, text};

use crate::curve::{Curve, Nist};
use crate::error::printable;
use crate::{DecodeError, Error, KeyType, ed25519, integer, rsa};

/// An SSH public key that has passed every check.
///
/// Whose keys a ciphertext is for is the secret that this crate keeps. So a public key is wiped when
/// dropped, compared in constant time, and shows only its type in `Debug`.
#[derive(Clone)]
pub struct PublicKey {
    blob: Secret<Vec<u8>>,
    /// The SHA-256 of `blob`.
    pub(crate) id: Box<Secret<[u8; 32]>>,
    pub(crate) material: Material,
}

#[derive(Clone)]
pub(crate) enum Material {
    Ed25519(ed25519::PublicKey),
    Ecdsa(Nist, Secret<Vec<u8>>),
    Rsa(rsa::PublicKey),
}

impl PublicKey {
    /// Reads the line of a `.pub` file: the type, the key in base64, and any comment.
    ///
    /// # Errors
    /// As [`Self::from_blob`].
    ///
    /// # Examples
    /// ```
    /// use mkem::{KeyType, PublicKey};
    ///
    /// let line = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm";
    /// let key = PublicKey::from_openssh(format!("{line} me@laptop\n"))?;
    /// assert_eq!((key.key_type(), key.to_openssh()), (KeyType::Ed25519, line.into()));
    /// # Ok::<(), mkem::Error>(())
    /// ```
    pub fn from_openssh(line: impl AsRef<[u8]>) -> Result<Self, Error> {
        let line = text::decode(line.as_ref());
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let mut word = || words.next().ok_or(DecodeError::Truncated);

        let key_type = KeyType::from_name(word()?)?;
        let key = Self::from_blob(&tacita_core::pem::decode_base64(&[word()?])?)?;
        if key.key_type() != key_type {
            return Err(DecodeError::InvalidField("type name").into());
        }
        Ok(key)
    }

    /// Reads a key as the SSH protocol encodes it.
    ///
    /// # Errors
    /// [`Error::MalformedKey`], [`Error::UnsupportedKeyType`], [`Error::RsaSize`] or
    /// [`Error::InvalidKey`].
    pub fn from_blob(blob: &[u8]) -> Result<Self, Error> {
        Reader::exact(blob, |r| match Curve::of(KeyType::from_name(r.string()?)?) {
            Some(Curve::Ed25519) => {
                Self::ed25519(r.string()?.try_into().or(Err(DecodeError::InvalidField("length")))?)
            }
            Some(Curve::Nist(curve)) if r.string()? == curve.ssh_name() => {
                Self::ecdsa(curve, r.string()?)
            }
            Some(Curve::Nist(_)) => Err(DecodeError::InvalidField("curve name").into()),
            None => {
                let exponent = read_integer(r)?;
                Ok(Self::rsa(rsa::PublicKey::new(read_integer(r)?, exponent)?))
            }
        })
    }

    /// The line of a `.pub` file, without a comment or a line end.
    #[must_use]
    pub fn to_openssh(&self) -> String {
        format!("{} {}", self.key_type(), Base64::encode_string(&self.blob))
    }

    /// The key as the SSH protocol encodes it.
    #[must_use]
    pub fn as_blob(&self) -> &[u8] {
        &self.blob
    }

    /// `SHA256:` and the hash, as `ssh-keygen -l` prints it.
    #[must_use]
    pub fn fingerprint(&self) -> String {
        format!("SHA256:{}", Base64Unpadded::encode_string(&**self.id))
    }

    /// The key's type.
    #[must_use]
    pub fn key_type(&self) -> KeyType {
        match self.material {
            Material::Ed25519(_) => KeyType::Ed25519,
            Material::Ecdsa(curve, _) => Curve::Nist(curve).key_type(),
            Material::Rsa(_) => KeyType::Rsa,
        }
    }

    /// The key's size, as `ssh-keygen -l` prints it.
    #[must_use]
    pub fn bits(&self) -> usize {
        match &self.material {
            Material::Ed25519(_) => 256,
            Material::Ecdsa(curve, _) => curve.bits(),
            Material::Rsa(key) => key.bits,
        }
    }

    pub(crate) fn ed25519(point: [u8; 32]) -> Result<Self, Error> {
        let material = Material::Ed25519(ed25519::PublicKey::new(point)?);
        Ok(Self::new(KeyType::Ed25519, &[&point], material))
    }

    pub(crate) fn ecdsa(nist: Nist, point: &[u8]) -> Result<Self, Error> {
        let curve = Curve::Nist(nist);
        if !curve.is_valid_point(point) {
            return Err(Error::InvalidKey("its point is not on the curve"));
        }
        let material = Material::Ecdsa(nist, Secret::new(point.into()));
        Ok(Self::new(curve.key_type(), &[nist.ssh_name(), point], material))
    }

    pub(crate) fn rsa(key: rsa::PublicKey) -> Self {
        let (exponent, modulus) = (signed(&key.exponent), signed(&key.modulus));
        Self::new(KeyType::Rsa, &[&exponent, &modulus], Material::Rsa(key))
    }

    /// The blob is always written afresh, so that a key has one encoding however it was spelled.
    fn new(key_type: KeyType, fields: &[&[u8]], material: Material) -> Self {
        let blob = strings(&[&[key_type.name().as_bytes()], fields].concat());
        let id = Box::new(Secret::new(Sha256::digest(&*blob).into()));
        Self { blob, id, material }
    }
}

impl KeyType {
    /// The type with this name in SSH. As in OpenSSH, `rsa-sha2-256` and `rsa-sha2-512` mean RSA.
    ///
    /// # Errors
    /// [`Error::UnsupportedKeyType`].
    pub fn from_name(name: impl AsRef<[u8]>) -> Result<Self, Error> {
        match name.as_ref() {
            b"ssh-rsa" | b"rsa-sha2-256" | b"rsa-sha2-512" => Ok(Self::Rsa),
            name => (Curve::ALL.into_iter().map(Curve::key_type))
                .find(|key_type| key_type.name().as_bytes() == name)
                .ok_or_else(|| Error::UnsupportedKeyType(printable(name))),
        }
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        // The caller asked.
        Mask::equal(&ct::to_block(&self.id), &ct::to_block(&other.id)).declassify()
    }
}

impl Eq for PublicKey {}

/// Hashes the key's fingerprint, with no branch on it. A hash table then picks its bucket by the result, so
/// keep keys that must not show through the cache in a list.
impl Hash for PublicKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&**self.id);
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({}, ..)", self.key_type())
    }
}

/// Reads an SSH `mpint` that is not negative, without its leading zeros.
pub(crate) fn read_integer<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8], DecodeError> {
    match reader.string()? {
        [0x80..=0xff, ..] => Err(DecodeError::InvalidField("sign")),
        // OpenSSH's limit. A longer one could only be zeros in front of a supported number.
        [0, rest @ ..] if rest.len() > 2048 && integer::trim(rest).len() <= 2048 => {
            Err(DecodeError::InvalidField("length"))
        }
        integer => Ok(integer::trim(integer)),
    }
}

/// Each field as an SSH `string`. The result is sized once, so that it leaves no copy behind.
pub(crate) fn strings(fields: &[&[u8]]) -> Secret<Vec<u8>> {
    let mut writer = Writer::with_capacity(fields.iter().map(|field| 4 + field.len()).sum());
    Secret::new(fields.iter().fold(&mut writer, |writer, field| writer.string(field)).finish())
}

/// The contents of an SSH `mpint`.
pub(crate) fn signed(magnitude: &[u8]) -> Secret<Vec<u8>> {
    let sign: &[u8] = if matches!(magnitude, [0x80..=0xff, ..]) { &[0] } else { &[] };
    Secret::new([sign, magnitude].concat())
}
