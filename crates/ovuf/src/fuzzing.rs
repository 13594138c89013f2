//! Entry points for fuzzers. Each panics if a fast path and its twin disagree.

#![expect(clippy::missing_panics_doc, reason = "a panic is the finding")]

use alloc::vec::Vec;

use tacita_core::Prg;

use crate::backend::blst::{self, Blst};
use crate::backend::portable::Portable;
use crate::backend::{Curve, G1_LEN};
use crate::scalar::{self, Scalar};

/// Each operation on two groups of field elements, in this CPU's lanes and one after another.
pub fn field(elements: &[[[u8; 48]; 4]; 2]) {
    blst::compare_bundles(elements);
}

/// Multiplies the generator by `scalars`. Those products and `others` are then unblinded and summed.
pub fn points(scalars: &[[u8; 32]], others: &[[u8; G1_LEN]]) {
    let scalars = scalars.iter().filter_map(|bytes| scalar::decode(bytes).ok());
    let scalars: Vec<_> = scalars.filter(|scalar| *scalar != Scalar::zero()).collect();
    assert_eq!(results::<Blst>(&scalars, others), results::<Portable>(&scalars, others));
}

fn results<C: Curve>(scalars: &[Scalar], others: &[[u8; G1_LEN]]) -> Vec<[u8; G1_LEN]> {
    let mut results: Vec<_> = C::multiply_generator(scalars).iter().map(C::encode).collect();
    results.extend_from_slice(others);
    // Blinds and masks must be random, so the fuzzer does not choose them.
    let prg = &mut Prg::new(&[1; 32]);
    if let Some(points) = C::unblind(&results, &scalar::random_vector(results.len(), prg)) {
        let short: Vec<_> = points.iter().map(|_| Scalar::from(u64::MAX)).collect();
        let full: Vec<_> = scalars.iter().chain(&short).take(points.len()).copied().collect();
        let sums = C::weighted_sums(&points, &short, &full, &scalar::random(prg));
        results.extend(points.iter().chain(C::normalize(&sums).iter()).map(C::encode));
    }
    results
}
