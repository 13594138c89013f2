//! What a server announces of a semi-static key.

use alloc::vec::Vec;

use tacita_core::codec::{Header, Reader, Writer};

use crate::wire::{self, ReadTls};
use crate::{Alert, Error, Kem, PublicKey};

const HEADER: Header = Header { kind: 0x71, version: 1 };

/// The most wire bytes of early data that a key can allow.
pub(crate) const MAX_EARLY_DATA: u32 = 1 << 14;

/// The public half of a semi-static key, as a server announces it: the paper's `pk_s^t`, with its period t.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SemiStaticKey {
    pub(crate) period: u64,
    pub(crate) key: PublicKey,
    /// How many wire bytes of early data a first flight under this key may bring.
    pub(crate) max_early_data: u32,
}

impl SemiStaticKey {
    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// If it is malformed, or its key is invalid.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Reader::exact(bytes, |reader| {
            reader.header(HEADER)?;
            Self::from_body(reader.rest())
        })
    }

    /// The key, to provision a client with, or to pass on from where a server's keys are kept.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        Writer::new(HEADER).bytes(&self.to_body()).finish()
    }

    /// Its period.
    #[must_use]
    pub fn period(&self) -> u64 {
        self.period
    }

    /// Reads the body of `ServerPublicKey` (SPK).
    pub(crate) fn from_body(body: &[u8]) -> Result<Self, Error> {
        Reader::exact(body, |reader| {
            let (period, kem, max_early_data) =
                (reader.u64()?, Kem::from_code(reader.u16()?), reader.u32()?);
            let kem = kem.filter(|_| max_early_data <= MAX_EARLY_DATA);
            let kem = kem.ok_or(
                Alert::ILLEGAL_PARAMETER.because("a semi-static key has invalid parameters"),
            )?;
            let key = PublicKey::received(kem, reader.vector::<2>()?)?;
            Ok(Self { period, key, max_early_data })
        })
    }

    /// The body of the message that announces it.
    pub(crate) fn to_body(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        writer
            .u64(self.period)
            .bytes(&self.key.kem().code().to_be_bytes())
            .bytes(&self.max_early_data.to_be_bytes());
        let key = self.key.as_bytes();
        writer.bytes(&wire::length::<2>(key.len())).bytes(key).finish()
    }
}
