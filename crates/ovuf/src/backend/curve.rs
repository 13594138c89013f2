//! What a backend must provide.

use alloc::vec::Vec;

use tacita_core::Secret;
use zeroize::Zeroize;

use crate::scalar::Scalar;

/// The length of a compressed point of G1.
pub(crate) const G1_LEN: usize = 48;
/// The length of a compressed point of G2.
pub(crate) const G2_LEN: usize = 96;

/// What the protocols need of the curve. All but the decoders run in constant time.
pub(crate) trait Curve {
    /// A point of G1.
    type Affine: Copy + Send + Sync + Zeroize;
    /// A point of G1 that is cheap to add to. The default is the identity.
    type Sum: Copy + Default + Send + Sync + Zeroize;
    /// A point of G2.
    type G2: Copy + Send + Sync;

    fn generator() -> Self::Affine;
    /// Refuses the identity, and any point outside the subgroup.
    fn decode(bytes: &[u8; G1_LEN]) -> Option<Self::Affine>;
    fn encode(point: &Self::Affine) -> [u8; G1_LEN];

    fn add(sum: &Self::Sum, point: &Self::Affine) -> Self::Sum;
    /// Makes the sums affine, with one inversion among them.
    fn normalize(sums: &[Self::Sum]) -> Secret<Vec<Self::Affine>>;

    fn multiply(point: &Self::Affine, scalar: &Scalar) -> Self::Sum;
    /// The generator times each scalar. None may be zero.
    fn multiply_generator(scalars: &[Scalar]) -> Secret<Vec<Self::Affine>>;
    /// Each point, as [`decode`](Self::decode) reads it, times its scalar. The scalars must be random.
    fn unblind(encoded: &[[u8; G1_LEN]], scalars: &[Scalar]) -> Option<Secret<Vec<Self::Affine>>>;
    /// The points summed under odd weights of up to 130 bits, and under any weights. `mask` is random.
    fn weighted_sums(
        points: &[Self::Affine],
        short: &[Scalar],
        full: &[Scalar],
        mask: &Scalar,
    ) -> [Self::Sum; 2];

    /// Refuses the identity, and any point outside the subgroup.
    fn g2_decode(bytes: &[u8; G2_LEN]) -> Option<Self::G2>;
    fn g2_encode(point: &Self::G2) -> [u8; G2_LEN];
    /// `a * g2`, plus `b * P` if there is a term `(P, b)`.
    fn g2_combine(a: &Scalar, term: Option<(&Self::G2, &Scalar)>) -> Self::G2;

    /// Whether `e(a, key) * e(b, g2) = 1`.
    fn pairings_cancel(a: &Self::Affine, key: &Self::G2, b: &Self::Affine) -> bool;
}
