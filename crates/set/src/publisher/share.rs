//! Cutting one input between machines.

/// One machine's share of the texts: those whose position, from 1, is its index modulo the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub(super) index: u64,
    pub(super) count: u64,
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
}
