//! A party's input.

use alloc::vec::Vec;
use core::{fmt, iter};

use tacita_core::ct::{self, Block};
use tacita_core::{Prg, Secret};

use crate::Error;
use crate::session::Session;

/// A party's items, and the size that its peer sees.
///
/// The items may be empty, and may repeat. Repeats count towards the size, so that the peer cannot
/// tell that there were any.
pub struct Set<'a, T> {
    items: &'a [T],
    padded_len: usize,
}

/// A set whose items have been hashed.
pub(crate) struct Ids {
    /// In the caller's order, repeats included.
    pub(crate) items: Secret<Vec<Block>>,
    padded_len: usize,
}

impl<'a, T: AsRef<[u8]>> Set<'a, T> {
    /// A set with no padding: the peer learns `items.len()`.
    #[must_use]
    pub fn new(items: &'a [T]) -> Self {
        Self { items, padded_len: items.len() }
    }

    /// Shows the peer exactly `len` items. A round refuses a set that has more.
    #[must_use]
    pub fn padded_to(self, len: usize) -> Self {
        Self { padded_len: len, ..self }
    }

    /// Hashes the items, once their number is known to be within bounds.
    pub(crate) fn ids(&self, session: &Session, limit: usize) -> Result<Ids, Error> {
        let (count, padded) = (self.items.len(), self.padded_len);
        if padded > limit {
            return Err(Error::TooManyItems { count: padded, limit });
        }
        if count > padded {
            return Err(Error::PaddingTooSmall { count, padded });
        }
        let items = self.items.iter().map(|item| session.id(item.as_ref())).collect();
        Ok(Ids { items, padded_len: padded })
    }
}

impl Ids {
    /// Fills the padding, and replaces each repeat, with a random id. The dummies go through every
    /// later step as items do, so that the work shows no more than the messages.
    pub(crate) fn padded(&self, prg: &mut Prg) -> Secret<Vec<Block>> {
        let mut random = || ct::to_block(&prg.bytes());
        let padding = iter::repeat_with(&mut random).take(self.padded_len - self.items.len());
        let mut padded: Secret<Vec<Block>> = self.items.iter().copied().chain(padding).collect();
        let repeats = ct::repeats(&padded);
        for (id, repeat) in padded.iter_mut().zip(repeats.iter()) {
            repeat.assign(id, &random());
        }
        padded
    }
}

impl<T> Clone for Set<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Set<'_, T> {}

impl<T> fmt::Debug for Set<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Set").field("padded_len", &self.padded_len).finish_non_exhaustive()
    }
}
