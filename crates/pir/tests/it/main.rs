//! The crate through its public API.

mod cheating;
mod common;
mod properties;
mod vectors;
