//! A connection over `embedded-io-async`'s `Read + Write`.

use embedded_io_async::{ErrorType, Read, Write};

use super::{Error, Pump, Socket};
use crate::{Connection, KnownServer};

/// An established connection. What is written goes out with the next write, flush or wait for data.
/// A call that is cancelled loses nothing, if the same holds for the socket.
#[derive(Debug)]
pub struct Stream<T>(Pump<'static, Plain<T>>);

struct Plain<T>(T);

impl<T: Read + Write> Stream<T> {
    /// Runs the handshake of a [`Connection`] that you have started. A client's `known` is updated with what it learns.
    ///
    /// # Errors
    /// The socket's, or the protocol's.
    pub async fn handshake(
        connection: Connection<'_>,
        socket: T,
        known: Option<&mut KnownServer>,
    ) -> Result<Self, Error<T::Error>> {
        Pump::handshake(connection, Plain(socket), known).await.map(Self)
    }

    /// Ends this direction, so that the peer does not see it cut off. The other can still be read.
    ///
    /// # Errors
    /// The socket's.
    pub async fn close(&mut self) -> Result<(), Error<T::Error>> {
        self.0.close().await
    }

    /// The connection, which knows the peer.
    pub fn connection(&mut self) -> &mut Connection<'static> {
        &mut self.0.connection
    }

    /// Drops the connection, and gives the socket back.
    pub fn into_socket(self) -> T {
        self.0.socket.0
    }
}

impl<T: ErrorType> ErrorType for Stream<T> {
    type Error = Error<T::Error>;
}

impl<T: Read + Write> Read for Stream<T> {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Self::Error> {
        self.0.read(buffer).await
    }
}

impl<T: Read + Write> Write for Stream<T> {
    async fn write(&mut self, data: &[u8]) -> Result<usize, Self::Error> {
        self.0.write(data).await
    }

    async fn flush(&mut self) -> Result<(), Self::Error> {
        self.0.flush().await
    }
}

impl<T: Read + Write> Socket for Plain<T> {
    type Error = T::Error;

    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, T::Error> {
        self.0.read(buffer).await
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<usize, T::Error> {
        self.0.write(bytes).await
    }

    async fn flush(&mut self) -> Result<(), T::Error> {
        self.0.flush().await
    }
}
