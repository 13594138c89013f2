//! The command line's own parsers, compiled from its source.

#![no_main]
#![allow(dead_code, reason = "only the parsers are called")]

#[path = "../../src/args/mod.rs"]
mod args;
#[path = "../../src/clock.rs"]
mod clock;
#[path = "../../src/files.rs"]
mod files;
#[path = "../../src/input.rs"]
mod input;
#[path = "../../src/log.rs"]
mod log;
#[path = "../../src/net/mod.rs"]
mod net;
#[path = "../../src/output.rs"]
mod output;
#[path = "../../src/pem_files.rs"]
mod pem_files;
#[path = "../../src/process.rs"]
mod process;
#[path = "../../src/set/mod.rs"]
mod set;

use std::sync::LazyLock;

use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(FILE.path(), bytes).unwrap();
    let _ = pem_files::read_private_key(FILE.path(), Some(FILE.path()));
    set::fuzz::parse_as_everything(FILE.path(), bytes);
});
