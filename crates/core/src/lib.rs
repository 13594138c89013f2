#![doc = include_str!("../README.md")]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;

#[cfg(feature = "aes")]
#[doc(hidden)]
pub mod aes;
mod backend;
pub mod codec;
pub mod ct;
#[cfg(feature = "pem")]
pub mod pem;
mod prg;
mod secret;
#[doc(hidden)]
pub mod spread;
pub mod text;
mod transcript;

#[cfg(all(target_arch = "x86_64", feature = "field25519"))]
#[doc(hidden)]
pub use backend::field25519;
#[doc(hidden)]
pub use backend::vectorized;
pub use prg::Prg;
pub use rand_core;
pub use secret::{Secret, scrubbed};
pub use transcript::{Label, Transcript};
pub use zeroize::Zeroize;
