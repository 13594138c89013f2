//! A column's tree of seeds. Node 1 is the root, the children of x are 2x and 2x + 1, and party i has N + i.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Buffer;
use tacita_kernels::aes::{self, Stream};
use tacita_kernels::cpu::vectorized;

use crate::Parameters;
use crate::hash::Label;
use crate::parameters::index;
use crate::sponges::Sponges;

/// Where a tree is, which keeps one guess at a seed from serving many.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub(crate) parameters: &'a Parameters,
    pub(crate) salt: &'a [u8],
    pub(crate) column: usize,
}

/// Turns leaves into commitments and the keys of tapes, four at a time.
pub(crate) struct LeafHash {
    head: Sponges,
    hash: Sponges,
}

impl Tree<'_> {
    /// Every node, at the place of its number.
    pub(crate) fn grow(&self, root: &[u8]) -> Buffer<u8> {
        self.descend(|height| (height == self.parameters.depth()).then_some((0, root)))
    }

    /// The same, but the nodes on the hidden party's path are junk.
    pub(crate) fn regrow(&self, hidden: usize, siblings: &[u8]) -> Buffer<u8> {
        let len = self.parameters.kem.seed_len();
        self.descend(|height| Some((hidden >> height ^ 1, siblings.chunks(len).nth(height)?)))
    }

    /// The hidden party's commitment, and the siblings of its path from the leaf up.
    pub(crate) fn open(&self, root: &[u8], hidden: usize) -> Vec<u8> {
        let (p, len) = (self.parameters, root.len());
        let (mut node, mut children) = (Buffer::concat(&[root]), Buffer::zeros(2 * len / 16));
        let mut opening = vec![0; (2 + p.depth()) * len];
        let (commitment, siblings) = opening.split_at_mut(2 * len);
        for (height, place) in siblings.chunks_mut(len).enumerate().rev() {
            let number = (p.parties() + hidden) >> height;
            Stream::new(&node).fill(self.node_start(number / 2), 0, &mut children);
            let (left, right) = children.as_flattened().split_at(len);
            let (own, sibling) =
                if number.is_multiple_of(2) { (left, right) } else { (right, left) };
            node.copy_from_slice(own);
            place.copy_from_slice(sibling);
        }
        let [column, party] = [self.column, hidden].map(|number| index(number).to_le_bytes());
        commitment.copy_from_slice(&p.digest(Label::Leaf, &[self.salt, &column, &party, &node]));
        opening
    }

    /// The first block of a party's tape, before it is encrypted.
    pub(crate) fn tape_start(&self, party: usize) -> u128 {
        self.node_start(party) ^ 1 << 96
    }

    fn node_start(&self, node: usize) -> u128 {
        let salt = self.salt.first_chunk().copied().map_or(0, u128::from_le_bytes);
        salt ^ (node as u128) << 32 ^ (self.column as u128) << 64
    }

    /// `given` may name a node at each height, by its place in that level, and its seed.
    fn descend<'b>(&self, given: impl Fn(usize) -> Option<(usize, &'b [u8])>) -> Buffer<u8> {
        let (p, len) = (self.parameters, self.parameters.kem.seed_len());
        let mut nodes = Buffer::zeros(2 * p.parties() * len);
        for height in (0..=p.depth()).rev() {
            let first = p.parties() >> height;
            let (level, below) = nodes.split_at_mut(first * len).1.split_at_mut(first * len);
            if let Some((place, seed)) = given(height) {
                level.split_at_mut(place * len).1.split_at_mut(len).0.copy_from_slice(seed);
            }
            if let Some(children) = below.get_mut(..2 * level.len()) {
                let start = |place| self.node_start(first + place);
                aes::fill_many(level, len, start, children.as_chunks_mut().0);
            }
        }
        nodes
    }
}

impl LeafHash {
    pub(crate) fn new(tree: &Tree<'_>) -> Self {
        let column = index(tree.column).to_le_bytes();
        let head = tree.parameters.sponges(Label::Leaf, 4, &[tree.salt, &column]);
        Self { hash: head.clone(), head }
    }

    /// Gives the keys of four parties, from `first` up, and writes their commitments over the tree.
    ///
    /// Party i's takes the place of nodes 2i and 2i + 1. If parties come in order, those have been used.
    pub(crate) fn commit(&mut self, first: usize, nodes: &mut [u8], keys: &mut [u8]) {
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
        self.hash.rewind(&self.head);
        self.hash.absorb_numbers::<2>(first);
        self.hash.absorb([a, b, c, d]);
        self.hash.finish();
        let places = nodes.split_at_mut(2 * first).1.as_chunks_mut::<2>().0.iter_mut().zip(keys);
        for (lane, (commitment, key)) in (0..4).zip(places) {
            self.hash.read(lane, 0, commitment.as_flattened_mut());
            self.hash.read(lane, 2 * LEN, key);
        }
    }
}
