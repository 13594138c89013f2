//! The KEMs, and what their standards fix.

use core::fmt;
use core::str::FromStr;

use crate::Error;
use crate::ring::Ring;

/// A KEM. ML-KEM is that of FIPS 203, and FrodoKEM that of ISO/IEC 18033-2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kem {
    /// ML-KEM-512.
    MlKem512 = 1,
    /// ML-KEM-768.
    MlKem768,
    /// ML-KEM-1024.
    MlKem1024,
    /// FrodoKEM-640-AES.
    Frodo640Aes,
    /// FrodoKEM-976-AES.
    Frodo976Aes,
    /// FrodoKEM-1344-AES.
    Frodo1344Aes,
    /// FrodoKEM-640-SHAKE.
    Frodo640Shake,
    /// FrodoKEM-976-SHAKE.
    Frodo976Shake,
    /// FrodoKEM-1344-SHAKE.
    Frodo1344Shake,
}

impl Kem {
    /// Every KEM.
    pub const ALL: &[Self] = &[
        Self::MlKem512,
        Self::MlKem768,
        Self::MlKem1024,
        Self::Frodo640Aes,
        Self::Frodo976Aes,
        Self::Frodo1344Aes,
        Self::Frodo640Shake,
        Self::Frodo976Shake,
        Self::Frodo1344Shake,
    ];

    /// The length of an encapsulation key.
    #[must_use]
    pub fn public_key_len(self) -> usize {
        self.dimension() * self.width() * self.ring().bits() / 8 + self.matrix_seed_len()
    }

    pub(crate) fn is_frodo(self) -> bool {
        self as u8 > Self::MlKem1024 as u8
    }

    /// Picks the entry for this KEM's security level.
    pub(crate) fn by_level<T>(self, [low, middle, high]: [T; 3]) -> T {
        match self {
            Self::MlKem512 | Self::Frodo640Aes | Self::Frodo640Shake => low,
            Self::MlKem768 | Self::Frodo976Aes | Self::Frodo976Shake => middle,
            Self::MlKem1024 | Self::Frodo1344Aes | Self::Frodo1344Shake => high,
        }
    }

    /// L, the security level in bytes.
    pub(crate) fn seed_len(self) -> usize {
        self.by_level([16, 24, 32])
    }

    /// The cells in a secret, and as many in an error.
    pub(crate) fn dimension(self) -> usize {
        self.by_level(if self.is_frodo() { [640, 976, 1344] } else { [512, 768, 1024] })
    }

    /// The entries in a cell, which the audit opens as one.
    pub(crate) fn width(self) -> usize {
        if self.is_frodo() { 8 } else { 1 }
    }

    /// β: no entry of an honest secret is larger.
    pub(crate) fn bound(self) -> u16 {
        self.by_level(if self.is_frodo() { [12, 10, 6] } else { [3, 2, 2] })
    }

    pub(crate) fn ring(self) -> Ring {
        if self.is_frodo() { Ring::PowerOfTwo(self.by_level([15, 16, 16])) } else { Ring::Prime }
    }

    pub(crate) fn matrix_seed_len(self) -> usize {
        if self.is_frodo() { 16 } else { 32 }
    }

    fn name(self) -> &'static str {
        match self {
            Self::MlKem512 => "ML-KEM-512",
            Self::MlKem768 => "ML-KEM-768",
            Self::MlKem1024 => "ML-KEM-1024",
            Self::Frodo640Aes => "FrodoKEM-640-AES",
            Self::Frodo976Aes => "FrodoKEM-976-AES",
            Self::Frodo1344Aes => "FrodoKEM-1344-AES",
            Self::Frodo640Shake => "FrodoKEM-640-SHAKE",
            Self::Frodo976Shake => "FrodoKEM-976-SHAKE",
            Self::Frodo1344Shake => "FrodoKEM-1344-SHAKE",
        }
    }
}

impl fmt::Display for Kem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads the standard name, in any case and with or without its hyphens.
impl FromStr for Kem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let plain = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        (Self::ALL.iter().copied().find(|kem| plain(kem.name()) == plain(text)))
            .ok_or(Error::UnknownName("ml-kem-512|768|1024 or frodokem-640|976|1344-aes|shake"))
    }
}
