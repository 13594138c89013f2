//! Files of keys and certificates, as `tacita` and OpenSSL write them.
//!
//! Each reader takes PEM with any line ends and with text around its blocks, or else one bare DER value.

use alloc::string::String;
use alloc::vec::Vec;

use tacita_core::{Secret, pem};

use super::{PrivateKey, PublicKey};
use crate::{Error, KeyError};

const PUBLIC_KEY: &str = "PUBLIC KEY";

impl PublicKey {
    /// Reads a file of one `PUBLIC KEY`, in PEM or DER. For a file of several, there is
    /// [`AllowList::from_pem`](crate::AllowList::from_pem).
    ///
    /// # Errors
    /// [`Error::InvalidKey`] unless it holds exactly one, and that is a valid key of a [`Kem`](crate::Kem).
    pub fn from_spki_pem(file: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::read_pem(file.as_ref())
    }

    /// The key as a `PUBLIC KEY` block.
    #[must_use]
    pub fn to_spki_pem(&self) -> String {
        pem::encode(PUBLIC_KEY, &self.to_spki_der())
    }

    fn read_pem(file: &[u8]) -> Result<Self, Error> {
        match &*public_keys_in(file)? {
            [der] => Self::from_spki_der(der),
            _ => Err(KeyError::SeveralKeys.into()),
        }
    }
}

impl PrivateKey {
    /// Reads a file's first private key, in PEM or DER.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if there is none, or as [`from_pkcs8_der`](Self::from_pkcs8_der) fails. With
    /// [`KeyError::Encrypted`], decrypt it first: the `encryption` feature of the [`pkcs8`] crate does that.
    pub fn from_pkcs8_pem(file: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::read_pem(file.as_ref())
    }

    /// The key as a `PRIVATE KEY` block, which is not encrypted.
    #[must_use]
    pub fn to_pkcs8_pem(&self) -> Secret<String> {
        Secret::new(pem::encode("PRIVATE KEY", &self.to_pkcs8_der()))
    }

    fn read_pem(file: &[u8]) -> Result<Self, Error> {
        let block = pem::Block::private_key(file).or(Err(KeyError::DamagedPem))?;
        let block = block.ok_or(KeyError::NoPrivateKey)?;
        if block.is_encrypted() {
            return Err(KeyError::Encrypted.into());
        }
        Self::from_pkcs8_der(&block.contents)
    }
}

/// The DER of each certificate in a file, in order: a chain for
/// [`Identity::with_chain`](crate::Identity::with_chain), or the roots for `Authorities`. They are not parsed.
///
/// ```
/// use kemtls_ss::{Error, Identity, PrivateKey, certificates_from_pem};
///
/// /// From the files that `tacita pop request` and `tacita pop issue` write.
/// fn identity(key: &[u8], chain: &[u8]) -> Result<Identity, Error> {
///     Identity::new(PrivateKey::from_pkcs8_pem(key)?).with_chain(certificates_from_pem(chain)?)
/// }
///
/// let file = "-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n";
/// assert_eq!(certificates_from_pem(file.repeat(2))?, [[0x30, 0]; 2]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidKey`] if the file is damaged, or has no certificate.
pub fn certificates_from_pem(file: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>, Error> {
    let blocks = blocks_in(file.as_ref(), "CERTIFICATE", KeyError::NoCertificate)?;
    Ok(blocks.iter().map(|der| der.to_vec()).collect())
}

/// The `SubjectPublicKeyInfo` of each public key in a file. There is at least one.
pub(crate) fn public_keys_in(file: &[u8]) -> Result<Vec<Secret<Vec<u8>>>, KeyError> {
    blocks_in(file, PUBLIC_KEY, KeyError::NoPublicKey)
}

fn blocks_in(
    file: &[u8],
    label: &str,
    if_none: KeyError,
) -> Result<Vec<Secret<Vec<u8>>>, KeyError> {
    let blocks = pem::decode_all(file, &[label]).or(Err(KeyError::DamagedPem))?;
    if blocks.is_empty() { Err(if_none) } else { Ok(blocks) }
}
