//! A GGM tree of seeds, of which four oblivious transfers reveal all leaves but one: a punctured PRF.
//!
//! At each level the server knows every parent but one. It is given the XOR of all the children on the side
//! that it chose, and so finds the unknown parent's child on that side. The other child is the next unknown.

use tacita_core::Secret;
use tacita_core::ct::Mask;

use super::DEPTH;
use crate::labels;
use crate::ot::Pads;
use crate::session::Session;
use crate::stream::{self, Seed};

pub(super) const LEAVES: usize = 1 << DEPTH;

pub(super) type Leaves = Secret<[Seed; LEAVES]>;

/// For each level, the XOR of its left nodes and that of its right nodes, each under a pad.
pub(super) type Sums = [[Seed; 2]; DEPTH];

/// Step 2, for the client.
pub(super) fn grow(
    session: &Session,
    tree: usize,
    root: Seed,
    pads: &[Pads; DEPTH],
) -> (Leaves, Sums) {
    let mut nodes = Secret::new([root; LEAVES]);
    let mut sums = *pads;
    for (level, sums) in (0..).zip(&mut sums) {
        for children in descend(session, tree, level, &mut nodes) {
            for (sum, child) in sums.iter_mut().zip(children) {
                Mask::TRUE.xor(sum, child);
            }
        }
    }
    (nodes, sums)
}

/// Steps 1 and 2, for the server. Returns the digit, which spells the side not chosen at each level, and all
/// leaves but the digit's.
pub(super) fn regrow(
    session: &Session,
    tree: usize,
    sums: &Sums,
    choices: &[Mask; DEPTH],
    pads: &[Seed; DEPTH],
) -> (Secret<u64>, Leaves) {
    let (mut digit, mut nodes) = (Secret::new(0), Secret::new([Seed::default(); LEAVES]));
    for (level, ((sums, &right), pad)) in (0..).zip(sums.iter().zip(choices).zip(pads)) {
        let on_chosen_side = |[left, other]: &[Seed; 2]| {
            let mut node = *left;
            right.assign(&mut node, other);
            node
        };
        // The children of the unknown node are junk. The sum gives the one on the chosen side.
        let children = descend(session, tree, level, &mut nodes);
        let unknown = |parent| Mask::equal(&[parent], &[*digit]);
        let mut missing = Secret::new(*pad);
        Mask::TRUE.xor(&mut missing, &on_chosen_side(sums));
        for (parent, children) in (0..).zip(&*children) {
            (!unknown(parent)).xor(&mut missing, &on_chosen_side(children));
        }
        for (parent, [left, other]) in (0..).zip(children) {
            (unknown(parent) & !right).assign(left, &missing);
            (unknown(parent) & right).assign(other, &missing);
        }
        *digit = 2 * *digit + (!right).to_bit();
    }
    (digit, nodes)
}

/// Replaces the nodes of one level with their children, and returns those.
fn descend<'a>(
    session: &Session,
    tree: usize,
    level: u8,
    nodes: &'a mut Leaves,
) -> &'a mut [[Seed; 2]] {
    let (parents, hash) = (nodes.clone(), session.hash_at(tree, level));
    let children = nodes.as_chunks_mut().0.split_at_mut(1 << level).0;
    for (children, parent) in children.iter_mut().zip(parents.iter()) {
        let mut hash = hash.clone();
        hash.absorb(labels::NODE, &stream::seed_to_bytes(parent));
        *children = stream::seeds_from_hash(&hash.secret(labels::CHILDREN));
    }
    children
}

#[cfg(test)]
mod tests {
    use core::array;

    use tacita_core::Prg;

    use super::*;

    #[test]
    fn the_server_gets_every_leaf_but_its_digits() {
        let (session, prg) = (Session::before_offer(b"", &[0; 32]), &mut Prg::new(&[1; 32]));
        let pads = array::from_fn(|_| stream::seeds_from_hash(&prg.bytes()));
        let (leaves, sums) = grow(&session, 3, [1, 2], &pads);
        for digit in 0..LEAVES {
            let sides: [_; DEPTH] = array::from_fn(|level| !digit >> (DEPTH - 1 - level) & 1);
            let choices = sides.map(|side| Mask::from_bit(side as u64));
            let chosen = array::from_fn(|level| pads[level][sides[level]]);
            let (found, known) = regrow(&session, 3, &sums, &choices, &chosen);
            assert_eq!(*found, digit as u64);
            assert!((0..LEAVES).all(|leaf| (known[leaf] == leaves[leaf]) == (leaf != digit)));
        }
    }
}
