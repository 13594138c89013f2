//! A server's socket, which is served until the process is told to stop.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;
use tacita_system::net::{Notice, accept_until, with_host};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

use crate::log::{self, Level};
use crate::output::{count, note};

/// So many clients can wait their turn, if the system allows it.
const BACKLOG: u32 = 4096;

pub(crate) struct Listener {
    socket: TcpListener,
    stop: Stop,
}

/// Ends when a server should stop listening.
type Stopping = Pin<Box<dyn Future<Output = ()> + Send>>;

/// SIGINT and SIGTERM.
struct Stop([Signal; 2]);

impl Listener {
    pub(crate) async fn bind(address: &str) -> Result<Self> {
        Self::bind_if(address, |_| Ok(())).await
    }

    pub(crate) async fn bind_if(
        address: &str,
        approve: impl FnOnce(IpAddr) -> Result<()>,
    ) -> Result<Self> {
        let stop = Stop([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]);
        // The usual soft limit of 1024 files is for programs that use `select`.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let socket = bind_quietly(address, approve).await?;
        log::never_block().context("cannot start a thread")?;
        log::listening(socket.local_addr()?);
        Ok(Self { socket, stop })
    }

    /// Serves until a signal comes. Open connections then get `grace` to finish, or until another comes.
    pub(crate) async fn run<F: Future<Output = Result<()>> + Send + 'static>(
        self,
        max_connections: NonZero<usize>,
        grace: Duration,
        mut serve: impl FnMut(TcpStream) -> F,
    ) {
        let serve = |stream, peer| {
            let connection = serve(stream);
            async move { connection.await.unwrap_or_else(|error| note(format!("{peer}: {error:#}"))) }
        };
        let notify = |notice| match notice {
            Notice::CannotAccept(error) => note_cannot_accept(&error),
            Notice::Stopping(open) => note_stopping(open),
        };
        self.hand_to(|socket, stop| {
            accept_until(socket, stop, max_connections, grace, serve, notify)
        })
        .await;
    }

    /// Runs a server that accepts for itself. One signal asks it to stop. A second drops it, and gives `None`.
    pub(crate) async fn hand_to<F: Future>(
        self,
        serve: impl FnOnce(TcpListener, Stopping) -> F,
    ) -> Option<F::Output> {
        let (Self { socket, mut stop }, (ask, asked)) = (self, oneshot::channel());
        let signals = async {
            stop.wait().await;
            let _ = ask.send(());
            stop.wait().await;
        };
        tokio::select! {
            served = serve(socket, Box::pin(async { _ = asked.await })) => Some(served),
            () = signals => None,
        }
    }
}

/// A socket that nobody has been told of. `approve` sees the address before anyone can connect to it.
pub(crate) async fn bind_quietly(
    address: &str,
    approve: impl FnOnce(IpAddr) -> Result<()>,
) -> Result<TcpListener> {
    let cannot_listen =
        || format!("cannot listen on {address} (give HOST:PORT, or port 0 for any that is free)");
    let resolved = resolve(address).await.with_context(cannot_listen)?;
    approve(resolved.ip())?;
    listen(resolved).with_context(cannot_listen)
}

pub(crate) fn note_cannot_accept(error: &io::Error) {
    let message = format!("cannot accept a connection: {error}");
    log::record(Level::Warning, "cannot_accept", message, json!({}));
}

pub(crate) fn note_stopping(open: usize) {
    let message = format!("stopping, with {} open", count(open, "connection"));
    log::record(Level::Info, "stopping", message, json!({ "connections": open }));
}

impl Stop {
    async fn wait(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

async fn resolve(address: &str) -> io::Result<SocketAddr> {
    let address = lookup_host(&*with_host(address)).await?.min_by_key(SocketAddr::is_ipv6);
    Ok(address.ok_or(io::ErrorKind::AddrNotAvailable)?)
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
