#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod backend;
mod error;
mod field;
#[cfg(fuzzing)]
pub mod fuzzing;
mod key_agreement;
mod labels;
mod polynomial;
mod receiver;
mod rijndael;
mod sender;
mod session;
mod set;
mod wire;

pub use error::Error;
pub use receiver::{Intersection, Receiver};
pub use sender::{Overlap, Sender, Verifier};
pub use set::Set;
pub use tacita_core::codec::DecodeError;
pub use tacita_core::rand_core;
pub use wire::{Offer, Proof, Request, Table};

/// The largest padded size of the sender's set.
pub const MAX_SENDER_ITEMS: usize = 1 << 20;

/// The largest padded size of the receiver's set.
pub const MAX_RECEIVER_ITEMS: usize = 1 << 12;
