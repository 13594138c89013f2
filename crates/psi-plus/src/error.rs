//! What can go wrong.

use crate::DecodeError;

/// Why a step failed. No error depends on which items a party holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message is truncated, oversized or of the wrong kind.
    #[error("the message is malformed: {0}")]
    Malformed(DecodeError),
    /// The sender cheated: a point of its offer is on the wrong curve, of small order or not reduced.
    #[error("the sender's offer holds an invalid point")]
    InvalidPoint,
    /// The sender cheated: its table is out of order or repeats a tag.
    #[error("the sender's table is not sorted, or repeats an entry")]
    UnsortedTable,
    /// The caller's own set is too large.
    #[error("the set has {count} items with its padding, where the limit is {limit}")]
    TooManyItems {
        /// The set's size.
        count: usize,
        /// The largest size allowed.
        limit: usize,
    },
    /// The caller's own set does not fit in the padded size that it asked for.
    #[error("the set has {count} items, which do not fit in its padded size of {padded}")]
    PaddingTooSmall {
        /// The number of items, repeats included.
        count: usize,
        /// The padded size.
        padded: usize,
    },
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::Malformed(error)
    }
}
