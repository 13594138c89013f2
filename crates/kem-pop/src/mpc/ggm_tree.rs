//! The GGM tree of a column's seeds, and the parties' commitments to its leaves.
//!
//! Each node expands into its two children, and each leaf is one party's seed. So the D siblings of one leaf's
//! path reveal every seed but that one (the paper's Section 4.2, "Optimizations").
//!
//! Nodes are numbered as in a heap: 1 is the root, the children of x are 2x and 2x + 1, and party i has leaf
//! N + i. A node's *height* is its distance from the leaves.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Buffer;
use tacita_kernels::cpu::vectorized;

use super::expander::Expander;
use crate::Parameters;
use crate::labels::Label;
use crate::parameters::index;
use crate::sponges::Sponges;

/// Which tree this is. The salt and the column go into every expansion and commitment, so that no guess at a
/// seed serves against two trees.
#[derive(Clone, Copy)]
pub(crate) struct GgmTree<'a> {
    pub(crate) parameters: &'a Parameters,
    pub(crate) salt: &'a [u8],
    pub(crate) column: usize,
}

/// Hashes four leaves at a time, one in each lane.
///
/// One hash of `salt ‖ column ‖ party ‖ seed` gives 2κ bits of commitment, and then κ bits that key the party's
/// tape. So a single Keccak permutation serves both the paper's `Commit` and its `ExpandTape`.
pub(super) struct LeafHash {
    /// Has absorbed what all of a column's leaves have in common.
    head: Sponges,
    sponges: Sponges,
}

impl GgmTree<'_> {
    /// Figure 4, phase 1, line 5. Returns all nodes, each at the place of its number.
    pub(super) fn grow(&self, root: &[u8]) -> Buffer {
        self.descend(&|height| (height == self.parameters.depth()).then_some((1, root)))
    }

    /// The same from what [`open`](Self::open) revealed. The nodes on the hidden party's path are junk.
    pub(super) fn regrow(&self, hidden: usize, siblings: &[u8]) -> Buffer {
        let (leaf, len) = (self.parameters.parties() + hidden, self.parameters.kem.seed_len());
        self.descend(&|height| Some((leaf >> height ^ 1, siblings.chunks(len).nth(height)?)))
    }

    /// Figure 4, step 5, line 2. Returns the hidden party's commitment, and then the siblings of its path from
    /// the leaf up.
    ///
    /// It walks down that path again, which is cheaper than to have kept every tree.
    pub(crate) fn open(&self, root: &[u8], hidden: usize) -> Vec<u8> {
        let (p, len, expander) = (self.parameters, root.len(), self.expander());
        let (mut node, mut children) = (Buffer::concat(&[root]), Buffer::zeros(2 * len));
        let mut opening = vec![0; (2 + p.depth()) * len];
        let (commitment, siblings) = opening.split_at_mut(2 * len);
        for height in (0..p.depth()).rev() {
            let on_path = (p.parties() + hidden) >> height;
            expander.fill(on_path / 2, &node, children.as_chunks_mut().0);
            node.copy_from_slice(nth(&mut children, len, on_path % 2));
            nth(siblings, len, height).copy_from_slice(nth(&mut children, len, 1 - on_path % 2));
        }
        let (column, party) = (index(self.column).to_le_bytes(), index(hidden).to_le_bytes());
        p.stream(Label::Leaf, &[self.salt, &column, &party, &node]).fill(commitment);
        opening
    }

    /// Expands a whole level at a time, from the root down, so that AES can work under several keys at once.
    ///
    /// For each height, `known` may give a node's number and its seed, which replaces what its parent gave.
    fn descend<'b>(&self, known: &dyn Fn(usize) -> Option<(usize, &'b [u8])>) -> Buffer {
        let (p, len, expander) = (self.parameters, self.parameters.kem.seed_len(), self.expander());
        let mut nodes = Buffer::zeros(2 * p.parties() * len);
        for height in (0..=p.depth()).rev() {
            if let Some((number, seed)) = known(height) {
                nth(&mut nodes, len, number).copy_from_slice(seed);
            }
            // A level has as many nodes as its first one's number.
            let first = p.parties() >> height;
            let (level, below) = nodes.split_at_mut(first * len).1.split_at_mut(first * len);
            if let Some(children) = below.get_mut(..2 * level.len()) {
                expander.fill(first, level, children.as_chunks_mut().0);
            }
        }
        nodes
    }

    fn expander(&self) -> Expander {
        Expander::for_nodes(self.salt, self.column, self.parameters.kem.seed_len())
    }
}

impl LeafHash {
    pub(super) fn new(tree: &GgmTree<'_>) -> Self {
        let column = index(tree.column).to_le_bytes();
        let head = tree.parameters.sponges(Label::Leaf, 4, &[tree.salt, &column]);
        Self { sponges: head.clone(), head }
    }

    /// Figure 4, phase 1, line 7 and Figure 5, line 5, for four parties from `first` up. It puts the keys of
    /// their tapes in `keys`, and writes their commitments over the tree.
    ///
    /// Party i's commitment takes the place of nodes 2i and 2i + 1. Parties must come in order, so that no leaf
    /// is overwritten before it is hashed. In the end `nodes` holds just the N commitments.
    pub(super) fn commit(&mut self, first: usize, nodes: &mut [u8], keys: &mut [u8]) {
        vectorized(
            #[inline(always)]
            || match keys.len() / 4 {
                16 => self.commit_as::<16>(first, nodes, keys),
                24 => self.commit_as::<24>(first, nodes, keys),
                _ => self.commit_as::<32>(first, nodes, keys),
            },
        );
    }

    /// With a seed's length as a constant, every copy is a few moves.
    #[inline(always)]
    fn commit_as<const LEN: usize>(&mut self, first: usize, nodes: &mut [u8], keys: &mut [u8]) {
        let (nodes, keys) = (nodes.as_chunks_mut::<LEN>().0, keys.as_chunks_mut::<LEN>().0);
        let [a, b, c, d, ..] = nodes.split_at(nodes.len() / 2 + first).1 else { return };
        // The input has at most 110 bytes and the output 96, so each fits in one block.
        self.sponges.rewind(&self.head);
        self.sponges.absorb_numbers::<2>(first);
        self.sponges.absorb_short([a, b, c, d]);
        self.sponges.finish();
        let commitments = nodes.split_at_mut(2 * first).1.as_chunks_mut::<2>().0;
        for (lane, (commitment, key)) in (0..4).zip(commitments.iter_mut().zip(keys)) {
            self.sponges.read(lane, 0, commitment.as_flattened_mut());
            self.sponges.read(lane, 2 * LEN, key);
        }
    }
}

/// Part `number` of a slice whose parts have `len` entries each.
pub(super) fn nth<T>(parts: &mut [T], len: usize, number: usize) -> &mut [T] {
    parts.split_at_mut(number * len).1.split_at_mut(len).0
}
