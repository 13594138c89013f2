//! The fast paths, and their portable twins, which define the result.

#![cfg_attr(
    any(feature = "aws-lc", target_arch = "x86_64"),
    expect(unsafe_code, reason = "this is the crate's one home for it")
)]

#[cfg(feature = "aws-lc")]
mod aws_lc;
#[cfg(target_arch = "x86_64")]
mod clmul;
pub(crate) mod portable;

use alloc::vec::Vec;

#[cfg(feature = "aws-lc")]
pub(crate) use aws_lc::x25519;
#[cfg(not(feature = "aws-lc"))]
pub(crate) use portable::x25519;
use tacita_core::Secret;
use tacita_core::ct::Block;
#[cfg(target_arch = "x86_64")]
use tacita_kernels::{cpu::Clmul, curve25519};

/// [`x25519`] between one scalar and each of `points`.
pub(crate) fn x25519_each(scalar: &[u8; 32], points: &[[u8; 32]]) -> Secret<Vec<[u8; 32]>> {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = curve25519::ladders() {
        let scalar = Secret::new(curve25519_dalek::scalar::clamp_integer(*scalar));
        return kernel.multiply(core::slice::from_ref(&scalar), points);
    }
    points.iter().map(|point| *x25519(scalar, point)).collect()
}

/// [`portable::ladder`] between each scalar and the point at the same position.
pub(crate) fn ladder_each(scalars: &[[u8; 32]], points: &[[u8; 32]]) -> Secret<Vec<[u8; 32]>> {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = curve25519::ladders() {
        return kernel.multiply(scalars, points);
    }
    scalars.iter().zip(points).map(|(scalar, point)| *portable::ladder(scalar, point)).collect()
}

/// Multiplies each of `products` by the factor at the same position, in GF(2^256).
pub(crate) fn multiply_each(products: &mut [Block], factors: &[Block]) {
    debug_assert_eq!(products.len(), factors.len());
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Clmul::detect() {
        return clmul::multiply_each(cpu, products, factors);
    }
    portable::multiply_each(products, factors);
}
