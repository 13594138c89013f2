//! The Merkle tree over a segment's buckets.
//!
//! Nodes are numbered from 1 at the root. The children of node n are 2n and 2n + 1.

use alloc::vec::Vec;

use tacita_core::Transcript;

use crate::labels;

pub(super) type Hash = [u8; 32];

pub(super) fn leaf(bucket: &[u8]) -> Hash {
    Transcript::new(labels::PROTOCOL).absorb(labels::BUCKET, bucket).digest(labels::LEAF)
}

/// The root, and all other nodes in order. The number of leaves is a power of two.
pub(super) fn tree(leaves: Vec<Hash>) -> (Hash, Vec<Hash>) {
    let (mut level, mut below) = (leaves, Vec::new());
    loop {
        if let [root] = *level {
            return (root, below);
        }
        let above = level.as_chunks().0.iter().map(parent).collect();
        level.append(&mut below);
        (below, level) = (level, above);
    }
}

/// The numbers of the nodes beside the path from a leaf, going up.
pub(super) fn siblings(leaves: u64, number: u64) -> impl Iterator<Item = u64> {
    (0..leaves.ilog2()).map(move |height| (leaves + number) >> height ^ 1)
}

pub(super) fn root(number: u64, leaf: Hash, path: &[Hash]) -> Hash {
    path.iter().zip(0..).fold(leaf, |node, (&sibling, height)| {
        parent(&if number >> height & 1 == 0 { [node, sibling] } else { [sibling, node] })
    })
}

fn parent(children: &[Hash; 2]) -> Hash {
    Transcript::new(labels::PROTOCOL)
        .absorb(labels::CHILDREN, children.as_flattened())
        .digest(labels::PARENT)
}
