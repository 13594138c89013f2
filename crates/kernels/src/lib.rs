#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;

#[cfg(feature = "aes")]
pub mod aes;
pub mod cpu;
#[cfg(all(target_arch = "x86_64", feature = "curve25519"))]
pub mod curve25519;
#[cfg(feature = "field3329")]
pub mod field3329;
#[cfg(feature = "keccak")]
pub mod keccak;
pub mod key_forms;
#[cfg(feature = "ristretto")]
pub mod ristretto;
pub mod spread;
#[cfg(target_arch = "x86_64")]
pub mod vector;
#[cfg(feature = "x509")]
pub mod x509;
