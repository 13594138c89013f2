#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;

mod client;
mod error;
mod keyring;
mod labels;
mod padding;
mod server;
mod session;
mod wire;

pub use client::{Client, Outcome};
pub use error::Error;
pub use keyring::{Keyring, KeyringError};
#[doc(no_inline)]
pub use mkem::{Ciphertext, KeyType, PrivateKey, PublicKey, SharedSecret};
pub use padding::Padding;
pub use server::{Authorized, Opening, Server, Verifier};
pub use tacita_core::codec::DecodeError;
pub use tacita_core::rand_core;
pub use wire::{Challenge, Hello, Proof, Request};
pub use {mkem, psi_plus};

/// The most keys that a server may authorize, padding included.
pub const MAX_AUTHORIZED_KEYS: usize = 1 << 16;

/// The most keys that a client may try at once.
pub const MAX_CLIENT_KEYS: usize = 256;
