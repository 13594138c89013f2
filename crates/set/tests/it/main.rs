//! The crate through its public API.

mod clients;
mod common;
mod machine;
mod mounting;
mod publishing;
mod retrieval;
mod serving;
