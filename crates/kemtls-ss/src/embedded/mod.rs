//! Streams for a device, over the traits of `embedded-io` and `embedded-io-async`.
//!
//! They read no clock. Give the handshake a time limit of your own, as [`RetryPolicy`](crate::RetryPolicy) asks.

#[cfg(feature = "embedded-io-async")]
pub mod asynchronous;
pub mod blocking;

use alloc::boxed::Box;
use core::fmt;
use core::ops::Range;

use embedded_io::ErrorKind;

use crate::{Connection, KnownServer};

/// A connection gathers each record by itself, so any size will do.
const INPUT_LEN: usize = 512;
/// A longer write is taken in parts, so that no more than this is ever buffered.
const MAX_WRITE_LEN: usize = 2048;

/// Why a stream failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error<E> {
    /// The socket's own error.
    #[error(transparent)]
    Socket(E),
    /// The protocol's.
    #[error(transparent)]
    Kemtls(#[from] crate::Error),
    /// The socket takes no more bytes.
    #[error("the socket takes no more bytes")]
    WriteZero,
}

impl<E: embedded_io::Error> embedded_io::Error for Error<E> {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Socket(error) => error.kind(),
            Self::WriteZero => ErrorKind::WriteZero,
            Self::Kemtls(crate::Error::Truncated) => ErrorKind::ConnectionAborted,
            Self::Kemtls(crate::Error::Refused(_)) => ErrorKind::PermissionDenied,
            Self::Kemtls(crate::Error::Misuse(_)) => ErrorKind::InvalidInput,
            Self::Kemtls(_) => ErrorKind::InvalidData,
        }
    }
}

/// What both kinds of socket do. A blocking one's futures are ready at once.
trait Socket {
    type Error;

    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Self::Error>;
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error>;
    async fn flush(&mut self) -> Result<(), Self::Error>;
}

/// Moves bytes between a connection and a socket. All progress is kept here, so a step may be cancelled.
struct Pump<'a, S> {
    connection: Connection<'a>,
    socket: S,
    input: Box<[u8; INPUT_LEN]>,
    /// The part of `input` that the connection has not taken yet.
    unread: Range<usize>,
    needs_flush: bool,
}

impl<S: Socket> Pump<'_, S> {
    async fn handshake(
        connection: Connection<'_>,
        socket: S,
        known: Option<&mut KnownServer>,
    ) -> Result<Pump<'static, S>, Error<S::Error>> {
        let mut pump =
            Pump { connection, socket, input: Box::new([0; _]), unread: 0..0, needs_flush: false };
        let mut result = Ok(());
        while result.is_ok() && !pump.connection.is_established() {
            result = pump.pull().await;
        }
        if let Some((known, news)) = known.zip(pump.connection.take_known_server()) {
            *known = news;
        }
        result?;
        pump.flush().await?;

        let Pump { connection, socket, input, unread, needs_flush } = pump;
        let connection =
            connection.detach().or(Err(crate::Error::Misuse("the handshake is not over")))?;
        Ok(Pump { connection, socket, input, unread, needs_flush })
    }

    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error<S::Error>> {
        while !buffer.is_empty()
            && self.connection.readable().is_empty()
            && !self.connection.is_peer_closed()
        {
            self.pull().await?;
        }
        let len = buffer.len().min(self.connection.readable().len());
        buffer.split_at_mut(len).0.copy_from_slice(self.connection.readable().split_at(len).0);
        self.connection.consume_readable(len);
        Ok(len)
    }

    async fn write(&mut self, data: &[u8]) -> Result<usize, Error<S::Error>> {
        self.push().await?;
        Ok(self.connection.write(data.get(..MAX_WRITE_LEN).unwrap_or(data))?)
    }

    async fn close(&mut self) -> Result<(), Error<S::Error>> {
        self.connection.close();
        self.flush().await
    }

    async fn flush(&mut self) -> Result<(), Error<S::Error>> {
        self.push().await?;
        if self.needs_flush {
            self.socket.flush().await.map_err(Error::Socket)?;
        }
        self.needs_flush = false;
        self.connection.release_buffers();
        Ok(())
    }

    /// Sends all that the connection has to send.
    async fn push(&mut self) -> Result<(), Error<S::Error>> {
        while !self.connection.outgoing().is_empty() {
            self.needs_flush = true;
            match self.socket.write(self.connection.outgoing()).await.map_err(Error::Socket)? {
                0 => return Err(Error::WriteZero),
                len => self.connection.consume_outgoing(len),
            }
        }
        Ok(())
    }

    /// Gives the connection more input. Before it waits for any, it sends what the peer may be waiting for.
    async fn pull(&mut self) -> Result<(), Error<S::Error>> {
        self.connection.receive(&[])?;
        if self.unread.is_empty() {
            self.flush().await?;
            self.unread = 0..self.socket.read(&mut *self.input).await.map_err(Error::Socket)?;
        }
        let taken = match self.input.get(self.unread.clone()).unwrap_or_default() {
            [] => self.connection.receive_end().map(|()| 0),
            bytes => self.connection.receive(bytes),
        };
        if taken.is_err() {
            // The peer may be gone, and the error matters more than the alert.
            let _ = self.flush().await;
        }
        self.unread.start += taken?;
        Ok(())
    }
}

impl<S> fmt::Debug for Pump<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.connection.fmt(f)
    }
}
