//! A server's sockets, which are served until the process is told to stop.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;
use tacita_system::net::{listen, resolve};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

use crate::log::{self, Level};
use crate::output::count;

/// Ends when a server should stop listening.
pub(crate) type Stopping = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A process that has become a server: it takes SIGINT and SIGTERM, and its log never blocks.
pub(crate) struct Daemon([Signal; 2]);

impl Daemon {
    pub(crate) fn start() -> Result<Self> {
        // The usual soft limit of 1024 files is for programs that use `select`.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        log::never_block().context("cannot start a thread")?;
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    /// Runs a server. One signal asks it to stop. A second drops it, and gives `None`.
    pub(crate) async fn run<F: Future>(
        mut self,
        serve: impl FnOnce(Stopping) -> F,
    ) -> Option<F::Output> {
        let (ask, asked) = oneshot::channel();
        let signals = async {
            self.signal().await;
            let _ = ask.send(());
            self.signal().await;
        };
        tokio::select! {
            served = serve(Box::pin(async { _ = asked.await })) => Some(served),
            () = signals => None,
        }
    }

    async fn signal(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// `approve` sees the address before anyone can connect to it.
pub(crate) async fn bind(
    address: &str,
    approve: impl FnOnce(IpAddr) -> Result<()>,
) -> Result<TcpListener> {
    let resolved = resolve(address).await.with_context(|| cannot_listen(address))?;
    approve(resolved.ip())?;
    listen(resolved).with_context(|| cannot_listen(address))
}

pub(crate) fn cannot_listen(address: &str) -> String {
    format!("cannot listen on {address} (give HOST:PORT, or port 0 for any that is free)")
}

pub(crate) fn note_cannot_accept(error: &io::Error) {
    let message = format!("cannot accept a connection: {error}");
    log::record(Level::Warning, "cannot_accept", message, json!({}));
}

pub(crate) fn note_stopping(open: usize) {
    let message = format!("stopping, with {} open", count(open, "connection"));
    log::record(Level::Info, "stopping", message, json!({ "connections": open }));
}
