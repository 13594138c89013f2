#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

// Many steps are `#[inline(never)]`. Most have one caller, into which the compiler would fold it and then
// optimise it all over again. That costs build time and stack, and gains no speed.

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod allow_list;
mod backend;
mod channel;
mod client;
mod coins;
mod connection;
mod credential;
#[cfg(feature = "embedded-io")]
pub mod embedded;
mod error;
#[cfg(feature = "net")]
mod fleet;
mod hashes;
mod kems;
mod key_log;
mod key_schedule;
mod keys;
mod known_server;
mod labels;
mod mode;
mod record;
mod ring;
#[cfg(feature = "std")]
mod rotating_ring;
mod semi_static;
mod server;
mod slot;
#[cfg(feature = "std")]
mod stream;
mod suite;
mod time;
mod wipe;
mod wire;
#[cfg(feature = "x509-ml-dsa")]
mod x509;

pub use allow_list::AllowList;
pub use client::ClientConfig;
pub use connection::Connection;
pub use credential::{Credential, Identity, Peer, Verify};
pub use error::{Alert, Error, KeyError, Refusal};
#[cfg(feature = "net")]
pub use fleet::Fleet;
pub use kems::Kem;
pub use keys::{Decapsulate, ForeignKey, PrivateKey, PublicKey, certificates_from_pem};
pub use known_server::KnownServer;
pub use mode::{Mode, RetryPolicy};
pub use record::{MAX_RECORD_LEN, RECORD_OVERHEAD};
pub use ring::{KeyRing, Schedule, SemiStaticKeys};
#[cfg(feature = "std")]
pub use rotating_ring::RotatingRing;
pub use semi_static::SemiStaticKey;
pub use server::{ClientAuth, ServerConfig};
#[cfg(feature = "std")]
pub use stream::blocking;
#[cfg(feature = "tokio")]
pub use stream::tokio;
pub use suite::Suite;
pub use tacita_core::codec::DecodeError;
pub use tacita_core::{Secret, rand_core};
pub use time::{Clock, Time};
#[cfg(feature = "x509-ml-dsa")]
pub use x509::{Authorities, NamePattern, RevocationList};
pub use {kem, pkcs8};

/// Entry points for fuzzers. Each panics if a fast path and its twin disagree.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::backend::twins::compare_backends as ml_kem;
    #[cfg(feature = "net")]
    pub use crate::fleet::fuzz as fleet;
}
