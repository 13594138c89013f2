//! The server's own listener.

use std::convert::Infallible;
use std::future::pending;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tacita_system::net::{Notice, accept_until, within};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_io_timeout::TimeoutStream;

use super::access::Access;
use super::link::{Link, Sequel};
use super::metrics::Counted;
use super::posts::Upload;
use super::service::{Face, Service};
use super::sockets::Sockets;
use super::turns::{Caps, MAX_WAITING};
use super::{Pending, watched};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Event;
use crate::socket::{Stream, broken};

/// So many sockets may be open, unless the caps on sessions need more.
const MAX_SOCKETS: usize = 4096;
const MAX_SOCKETS_PER_ADDRESS: usize = 512;
const MAX_ADMIN_SOCKETS: usize = 64;
/// Sockets that have lost their place close a moment later. So many may be on their way out.
const LEAVING: NonZero<usize> = NonZero::<usize>::MIN.saturating_add(127);
/// A request's head has room for a site's cookies.
const MAX_HEAD_LEN: usize = 1 << 15;
/// How often each key's count is read, which other replicas raise too.
const AUDIT: Duration = Duration::from_secs(30);

impl Service {
    /// Checks an address as [`serve_until`](Self::serve_until) will, for a caller that has not bound it yet.
    ///
    /// # Errors
    /// [`ErrorKind::Unguarded`] beyond loopback, unless it has tokens or accounts, or is public.
    pub fn may_listen_on(&self, address: IpAddr) -> Result<()> {
        match self.policy.access {
            Access::Local if !address.to_canonical().is_loopback() => {
                Err(ErrorKind::Unguarded(address).into())
            }
            _ => Ok(()),
        }
    }

    /// Serves until `stop` ends. Sessions that are open then get the [time-out](super::Server::timeout) to
    /// finish. Dropping the future closes every connection at once.
    ///
    /// # Errors
    /// Those of [`may_listen_on`](Self::may_listen_on). A client's failure is an [`Event`].
    pub async fn serve_until(
        &self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<()> {
        self.may_listen_on(listener.local_addr()?.ip())?;
        self.listen(listener, Face::Clients, Box::pin(stop)).await;
        self.policy.ledger.keep_copy().await;
        Ok(())
    }

    /// Serves `/metrics` and `/healthz` to anyone and without TLS, until the future is dropped.
    pub async fn serve_admin(&self, listener: TcpListener) {
        self.listen(listener, Face::Operators, Box::pin(pending())).await;
    }

    fn listen<'a>(&'a self, listener: TcpListener, face: Face, stop: Pending<'a>) -> Pending<'a> {
        let (most, most_per_address) = room(self.policy.turns.caps, face);
        let (sockets, (stopping, is_stopping)) =
            (Sockets::new(most, most_per_address), watch::channel(false));
        let (table, observer) = (Arc::clone(&sockets), &self.policy.observer);
        let serve = move |stream, peer: SocketAddr| {
            let link = Link::new(peer.ip().to_canonical(), is_stopping.clone());
            let (place, service) =
                (table.admit(&link, self.policy.addresses.is_proxy(link.peer)), self.clone());
            async move {
                let metrics = &service.policy.metrics;
                let _open = (face == Face::Clients).then(|| {
                    metrics.accepted.inc();
                    Counted::new(&metrics.sockets)
                });
                if let Some(mut place) = place {
                    tokio::select! {
                        () = Box::pin(service.connection(stream, link, face)) => return,
                        () = place.lost() => {}
                    }
                }
                metrics.shed.inc();
            }
        };
        let notify = move |notice| match notice {
            Notice::CannotAccept(error) => {
                sockets.shed();
                observer.tell(Event::CannotAccept(&error));
            }
            Notice::Stopping(open) => {
                stopping.send_replace(true);
                observer.tell(Event::Stopping(open));
            }
        };
        let most = LEAVING.saturating_add(most);
        Box::pin(async move {
            tokio::select! {
                () = accept_until(listener, stop, most, self.policy.timeout, serve, notify) => {}
                _ = async { tokio::join!(self.watch_files(), self.watch_counts()) }, if face == Face::Clients => {}
            }
        })
    }

    /// No request depends on this. It is so that the log tells of a broken file at once.
    async fn watch_files(&self) -> Infallible {
        loop {
            sleep(watched::RETRY).await;
            self.look_at_files(false).await;
        }
    }

    async fn watch_counts(&self) -> Infallible {
        loop {
            for key in self.policy.keys.get(&self.policy.observer).await.ids.iter().rev() {
                if self.policy.ledger.audit(key).await.is_err() {
                    break;
                }
            }
            self.policy.ledger.keep_copy().await;
            sleep(AUDIT).await;
        }
    }

    async fn connection(&self, stream: TcpStream, link: Arc<Link>, face: Face) {
        let sequel = Sequel::default();
        let stream = tokio::select! {
            stream = self.greet(stream, face) => stream,
            () = link.stopping() => return,
        };
        let served = match stream {
            Ok(Some(stream)) => self.requests(stream, &link, &sequel, face).await,
            other => other.map(drop),
        };
        if let Err(error) = served {
            self.policy.observer.tell(Event::Failed {
                client: Some(link.peer),
                token: None,
                error: &error,
            });
        }
        if let Some(sessions) = sequel.take() {
            sessions.await;
        }
    }

    /// A socket gets no buffer until it speaks. A load balancer's probe never does, and is not logged.
    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    async fn greet(&self, stream: TcpStream, face: Face) -> Result<Option<Box<dyn Stream>>> {
        let timeout = self.policy.timeout;
        if matches!(within(timeout, stream.peek(&mut [0])).await, Ok(0) | Err(_)) {
            return Ok(None);
        }
        // Without this, a client that stopped reading a file would keep its socket for ever.
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(timeout));
        let stream = Box::pin(stream);
        #[cfg(feature = "tls")]
        if let (Some(tls), Face::Clients) = (&self.site.tls, face) {
            let acceptor = tokio_rustls::TlsAcceptor::from(tls.get(&self.policy.observer).await);
            let stream = within(timeout, acceptor.accept(stream)).await;
            return Ok(Some(Box::new(stream.map_err(|error| broken(error).at("TLS"))?)));
        }
        Ok(Some(Box::new(stream)))
    }

    /// Answers requests until the socket closes or becomes a WebSocket.
    async fn requests(
        &self,
        stream: Box<dyn Stream>,
        link: &Arc<Link>,
        sequel: &Sequel,
        face: Face,
    ) -> Result<()> {
        let service = service_fn(|request: Request<Incoming>| {
            let ((mut head, body), busy) = (request.into_parts(), link.busy());
            head.extensions.insert(Arc::clone(link));
            head.extensions.insert(sequel.clone());
            let response = self.respond(head, Upload::new(body), face);
            async {
                let mut response = response.await;
                response.body_mut().hold(busy);
                Ok::<_, Infallible>(response)
            }
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(self.policy.timeout)
            .max_buf_size(MAX_HEAD_LEN);
        let mut connection =
            pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        let ended = tokio::select! {
            ended = connection.as_mut() => ended,
            () = link.stopping() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        // Clients that leave or fall silent between requests are no news.
        ended.err().filter(hyper::Error::is_parse).map_or(Ok(()), |error| Err(not_http(&error)))
    }
}

/// How many sockets a listener may have, in all and for one address.
fn room(caps: Caps, face: Face) -> (usize, usize) {
    if face == Face::Operators {
        return (MAX_ADMIN_SOCKETS, MAX_ADMIN_SOCKETS / 2);
    }
    let per_address = caps.per_address.saturating_add(MAX_WAITING).max(MAX_SOCKETS_PER_ADDRESS);
    (caps.all.saturating_mul(4).max(MAX_SOCKETS), per_address)
}

fn not_http(error: &hyper::Error) -> Error {
    let hint = "does only one side use TLS, or is the client out of date?";
    broken(io::Error::other(format!("it does not speak HTTP/1.1 ({error}): {hint}")))
}
