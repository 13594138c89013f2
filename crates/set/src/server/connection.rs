//! A client's connection, which carries one session after another. Only quotas outlive a session.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tacita_core::Secret;
use tacita_system::net::within;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, watch};

use super::session::{Policy, Reply};
use crate::channel::{Channel, broken};
use crate::error::{ErrorKind, Result};
use crate::event::Event;
use crate::wire::{Access, MAX_OPENING_LEN, Refusal};

/// A client that has shown no token yet gets no longer than this for each step.
const OPENING_TIMEOUT: Duration = Duration::from_secs(5);

/// What all of a server's connections share.
pub(super) struct Connections {
    pub(super) policy: Policy,
    #[cfg(feature = "tls")]
    pub(super) tls: Option<tokio_rustls::TlsAcceptor>,
    pub(super) timeout: Duration,
    /// A connection needs one to outlive its first session. There are half as many as connections, so that
    /// clients which never leave cannot keep others waiting for ever.
    pub(super) seats: Semaphore,
    pub(super) is_stopping: watch::Receiver<bool>,
}

impl Connections {
    pub(super) async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr) {
        if let Err(error) = self.sessions(stream, peer).await {
            self.policy.observer.tell(Event::Failed { peer, error: &error });
        }
    }

    async fn sessions(&self, stream: TcpStream, peer: SocketAddr) -> Result<()> {
        // A load balancer's health check says nothing, and is not worth a line in the log.
        if matches!(within(self.opening_timeout(), stream.peek(&mut [0])).await, Ok(0) | Err(_)) {
            return Ok(());
        }
        let mut channel = self.open(stream).await?;
        self.answer(&mut channel, peer).await?;
        let Ok(_seat) = self.seats.try_acquire() else { return Ok(()) };
        while self.wants_more(&mut channel).await {
            self.answer(&mut channel, peer).await?;
        }
        Ok(())
    }

    #[cfg_attr(not(feature = "tls"), expect(clippy::unused_async))]
    async fn open(&self, stream: TcpStream) -> Result<Channel> {
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            let stream = within(self.opening_timeout(), tls.accept(stream)).await;
            return Ok(Channel::new(stream.map_err(|e| broken(e).at("TLS"))?, self.timeout));
        }
        Ok(Channel::new(stream, self.timeout))
    }

    async fn wants_more(&self, channel: &mut Channel) -> bool {
        let mut is_stopping = self.is_stopping.clone();
        tokio::select! {
            biased;
            _ = is_stopping.wait_for(|&is_stopping| is_stopping) => false,
            has_more = channel.has_more() => has_more,
        }
    }

    /// Runs one session. If it fails and the client can still hear, tells it why.
    async fn answer(&self, channel: &mut Channel, peer: SocketAddr) -> Result<()> {
        let Err(error) = self.session(channel, peer).await else { return Ok(()) };
        let refusal = match error.kind() {
            ErrorKind::Connection | ErrorKind::Io => return Err(error),
            ErrorKind::TurnedAway(refusal) => refusal.clone(),
            _ => Refusal::Other(error.to_string()),
        };
        channel.send(&refusal.to_bytes()).await.map_err(broken)?;
        Err(error)
    }

    async fn session(&self, channel: &mut Channel, peer: SocketAddr) -> Result<()> {
        channel.timeout = self.opening_timeout();
        let access = Secret::new(channel.receive(MAX_OPENING_LEN).await.map_err(broken)?);
        let request = channel.receive(MAX_OPENING_LEN).await.map_err(broken)?;
        let mut reply = self.policy.admit(&Access::from_bytes(&access)?, &request).await?;
        channel.timeout = self.timeout;
        loop {
            match reply {
                Reply::More(session, bytes) => {
                    channel.send(&bytes).await.map_err(broken)?;
                    let message = channel.receive(session.max_message_len()).await;
                    reply = session.step(message.map_err(broken)?).await?;
                }
                Reply::Last { answers, items, token } => {
                    channel.send(&answers).await.map_err(broken)?;
                    self.policy.observer.tell(Event::Answered { peer, items, token });
                    return Ok(());
                }
            }
        }
    }

    fn opening_timeout(&self) -> Duration {
        self.timeout.min(OPENING_TIMEOUT)
    }
}
