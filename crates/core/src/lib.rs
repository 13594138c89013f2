#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;

mod buffer;
pub mod codec;
pub mod ct;
#[cfg(feature = "pem")]
pub mod pem;
mod prg;
mod secret;
pub mod text;
mod transcript;
mod valgrind;

pub use buffer::{Buffer, wipe};
pub use prg::Prg;
pub use rand_core;
pub use secret::{Secret, scrubbed, scrubbed_to};
pub use transcript::{Label, Transcript};
pub use zeroize::Zeroize;
