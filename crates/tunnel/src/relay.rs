//! Copying data both ways, until the connection ends or falls idle.

use std::future::pending;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, split};
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::Error;
use crate::chunk::Chunk;
use crate::metrics::Metrics;
use crate::socket::Socket;

pub(crate) type Secure = kemtls_ss::tokio::Stream<Socket>;

/// How long one direction runs on after a write in the other has failed.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// Once the peer has closed, a pipe's input that is slower than this is not waited for.
const INPUT_PATIENCE: Duration = Duration::from_millis(300);

/// What the two directions share.
pub(crate) struct Relay<'a> {
    start: Instant,
    last_millis: AtomicU64,
    /// A write that fails takes the socket's error, so a read then sees what looks like an end.
    has_failed: AtomicBool,
    idle_timeout: Duration,
    metrics: &'a Metrics,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    ToPeer,
    ToSocket,
    ToPipe,
    Back,
}

impl<'a> Relay<'a> {
    pub(crate) fn new(idle_timeout: Duration, metrics: &'a Metrics) -> Self {
        let (last_millis, has_failed) = Default::default();
        Self { start: Instant::now(), last_millis, has_failed, idle_timeout, metrics }
    }

    /// Each direction ends by itself. Unless both do, the plain side is reset, even if this process is
    /// killed, so that a broken tunnel is not taken for an end.
    pub(crate) async fn tunnel(&self, secure: Secure, mut plain: Socket) -> Result<(), Error> {
        plain.reset_on_close(true).map_err(Error::Output)?;
        let ((from_peer, to_peer), (from_plain, to_plain)) = (split(secure), split(&mut plain));
        let (down, up) = (
            self.copy(Way::ToSocket, from_peer, to_plain, pending),
            self.copy(Way::ToPeer, from_plain, to_peer, pending),
        );
        self.watch(async { tokio::try_join!(down, up).map(drop) }).await?;
        // What is still queued must now be delivered.
        plain.reset_on_close(false).map_err(Error::Output)
    }

    /// Ends when the peer has closed, and the input has ended or has nothing ready.
    pub(crate) async fn pipe(
        &self,
        secure: Secure,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
    ) -> Result<(), Error> {
        let ((from_peer, to_peer), has_closed) = (split(secure), SetOnce::new());
        let down = async {
            self.copy(Way::ToPipe, from_peer, output, pending)
                .await
                .map(|()| _ = has_closed.set(()))
        };
        let patience = || async {
            has_closed.wait().await;
            sleep(INPUT_PATIENCE).await;
        };
        let up = self.copy(Way::ToPeer, input, to_peer, patience);
        self.watch(async { tokio::try_join!(down, up).map(drop) }).await
    }

    pub(crate) async fn echo(&self, secure: Secure) -> Result<(), Error> {
        let (from, to) = split(secure);
        self.watch(self.copy(Way::Back, from, to, pending)).await
    }

    /// Copies all, and then closes the writer. A wait for input that outlasts `patience` counts as its end.
    async fn copy<F: Future<Output = ()>>(
        &self,
        way: Way,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        patience: impl Fn() -> F,
    ) -> Result<(), Error> {
        loop {
            let chunk = tokio::select! {
                biased;
                chunk = Chunk::read(&mut from) => chunk.map_err(if way == Way::ToPeer { Error::Input } else { Error::Peer })?,
                () = patience() => break,
            };
            if chunk.is_empty() {
                break;
            }
            let write = async {
                to.write_all(&chunk).await?;
                to.flush().await
            };
            if let Err(error) = write.await {
                return Box::pin(self.fail(way, error, from)).await;
            }
            self.note_progress(way, chunk.len() as u64);
        }
        if self.has_failed.load(Ordering::Relaxed) {
            return Ok(());
        }
        match to.shutdown().await {
            // The other side has closed both directions already.
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            Err(error) => Box::pin(self.fail(way, error, from)).await,
            Ok(()) => Ok(()),
        }
    }

    fn note_progress(&self, way: Way, len: u64) {
        let millis = self.start.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        self.last_millis.store(millis, Ordering::Relaxed);
        if way != Way::ToPeer {
            self.metrics.received.inc_by(len);
        }
        if matches!(way, Way::ToPeer | Way::Back) {
            self.metrics.sent.inc_by(len);
        }
    }

    /// Holds a socket's error back, since the other direction may still be carrying the reason.
    async fn fail(
        &self,
        way: Way,
        error: io::Error,
        mut from: impl AsyncRead + Unpin,
    ) -> Result<(), Error> {
        self.has_failed.store(true, Ordering::Relaxed);
        if way != Way::ToPipe {
            let mut sink = tokio::io::sink();
            let drain = timeout(LAST_WORDS, tokio::io::copy(&mut from, &mut sink));
            let _ = tokio::join!(drain, sleep(LAST_WORDS));
        }
        Err(if matches!(way, Way::ToPeer | Way::Back) {
            Error::Peer(error)
        } else {
            Error::Output(error)
        })
    }

    /// Runs copies until they have been idle for too long.
    async fn watch(&self, copies: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
        let deadline = || {
            self.start
                + Duration::from_millis(self.last_millis.load(Ordering::Relaxed))
                + self.idle_timeout
        };
        let idle = async {
            while Instant::now() < deadline() {
                sleep_until(deadline()).await;
            }
        };
        tokio::select! {
            result = copies => result,
            () = idle => Err(Error::Idle),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{BufWriter, duplex, empty};

    use super::*;

    #[tokio::test]
    async fn a_close_that_fails_waits_for_the_peers_reason() {
        // Like `close_notify`, these bytes are written only by the shutdown. Nobody is there to read them.
        let mut gone = BufWriter::new(duplex(8).0);
        gone.write_all(b"bye").await.unwrap();
        let reason = async {
            tokio::task::yield_now().await;
            Err::<(), _>(Error::Peer(io::Error::other("the reason")))
        };
        let metrics = Metrics::new();
        let relay = Relay::new(Duration::MAX, &metrics);
        let error =
            tokio::try_join!(relay.copy(Way::ToPeer, empty(), gone, pending), reason).unwrap_err();
        assert_eq!(error.to_string(), "the reason");
    }
}
