//! The tests of the public API. They share a binary, since each binary is compiled and linked apart.

mod cheating;
#[cfg(feature = "key-files")]
mod key_files;
mod plain;
mod privacy;
mod properties;
mod vectors;
