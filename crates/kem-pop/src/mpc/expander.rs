//! The PRG that expands seeds: AES in counter mode, with the seed as its key. The paper suggests SHAKE.

use tacita_kernels::aes;

/// The specification's PRG(key, j, x, e), for one salt, one column j and one use e.
///
/// Its counter blocks are the salt XOR `u32 c ‖ u32 x ‖ u32 j ‖ u32 e`, where c counts and x numbers the node
/// or the party. No two seeds then encrypt the same block, so a guess at a seed tests only one of them.
#[derive(Clone, Copy)]
pub(super) struct Expander {
    /// The counter block for c = x = 0.
    base: u128,
    seed_len: usize,
}

impl Expander {
    /// For the nodes of a column's GGM tree.
    pub(super) fn for_nodes(salt: &[u8], column: usize, seed_len: usize) -> Self {
        let salt = salt.first_chunk().copied().map_or(0, u128::from_le_bytes);
        Self { base: salt ^ (column as u128) << 64, seed_len }
    }

    /// For the tapes of a column's parties.
    pub(super) fn for_tapes(salt: &[u8], column: usize, seed_len: usize) -> Self {
        let nodes = Self::for_nodes(salt, column, seed_len);
        Self { base: nodes.base ^ 1 << 96, ..nodes }
    }

    /// Gives each seed an equal part of `blocks` to fill. They are back to back, and numbered from `first` up.
    #[inline(never)]
    pub(super) fn fill(&self, first: usize, seeds: &[u8], blocks: &mut [[u8; 16]]) {
        let start = |place| self.base ^ ((first + place) as u128) << 32;
        aes::fill_many(seeds, self.seed_len, start, blocks);
    }
}
