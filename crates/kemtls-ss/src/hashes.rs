//! The hashes that a standard fixes, each over parts that are joined.
//!
//! A hash's own crate is generic and inlines freely, so each use of it would be compiled afresh. Here that
//! happens once.

use sha2::Sha256;
use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake256, Update};
use tacita_core::Secret;

#[inline(never)]
pub(crate) fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

#[inline(never)]
pub(crate) fn sha3_256(parts: &[&[u8]]) -> Secret<[u8; 32]> {
    let mut hash = Sha3_256::new();
    for part in parts {
        Digest::update(&mut hash, part);
    }
    Secret::new(hash.finalize().into())
}

/// Fills `output`.
#[inline(never)]
pub(crate) fn shake256(parts: &[&[u8]], output: &mut [u8]) {
    let mut hash = Shake256::default();
    for part in parts {
        hash.update(part);
    }
    hash.finalize_xof_into(output);
}
