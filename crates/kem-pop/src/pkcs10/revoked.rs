//! The keys that a CA has revoked.
//!
//! A revocation list names serial numbers, and a request names a key. So each serial number from here starts with a
//! hash of its key, and the list alone is enough to know a revoked key again.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use der::Decode;
use sha2::{Digest, Sha256};
use tacita_core::rand_core::CryptoRng;
use tacita_kernels::x509::{List, Unusable};
use x509_cert::spki::SubjectPublicKeyInfoRef;

use super::certificate::read_body;
use super::encoding::{blocks, malformed};
use crate::{Error, PublicKey};

/// The first byte of a serial number is its version. It keeps the number positive and its length fixed.
const KEYED: u8 = 0x41;
/// That of the version before, which has 16 random bytes and no more.
const RANDOM: u8 = 0x40;

/// The start of the SHA-256 of a key.
type Tag = [u8; 10];

#[derive(Clone, Debug, Default)]
pub(super) struct Revoked {
    keys: BTreeSet<Tag>,
    /// Every serial number on a list.
    listed: BTreeSet<Vec<u8>>,
    /// The key of each certificate that was given whole, by its serial number.
    shown: BTreeMap<Vec<u8>, Tag>,
    /// The last second of the list that ends last.
    end: Option<u64>,
}

impl Revoked {
    pub(super) fn add_list(&mut self, list: &List) {
        for serial in list.serials() {
            if let Some([KEYED, rest @ ..]) = serial.as_array::<20>() {
                self.keys.extend(rest.first_chunk::<10>());
            }
            self.listed.insert(serial.into());
        }
        self.end = self.end.max(Some(list.end));
    }

    /// Without `are_revoked`, a certificate's key is refused only if a list has its number.
    pub(super) fn add_keys(&mut self, file: &[u8], are_revoked: bool) -> Result<(), Error> {
        let blocks = blocks(file, &["CERTIFICATE", "PUBLIC KEY"])?;
        if blocks.is_empty() {
            return Err(Error::Malformed("it holds no certificate and no public key"));
        }
        for der in &blocks {
            let key = if let Ok(body) = read_body(der) {
                let (key, serial) = (
                    tag(body.subject_public_key_info().subject_public_key.raw_bytes()),
                    body.serial_number().as_bytes(),
                );
                self.shown.insert(serial.strip_prefix(&[0]).unwrap_or(serial).into(), key);
                key
            } else {
                tag(SubjectPublicKeyInfoRef::from_der(der)
                    .map_err(malformed)?
                    .subject_public_key
                    .raw_bytes())
            };
            self.keys.extend(are_revoked.then_some(key));
        }
        Ok(())
    }

    pub(super) fn check(&self, key: &PublicKey, now: u64) -> Result<(), Error> {
        let key = tag(key.as_bytes());
        let mut unknown = self
            .listed
            .iter()
            .filter(|serial| serial.starts_with(&[RANDOM]) && !self.shown.contains_key(*serial));
        if self.keys.contains(&key)
            || self.shown.iter().any(|(serial, own)| *own == key && self.listed.contains(serial))
        {
            Err(Error::Revoked)
        } else if self.end.is_some_and(|end| now > end) {
            Err(Error::InvalidList("it has expired"))
        } else if let Some(serial) = unknown.find_map(|serial| serial.as_array()) {
            Err(Error::UnknownRevokedKey(*serial))
        } else {
            Ok(())
        }
    }
}

pub(super) fn read_list(der: &[u8]) -> Result<List, Error> {
    List::from_der(der).map_err(|unusable| match unusable {
        Unusable::Damaged => Error::Malformed("it is no revocation list"),
        Unusable::Partial => {
            Error::InvalidList("it is a delta, is indirect, or has only some reasons")
        }
    })
}

/// RFC 5280 allows 20 bytes: here the version, the key's tag, and 72 random bits.
pub(super) fn serial(key: &PublicKey, rng: &mut (impl CryptoRng + ?Sized)) -> [u8; 20] {
    let mut serial = [KEYED; 20];
    serial[1..11].copy_from_slice(&tag(key.as_bytes()));
    rng.fill_bytes(&mut serial[11..]);
    serial
}

fn tag(key: &[u8]) -> Tag {
    Sha256::digest(key).first_chunk().copied().unwrap_or_default()
}
