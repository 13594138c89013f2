//! Cutting one job between machines.

use core::ops::Range;

/// One machine's share. Of texts, it has those whose position, from 1, is its index modulo the count. Of a
/// table's blocks, it has a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Share {
    /// All of an input. Any number of such shards can be merged, each from an input of its own.
    pub const ALL: Self = Self { index: 0, count: 1 };

    /// The most shares of one input.
    pub const MAX_COUNT: u64 = 1 << 20;

    /// Schedulers count from 0 or from 1, so share `count` is share 0. `None` if `index` is larger, or if
    /// `count` is not from 1 to [`MAX_COUNT`](Self::MAX_COUNT).
    #[must_use]
    pub fn new(index: u64, count: u64) -> Option<Self> {
        ((1..=Self::MAX_COUNT).contains(&count) && index <= count)
            .then(|| Self { index: index % count, count })
    }

    /// Its run of so many blocks. It is empty for some shares if there are more shares than blocks.
    pub(crate) fn of(self, blocks: usize) -> Range<usize> {
        let edge =
            |index: u64| usize::try_from(blocks as u64 * index / self.count).unwrap_or(blocks);
        edge(self.index)..edge(self.index + 1)
    }
}
