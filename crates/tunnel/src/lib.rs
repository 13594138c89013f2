#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]
#![expect(clippy::missing_errors_doc, reason = "each variant of `Error` says when it comes")]

mod admin;
mod chunk;
mod client;
mod error;
mod event;
mod metrics;
mod proxy_header;
mod relay;
mod server;
mod sharing;
mod socket;
mod station;
mod watched;

pub use client::{Client, ClientSettings, Trusted};
pub use error::Error;
pub use event::{Content, Event, fingerprint, mode_name};
#[cfg(fuzzing)]
pub use proxy_header::fuzz;
pub use server::{Admitted, Server, ServerSettings};
pub use sharing::Sharing;
pub use socket::{Address, Listener};
pub use station::{KeyLog, Limits, Station};
pub use watched::Watched;
