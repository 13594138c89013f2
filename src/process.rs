//! Settings for a process that holds keys for long.

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, setrlimit};

/// Call it before reading any key. On Linux it also keeps the user's other processes out of this one's memory.
pub(crate) fn forbid_core_dumps() -> Result<()> {
    let result = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // Linux ignores that limit where dumps are piped to a program, as under systemd.
    #[cfg(target_os = "linux")]
    let result = result.and_then(|()| nix::sys::prctl::set_dumpable(false));
    result.context("cannot forbid core dumps")
}
