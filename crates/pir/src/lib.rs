#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![no_std]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]
#![cfg_attr(test, allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used))]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod audit;
mod backend;
mod block;
mod commit;
mod constants;
mod draft;
mod error;
mod fourier;
mod key;
mod labels;
mod pack;
mod query;
mod request;
mod ring;
mod shape;
mod table;
mod wire;

pub use audit::Audit;
#[cfg(fuzzing)]
pub use backend::twins::compare_twins;
pub use block::{Block, Cells};
pub use draft::Draft;
pub use error::Error;
pub use query::Query;
pub use request::Request;
pub use shape::Shape;
pub use table::Table;
pub use tacita_core::codec::DecodeError;
pub use tacita_core::{Buffer, rand_core};
