//! A connection over anything that is `Read + Write`. Set time-outs on the socket itself.
//!
//! A handshake takes no more input once it is five minutes old.

use core::task::Poll;
use std::io::{self, ErrorKind, Read, Write};

use tacita_core::rand_core::CryptoRng;

use super::{Pump, Socket};
use crate::{ClientConfig, Connection, KnownServer, ServerConfig, Time};

/// An established connection. Call [`close`](Self::close) at the end, or the peer will see it cut off.
///
/// ```
/// use std::io::{self, Write};
/// use std::net::{TcpListener, TcpStream};
///
/// use kemtls_ss::blocking::Stream;
/// use kemtls_ss::{ClientAuth, ClientConfig, Identity, Kem, KnownServer, PrivateKey, ServerConfig};
///
/// let rng = || kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = PrivateKey::generate(Kem::MlKem768, &mut rng());
/// let mut known = KnownServer::pinned(key.public_key().clone());
/// let server = ServerConfig::new(Identity::new(key), ClientAuth::none());
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let address = listener.local_addr()?;
///
/// std::thread::spawn(move || {
///     let mut stream = Stream::accept(&server, listener.accept()?.0, &mut rng())?;
///     stream.write_all(b"welcome")?;
///     stream.close()
/// });
/// let dial = || TcpStream::connect(address);
/// let stream = Stream::connect(&ClientConfig::new(), &mut known, dial, &mut rng())?;
/// assert_eq!(io::read_to_string(stream)?, "welcome");
/// # Ok::<(), io::Error>(())
/// ```
#[derive(Debug)]
pub struct Stream<T> {
    pump: Pump<'static>,
    socket: Blocking<T>,
}

#[derive(Debug)]
struct Blocking<T>(T);

impl<T: Read + Write> Stream<T> {
    /// Runs a client's handshake, and updates `server` with what it learns.
    ///
    /// # Errors
    /// The socket's, or one that holds an [`Error`](crate::Error).
    pub fn connect(
        config: &ClientConfig,
        server: &mut KnownServer,
        dial: impl FnOnce() -> io::Result<T>,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> io::Result<Self> {
        Self::handshake(
            Connection::client(config, server, Time::now(), rng)?,
            dial()?,
            Some(server),
        )
    }

    /// Runs a server's handshake.
    ///
    /// # Errors
    /// The socket's, or one that holds an [`Error`](crate::Error).
    pub fn accept(
        config: &ServerConfig,
        socket: T,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> io::Result<Self> {
        Self::handshake(Connection::server(config, Time::now(), rng), socket, None)
    }

    /// Finishes the handshake of a connection that you started, as to send early data or to give the time.
    /// A client's `known` is updated with what it learns.
    ///
    /// # Errors
    /// The socket's, or one that holds an [`Error`](crate::Error).
    pub fn handshake(
        connection: Connection<'_>,
        socket: T,
        known: Option<&mut KnownServer>,
    ) -> io::Result<Self> {
        let (mut pump, mut socket) = (Pump::new(connection), Blocking(socket));
        let result = done(pump.handshake(&mut socket));
        pump.learn(known);
        result.and_then(|()| Ok(Self { pump: pump.detach()?, socket }))
    }

    /// Ends this direction. The other can still be read.
    ///
    /// # Errors
    /// The socket's.
    pub fn close(&mut self) -> io::Result<()> {
        self.pump.connection.close();
        self.flush()
    }

    /// The connection, which knows the peer.
    pub fn connection(&mut self) -> &mut Connection<'static> {
        &mut self.pump.connection
    }

    /// The socket.
    pub fn socket(&self) -> &T {
        &self.socket.0
    }
}

impl<T: Read + Write> Read for Stream<T> {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        done(self.pump.read(&mut self.socket, buffer.len(), &mut |data| {
            buffer.split_off_mut(..data.len()).unwrap_or_default().copy_from_slice(data);
        }))
    }
}

impl<T: Read + Write> Write for Stream<T> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        done(self.pump.write(&mut self.socket, data))
    }

    fn flush(&mut self) -> io::Result<()> {
        done(self.pump.flush(&mut self.socket))
    }
}

impl<T: Read + Write> Socket for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        uninterrupted(|| self.0.read(buffer))
    }

    fn write(&mut self, bytes: &[u8]) -> Poll<io::Result<usize>> {
        uninterrupted(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> Poll<io::Result<()>> {
        uninterrupted(|| self.0.flush())
    }
}

fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> Poll<io::Result<T>> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return Poll::Ready(result),
        }
    }
}

fn done<T>(poll: Poll<io::Result<T>>) -> io::Result<T> {
    match poll {
        Poll::Ready(result) => result,
        Poll::Pending => Err(ErrorKind::WouldBlock.into()),
    }
}
