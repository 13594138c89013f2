//! Step 3: expands a tree's leaves into columns, and sums each column over the leaves.
//!
//! The sums are of plain integers, a word at a time and with the carries left for later, so that they
//! vectorise. Each column is reduced modulo q only once.

use alloc::vec;
use core::array;

use tacita_core::Secret;
use tacita_kernels::cpu::vectorized;

use super::residue::Wide;
use super::tree::{LEAVES, Leaves};
use crate::session::Session;
use crate::{labels, stream};

/// A column takes 384 bits from each leaf, so that it is uniform modulo q.
const BLOCKS: usize = 3;
/// So many columns of all leaves fit in the first-level cache.
const STRIDE: usize = 16;
const WORDS: usize = 2 * BLOCKS * STRIDE;

/// Sums of words, without their carries: each modulo 2^64, and that of the upper halves alone.
#[derive(Clone)]
struct Sums([[u64; WORDS]; 2]);

/// With r(x) from leaf x, calls `visit` with the sums of r(x) and of x r(x) for each column in turn.
pub(super) fn fold(
    session: &Session,
    tree: usize,
    leaves: &Leaves,
    columns: usize,
    mut visit: impl FnMut(&Wide, &Wide),
) {
    let start = stream::seeds_from_hash(&session.hash_at(tree, 0).digest(labels::COUNTER))[0];
    let start = u128::from_le_bytes(stream::seed_to_bytes(&start));
    let streams = leaves.each_ref().map(stream::new);
    let mut rows = Secret::new(vec![[[0; 16]; BLOCKS * STRIDE]; LEAVES]);
    let Some(rows) = rows.as_mut_array() else { unreachable!("there is a row for each leaf") };

    for first in (0..columns).step_by(STRIDE) {
        for (stream, row) in streams.iter().zip(rows.iter_mut()) {
            stream.fill(start, (BLOCKS * first) as u64, row);
        }
        let [plain, weighted] = sum(rows);
        for column in 0..STRIDE.min(columns - first) {
            visit(&plain.column(column), &weighted.column(column));
        }
    }
}

/// The rows summed as they are, and each times its leaf's number.
fn sum(rows: &[[[u8; 16]; BLOCKS * STRIDE]; LEAVES]) -> [Sums; 2] {
    vectorized(
        #[inline(always)]
        || sum_words(rows),
    )
}

#[inline(always)]
#[expect(clippy::inline_always, reason = "it is compiled for the caller's vectors")]
#[expect(clippy::indexing_slicing, reason = "every array has `WORDS` words")]
fn sum_words(rows: &[[[u8; 16]; BLOCKS * STRIDE]; LEAVES]) -> [Sums; 2] {
    let [mut plain, mut weighted] = [Sums([[0; WORDS]; 2]), Sums([[0; WORDS]; 2])];
    // With the leaves on the inside, the compiler keeps the sums in vector registers.
    for index in 0..WORDS {
        let (mut running, mut total) = ([0u64; 2], [0u64; 2]);
        // Going down from the last leaf, leaf x is in the running sum for x more steps.
        for row in rows.iter().rev() {
            let word = u64::from_le_bytes(row.as_flattened().as_chunks().0[index]);
            total = [total[0].wrapping_add(running[0]), total[1].wrapping_add(running[1])];
            running = [running[0].wrapping_add(word), running[1].wrapping_add(word >> 32)];
        }
        [plain.0[0][index], plain.0[1][index]] = running;
        [weighted.0[0][index], weighted.0[1][index]] = total;
    }
    [plain, weighted]
}

impl Sums {
    #[inline]
    #[expect(clippy::indexing_slicing, reason = "there are `STRIDE` columns")]
    fn column(&self, column: usize) -> Wide {
        array::from_fn(|word| {
            let index = 2 * BLOCKS * column + word;
            let (whole, upper) = (self.0[0][index], self.0[1][index]);
            // The lower halves sum to less than 2^64, so they can be recovered from the wrapped sum.
            (i128::from(upper) << 32) + i128::from(whole.wrapping_sub(upper << 32))
        })
    }
}
