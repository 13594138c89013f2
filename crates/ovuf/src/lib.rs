#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]
#![cfg_attr(test, allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used))]

extern crate alloc;

mod backend;
#[cfg(test)]
mod cheating;
mod client;
mod error;
#[cfg(all(fuzzing, feature = "blst"))]
pub mod fuzzing;
mod key;
mod labels;
mod ot;
mod pairing;
mod paper;
mod request;
mod scalar;
mod server;
mod session;
pub mod set;
mod stream;
mod value;
mod vole;
mod voprf;
mod wire;

pub use client::{Client, Step};
pub use error::Error;
pub use key::{Function, PrivateKey, PublicKey};
pub use request::{Protocol, Request};
pub use server::{Server, ServerStep};
pub use tacita_core::codec::DecodeError;
pub use tacita_core::{Secret, rand_core};
pub use value::{Tag, Value};
