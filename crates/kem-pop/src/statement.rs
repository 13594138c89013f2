//! What the parties compute: a linear map Λ that takes the committed values U to a public target Y.
//!
//! In the paper Λ arranges the values, and gives A s + e and the audited values (Figure 4, phase 3, lines 6 to
//! 8, and Figure 5, lines 9 and 10). Y is then the public key's B, and the audited values in the proof.
//!
//! The code of `code.rs` needs a Λ that acts on each of U's k vectors alone. The paper's does if k = 1, or if
//! the vectors are FrodoKEM's eight planes. For ML-KEM with k > 1, `combinations.rs` has another.

use alloc::vec::Vec;

use tacita_kernels::spread;

use crate::Parameters;
use crate::challenge::Audit;
use crate::combinations::Combinations;
use crate::lattice::Matrix;
use crate::ring::Vector;

/// All that defines Λ.
pub(crate) struct Statement<'a> {
    pub(crate) parameters: &'a Parameters,
    pub(crate) matrix: &'a Matrix,
    pub(crate) audit: &'a Audit,
    pub(crate) h2: &'a [u8],
}

/// What a verifier is told of Y.
pub(crate) struct Claim<'a> {
    /// B from the public key, in planes.
    pub(crate) product: &'a [u16],
    /// The audited cells, in planes.
    pub(crate) audited: &'a [u16],
    /// Empty unless there are combinations.
    pub(crate) reply: &'a [u16],
}

impl Statement<'_> {
    /// For the prover: the images under Λ of each column's weighted sums, and the reply.
    ///
    /// A column's sums are back to back, and so are their images. `values` is U.
    pub(crate) fn apply_and_reply(&self, sums: &[&[u16]], values: &[u16]) -> (Vec<Vector>, Vector) {
        match self.combinations() {
            Some(combinations) => combinations.apply_and_reply(sums, values),
            None => (self.apply_key_equation(sums), Vector::default()),
        }
    }

    /// For the verifier: the same images, and Y as k vectors back to back.
    pub(crate) fn apply_and_target(
        &self,
        sums: &[&[u16]],
        &Claim { product, audited, reply }: &Claim<'_>,
    ) -> (Vec<Vector>, Vector) {
        if let Some(combinations) = self.combinations() {
            return combinations.apply_and_target(sums, product, audited, reply);
        }
        let (p, mut parts) = (self.parameters, Vec::new());
        let planes = product.chunks(p.kem.dimension()).zip(audited.chunks(p.audited_cells()));
        for (product, audited) in planes {
            parts.extend_from_slice(&[product, audited]);
        }
        (self.apply_key_equation(sums), Vector::concat(&parts))
    }

    fn apply_key_equation(&self, sums: &[&[u16]]) -> Vec<Vector> {
        spread::map(sums, |sums| {
            self.matrix.key_equation(self.parameters, &self.audit.arrange(sums))
        })
    }

    fn combinations(&self) -> Option<Combinations<'_>> {
        match self.matrix {
            Matrix::MlKem(matrix) if self.parameters.combinations > 0 => {
                Some(Combinations::new(self.parameters, matrix, self.audit, self.h2))
            }
            _ => None,
        }
    }
}
