#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;

#[cfg(feature = "aes")]
pub mod aes;
pub mod cpu;
#[cfg(all(target_arch = "x86_64", feature = "field25519"))]
pub mod field25519;
#[cfg(feature = "field3329")]
pub mod field3329;
#[cfg(feature = "keccak")]
pub mod keccak;
pub mod key_forms;
pub mod spread;
#[cfg(feature = "x509")]
pub mod x509;
