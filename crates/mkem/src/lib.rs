#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod backend;
mod curve;
mod diffie_hellman;
mod ed25519;
mod encapsulation;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod integer;
#[cfg(feature = "key-files")]
mod key_file;
mod key_type;
mod labels;
mod padding;
mod private_key;
mod public_key;
mod remainder;
mod rsa;
mod rsa_root;
mod shared_secret;
mod store;
mod wire;

pub use encapsulation::{Encapsulation, Unfinished, begin_encapsulation, encapsulate};
pub use error::Error;
#[cfg(feature = "key-files")]
pub use key_file::MAX_KEY_FILE_LEN;
pub use key_type::KeyType;
pub use padding::Padding;
#[cfg(feature = "key-files")]
pub use pkcs8;
pub use private_key::PrivateKey;
pub use public_key::PublicKey;
pub use shared_secret::SharedSecret;
#[doc(no_inline)]
pub use tacita_core::Secret;
pub use tacita_core::codec::DecodeError;
pub use tacita_core::rand_core;
pub use wire::Ciphertext;
