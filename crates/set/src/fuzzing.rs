//! The way in for the fuzzers, to the parsers that have no public face.

use crate::publisher::shard;
use crate::wire::{Access, Refusal};

/// Reads `bytes` as a shard, a refusal and an access message.
///
/// # Panics
/// If an access message does not encode to the bytes that it was read from.
pub fn parse_as_everything(bytes: &[u8]) {
    let _ = (shard::read(bytes, |_| Ok(())), Refusal::from_bytes(bytes));
    if let Ok(access) = Access::from_bytes(bytes) {
        assert_eq!(*access.to_bytes(), bytes);
    }
}
