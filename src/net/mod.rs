//! Sockets, for every command that has any.

#[cfg(feature = "aws-lc")]
pub(crate) mod identity;
pub(crate) mod listener;
pub(crate) mod tls;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

pub(crate) use self::listener::Daemon;

pub(crate) fn runtime() -> Result<Runtime> {
    let threads = rayon::current_num_threads();
    Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()
        .context("cannot start threads")
}
