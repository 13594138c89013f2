#![cfg_attr(
    all(feature = "client", feature = "publisher", feature = "server"),
    doc = include_str!("../README.md")
)]
#![cfg_attr(
    not(all(feature = "client", feature = "publisher", feature = "server")),
    doc = "Private lookups in a published set. Start at [`machine`].",
    allow(dead_code, reason = "each party uses its own half of what they share")
)]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(not(feature = "std"), no_std)]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::print_stderr,
    clippy::print_stdout,
    clippy::unwrap_used
)]

extern crate alloc;
#[cfg(all(feature = "phone", not(feature = "std")))]
extern crate std;

mod answers;
mod category;
#[cfg(feature = "client")]
mod client;
#[cfg(any(feature = "client", feature = "publisher", feature = "server"))]
mod directory;
mod error;
#[cfg(feature = "std")]
mod event;
#[cfg(feature = "std")]
pub mod evidence;
#[cfg(all(fuzzing, feature = "publisher", feature = "server"))]
pub mod fuzzing;
pub mod keys;
mod labels;
pub mod machine;
#[cfg(feature = "phone")]
mod phone;
mod policy;
pub mod portable;
#[cfg(feature = "publisher")]
pub mod publisher;
mod purpose;
mod query;
mod refusal;
mod rows;
#[cfg(feature = "server")]
pub mod server;
mod set;
mod share;
#[cfg(feature = "net")]
mod socket;
#[cfg(feature = "std")]
mod system;
pub mod tables;
mod task;
#[cfg(feature = "net")]
mod token;
mod wire;

pub use answers::{Answer, Answers};
pub use category::Category;
#[cfg(feature = "client")]
pub use client::{AsyncClient, Client, ClientBuilder};
pub use error::{Difference, Error, ErrorKind, KeyKind};
#[cfg(feature = "std")]
pub use event::{Content, Event};
pub use ovuf::set::{Manifest, Rule, Rules};
pub use ovuf::{self, Function, Protocol};
pub use policy::Fetch;
pub use purpose::{Purpose, Region};
pub use query::Query;
pub use refusal::Refusal;
pub use share::Share;
pub use tacita_core::{Secret, rand_core};
pub use task::Task;
pub use wire::MAX_TOKEN_LEN;
