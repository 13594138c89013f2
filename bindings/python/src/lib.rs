//! The module `tacita._native`. The package in `python/` is its only user, and has the types and the docs.

mod client;
mod convert;
mod feed;
mod publish;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::client::{Client, Stop};
    #[pymodule_export]
    use super::publish::{Publisher, keygen};
}
