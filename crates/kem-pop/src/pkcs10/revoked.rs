//! The keys that a CA has revoked.
//!
//! A revocation list names serial numbers, and a request names a key. So each serial number from here starts with a
//! hash of its key, and the list alone is enough to know a revoked key again.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use der::Decode;
use sha2::{Digest, Sha256};
use tacita_core::rand_core::CryptoRng;
use tacita_kernels::x509::{List, Unusable};
use x509_cert::spki::SubjectPublicKeyInfoRef;

use super::authority::Ca;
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
    /// The listed serial numbers that are ours, yet say nothing of their keys.
    unkeyed: BTreeSet<Vec<u8>>,
    /// Those of the certificates that were given whole.
    shown: BTreeSet<Vec<u8>>,
    /// The last second of the list that ends first.
    end: Option<u64>,
}

impl Revoked {
    pub(super) fn add_list(&mut self, der: &[u8], ca: &Ca) -> Result<(), Error> {
        let list = List::from_der(der).map_err(|unusable| match unusable {
            Unusable::Damaged => Error::Malformed("it is no revocation list"),
            Unusable::Partial => {
                Error::InvalidList("it is a delta, is indirect, or has only some reasons")
            }
        })?;
        if list.issuer != *ca.body.subject() {
            return Err(Error::InvalidList("it is another CA's"));
        }
        for serial in list.serials() {
            match (serial, serial.len()) {
                ([KEYED, rest @ ..], 20) => self.keys.extend(rest.first_chunk::<10>()),
                ([RANDOM, ..], 17) => self.unkeyed.extend([serial.to_vec()]),
                _ => {}
            }
        }
        self.end = self.end.into_iter().chain([list.end]).min();
        Ok(())
    }

    pub(super) fn add_keys(&mut self, file: &[u8]) -> Result<(), Error> {
        let blocks = blocks(file, &["CERTIFICATE", "PUBLIC KEY"])?;
        if blocks.is_empty() {
            return Err(Error::Malformed("it holds no certificate and no public key"));
        }
        for der in &blocks {
            if let Ok(body) = read_body(der) {
                self.keys
                    .insert(tag(body.subject_public_key_info().subject_public_key.raw_bytes()));
                self.shown.insert(body.serial_number().as_bytes().into());
            } else {
                self.keys.insert(tag(SubjectPublicKeyInfoRef::from_der(der)
                    .map_err(malformed)?
                    .subject_public_key
                    .raw_bytes()));
            }
        }
        Ok(())
    }

    pub(super) fn check(&self, key: &PublicKey, now: u64) -> Result<(), Error> {
        if self.keys.contains(&tag(key.as_bytes())) {
            Err(Error::Revoked)
        } else if self.end.is_some_and(|end| now > end) {
            Err(Error::InvalidList("it has expired"))
        } else if let Some(serial) =
            self.unkeyed.difference(&self.shown).find_map(|serial| serial.as_array())
        {
            Err(Error::UnknownRevokedKey(*serial))
        } else {
            Ok(())
        }
    }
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
