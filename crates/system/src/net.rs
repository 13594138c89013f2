//! Making and accepting TCP connections.

use std::borrow::Cow;
use std::io;
use std::net::SocketAddr;
use std::num::NonZero;
use std::pin::pin;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;

/// What [`accept_until`] has to tell.
#[derive(Debug)]
pub enum Notice {
    /// It will try again shortly.
    CannotAccept(io::Error),
    /// It has stopped listening, with so many connections open.
    Stopping(usize),
}

/// Connects to `HOST:PORT`, or to a bare port on loopback.
pub async fn connect(address: &str, timeout: Duration) -> io::Result<TcpStream> {
    let stream = within(timeout, TcpStream::connect(&*with_host(address))).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Gives `work` up with [`io::ErrorKind::TimedOut`] if it takes too long.
pub async fn within<T>(
    timeout: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(timeout, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}

/// A bare port is on loopback.
#[must_use]
pub fn with_host(address: &str) -> Cow<'_, str> {
    match address.strip_prefix(':').unwrap_or(address).parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}").into(),
        Err(_) => address.into(),
    }
}

/// Serves each connection in a task of its own, up to `max_connections` at once, until `stop` ends. Open
/// connections then get `grace` to finish. Dropping the future ends them at once.
pub async fn accept_until<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    stop: impl Future<Output = ()>,
    max_connections: NonZero<usize>,
    grace: Duration,
    mut serve: impl FnMut(TcpStream, SocketAddr) -> F,
    mut notify: impl FnMut(Notice),
) {
    let (mut stop, mut open) = (pin!(stop), JoinSet::new());
    loop {
        let accepted = tokio::select! {
            () = &mut stop => break,
            Some(_) = open.join_next() => continue,
            accepted = listener.accept(), if open.len() < max_connections.get() => accepted,
        };
        match accepted {
            Ok((stream, peer)) => {
                // This fails only on a connection that is dead already.
                let _ = stream.set_nodelay(true);
                open.spawn(serve(stream, peer));
            }
            Err(error) => {
                notify(Notice::CannotAccept(error));
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    notify(Notice::Stopping(open.len()));
    let _ = tokio::time::timeout(grace, async { while open.join_next().await.is_some() {} }).await;
}
