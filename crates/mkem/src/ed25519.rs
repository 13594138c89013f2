//! Ed25519 keys as X25519 keys.

use alloc::boxed::Box;
use alloc::vec::Vec;

use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint};
use sha2::{Digest, Sha512};
use tacita_core::Secret;

use crate::Error;

/// Its parts are boxed, so that a list of keys can grow and move without leaving copies.
#[derive(Clone)]
pub(crate) struct PublicKey {
    #[cfg(target_arch = "x86_64")]
    pub(crate) compressed: Box<Secret<[u8; 32]>>,
    point: Box<Secret<EdwardsPoint>>,
}

impl PublicKey {
    /// A key of small order is refused: its secret would be zero, for anyone to use.
    pub(crate) fn new(compressed: [u8; 32]) -> Result<Self, Error> {
        match CompressedEdwardsY(compressed).decompress() {
            None => Err(Error::InvalidKey("its point is not on the curve")),
            Some(point) if point.is_small_order() => {
                Err(Error::InvalidKey("its point has small order"))
            }
            Some(point) => Ok(Self {
                #[cfg(target_arch = "x86_64")]
                compressed: Box::new(Secret::new(compressed)),
                point: Box::new(Secret::new(point)),
            }),
        }
    }
}

/// The u-coordinate of each key.
pub(crate) fn coordinates(keys: &[&PublicKey]) -> Secret<Vec<[u8; 32]>> {
    // The library's batch form shares the inversion, but leaves the denominators on the heap.
    keys.iter().map(|key| key.point.to_montgomery().0).collect()
}

/// Whether `u` is reduced, on the curve, and not of small order.
pub(crate) fn is_valid_coordinate(u: [u8; 32]) -> bool {
    let point = MontgomeryPoint(u).to_edwards(0);
    point.is_some_and(|point| !point.is_small_order() && point.to_montgomery().0 == u)
}

/// The scalar, not yet clamped, and the public key: RFC 8032, section 5.1.5.
pub(crate) fn expand(seed: &[u8; 32]) -> (Secret<[u8; 32]>, [u8; 32]) {
    let hash: Secret<[u8; 64]> = Secret::new(Sha512::digest(seed).into());
    let mut scalar = Secret::new([0; 32]);
    scalar.copy_from_slice(hash.split_at(32).0);
    let public_key = EdwardsPoint::mul_base_clamped(*scalar).compress().0;
    (scalar, public_key)
}
