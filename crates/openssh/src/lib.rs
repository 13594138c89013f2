#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

#[cfg(feature = "agent")]
pub mod agent;
mod authorized_keys;
mod carrier;
#[cfg(feature = "client")]
pub mod client;
mod error;
pub mod host;
mod origin;
mod pam_service;
mod scope;
#[cfg(feature = "setup")]
pub mod setup;
#[cfg(feature = "agent")]
mod socket;
mod system;

pub use authorized_keys::{AuthorizedKeys, Selection, SkipReason, Skipped};
pub use error::{Error, ReceiptGap};
pub use origin::Origin;
pub use tacita_ssh_auth;
