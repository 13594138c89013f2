//! The size of a table, and of all that follows from it.

use core::ops::RangeInclusive;

use crate::Error;
use crate::ring::D;
use crate::wire::{ANSWER_ENTRY, HEADER_LEN, QUERY_ENTRY};

/// The rows of the matrix that multiply a query's key, below those that hold the data.
pub(crate) const KEY_ROWS: usize = 2 * D;
const MAX_BATCH: usize = 16;
/// A batch's answers stay within this, unless one alone is longer.
const MAX_ANSWERS_LEN: usize = 8 << 20;

/// How many rows a table has, and how long they are.
///
/// ```
/// let shape = tacita_pir::Shape::new(14, 9)?;
/// assert_eq!((shape.rows(), shape.row_len()), (16_384, 36_864));
/// assert_eq!((shape.table_len(), shape.query_len(1), shape.answer_len(1)), (802_818, 122_915, 184_322));
/// # Ok::<(), tacita_pir::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    row_bits: u8,
    blocks: usize,
}

impl Shape {
    /// The bytes of each row that one block holds.
    pub const BLOCK_LEN: usize = 2 * D;
    /// The most blocks. With these limits, noise spoils a row with a chance of under 2^-40.
    pub const MAX_BLOCKS: usize = 256;
    /// The logarithms of the least and the most rows.
    pub const ROW_BITS: RangeInclusive<u8> = 11..=17;
    /// No client's message is longer, so that it passes a proxy's usual limit on a request's body.
    pub const MAX_QUERY_LEN: usize = 1_000_000;

    /// 2^`row_bits` rows of so many blocks.
    ///
    /// # Errors
    /// [`Error::BadShape`] outside the limits.
    pub fn new(row_bits: u8, blocks: usize) -> Result<Self, Error> {
        let fits = Self::ROW_BITS.contains(&row_bits) && (1..=Self::MAX_BLOCKS).contains(&blocks);
        fits.then_some(Self { row_bits, blocks }).ok_or(Error::BadShape)
    }

    /// The logarithm of the number of rows.
    #[must_use]
    pub fn row_bits(self) -> u8 {
        self.row_bits
    }

    /// The number of rows.
    #[must_use]
    pub fn rows(self) -> usize {
        1 << self.row_bits
    }

    /// The number of blocks.
    #[must_use]
    pub fn blocks(self) -> usize {
        self.blocks
    }

    /// The bytes in a row. Zeros pad a shorter one.
    #[must_use]
    pub fn row_len(self) -> usize {
        self.blocks * Self::BLOCK_LEN
    }

    /// The bytes in the table's file.
    #[must_use]
    pub fn table_len(self) -> usize {
        HEADER_LEN + 32 * self.height() + 8 * self.columns()
    }

    /// The memory that a server needs for each block.
    #[must_use]
    pub fn block_memory(self) -> usize {
        (self.rows() + 2 * KEY_ROWS) * Self::BLOCK_LEN
    }

    /// The most rows that one message can ask for: from 1 to 16.
    #[must_use]
    pub fn max_batch(self) -> usize {
        let queries = (Self::MAX_QUERY_LEN - self.query_len(0)) / (QUERY_ENTRY * self.height());
        queries.min(MAX_ANSWERS_LEN / (ANSWER_ENTRY * self.columns())).clamp(1, MAX_BATCH)
    }

    /// The bytes in a message that asks for so many rows.
    #[must_use]
    pub fn query_len(self, rows: usize) -> usize {
        rows.saturating_mul(QUERY_ENTRY * self.height()).saturating_add(HEADER_LEN + 32 + 1)
    }

    /// The bytes in its answer.
    #[must_use]
    pub fn answer_len(self, rows: usize) -> usize {
        rows.saturating_mul(ANSWER_ENTRY * self.columns()).saturating_add(HEADER_LEN)
    }

    /// The rows of the matrix M.
    pub(crate) fn height(self) -> usize {
        self.rows() + KEY_ROWS
    }

    pub(crate) fn columns(self) -> usize {
        self.blocks * D
    }
}
