//! The tests of the public API. They share a binary, since each binary is compiled and linked apart.

mod cheating;
mod common;
mod properties;
mod vectors;
mod voprf;
