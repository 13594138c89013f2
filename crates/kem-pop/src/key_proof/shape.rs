//! The numbers of a key proof. `soundness.rs` recomputes the bounds that they rest on.

use tacita_kernels::field3329::LANES;

use crate::Parameters;
use crate::ring::Q;

/// N: a leaf for each point of F but zero.
pub(super) const LEAVES: usize = Q as usize - 1;
/// c, the columns of data.
pub(super) const WIDTH: usize = LANES;
/// |Ω|, the entries of the witness that one polynomial packs.
pub(super) const SUPPORT: usize = 16;

/// The proof for one KEM.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    /// It gives the hashes.
    pub(super) p: Parameters,
    /// k, ML-KEM's rank, and so the layers of 16 rows that the witness fills.
    pub(super) layers: usize,
    /// μ, the degree of each piece of the mask.
    pub(super) mu: usize,
    /// θ, the degree of K over F.
    pub(super) theta: usize,
    /// f, where y^θ = y + f.
    pub(super) constant: u16,
    /// ℓ, the columns that are opened.
    pub(super) openings: usize,
    /// η, the tests of degree.
    pub(super) tests: usize,
    /// T, the most nodes in an opening.
    pub(super) nodes: usize,
    /// Each round's bits of grinding.
    pub(super) work: [u32; 4],
}

impl Scheme {
    pub(super) fn new(p: Parameters) -> Self {
        let [layers, mu, theta, openings, tests, nodes] = p.kem.by_level([
            [2, 4, 11, 19, 43, 113],
            [3, 3, 16, 30, 54, 164],
            [4, 3, 22, 41, 65, 212],
        ]);
        let (constant, work) =
            p.kem.by_level([(4, [8, 0, 7, 8]), (24, [7, 5, 12, 7]), (6, [3, 0, 6, 9])]);
        Self { p, layers, mu, theta, constant, openings, tests, nodes, work }
    }

    /// D, the degree of Q.
    pub(super) fn degree(&self) -> usize {
        self.mu * WIDTH
    }

    /// U's first row of the blind for a layer.
    pub(super) fn blind_row(&self, layer: usize) -> usize {
        SUPPORT * self.layers + self.theta * layer
    }

    /// U's first row of the mask's nth coefficient.
    pub(super) fn mask_row(&self, n: usize) -> usize {
        self.blind_row(self.layers + n)
    }

    /// h, the rows above the test's masks.
    pub(super) fn height(&self) -> usize {
        self.mask_row(self.mu + 1)
    }

    /// h + η, the rows of U and so the entries of a leaf's column.
    pub(super) fn rows(&self) -> usize {
        self.height() + self.tests
    }

    /// L, the bytes of a tape.
    pub(super) fn tape_len(&self) -> usize {
        self.p.kem.seed_len()
    }

    pub(super) fn digest_len(&self) -> usize {
        2 * self.tape_len()
    }
}
