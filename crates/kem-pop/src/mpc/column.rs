//! Simulates the parties of each column. A column is to us what a parallel repetition e is to the paper.

use alloc::vec::Vec;

use tacita_core::Buffer;
use tacita_kernels::keccak;
use tacita_kernels::spread;

use super::expander::Expander;
use super::fold::{self, Sums};
use super::ggm_tree::{GgmTree, LeafHash, nth};
use super::tape;
use crate::Parameters;
use crate::labels::Label;

/// What is left of one column's parties.
pub(crate) struct Column {
    /// Every party's commitment, back to back.
    commitments: Buffer,
    pub(crate) sums: Sums,
}

/// What is left of all columns.
pub(crate) struct Columns {
    /// A digest of each column's commitments, back to back. They stand for the commitments in the paper's m1.
    pub(crate) digests: Vec<u8>,
    pub(crate) sums: Vec<Sums>,
}

impl Column {
    /// The prover's view, of all parties: Figure 4, phase 1, lines 5 to 9.
    pub(crate) fn from_root(tree: &GgmTree<'_>, root: &[u8]) -> Self {
        // No party has the number N. An `Option` would have unset bytes, which the compiler may compare early,
        // and Valgrind then reports.
        Self::simulate(tree, tree.grow(root), tree.parameters.parties(), &[])
    }

    /// The verifier's view: Figure 5, lines 4 to 7. The hidden party's commitment is taken from the opening,
    /// and its tape counts as zero.
    pub(crate) fn from_opening(tree: &GgmTree<'_>, hidden: usize, opening: &[u8]) -> Self {
        let (commitment, siblings) = opening.split_at(2 * tree.parameters.kem.seed_len());
        Self::simulate(tree, tree.regrow(hidden, siblings), hidden, commitment)
    }

    /// Takes the parties four at a time, which fills the lanes of Keccak and of AES, and keeps their tapes in
    /// the cache until they are summed.
    fn simulate(
        tree: &GgmTree<'_>,
        mut nodes: Buffer,
        hidden: usize,
        hidden_commitment: &[u8],
    ) -> Self {
        let p = tree.parameters;
        let (ring, len) = (p.kem.ring(), p.kem.seed_len());
        let blocks = p.height().div_ceil(tape::entries_per_block(ring));
        let (mut leaves, mut keys) = (LeafHash::new(tree), Buffer::zeros(4 * len));
        let expander = Expander::for_tapes(tree.salt, tree.column, len);
        let mut tapes = Buffer::zeros(4 * blocks);
        let mut fold = fold::start(p, blocks * tape::entries_per_block(ring));

        for first in (0..p.parties()).step_by(4) {
            leaves.commit(first, &mut nodes, &mut keys);
            tape::draw(ring, &expander, first, &keys, &mut tapes);
            if (first..first + 4).contains(&hidden) {
                nth(&mut nodes, 2 * len, hidden).copy_from_slice(hidden_commitment);
                nth(&mut tapes, blocks, hidden - first).fill([0; 16]);
            }
            fold.add(&tapes);
        }
        Self { commitments: nodes, sums: fold.finish(ring, p.height()) }
    }
}

impl Columns {
    /// Calls `simulate` with each column's tree: the loops of Figure 4, phase 1, line 3 and Figure 5, line 3.
    ///
    /// Columns go in groups of as many as Keccak has lanes. A group's commitments are hashed together and then
    /// dropped, so that only a few columns' are in memory at once.
    pub(crate) fn new(
        p: &Parameters,
        salt: &[u8],
        simulate: &(dyn Fn(&GgmTree<'_>) -> Column + Sync),
    ) -> Self {
        let lanes = keccak::lanes();
        let groups = spread::map((0..p.columns).step_by(lanes), |first| {
            let columns = spread::map(first..p.columns.min(first + lanes), |column| {
                simulate(&GgmTree { parameters: p, salt, column })
            });
            let (mut commitments, mut sums) = (Vec::new(), Vec::new());
            for column in columns {
                commitments.push(column.commitments);
                sums.push(column.sums);
            }
            Self { digests: p.digest_columns(Label::Column, salt, first, &commitments), sums }
        });
        let mut all = Self { digests: Vec::new(), sums: Vec::with_capacity(p.columns) };
        for mut group in groups {
            all.digests.append(&mut group.digests);
            all.sums.append(&mut group.sums);
        }
        all
    }
}
