//! The four curves, and their encodings.
//!
//! An Ed25519 point is a u-coordinate, as in X25519. On a NIST curve a point is uncompressed SEC1, a scalar
//! is big-endian, and an agreed value is an x-coordinate.

use crate::KeyType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curve {
    Ed25519,
    Nist(Nist),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nist {
    P256,
    P384,
    P521,
}

impl Curve {
    /// In the order of the ciphertext.
    pub(crate) const ALL: [Self; 4] =
        [Self::Ed25519, Self::Nist(Nist::P256), Self::Nist(Nist::P384), Self::Nist(Nist::P521)];

    /// `None` for RSA.
    pub(crate) fn of(key_type: KeyType) -> Option<Self> {
        Self::ALL.into_iter().find(|curve| curve.key_type() == key_type)
    }

    pub(crate) const fn key_type(self) -> KeyType {
        match self {
            Self::Ed25519 => KeyType::Ed25519,
            Self::Nist(Nist::P256) => KeyType::EcdsaP256,
            Self::Nist(Nist::P384) => KeyType::EcdsaP384,
            Self::Nist(Nist::P521) => KeyType::EcdsaP521,
        }
    }

    pub(crate) const fn point_len(self) -> usize {
        match self {
            Self::Ed25519 => 32,
            Self::Nist(curve) => 1 + 2 * curve.scalar_len(),
        }
    }

    /// The length of an agreed value.
    pub(crate) const fn secret_len(self) -> usize {
        match self {
            Self::Ed25519 => 32,
            Self::Nist(curve) => curve.scalar_len(),
        }
    }
}

impl Nist {
    pub(crate) const fn bits(self) -> usize {
        match self {
            Self::P256 => 256,
            Self::P384 => 384,
            Self::P521 => 521,
        }
    }

    /// The length of a coordinate, too.
    pub(crate) const fn scalar_len(self) -> usize {
        self.bits().div_ceil(8)
    }

    pub(crate) const fn ssh_name(self) -> &'static [u8] {
        match self {
            Self::P256 => b"nistp256",
            Self::P384 => b"nistp384",
            Self::P521 => b"nistp521",
        }
    }
}
