//! Expands a tree's leaves into columns, and sums each column over the leaves.

use alloc::vec;

use tacita_core::Secret;

use super::tree::{LEAVES, Leaves};
use crate::labels;
use crate::scalar::Wide;
use crate::session::Session;
use crate::stream::{self, Stream};

/// A column takes 384 bits from each leaf, so that it is uniform modulo q.
const BLOCKS: usize = 3;
/// So many columns of all leaves fit in the first-level cache.
const STRIDE: usize = 40;

/// With r(x) from leaf x, calls `visit` with the sums of r(x) and of x r(x) for each column in turn.
pub(super) fn fold(
    session: &Session,
    tree: usize,
    leaves: &Leaves,
    columns: usize,
    mut visit: impl FnMut(&Wide, &Wide),
) {
    let start = stream::seeds_from_hash(&session.hash_at(tree, 0).digest(labels::COUNTER))[0];
    let counters =
        stream::counters(u128::from_le_bytes(stream::seed_to_bytes(&start)), BLOCKS * columns);
    let streams = leaves.each_ref().map(Stream::new);
    let mut rows = Secret::new(vec![[[0; 16]; BLOCKS * STRIDE]; LEAVES]);

    for counters in counters.chunks(BLOCKS * STRIDE) {
        for (stream, row) in streams.iter().zip(rows.iter_mut()) {
            stream.fill(counters, row.split_at_mut(counters.len()).0);
        }
        for column in 0..counters.len() / BLOCKS {
            let (mut plain, mut weighted) = (Wide::default(), Wide::default());
            for (word, (plain, weighted)) in plain.iter_mut().zip(&mut weighted).enumerate() {
                // Going down from the last leaf, leaf x is in the running sum for x more steps.
                for row in rows.iter().rev() {
                    let bytes = row.as_flattened().as_chunks().0.get(2 * BLOCKS * column + word);
                    *weighted += *plain;
                    *plain += i128::from(bytes.copied().map_or(0, u64::from_le_bytes));
                }
            }
            visit(&plain, &weighted);
        }
    }
}
