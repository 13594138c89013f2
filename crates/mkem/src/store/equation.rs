//! The solver's equations, and its two inner loops in plain Rust.

use tacita_core::ct::{Block, Mask};

/// The width of a band, in cells.
pub(crate) const BAND: usize = 256;

/// The band's bits, then the value. It fills one cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Equation(pub(crate) [u64; 8]);

impl zeroize::DefaultIsZeroes for Equation {}

/// The search for a column's pivot.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pivot {
    pub(crate) column: usize,
    /// Zero until it is found.
    pub(crate) equation: Equation,
    pub(crate) found: Mask,
}

impl zeroize::DefaultIsZeroes for Pivot {}

impl Pivot {
    pub(crate) fn new(column: usize) -> Self {
        Self { column, ..Self::default() }
    }

    /// Takes the first equation that has the column as the pivot, unless it has one already, and adds
    /// that to every equation that has the column, itself included.
    pub(crate) fn clear(&mut self, equations: &mut [Equation], starts: &[u64]) {
        let Self { column, equation: Equation(mut pivot), mut found } = *self;
        for (Equation(equation), start) in equations.iter_mut().zip(starts) {
            // Past its band's end an equation is zero, so only the start needs a test.
            let started = !(column as u64).wrapping_sub(*start) >> 63;
            let has_column = Mask::from_bit(started & bit(equation, column));
            (has_column & !found).xor(&mut pivot, equation);
            has_column.xor(equation, &pivot);
            found = found | has_column;
        }
        *self = Self { column, equation: Equation(pivot), found };
    }
}

/// The sum of the cells whose bits are set.
pub(crate) fn sum(bits: &Block, cells: &[Block; BAND]) -> Block {
    let mut total = [0; 4];
    for (column, cell) in cells.iter().enumerate() {
        Mask::from_bit(bit(bits, column)).xor(&mut total, cell);
    }
    total
}

/// Moves the bit for `column` to the lowest place. `words` starts with a band's bits.
#[expect(clippy::indexing_slicing, reason = "the index is below 4, and public")]
pub(super) fn bit<const N: usize>(words: &[u64; N], column: usize) -> u64 {
    words[3 - column / 64 % 4] >> (column % 64)
}
