//! The KEMs, and their names and numbers.

use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use tacita_core::Secret;
use tacita_core::rand_core::CryptoRng;

use crate::Error;

/// A KEM. The paper's `KEM_e`, `KEM_c` and `KEM_s` may each be any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kem {
    /// ML-KEM-512.
    MlKem512,
    /// ML-KEM-768.
    MlKem768,
    /// ML-KEM-1024.
    MlKem1024,
    /// ML-KEM-768 with X25519: X-Wing for keys that last, and `X25519MLKEM768` for ephemeral ones.
    MlKem768X25519,
}

impl Kem {
    /// Every KEM.
    pub const ALL: &[Self] =
        &[Self::MlKem512, Self::MlKem768, Self::MlKem1024, Self::MlKem768X25519];

    /// The length of the seed of a key.
    #[must_use]
    pub fn seed_len(self) -> usize {
        if self == Self::MlKem768X25519 { 32 } else { 64 }
    }

    pub(crate) fn draw_seed(self, rng: &mut dyn CryptoRng) -> Secret<Vec<u8>> {
        let mut seed = Secret::new(alloc::vec![0; self.seed_len()]);
        rng.fill_bytes(&mut seed);
        seed
    }

    pub(crate) fn ciphertext_len(self) -> usize {
        self.pick([768, 1088, 1568, 1120])
    }

    /// Its number in `supported_groups`.
    pub(crate) fn group(self) -> u16 {
        self.pick([0x0200, 0x0201, 0x0202, 0x11ec])
    }

    /// Its number in `signature_algorithms`.
    pub(crate) fn code(self) -> u16 {
        0xfe20 + self as u16
    }

    pub(crate) fn from_code(code: u16) -> Option<Self> {
        Self::ALL.iter().copied().find(|kem| kem.code() == code)
    }

    /// This KEM's entry in a table that has the order of [`ALL`](Self::ALL).
    pub(crate) fn pick<T>(self, [small, medium, large, hybrid]: [T; 4]) -> T {
        match self {
            Self::MlKem512 => small,
            Self::MlKem768 => medium,
            Self::MlKem1024 => large,
            Self::MlKem768X25519 => hybrid,
        }
    }
}

impl fmt::Display for Kem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.pick(["ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "X-Wing"]))
    }
}

/// Reads a name in any case, with or without its hyphens.
impl FromStr for Kem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match &*text.replace(['-', '_'], "").to_ascii_lowercase() {
            "mlkem512" => Ok(Self::MlKem512),
            "mlkem768" => Ok(Self::MlKem768),
            "mlkem1024" => Ok(Self::MlKem1024),
            "xwing" | "x25519mlkem768" | "hybrid" => Ok(Self::MlKem768X25519),
            _ => Err(Error::UnknownName("ml-kem-512|768|1024 or x-wing")),
        }
    }
}
