//! The key types and their names in SSH.

use core::fmt;

use crate::Error;
use crate::curve::Curve;
use crate::error::printable;

/// A type of SSH key. It displays as its name in SSH, such as `ssh-ed25519`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyType {
    /// `ssh-ed25519`.
    Ed25519,
    /// `ecdsa-sha2-nistp256`.
    EcdsaP256,
    /// `ecdsa-sha2-nistp384`.
    EcdsaP384,
    /// `ecdsa-sha2-nistp521`.
    EcdsaP521,
    /// `ssh-rsa`.
    Rsa,
}

impl KeyType {
    /// Every type.
    pub const ALL: &[Self] =
        &[Self::Ed25519, Self::EcdsaP256, Self::EcdsaP384, Self::EcdsaP521, Self::Rsa];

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

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Ed25519 => "ssh-ed25519",
            Self::EcdsaP256 => "ecdsa-sha2-nistp256",
            Self::EcdsaP384 => "ecdsa-sha2-nistp384",
            Self::EcdsaP521 => "ecdsa-sha2-nistp521",
            Self::Rsa => "ssh-rsa",
        }
    }

    pub(crate) fn curve(self) -> Option<Curve> {
        Curve::ALL.into_iter().find(|curve| curve.key_type() == self)
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
