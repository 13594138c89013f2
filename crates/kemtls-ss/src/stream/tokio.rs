//! A connection over anything that is `AsyncRead + AsyncWrite`. Wrap the handshake in your own time-out.

use core::future::poll_fn;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use std::io;

use tacita_core::rand_core::CryptoRng;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{Pump, Socket, now};
use crate::{ClientConfig, Connection, KnownServer, ServerConfig};

/// An established connection. A read or a write that is cancelled loses nothing.
///
/// Flush after writing, and shut it down at the end, or the peer will see it cut off.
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
            Connection::client(config, server, now(), rng)?,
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
        Self::handshake(Connection::server(config, now(), rng), socket, None).await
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
        pump.read(&mut Polled(socket, context), buffer.remaining(), |data| buffer.put_slice(data))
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
