//! Making and accepting TCP connections.

use std::borrow::Cow;
use std::io;
use std::net::SocketAddr;
use std::num::NonZero;
use std::pin::pin;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::sleep;

/// So many clients can wait their turn, if the system allows it.
const BACKLOG: u32 = 4096;

/// A listening socket.
pub trait Accept {
    /// A connection.
    type Socket;
    /// Where it comes from.
    type Address;

    /// If this is cancelled, no connection is lost.
    fn next(&self) -> impl Future<Output = io::Result<(Self::Socket, Self::Address)>> + Send;
}

impl Accept for TcpListener {
    type Socket = TcpStream;
    type Address = SocketAddr;

    async fn next(&self) -> io::Result<(TcpStream, SocketAddr)> {
        // This fails only on a connection that is dead already.
        self.accept().await.inspect(|(stream, _)| _ = stream.set_nodelay(true))
    }
}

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

/// The address to listen on for `HOST:PORT`, or for a bare port. It is IPv4 if the host has that.
pub async fn resolve(address: &str) -> io::Result<SocketAddr> {
    let address = lookup_host(&*with_host(address)).await?.min_by_key(SocketAddr::is_ipv6);
    Ok(address.ok_or(io::ErrorKind::AddrNotAvailable)?)
}

/// Listens there, even if connections of an earlier process still linger.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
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
pub async fn accept_until<L: Accept, F: Future<Output = ()> + Send + 'static>(
    listener: L,
    stop: impl Future<Output = ()>,
    max_connections: NonZero<usize>,
    grace: Duration,
    mut serve: impl FnMut(L::Socket, L::Address) -> F,
    mut notify: impl FnMut(Notice),
) {
    let (mut stop, mut open) = (pin!(stop), JoinSet::new());
    loop {
        let accepted = tokio::select! {
            () = &mut stop => break,
            Some(_) = open.join_next() => continue,
            accepted = listener.next(), if open.len() < max_connections.get() => accepted,
        };
        match accepted {
            Ok((stream, peer)) => _ = open.spawn(serve(stream, peer)),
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
