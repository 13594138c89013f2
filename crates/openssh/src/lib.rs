#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod authorized_keys;
mod error;
mod origin;

pub use authorized_keys::{AuthorizedKeys, Selection, SkipReason, Skipped};
pub use error::Error;
pub use origin::Origin;
