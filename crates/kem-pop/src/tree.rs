//! A column's tree of seeds. Node 1 is the root, the children of x are 2x and 2x + 1, and party i has N + i.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::aes::Stream;

use crate::Parameters;
use crate::hash::{self, Four, Label};
use crate::parameters::index;

/// Where a tree is, which keeps one guess at a seed from serving many.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub(crate) parameters: &'a Parameters,
    pub(crate) salt: &'a [u8],
    pub(crate) column: usize,
}

/// Turns leaves into commitments and the keys of tapes, four at a time.
pub(crate) struct LeafHash {
    hash: Four,
    /// Where the party's number goes in an input, before its leaf.
    offset: usize,
    seed_len: usize,
    outputs: Secret<[[u8; 96]; 4]>,
}

impl Tree<'_> {
    /// Every leaf, back to back.
    pub(crate) fn grow(&self, root: &[u8]) -> Secret<Vec<u8>> {
        self.descend(root, |_, _| ())
    }

    /// Every leaf but the hidden party's, which is junk.
    pub(crate) fn regrow(&self, hidden: usize, siblings: &[u8]) -> Secret<Vec<u8>> {
        let len = self.parameters.kem.seed_len();
        self.descend(&vec![0; len], |height, level| {
            let place = level.chunks_mut(len).nth(hidden >> height ^ 1);
            if let Some((place, sibling)) = place.zip(siblings.chunks(len).nth(height)) {
                place.copy_from_slice(sibling);
            }
        })
    }

    /// Appends the hidden party's commitment, and the siblings of its path from the leaf up.
    pub(crate) fn open(&self, root: &[u8], hidden: usize, proof: &mut Vec<u8>) {
        let (p, len) = (self.parameters, root.len());
        let (mut node, mut siblings) = (Secret::new(root.to_vec()), Vec::new());
        let mut children = Secret::new([[0; 16]; 4]);
        for height in (0..p.depth()).rev() {
            let number = (p.parties() + hidden) >> height;
            let (left, right) = self.children(number / 2, &node, &mut children).split_at(len);
            let (own, sibling) =
                if number.is_multiple_of(2) { (left, right) } else { (right, left) };
            node.copy_from_slice(own);
            siblings.push(sibling.to_vec());
        }
        let [column, party] = [self.column, hidden].map(|number| index(number).to_le_bytes());
        proof.extend(p.digest(Label::Leaf, &[self.salt, &column, &party, &node]));
        proof.extend(siblings.into_iter().rev().flatten());
    }

    pub(crate) fn leaf_hash(&self) -> LeafHash {
        let (p, seed_len) = (self.parameters, self.parameters.kem.seed_len());
        let mut template =
            [&p.prefix(Label::Leaf), self.salt, &index(self.column).to_le_bytes()].concat();
        let offset = template.len();
        template.resize(offset + 2 + seed_len, 0);
        let hash = Four::new(hash::rate(p.kem), &template);
        LeafHash { hash, offset, seed_len, outputs: Secret::new([[0; 96]; 4]) }
    }

    /// The first block of a party's tape, before it is encrypted.
    pub(crate) fn tape_start(&self, party: usize) -> u128 {
        self.node_start(party) ^ 1 << 96
    }

    fn node_start(&self, node: usize) -> u128 {
        let salt = self.salt.first_chunk().copied().map_or(0, u128::from_le_bytes);
        salt ^ (node as u128) << 32 ^ (self.column as u128) << 64
    }

    #[inline]
    fn children<'b>(&self, node: usize, seed: &[u8], buffer: &'b mut [[u8; 16]; 4]) -> &'b [u8] {
        let blocks = buffer.split_at_mut(seed.len() / 8).0;
        Stream::new(seed).fill(self.node_start(node), 0, blocks);
        blocks.as_flattened()
    }

    /// Lets `amend` change each level, which it gets after its height.
    fn descend(&self, root: &[u8], amend: impl Fn(usize, &mut [u8])) -> Secret<Vec<u8>> {
        let mut level = Secret::new(root.to_vec());
        let mut children = Secret::new([[0; 16]; 4]);
        for height in (0..self.parameters.depth()).rev() {
            let mut next = Secret::new(Vec::with_capacity(2 * level.len()));
            for (seed, node) in level.chunks(root.len()).zip(level.len() / root.len()..) {
                next.extend_from_slice(self.children(node, seed, &mut children));
            }
            amend(height, &mut next);
            level = next;
        }
        level
    }
}

impl LeafHash {
    /// The commitment and the key of each of four parties, from `first` up.
    pub(crate) fn hash(&mut self, first: usize, leaves: &[u8]) -> [(&[u8], &[u8]); 4] {
        let len = self.seed_len;
        for ((input, leaf), party) in
            self.hash.inputs.iter_mut().zip(leaves.chunks(len)).zip(first..)
        {
            let (number, rest) = input.split_at_mut(self.offset).1.split_at_mut(2);
            number.copy_from_slice(&index(party).to_le_bytes());
            rest.split_at_mut(len).0.copy_from_slice(leaf);
        }
        self.hash.hash(self.outputs.each_mut().map(|output| &mut output[..]));
        self.outputs.each_ref().map(|output| output.split_at(3 * len).0.split_at(2 * len))
    }
}
