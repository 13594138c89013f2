//! What both ends of a tunnel do alike: accept, count, tell, and read files again.

use std::convert::Infallible;
use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use kemtls_ss::{Identity, Time};
use tacita_system::net::{Notice, accept_until};
use tokio::sync::watch;

use crate::metrics::{Metrics, Readings};
use crate::relay::Relay;
use crate::socket::Socket;
use crate::{Content, Error, Event, Listener, Watched};

/// Takes each line of a key log.
pub type KeyLog = Arc<dyn Fn(&str) + Send + Sync>;

/// How long, and how many.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For a handshake, and for connections to finish at a shutdown.
    pub timeout: Duration,
    /// With no data either way.
    pub idle_timeout: Duration,
    /// More wait their turn.
    pub max_connections: NonZero<usize>,
}

/// The limits, the counts and the observer of one end.
pub struct Station {
    pub(crate) limits: Limits,
    pub(crate) metrics: Metrics,
    observer: Box<dyn Fn(&Event<'_>) + Send + Sync>,
    reloads: watch::Sender<()>,
}

/// One more open connection, until it is dropped.
struct Open<'a>(&'a Metrics);

impl Station {
    /// The observer must not block.
    pub fn new(limits: Limits, observer: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            limits,
            metrics: Metrics::new(),
            observer: Box::new(observer),
            reloads: watch::Sender::new(()),
        })
    }

    /// Has all files read again, whether or not they look changed.
    pub fn reload(&self) {
        self.reloads.send_replace(());
    }

    pub(crate) fn tell(&self, event: &Event<'_>) {
        self.metrics.record(event);
        (self.observer)(event);
    }

    pub(crate) fn relay(&self) -> Relay<'_> {
        Relay::new(self.limits.idle_timeout, &self.metrics)
    }

    /// Serves until `stop` ends. `serve` gets a name for each caller, and gives it back, or a better one.
    pub(crate) async fn accept<F>(
        self: &Arc<Self>,
        listener: Listener,
        stop: impl Future<Output = ()>,
        serve: impl Fn(Socket, String) -> F,
    ) where
        F: Future<Output = (String, Result<(), Error>)> + Send + 'static,
    {
        let serve = |socket, from| {
            let (station, connection) = (Arc::clone(self), Box::pin(serve(socket, from)));
            async move {
                station.metrics.open.inc();
                let _open = Open(&station.metrics);
                if let (from, Err(error)) = connection.await {
                    station.tell(&Event::Failed { from: &from, error: &error });
                }
            }
        };
        let notify = |notice| match notice {
            Notice::CannotAccept(error) => self.tell(&Event::CannotAccept(&error)),
            Notice::Stopping(open) => self.tell(&Event::Stopping(open)),
        };
        accept_until(
            listener,
            stop,
            self.limits.max_connections,
            self.limits.timeout,
            serve,
            notify,
        )
        .await;
    }

    /// Applies each new reading of some files.
    pub(crate) async fn follow<T: Send + 'static>(
        &self,
        content: Content,
        mut files: Watched<T>,
        apply: impl Fn(T) -> std::io::Result<()>,
    ) -> Infallible {
        let mut requests = self.reloads.subscribe();
        loop {
            match files
                .next(&mut requests)
                .await
                .and_then(|new| apply(new).map_err(|error| error.to_string()))
            {
                Ok(()) => self.tell(&Event::Reloaded(content)),
                Err(cause) => self.tell(&Event::NotReloaded { content, cause: &cause }),
            }
        }
    }
}

/// When the first of these identities' certificates ends.
pub(crate) fn expiry<'a>(identities: impl IntoIterator<Item = &'a Identity>) -> Option<Time> {
    identities.into_iter().filter_map(Identity::validity).map(|validity| *validity.end()).min()
}

pub(crate) fn readings(expiry: Option<Time>, period: Option<u64>) -> Readings {
    vec![
        (
            "certificate_expiry_seconds",
            "When a certificate of this end runs out",
            expiry.map(Time::unix_seconds),
        ),
        ("period", "The period of the newest semi-static key", period),
    ]
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.open.dec();
    }
}

impl fmt::Debug for Station {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Station").field(&self.limits).finish()
    }
}
