//! What can go wrong.

use crate::DecodeError;

/// Why a step failed. No error depends on which rows a client asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message or a file is truncated, oversized or of the wrong kind.
    #[error("the data is malformed: {0}")]
    Malformed(DecodeError),
    /// A table would have too few or too many rows, or rows that are too long.
    #[error("a table has from 2^11 to 2^17 rows, of up to 256 blocks")]
    BadShape,
    /// A row is beyond the table's last, or longer than its blocks.
    #[error("a row does not fit the table")]
    BadRow,
    /// A message would ask for no rows, or for more than [`Shape::max_batch`](crate::Shape::max_batch).
    #[error("a message asks for no rows, or for too many")]
    BadBatch,
    /// A file, a message or a block belongs to another table than the one at hand.
    #[error("it is not of this table")]
    OtherTable,
    /// The block with this number is needed, and was not given.
    #[error("block {0} is missing")]
    MissingBlock(usize),
    /// The block with this number was given twice.
    #[error("block {0} is there twice")]
    RepeatedBlock(usize),

    /// The server cheated: its answer is not the product of the query and the table's matrix.
    #[error("the answer does not match the published table")]
    WrongAnswer,
    /// The client cheated: it chose a query whose answer does not fit a message.
    #[error("the query is not a ciphertext")]
    CraftedQuery,
    /// The publisher cheated: its table was not made from these rows.
    #[error("the table was not made from this data")]
    WrongTable,
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::Malformed(error)
    }
}
