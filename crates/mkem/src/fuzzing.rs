//! Entry points for fuzzers. Each panics if a fast path and its twin disagree, and ignores input that
//! the crate would refuse.

#![expect(clippy::missing_panics_doc, clippy::unwrap_used, reason = "a panic is the finding")]

use alloc::vec::Vec;

use crypto_bigint::NonZero;
use tacita_core::ct::{self, Block};

use crate::backend::{self, portable};
use crate::curve::{Curve, Nist};
use crate::remainder::remainder;
use crate::store::equation::{self, Equation, Pivot};
use crate::{ed25519, integer, rsa};

/// One scalar times compressed Ed25519 keys.
pub fn ed25519(scalar: &[u8; 32], keys: &[[u8; 32]]) {
    let keys: Vec<_> = keys.iter().filter_map(|key| ed25519::PublicKey::new(*key).ok()).collect();
    let keys: Vec<_> = keys.iter().collect();
    let twin = |u: &[u8; 32]| portable::multiply(Curve::Ed25519, scalar, u).unwrap().to_vec();
    let twins: Vec<_> = ed25519::coordinates(&keys).iter().flat_map(twin).collect();
    assert_eq!(*backend::multiply_ed25519(scalar, &keys).unwrap(), twins);
}

/// One scalar times the points of P-256 that have these x-coordinates.
pub fn p256(scalar: &[u8; 32], xs: &[[u8; 32]]) {
    use p256::elliptic_curve::sec1::ToSec1Point;

    if !portable::is_scalar(Nist::P256, scalar) {
        return;
    }
    let points =
        xs.iter().filter_map(|x| p256::PublicKey::from_sec1_bytes(&[&[2], &x[..]].concat()).ok());
    let points: Vec<_> = points.map(|point| point.to_sec1_point(false)).collect();
    let points: Vec<_> = points.iter().map(p256::Sec1Point::as_bytes).collect();
    let twin = |point| portable::multiply(Curve::Nist(Nist::P256), scalar, point).unwrap().to_vec();
    let twins: Vec<_> = points.iter().copied().flat_map(twin).collect();
    assert_eq!(*backend::multiply_nist(Nist::P256, scalar, &points).unwrap(), twins);
}

/// The remainder of `number`, which is no shorter than the modulus, and its encryption.
pub fn rsa(modulus: &[u8], exponent: &[u8], number: &[u8]) {
    let Ok(key) = rsa::PublicKey::new(modulus, exponent) else { return };
    let (n, e) = (&key.modulus, &key.exponent);
    if number.len() < n.len() {
        return;
    }
    let plaintext = remainder(number, 0, n);
    let divisor = NonZero::new((*integer::from_bytes(n, n.len()).unwrap()).clone()).unwrap();
    let twin = integer::from_bytes(number, number.len()).unwrap().rem(&divisor);
    assert_eq!(*plaintext, *integer::to_bytes(&twin, n.len()));
    let twin = portable::rsa_encrypt(n, e, &plaintext).unwrap();
    assert_eq!(*backend::rsa_encrypt(n, e, &plaintext).unwrap(), *twin);
    let in_lanes = backend::rsa_encrypt_each(&[n], e, &[plaintext]).unwrap();
    assert!(matches!(&in_lanes[..], [only] if **only == *twin));
}

/// The solver's two loops. `starts` are within a few columns of `column`.
pub fn solver(column: u16, starts: &[u8; 32], blocks: &[[u8; 32]]) {
    let blocks: Vec<Block> = blocks.iter().map(ct::to_block).collect();
    let starts = starts.map(|start| (u64::from(column) + u64::from(start % 5)).saturating_sub(2));
    let mut equations: Vec<_> =
        blocks.as_flattened().as_chunks().0.iter().copied().map(Equation).collect();
    let (mut twins, [mut ours, mut twin]) = (equations.clone(), [Pivot::new(column.into()); 2]);
    backend::clear(&mut ours, &mut equations, &starts);
    twin.clear(&mut twins, &starts);
    assert!(equations.iter().zip(&twins).all(|(a, b)| a.0 == b.0));
    assert_eq!((ours.equation.0, ours.found.to_bit()), (twin.equation.0, twin.found.to_bit()));

    let mut endless = blocks.iter().copied().cycle();
    let mut next = || endless.next().unwrap_or_default();
    let (bits, cells) = (next(), core::array::from_fn(|_| next()));
    assert_eq!(backend::sum(&bits, &cells), equation::sum(&bits, &cells));
}
