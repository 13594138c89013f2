//! What can go wrong.

use alloc::format;
use alloc::string::{String, ToString};

use crate::{DecodeError, KeyType};

/// Why an operation failed. No error holds key material.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ciphertext is truncated, oversized or of the wrong kind.
    #[error("the ciphertext is malformed: {0}")]
    Malformed(DecodeError),
    /// The sender cheated: a point is off its curve, of small order or not reduced.
    #[error("the ciphertext holds an invalid {0} point")]
    InvalidPoint(KeyType),

    /// A key's encoding is broken.
    #[error("the key is malformed: {0}")]
    MalformedKey(DecodeError),
    /// A key is well encoded, but its numbers are unusable for the reason given.
    #[error("the key is invalid: {0}")]
    InvalidKey(&'static str),
    /// The key is of the named type, such as DSA, a security key or a certificate.
    #[error("keys of type {0} are not supported: use an Ed25519, ECDSA or RSA key")]
    UnsupportedKeyType(String),
    /// An RSA key has this many bits, which is too few or too many.
    #[error("the RSA key has {0} bits, outside the supported 1024 to 16384")]
    RsaSize(usize),

    /// The file holds no private key in a known format.
    #[error("this is not a private key in OpenSSH, PuTTY, PKCS#1, SEC1 or PKCS#8 format")]
    NotAPrivateKey,
    /// The file holds a public key or a certificate.
    #[error("this is a public key, and a private key is needed")]
    PublicKeyGiven,
    /// The key is encrypted, and no passphrase was given.
    #[error("the key is encrypted, and needs a passphrase")]
    PassphraseRequired,
    /// The passphrase does not decrypt the key.
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    /// The key is encrypted with the named cipher or key derivation.
    #[error("the key is encrypted with {0}, which is not supported")]
    UnsupportedEncryption(String),
    /// The key file is over the named limit on its size, or on the work of its key derivation.
    #[error("the key file is over the limit of {0}")]
    KeyFileLimit(&'static str),

    /// The caller asked to encrypt a key under no passphrase, which OpenSSH could not read.
    #[error("the passphrase is empty: write the key without encryption, or choose one")]
    EmptyPassphrase,
    /// The RSA keys and their padding do not fit in one ciphertext.
    #[error("the RSA keys and their padding need more than a ciphertext's 64 MiB of room")]
    TooManyRsaKeys,
    /// A computation failed that cannot fail on a valid key and a sound machine.
    #[error("a computation failed: the key is corrupt, or the machine is faulty or out of memory")]
    Fault,
}

impl Error {
    /// Whether a passphrase, or another one, could open the key file that gave this error.
    #[must_use]
    pub fn wants_passphrase(&self) -> bool {
        matches!(self, Self::PassphraseRequired | Self::WrongPassphrase)
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::MalformedKey(error)
    }
}

/// A name from a file, made short and safe to print. It stops before any key that has run into it.
pub(crate) fn printable(name: &[u8]) -> String {
    let key = name.windows(4).position(|window| window == b"AAAA");
    match name.split_at_checked(key.unwrap_or(usize::MAX).min(64)) {
        Some((start, [_, ..])) => format!("{}...", start.escape_ascii()),
        _ => name.escape_ascii().to_string(),
    }
}
