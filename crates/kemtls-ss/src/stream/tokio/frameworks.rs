//! The traits that hyper, axum and tonic ask of a connector and a listener.

use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Poll};
use std::io;

use http::Uri;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::{Caller, Connector, Stream};

impl tower_service::Service<Uri> for Connector {
    type Response = TokioIo<Stream<TcpStream>>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move { connector.connect(|| dial(&uri)).await.map(TokioIo::new) })
    }
}

async fn dial(uri: &Uri) -> io::Result<TcpStream> {
    let no_host = || io::Error::new(io::ErrorKind::InvalidInput, "the URI names no host");
    let host = uri.host().ok_or_else(no_host)?.trim_matches(['[', ']']);
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
    let socket = TcpStream::connect((host, port)).await?;
    socket.set_nodelay(true).map(|()| socket)
}

/// hyper's client speaks HTTP/2 if ALPN chose that, and puts the server's [`Caller`] in each response.
impl Connection for Stream<TcpStream> {
    fn connected(&self) -> Connected {
        let connected = self.socket.connected().extra(Caller::of(self));
        if self.pump.connection.protocol() == Some(b"h2") {
            connected.negotiated_h2()
        } else {
            connected
        }
    }
}

#[cfg(feature = "axum")]
mod for_axum {
    use core::net::SocketAddr;

    use axum::extract::connect_info::Connected;
    use axum::serve::IncomingStream;

    use super::{Caller, Stream, TcpStream, io};
    use crate::tokio::Listener;

    impl axum::serve::Listener for Listener {
        type Io = Stream<TcpStream>;
        type Addr = SocketAddr;

        fn accept(&mut self) -> impl Future<Output = (Self::Io, SocketAddr)> + Send {
            self.accept()
        }

        fn local_addr(&self) -> io::Result<SocketAddr> {
            self.socket.local_addr()
        }
    }

    impl Connected<IncomingStream<'_, Listener>> for Caller {
        fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
            Self::of(stream.io())
        }
    }
}

#[cfg(feature = "tonic")]
mod for_tonic {
    use super::{Caller, Context, Pin, Poll, Stream, TcpStream, io};
    use crate::tokio::Listener;

    /// It neither fails nor ends.
    impl futures_core::Stream for Listener {
        type Item = io::Result<Stream<TcpStream>>;

        fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
            self.get_mut().poll_accept(context).map(|(stream, _)| Some(Ok(stream)))
        }
    }

    impl tonic::transport::server::Connected for Stream<TcpStream> {
        type ConnectInfo = Caller;

        fn connect_info(&self) -> Caller {
            Caller::of(self)
        }
    }
}
