#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]
#![allow(clippy::inline_always, reason = "only inlined code is compiled for the CPU's vectors")]

// Start with `prover.rs`, which is the paper's Figure 4, and `verifier.rs`, which is its Figure 5.
// Comments cite the paper by figure, phase and line. "The specification" is `docs/spec/kem-pop.md`.

extern crate alloc;

mod challenge;
#[cfg(test)]
mod cheating;
mod code;
mod combinations;
mod error;
mod hash;
mod kem;
mod key;
pub mod key_proof;
mod labels;
mod lattice;
mod mpc;
mod names;
mod pack;
mod parameters;
#[cfg(feature = "pkcs10")]
pub mod pkcs10;
mod preset;
mod prover;
mod ring;
#[cfg(test)]
mod soundness;
mod sponges;
mod statement;
mod verifier;
mod wire;

pub use error::Error;
pub use kem::Kem;
pub use key::{KeyPair, ProvenKey, PublicKey};
pub use parameters::Parameters;
pub use preset::Preset;
pub use prover::generate;
pub use tacita_core::{Secret, rand_core};
pub use verifier::verify;
pub use wire::Proof;
