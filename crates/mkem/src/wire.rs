//! The ciphertext: a part for each key type, any of which may be absent.

use alloc::vec::Vec;
use core::fmt;

use tacita_core::Transcript;
use tacita_core::codec::{Header, Reader, Writer};

use crate::curve::Curve;
use crate::store::Store;
use crate::{DecodeError, Error, labels};

const HEADER: Header = Header { kind: 0x10, version: 1 };

/// Bit i of the byte after the header stands for the i-th curve, and this one for RSA.
const RSA_FLAG: u8 = 1 << Curve::ALL.len();

/// One ciphertext for many keys. Every point in it is valid.
#[derive(Clone)]
pub struct Ciphertext {
    points: Vec<(Curve, Vec<u8>)>,
    store: Option<Store>,
    digest: [u8; 32],
}

impl Ciphertext {
    /// Decodes a ciphertext. It allocates no more than `bytes` is long.
    ///
    /// # Errors
    /// [`Error::Malformed`] or [`Error::InvalidPoint`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (points, store) = Reader::exact(bytes, |r| {
            r.header(HEADER)?;
            let &[flags] = r.array()?;
            if flags >= RSA_FLAG << 1 {
                return Err(DecodeError::InvalidField("list of key types"));
            }
            let points = (curve_flags().filter(|(_, flag)| flags & flag != 0))
                .map(|(curve, _)| Ok((curve, r.bytes(curve.point_len())?.to_vec())))
                .collect::<Result<Vec<_>, _>>()?;
            Ok((points, (flags & RSA_FLAG != 0).then(|| Store::read(r)).transpose()?))
        })
        .map_err(Error::Malformed)?;

        match points.iter().find(|(curve, point)| !curve.is_valid_point(point)) {
            Some((curve, _)) => Err(Error::InvalidPoint(curve.key_type())),
            None => Ok(Self { points, store, digest: digest(bytes) }),
        }
    }

    /// Encodes the ciphertext.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let present = curve_flags().filter(|&(curve, _)| self.point(curve).is_some());
        let flags = present.map(|(_, flag)| flag).chain(self.store.iter().map(|_| RSA_FLAG)).sum();

        let mut writer = Writer::new(HEADER);
        writer.bytes(&[flags]);
        for (_, point) in &self.points {
            writer.bytes(point);
        }
        if let Some(store) = &self.store {
            store.write(&mut writer);
        }
        writer.finish()
    }

    /// `points` is in the order of [`Curve::ALL`].
    pub(crate) fn new(points: Vec<(Curve, Vec<u8>)>, store: Option<Store>) -> Self {
        let parts = Self { points, store, digest: [0; 32] };
        Self { digest: digest(&parts.to_bytes()), ..parts }
    }

    pub(crate) fn point(&self, curve: Curve) -> Option<&[u8]> {
        self.points.iter().find(|(c, _)| *c == curve).map(|(_, point)| point.as_slice())
    }

    pub(crate) fn store(&self) -> Option<&Store> {
        self.store.as_ref()
    }

    pub(crate) fn digest(&self) -> &[u8; 32] {
        &self.digest
    }
}

impl fmt::Debug for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ciphertext").field("digest", &self.digest).finish_non_exhaustive()
    }
}

fn curve_flags() -> impl Iterator<Item = (Curve, u8)> {
    Curve::ALL.into_iter().enumerate().map(|(bit, curve)| (curve, 1 << bit))
}

fn digest(bytes: &[u8]) -> [u8; 32] {
    Transcript::new(labels::PROTOCOL).absorb(labels::CIPHERTEXT, bytes).digest(labels::CIPHERTEXT)
}
