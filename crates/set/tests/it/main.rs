//! The crate through its public API.

mod clients;
mod common;
mod machine;
mod publishing;
mod serving;
