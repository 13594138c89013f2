//! The two linear maps that the prover applies to the columns of U, and the verifier to those of the opened leaves.

use super::extension::Point;
use super::matrix::Matrix;
use super::shape::{SUPPORT, Scheme};

impl Scheme {
    /// Test: Γ times the first h entries of each column, plus its last η.
    pub(super) fn test(&self, gamma: &Matrix, columns: &Matrix) -> Matrix {
        let mut test = columns.part(self.height()..self.rows(), 0..columns.width());
        test.add_product(0, gamma, columns, 0);
        test
    }

    /// Fold: each `P_g`(z) of a column, and then its M′(z), in θ rows each.
    pub(super) fn fold(&self, z: &Point, columns: &Matrix) -> Matrix {
        let mut fold = Matrix::zeros((self.layers + 1) * self.theta, columns.width());
        let multiplier = |element: &[u16]| Point::new(self, element).multiplier();
        let (basis, vanishing) =
            (z.basis(SUPPORT).transposed(), multiplier(z.vanishing(SUPPORT).row(0)));
        for layer in 0..self.layers {
            fold.add_product(layer * self.theta, &basis, columns, layer * SUPPORT);
            fold.add_product(layer * self.theta, &vanishing, columns, self.blind_row(layer));
        }
        for (n, power) in z.powers(self.mu + 1).rows().enumerate() {
            fold.add_product(
                self.layers * self.theta,
                &multiplier(power),
                columns,
                self.mask_row(n),
            );
        }
        fold
    }
}
