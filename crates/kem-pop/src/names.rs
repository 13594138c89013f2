//! The names of KEMs and presets, as they are shown and typed.

use core::fmt;
use core::str::FromStr;

use crate::{Error, Kem, Preset};

impl Kem {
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
            Self::XWing => "X-Wing",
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
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        (Self::ALL.iter().copied().find(|kem| letters(kem.name()).eq(letters(text)))).ok_or(
            Error::UnknownName("ml-kem-512|768|1024, x-wing or frodokem-640|976|1344-aes|shake"),
        )
    }
}

impl Preset {
    fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Default => "default",
            Self::Small => "small",
            Self::Paper4 => "paper-4",
            Self::Paper8 => "paper-8",
            Self::Paper32 => "paper-32",
            Self::Paper256 => "paper-256",
            Self::Paper2048 => "paper-2048",
            Self::Paper65536 => "paper-65536",
            Self::KeyProof => "key-proof",
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads a name as it is displayed, in any case. `paper` alone has 256 parties.
impl FromStr for Preset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.eq_ignore_ascii_case("paper") {
            return Ok(Self::Paper256);
        }
        (Self::ALL.iter().copied().find(|preset| preset.name().eq_ignore_ascii_case(text))).ok_or(
            Error::UnknownName(
                "default, fast, small, key-proof, paper or paper-4|8|32|256|2048|65536",
            ),
        )
    }
}
