//! One column's parties: their commitments, and the sums of their shares.

use tacita_core::Buffer;
use tacita_kernels::cpu::vectorized;

use crate::fold::{ByBit, ByNumber, Fold};
use crate::ring::Vector;
use crate::tape::Sum;
use crate::tree::{LeafHash, Tree};

pub(crate) struct Column {
    /// Every party's, back to back.
    pub(crate) commitments: Buffer<u8>,
    /// u, the sum of the tapes.
    pub(crate) plain: Vector,
    /// S for each weight, back to back.
    pub(crate) weighted: Vector,
}

impl Column {
    /// A verifier names the party that is hidden, with its commitment. That one's tape counts as zero.
    pub(crate) fn new(tree: &Tree<'_>, nodes: Buffer<u8>, hidden: Option<(usize, &[u8])>) -> Self {
        let p = tree.parameters;
        if p.kem.is_frodo() {
            Self::folded::<ByBit<u16>>(tree, nodes, hidden)
        } else if p.has_one_weight() {
            Self::folded::<ByNumber>(tree, nodes, hidden)
        } else {
            Self::folded::<ByBit<u64>>(tree, nodes, hidden)
        }
    }

    fn folded<F: Fold>(
        tree: &Tree<'_>,
        mut nodes: Buffer<u8>,
        hidden: Option<(usize, &[u8])>,
    ) -> Self {
        let (p, len) = (tree.parameters, tree.parameters.kem.seed_len());
        let (mut hash, mut keys) = (LeafHash::new(tree), Buffer::zeros(4 * len));
        let (ring, height) = (p.kem.ring(), p.height());
        let blocks = height.div_ceil(F::Sum::PER_BLOCK);
        let mut tapes = Buffer::zeros(4 * blocks);
        let mut fold = F::new(p.depth(), blocks * F::Sum::PER_BLOCK);
        // Not an `Option`, whose unset bytes the compiler would compare early, and Valgrind then report.
        let (party, commitment) = hidden.unwrap_or((p.parties(), &[]));

        for first in (0..p.parties()).step_by(4) {
            hash.commit(first, &mut nodes, &mut keys);
            F::Sum::draw(&keys, |lane| tree.tape_start(first + lane), &mut tapes);
            if party & !3 == first {
                let place = nodes.split_at_mut(party * 2 * len).1.split_at_mut(2 * len).0;
                place.copy_from_slice(commitment);
                tapes.split_at_mut((party - first) * blocks).1.split_at_mut(blocks).0.fill([0; 16]);
            }
            vectorized(
                #[inline(always)]
                || fold.add(&tapes),
            );
        }
        let (plain, weighted) = vectorized(
            #[inline(always)]
            move || fold.finish(ring, height),
        );
        Self { commitments: nodes, plain, weighted }
    }
}
