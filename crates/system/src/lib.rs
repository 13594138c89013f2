#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![deny(clippy::expect_used, clippy::panic, clippy::unwrap_used)]
#![expect(clippy::missing_errors_doc, reason = "every error is the system's, passed on")]

pub mod files;
#[cfg(feature = "net")]
pub mod net;
mod platform;

use std::time::{SystemTime, UNIX_EPOCH};

/// The time of day, in Unix seconds.
#[must_use]
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}
