//! The one message of a link: all the keys that its sender has.

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::codec::{DecodeError, Header, Reader, Writer};

use crate::Kem;
use crate::ring::SharedKey;
use crate::wire::ReadTls;

const HEADER: Header = Header { kind: 0x72, version: 1 };

/// A ring has at most four live keys, and there are four KEMs.
const MAX_KEYS: usize = 64;
pub(super) const MAX_LEN: usize = 14 + MAX_KEYS * (19 + 64);

pub(super) struct Message {
    /// The length of a period, in seconds.
    pub(super) period_len: u64,
    pub(super) keys: Vec<SharedKey>,
}

impl Message {
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let key = |reader: &mut Reader<'_>| {
            let kem = Kem::from_code(reader.u16()?).ok_or(DecodeError::InvalidField("KEM"))?;
            let (period, &[flag @ (0 | 1)]) = (reader.u64()?, reader.array()?) else {
                return Err(DecodeError::InvalidField("flag"));
            };
            Ok(SharedKey {
                kem,
                period,
                is_withheld: flag == 0,
                made: reader.u64()?,
                seed: Secret::new(reader.bytes(kem.seed_len())?.into()),
            })
        };
        Reader::exact(bytes, |reader| {
            reader.header(HEADER)?;
            let period_len = reader.u64()?;
            let keys =
                (0..reader.count(MAX_KEYS)?).map(|_| key(reader)).collect::<Result<_, _>>()?;
            Ok(Self { period_len, keys })
        })
    }

    /// It is sized once, so that it leaves no copy behind.
    pub(super) fn to_bytes(&self) -> Secret<Vec<u8>> {
        let mut writer = Writer::with_capacity(MAX_LEN);
        writer.bytes(&[HEADER.kind, HEADER.version]).u64(self.period_len).count(self.keys.len());
        for key in &self.keys {
            writer.bytes(&key.kem.code().to_be_bytes()).u64(key.period);
            writer.bytes(&[(!key.is_withheld).into()]).u64(key.made).bytes(&key.seed);
        }
        Secret::new(writer.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replicas of two releases may be linked. A change here needs a new version of the format.
    #[test]
    fn the_format_is_frozen_and_strict() {
        let frozen = [
            &b"\x72\x01\0\0\0\0\0\0\0\x3c\0\0\0\x01\xfe\x23\0\0\0\0\0\0\0\x07\x01"[..],
            &[0, 0, 0, 0, 0, 0, 1, 0x90],
            &[9; 32],
        ]
        .concat();
        let message = Message::from_bytes(&frozen).unwrap();
        assert!(
            message.period_len == 60 && message.keys[0].period == 7 && !message.keys[0].is_withheld
        );
        assert_eq!((message.keys[0].made, &*message.to_bytes()), (400, &frozen));
        for (place, byte) in [(0, 0x71), (1, 2), (13, 2), (15, 0x24), (24, 2)] {
            let mut changed = frozen.clone();
            changed[place] = byte;
            assert!(Message::from_bytes(&changed).is_err(), "{place}");
        }
    }
}
