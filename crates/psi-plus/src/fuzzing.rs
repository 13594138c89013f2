//! Entry points for fuzzers. Each panics if a fast path and its twin disagree.

#![expect(clippy::missing_panics_doc, reason = "a panic is the finding")]

use alloc::vec::Vec;

use crate::backend::{self, portable};

/// X25519 between one scalar and any number of points. A batch of 64 shares an inversion.
pub fn x25519(scalar: &[u8; 32], points: &[[u8; 32]]) {
    let twins: Vec<_> = points.iter().map(|point| *portable::x25519(scalar, point)).collect();
    assert_eq!(*backend::x25519_each(scalar, points), twins);
}
