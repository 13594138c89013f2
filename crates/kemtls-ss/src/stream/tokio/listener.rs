//! A TCP port whose handshakes run side by side.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::future::poll_fn;
use core::net::SocketAddr;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use core::time::Duration;
use std::io;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep};

use super::{Acceptor, Stream};
use crate::{Mode, Peer};

/// More wait in the system's queue.
const MAX_HANDSHAKES: usize = 4096;
/// After a failure to accept, such as for want of files.
const PAUSE: Duration = Duration::from_millis(100);

/// Gives connections whose handshakes are over. Up to 4096 run at once, so a slow client delays nobody.
///
/// With their features, it is a listener for `axum::serve` and a stream for tonic's `serve_with_incoming`. Both then
/// put a [`Caller`] in each request.
pub struct Listener {
    pub(super) socket: TcpListener,
    acceptor: Acceptor,
    handshakes: JoinSet<(SocketAddr, io::Result<Stream<TcpStream>>)>,
    pause: Option<Pin<Box<Sleep>>>,
    on_error: Box<OnError>,
}

type OnError = dyn Fn(Option<SocketAddr>, &io::Error) + Send + Sync;

/// Who is at the other end of a connection. It is cheap to clone into each request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Caller {
    /// `None` if the socket has been reset already.
    pub address: Option<SocketAddr>,
    /// `None` for a client that the server did not authenticate.
    pub peer: Option<Arc<Peer>>,
    /// The application protocol that ALPN chose.
    pub protocol: Option<Vec<u8>>,
    /// Which handshake ran.
    pub mode: Mode,
}

impl Listener {
    /// Takes an [`Acceptor`], or just a [`ServerConfig`](crate::ServerConfig).
    pub fn new(socket: TcpListener, acceptor: impl Into<Acceptor>) -> Self {
        let (handshakes, on_error) = (JoinSet::new(), Box::new(|_, _: &_| ()));
        Self { socket, acceptor: acceptor.into(), handshakes, pause: None, on_error }
    }

    /// Is told of each handshake that fails, with its client's address, and of each failure to accept.
    #[must_use]
    pub fn on_error(
        self,
        report: impl Fn(Option<SocketAddr>, &io::Error) + Send + Sync + 'static,
    ) -> Self {
        Self { on_error: Box::new(report), ..self }
    }

    /// The next connection. If this is cancelled, none is lost.
    pub async fn accept(&mut self) -> (Stream<TcpStream>, SocketAddr) {
        poll_fn(|context| self.poll_accept(context)).await
    }

    pub(super) fn poll_accept(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<(Stream<TcpStream>, SocketAddr)> {
        loop {
            while let Poll::Ready(Some(ended)) = self.handshakes.poll_join_next(context) {
                match ended {
                    Ok((address, Ok(stream))) => return Poll::Ready((stream, address)),
                    Ok((address, Err(error))) => (self.on_error)(Some(address), &error),
                    Err(panic) => (self.on_error)(None, &panic.into()),
                }
            }
            if self.handshakes.len() >= MAX_HANDSHAKES {
                return Poll::Pending;
            }
            if let Some(pause) = &mut self.pause {
                ready!(pause.as_mut().poll(context));
            }
            self.pause = None;
            match ready!(self.socket.poll_accept(context)) {
                Ok((socket, address)) => {
                    // This fails only on a connection that is dead already.
                    let _ = socket.set_nodelay(true);
                    let acceptor = self.acceptor.clone();
                    self.handshakes.spawn(async move { (address, acceptor.accept(socket).await) });
                }
                Err(error) => {
                    (self.on_error)(None, &error);
                    self.pause = Some(Box::pin(sleep(PAUSE)));
                }
            }
        }
    }
}

impl Caller {
    /// Reads it from a connection.
    #[must_use]
    pub fn of(stream: &Stream<TcpStream>) -> Self {
        let connection = &stream.pump.connection;
        Self {
            address: stream.socket.peer_addr().ok(),
            peer: connection.peer().cloned().map(Arc::new),
            protocol: connection.protocol().map(Vec::from),
            mode: connection.mode().unwrap_or(Mode::Full),
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("socket", &self.socket).finish_non_exhaustive()
    }
}
