//! Big-endian numbers, and their form in `crypto-bigint`.

use alloc::vec::Vec;

use crypto_bigint::BoxedUint;
use tacita_core::Secret;

use crate::Error;

/// A public exponent's bits after the first, from the highest.
pub(crate) fn later_bits(exponent: &[u8]) -> impl Iterator<Item = bool> {
    let bits = exponent.iter().flat_map(|byte| (0..8).rev().map(move |i| byte >> i & 1 == 1));
    bits.skip_while(|bit| !bit).skip(1)
}

/// Drops a big-endian number's leading zeros. How many there are shows only its size.
pub(crate) fn trim(mut number: &[u8]) -> &[u8] {
    while let [0, rest @ ..] = number {
        number = rest;
    }
    number
}

/// A big-endian number, with room for `len` bytes.
pub(crate) fn from_bytes(bytes: &[u8], len: usize) -> Result<Secret<BoxedUint>, Error> {
    let bits = u32::try_from(8 * len.max(1)).map_err(|_| Error::Fault)?;
    BoxedUint::from_be_slice(bytes, bits).map(Secret::new).map_err(|_| Error::Fault)
}

/// The low `len` bytes of a number that has room for them, big-endian.
pub(crate) fn to_bytes(integer: &BoxedUint, len: usize) -> Secret<Vec<u8>> {
    let mut bytes = Secret::new(integer.to_be_bytes().into_vec());
    let spare = bytes.len().saturating_sub(len);
    bytes.drain(..spare);
    bytes
}
