//! Sockets, for every command that has any.

mod listener;
pub(crate) mod tls;

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};

pub(crate) use self::listener::Listener;

/// A connection, with or without TLS.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) fn runtime() -> Result<Runtime> {
    let threads = rayon::current_num_threads();
    Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()
        .context("cannot start threads")
}

pub(crate) async fn connect(address: &str, timeout: Duration) -> io::Result<TcpStream> {
    let stream = within(timeout, TcpStream::connect(&*with_host(address))).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub(crate) async fn within<T>(
    timeout: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(timeout, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}

/// A bare port is on loopback.
pub(crate) fn with_host(address: &str) -> Cow<'_, str> {
    match address.strip_prefix(':').unwrap_or(address).parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}").into(),
        Err(_) => address.into(),
    }
}
