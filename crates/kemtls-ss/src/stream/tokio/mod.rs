//! A connection over anything that is `AsyncRead + AsyncWrite`.
//!
//! [`Stream`] is the plain adapter, whose handshake you wrap in a time-out of your own. With the feature `net`,
//! `Acceptor`, `Listener` and `Connector` bring the time-out and the randomness, and can be shared by many tasks.

#[cfg(feature = "net")]
mod acceptor;
#[cfg(feature = "net")]
mod connector;
#[cfg(feature = "hyper")]
mod frameworks;
#[cfg(feature = "net")]
mod listener;

use core::future::poll_fn;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use std::io;

use tacita_core::rand_core::CryptoRng;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

#[cfg(feature = "net")]
pub use self::{
    acceptor::Acceptor,
    connector::Connector,
    listener::{Caller, Listener},
};
use super::{Pump, Socket};
use crate::{ClientConfig, Connection, KnownServer, ServerConfig, Time};

/// How long a handshake may take, unless its acceptor or connector says otherwise.
#[cfg(feature = "net")]
const DEFAULT_TIMEOUT: core::time::Duration = core::time::Duration::from_secs(10);

/// An established connection. A read or a write that is cancelled loses nothing.
///
/// Flush after writing, and shut it down at the end, or the peer will see it cut off.
///
/// ```
/// use kemtls_ss::tokio::Stream;
/// use kemtls_ss::{ClientAuth, ClientConfig, Identity, Kem, KnownServer, PrivateKey, ServerConfig};
/// use tokio::io::{AsyncReadExt, AsyncWriteExt};
///
/// let rng = || kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = PrivateKey::generate(Kem::MlKem768, &mut rng());
/// let mut known = KnownServer::pinned(key.public_key().clone());
/// let server = ServerConfig::new(Identity::new(key), ClientAuth::none());
/// // These stand in for the ends of a `TcpStream`.
/// let (near, far) = tokio::io::duplex(4096);
///
/// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
/// runtime.spawn(async move {
///     let mut stream = Stream::accept(&server, far, &mut rng()).await?;
///     stream.write_all(b"welcome").await?;
///     stream.shutdown().await
/// });
/// runtime.block_on(async {
///     let dial = || async { Ok(near) };
///     let mut stream = Stream::connect(&ClientConfig::new(), &mut known, dial, &mut rng()).await?;
///     let mut greeting = String::new();
///     stream.read_to_string(&mut greeting).await?;
///     assert_eq!(greeting, "welcome");
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Stream<T> {
    pump: Pump<'static>,
    socket: T,
}

struct Polled<'a, 'b, T>(&'a mut T, &'a mut Context<'b>);

impl<T: AsyncRead + AsyncWrite + Unpin> Stream<T> {
    /// Runs a client's handshake, and updates `server` with what it learns.
    ///
    /// # Errors
    /// The socket's, or one that holds an [`Error`](crate::Error).
    pub async fn connect<F: Future<Output = io::Result<T>>>(
        config: &ClientConfig,
        server: &mut KnownServer,
        dial: impl FnOnce() -> F,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> io::Result<Self> {
        Self::handshake(
            Connection::client(config, server, Time::now(), rng)?,
            dial().await?,
            Some(server),
        )
        .await
    }

    /// Runs a server's handshake.
    ///
    /// # Errors
    /// The socket's, or one that holds an [`Error`](crate::Error).
    pub async fn accept(
        config: &ServerConfig,
        socket: T,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> io::Result<Self> {
        Self::handshake(Connection::server(config, Time::now(), rng), socket, None).await
    }

    /// Finishes the handshake of a connection that you started, as to send early data or to give the time.
    /// A client's `known` is updated with what it learns.
    ///
    /// # Errors
    /// The socket's, or one that holds an [`Error`](crate::Error).
    pub async fn handshake(
        connection: Connection<'_>,
        mut socket: T,
        known: Option<&mut KnownServer>,
    ) -> io::Result<Self> {
        let mut pump = Pump::new(connection);
        let result = poll_fn(|context| pump.handshake(&mut Polled(&mut socket, context))).await;
        pump.learn(known);
        result.and_then(|()| Ok(Self { pump: pump.detach()?, socket }))
    }

    /// The connection, which knows the peer.
    pub fn connection(&mut self) -> &mut Connection<'static> {
        &mut self.pump.connection
    }

    /// The socket.
    pub fn socket(&self) -> &T {
        &self.socket
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> AsyncRead for Stream<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { pump, socket } = self.get_mut();
        pump.read(&mut Polled(socket, context), buffer.remaining(), &mut |data| {
            buffer.put_slice(data);
        })
        .map_ok(drop)
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Stream<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { pump, socket } = self.get_mut();
        pump.write(&mut Polled(socket, context), data)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { pump, socket } = self.get_mut();
        pump.flush(&mut Polled(socket, context))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { pump, socket } = self.get_mut();
        pump.connection.close();
        ready!(pump.flush(&mut Polled(socket, context)))?;
        Pin::new(socket).poll_shutdown(context)
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> Socket for Polled<'_, '_, T> {
    fn read(&mut self, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(buffer);
        Pin::new(&mut *self.0).poll_read(self.1, &mut buffer).map_ok(|()| buffer.filled().len())
    }

    fn write(&mut self, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0).poll_write(self.1, bytes)
    }

    fn flush(&mut self) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0).poll_flush(self.1)
    }
}

/// Each use asks the system. A generator that lived on would let a later thief replay what it gave.
#[cfg(feature = "net")]
pub(crate) fn system_rng() -> impl CryptoRng + Send {
    tacita_core::rand_core::UnwrapErr(getrandom::SysRng)
}

#[cfg(feature = "net")]
pub(crate) async fn within<T>(
    limit: core::time::Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(limit, work).await.map_err(|_| io::ErrorKind::TimedOut)?
}
