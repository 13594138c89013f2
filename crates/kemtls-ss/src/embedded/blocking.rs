//! A connection over `embedded-io`'s `Read + Write`.

use core::pin::pin;
use core::task::{Context, Poll, Waker};

use embedded_io::{ErrorType, Read, Write};

use super::{Error, Pump, Socket};
use crate::{Connection, KnownServer};

/// An established connection. What is written goes out with the next write, flush or wait for data.
#[derive(Debug)]
pub struct Stream<T>(Pump<'static, Plain<T>>);

struct Plain<T>(T);

impl<T: Read + Write> Stream<T> {
    /// Runs the handshake of a [`Connection`] that you have started. A client's `known` is updated with what it learns.
    ///
    /// # Errors
    /// The socket's, or the protocol's.
    pub fn handshake(
        connection: Connection<'_>,
        socket: T,
        known: Option<&mut KnownServer>,
    ) -> Result<Self, Error<T::Error>> {
        finish(Pump::handshake(connection, Plain(socket), known)).map(Self)
    }

    /// Ends this direction, so that the peer does not see it cut off. The other can still be read.
    ///
    /// # Errors
    /// The socket's.
    pub fn close(&mut self) -> Result<(), Error<T::Error>> {
        finish(self.0.close())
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
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Self::Error> {
        finish(self.0.read(buffer))
    }
}

impl<T: Read + Write> Write for Stream<T> {
    fn write(&mut self, data: &[u8]) -> Result<usize, Self::Error> {
        finish(self.0.write(data))
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        finish(self.0.flush())
    }
}

impl<T: Read + Write> Socket for Plain<T> {
    type Error = T::Error;

    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, T::Error> {
        self.0.read(buffer)
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<usize, T::Error> {
        self.0.write(bytes)
    }

    async fn flush(&mut self) -> Result<(), T::Error> {
        self.0.flush()
    }
}

fn finish<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a blocking socket's futures are ready at once"),
    }
}
