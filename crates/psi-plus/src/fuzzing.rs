//! Entry points for fuzzers. Each panics if a fast path and its twin disagree.

#![expect(clippy::missing_panics_doc, reason = "a panic is the finding")]

use alloc::vec::Vec;

use tacita_core::ct;

use crate::backend::{self, portable};

/// X25519 between one scalar and any number of points. A batch of them shares an inversion.
pub fn x25519(scalar: &[u8; 32], points: &[[u8; 32]]) {
    let twins: Vec<_> = points.iter().map(|point| *portable::x25519(scalar, point)).collect();
    assert_eq!(*backend::x25519_each(scalar, points), twins);
}

/// One factor times any number of elements of GF(2^256).
pub fn field(factor: &[u8; 32], elements: &[[u8; 32]]) {
    let factors = alloc::vec![ct::to_block(factor); elements.len()];
    let mut products: Vec<_> = elements.iter().map(ct::to_block).collect();
    let mut twins = products.clone();
    backend::multiply_each(&mut products, &factors);
    portable::multiply_each(&mut twins, &factors);
    assert_eq!(products, twins);
}
