//! The curve on blst, with batches of G1 on kernels of our own.
//!
//! | Layer | Files |
//! |---|---|
//! | One element or point, on blst | `field`, `g1`, `g2` |
//! | Several field elements at once | `bundle`, and its kernels in `x86` |
//! | Many affine additions at once | `lanes`, behind `kernel` |
//! | The batches that the protocols need | `fixed_base`, `decompress`, `unblind`, `weighted` |
//!
//! Every blst function here reads and writes only the objects that it is given, and accepts any field
//! elements below the modulus. That is all that these types can hold.

mod bundle;
mod decompress;
mod field;
mod fixed_base;
mod g1;
mod g2;
mod kernel;
mod lanes;
mod table;
#[cfg(test)]
mod tests;
mod unblind;
mod weighted;
#[cfg(target_arch = "x86_64")]
mod x86;

use alloc::vec::Vec;

use blst::blst_p2_affine;
use tacita_core::Secret;

use self::g1::{Affine, Sum};
use super::{Curve, G1_LEN, G2_LEN};
use crate::scalar::Scalar;

pub(crate) struct Blst;

impl Curve for Blst {
    type Affine = Affine;
    type Sum = Sum;
    type G2 = blst_p2_affine;

    fn generator() -> Affine {
        Affine::generator()
    }

    fn decode(bytes: &[u8; G1_LEN]) -> Option<Affine> {
        Affine::decode(bytes)
    }

    fn encode(point: &Affine) -> [u8; G1_LEN] {
        point.encode()
    }

    fn add(sum: &Sum, point: &Affine) -> Sum {
        sum.add(point)
    }

    fn normalize(sums: &[Sum]) -> Secret<Vec<Affine>> {
        g1::normalize(sums)
    }

    fn multiply(point: &Affine, scalar: &Scalar) -> Sum {
        point.multiply(scalar)
    }

    fn multiply_generator(scalars: &[Scalar]) -> Secret<Vec<Affine>> {
        fixed_base::multiply(&*kernel::fastest(), scalars)
    }

    fn unblind(encoded: &[[u8; G1_LEN]], scalars: &[Scalar]) -> Option<Secret<Vec<Affine>>> {
        unblind::multiply(&*kernel::fastest(), encoded, scalars)
    }

    fn weighted_sums(
        points: &[Affine],
        short: &[Scalar],
        full: &[Scalar],
        mask: &Scalar,
    ) -> [Sum; 2] {
        weighted::sums(&*kernel::fastest(), points, short, full, mask)
    }

    fn g2_decode(bytes: &[u8; G2_LEN]) -> Option<blst_p2_affine> {
        g2::decode(bytes)
    }

    fn g2_encode(point: &blst_p2_affine) -> [u8; G2_LEN] {
        g2::encode(point)
    }

    fn g2_combine(a: &Scalar, term: Option<(&blst_p2_affine, &Scalar)>) -> blst_p2_affine {
        g2::combine(a, term)
    }

    fn pairings_cancel(a: &Affine, key: &blst_p2_affine, b: &Affine) -> bool {
        g2::pairings_cancel(a, key, b)
    }
}

#[cfg(fuzzing)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused, reason = "there is no kernel to compare"))]
pub(crate) fn compare_bundles(elements: &[[[u8; 48]; 4]; 2]) {
    fn compare<B: bundle::Bundles>(kind: Option<B>, elements: &[[[u8; 48]; 4]; 2]) {
        let Some(kind) = kind else { return };
        let [[a, b, c, d], [e, f, g, h]] =
            &elements.map(|four| four.each_ref().map(field::Fp::from_bytes));
        let (first, second) =
            (kind.pack([a, b, c, d, h, g, f, e]), kind.pack([e, f, g, h, a, b, c, d]));
        assert!(bundle::agrees_with_blst::<B>(&first, &second));
    }
    #[cfg(target_arch = "x86_64")]
    {
        use tacita_kernels::cpu::{Avx2, Avx512, Ifma};

        compare(Avx2::detect().map(x86::OnAvx2::new), elements);
        compare(Avx512::detect().map(x86::OnAvx512::new), elements);
        compare(Ifma::detect().map(x86::OnIfma::new), elements);
    }
}
