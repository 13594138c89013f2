//! TCP and Unix sockets, behind one type.

use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, fs, io};

use nix::libc;
use nix::sys::socket::{setsockopt, sockopt};
use tacita_system::net::{self, Accept, within};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use crate::chunk::Chunk;

/// Where to listen or to connect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `HOST:PORT`, or a port on loopback.
    Tcp(String),
    /// `unix:PATH`, or any text with a slash.
    Unix(PathBuf),
}

/// A listening socket. The file of a Unix one goes with it.
#[derive(Debug)]
pub struct Listener(Bound);

#[derive(Debug)]
enum Bound {
    Tcp(TcpListener),
    /// With its file, and that file's number.
    Unix(UnixListener, PathBuf, u64),
}

/// A connection, whose first bytes can be looked at before they are read.
#[derive(Debug)]
pub struct Socket {
    stream: Stream,
    /// Bytes that have come, and that the next read gives.
    pub(crate) ahead: Vec<u8>,
}

#[derive(Debug)]
enum Stream {
    Tcp(TcpStream),
    Unix(UnixStream),
}

/// A TCP connection's two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub(crate) source: SocketAddr,
    pub(crate) destination: SocketAddr,
}

impl From<&str> for Address {
    fn from(text: &str) -> Self {
        match text.strip_prefix("unix:") {
            // A host may be called unix.
            Some(path) if path.parse::<u16>().is_err() => Self::Unix(path.into()),
            _ if text.contains('/') && !text.contains("://") => Self::Unix(text.into()),
            _ => Self::Tcp(text.into()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => f.write_str(address),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

impl Address {
    pub(crate) async fn connect(&self, timeout: Duration) -> io::Result<Socket> {
        Ok(Socket::new(match self {
            Self::Tcp(address) => Stream::Tcp(net::connect(address, timeout).await?),
            Self::Unix(path) => {
                Stream::Unix(within(timeout, connect_when_there_is_room(path)).await?)
            }
        }))
    }
}

/// Unlike TCP, a Unix socket whose queue is full fails at once.
async fn connect_when_there_is_room(path: &Path) -> io::Result<UnixStream> {
    loop {
        match UnixStream::connect(path).await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            other => return other,
        }
    }
}

impl Listener {
    /// A Unix socket takes the place of one on which nobody listens, and of no other file.
    pub async fn bind(address: &Address) -> io::Result<Self> {
        let path = match address {
            Address::Tcp(address) => {
                return net::listen(net::resolve(address).await?).map(Bound::Tcp).map(Self);
            }
            Address::Unix(path) => path,
        };
        let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
        let is_dead = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
        if is_socket && UnixStream::connect(path).await.is_err_and(is_dead) {
            fs::remove_file(path)?;
        }
        Ok(Self(Bound::Unix(UnixListener::bind(path)?, path.clone(), path.metadata()?.ino())))
    }

    /// Where it listens, with the port that the system chose.
    pub fn address(&self) -> io::Result<Address> {
        Ok(match &self.0 {
            Bound::Tcp(listener) => Address::Tcp(listener.local_addr()?.to_string()),
            Bound::Unix(_, path, _) => Address::Unix(path.clone()),
        })
    }
}

impl Accept for Listener {
    type Socket = Socket;
    /// For the log.
    type Address = String;

    async fn next(&self) -> io::Result<(Socket, String)> {
        match &self.0 {
            Bound::Tcp(listener) => {
                let (stream, address) = listener.next().await?;
                Ok((Socket::new(Stream::Tcp(stream)), address.to_string()))
            }
            Bound::Unix(listener, ..) => {
                let (stream, _) = listener.accept().await?;
                let name = stream
                    .peer_cred()
                    .map_or("a local user".into(), |peer| format!("uid {}", peer.uid()));
                Ok((Socket::new(Stream::Unix(stream)), name))
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Bound::Unix(_, path, number) = &self.0
            && path.metadata().is_ok_and(|file| file.ino() == *number)
        {
            let _ = fs::remove_file(path);
        }
    }
}

impl Socket {
    fn new(stream: Stream) -> Self {
        Self { stream, ahead: Vec::new() }
    }

    /// Adds to [`ahead`](Self::ahead). It is false at the end of the input.
    pub(crate) async fn read_ahead(&mut self) -> io::Result<bool> {
        let chunk = match &mut self.stream {
            Stream::Tcp(stream) => Chunk::read(stream).await,
            Stream::Unix(stream) => Chunk::read(stream).await,
        }?;
        self.ahead.extend_from_slice(&chunk);
        Ok(!chunk.is_empty())
    }

    /// For a connection that was accepted.
    pub(crate) fn route(&self) -> Option<Route> {
        let Stream::Tcp(stream) = &self.stream else { return None };
        Some(Route { source: stream.peer_addr().ok()?, destination: stream.local_addr().ok()? })
    }

    /// Whether closing it, or the death of this process, resets it. A Unix socket has no reset.
    pub(crate) fn reset_on_close(&self, resets: bool) -> io::Result<()> {
        let Stream::Tcp(stream) = &self.stream else { return Ok(()) };
        Ok(setsockopt(
            stream,
            sockopt::Linger,
            &libc::linger { l_onoff: resets.into(), l_linger: 0 },
        )?)
    }

    fn writer(self: Pin<&mut Self>) -> Pin<&mut (dyn AsyncWrite + Unpin)> {
        match &mut self.get_mut().stream {
            Stream::Tcp(stream) => Pin::new(stream),
            Stream::Unix(stream) => Pin::new(stream),
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, ahead } = self.get_mut();
        match stream {
            _ if !ahead.is_empty() => {
                let rest = ahead.split_off(ahead.len().min(buffer.remaining()));
                buffer.put_slice(&std::mem::replace(ahead, rest));
                Poll::Ready(Ok(()))
            }
            Stream::Tcp(stream) => Pin::new(stream).poll_read(context, buffer),
            Stream::Unix(stream) => Pin::new(stream).poll_read(context, buffer),
        }
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.writer().poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer().poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer().poll_shutdown(context)
    }
}
