//! The tests of the public API. They share a binary, since each binary is compiled and linked apart.

#[cfg(feature = "pkcs10")]
mod certificates;
mod cheating;
mod common;
mod key_proofs;
mod keys;
mod properties;
#[cfg(feature = "pkcs10")]
mod requests;
mod vectors;
