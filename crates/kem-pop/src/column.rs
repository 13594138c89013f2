//! One column's parties: their commitments, and the sums of their shares.

use alloc::vec::Vec;

use tacita_core::vectorized;

use crate::fold::{Fold, Sum};
use crate::hash::Label;
use crate::parameters::index;
use crate::ring::Vector;
use crate::tree::Tree;

pub(crate) struct Column {
    /// The hash of every party's commitment.
    pub(crate) digest: Vec<u8>,
    /// u, the sum of the tapes.
    pub(crate) plain: Vector,
    /// S for each weight, back to back.
    pub(crate) weighted: Vector,
}

impl Column {
    /// A verifier names the party that is hidden, with its commitment. That one's tape counts as zero.
    pub(crate) fn new(tree: &Tree<'_>, leaves: &[u8], hidden: Option<(usize, &[u8])>) -> Self {
        if tree.parameters.kem.is_frodo() {
            Self::summed_as::<u16>(tree, leaves, hidden)
        } else {
            Self::summed_as::<u64>(tree, leaves, hidden)
        }
    }

    fn summed_as<S: Sum>(tree: &Tree<'_>, leaves: &[u8], hidden: Option<(usize, &[u8])>) -> Self {
        let (p, len) = (tree.parameters, tree.parameters.kem.seed_len());
        let mut digest = p.hash(Label::Column, &[tree.salt, &index(tree.column).to_le_bytes()]);
        let (mut leaf_hash, mut fold) = (tree.leaf_hash(), Fold::<S>::new(p.depth(), p.height()));
        let mut tapes = [(); 4].map(|()| fold.blank_tape());

        for (leaves, first) in leaves.chunks(4 * len).zip((0..).step_by(4)) {
            let parties = leaf_hash.hash(first, leaves).into_iter().zip(first..);
            for (((commitment, key), party), tape) in parties.zip(&mut tapes) {
                if let Some((_, commitment)) = hidden.filter(|(hidden, _)| *hidden == party) {
                    digest.absorb(commitment);
                    tape.fill([0; 16]);
                } else {
                    digest.absorb(commitment);
                    S::draw(key, tree.tape_start(party), tape);
                }
            }
            vectorized(
                #[inline(always)]
                || fold.add(&tapes),
            );
        }
        let (plain, weighted) = vectorized(
            #[inline(always)]
            || fold.finish(p.kem.ring(), p.height(), p.has_one_weight()),
        );
        Self { digest: digest.finish(2 * len), plain, weighted }
    }
}
