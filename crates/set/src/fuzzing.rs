//! The way in for the fuzzers, to the parsers that have no public face.

use crate::publisher::shard;
use crate::wire::{MAX_OPENING_LEN, Wish};

/// Reads `bytes` as a shard, as the opening of a session, and as all else that a server reads.
///
/// # Panics
/// If an opening that is accepted is over a limit.
pub fn parse_as_everything(bytes: &[u8]) {
    let _ = shard::read(bytes, |_| Ok(()));
    if let Some(wish) = Wish::parse(&String::from_utf8_lossy(bytes)) {
        assert!(bytes.len() <= MAX_OPENING_LEN && wish.request.items() as u64 <= wish.planned);
    }
    if let Some(wish) = Wish::posted(bytes, &String::from_utf8_lossy(bytes)) {
        assert!(wish.request.items() as u64 <= wish.planned);
    }
    crate::server::fuzzing::parse_as_everything(bytes);
}
