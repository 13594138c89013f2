//! Copying data both ways, until the connection ends or falls idle.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use nix::libc;
use nix::sys::socket::{setsockopt, sockopt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, sleep_until, timeout};

pub(super) type Secure = kemtls_ss::tokio::Stream<TcpStream>;

/// Two whole records.
const BUFFER_LEN: usize = 1 << 15;
/// How long one direction runs on after a write in the other has failed.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// What the two directions share.
pub(super) struct Relay {
    start: Instant,
    last_millis: AtomicU64,
    /// A write that fails takes the socket's error, so a read then sees what looks like an end.
    has_failed: AtomicBool,
    idle_timeout: Duration,
}

impl Relay {
    pub(super) fn new(idle_timeout: Duration) -> Self {
        Self {
            start: Instant::now(),
            last_millis: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            idle_timeout,
        }
    }

    /// Each direction ends by itself. Unless both do, the plain side is reset, even if this process is
    /// killed, so that a broken tunnel is not taken for an end.
    pub(super) async fn tunnel(&self, secure: Secure, mut plain: TcpStream) -> io::Result<()> {
        plain.set_zero_linger()?;
        let ((from_peer, to_peer), (from_plain, to_plain)) =
            (tokio::io::split(secure), plain.split());
        let both = async {
            tokio::try_join!(self.copy(from_peer, to_plain), self.copy(from_plain, to_peer))
        };
        self.watch(async { both.await.map(drop) }).await?;
        // What is still queued must now be delivered.
        Ok(setsockopt(&plain, sockopt::Linger, &libc::linger { l_onoff: 0, l_linger: 0 })?)
    }

    /// Copies all, and then closes the writer.
    pub(super) async fn copy(
        &self,
        from: impl AsyncRead + Unpin,
        to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        self.copy_until(from, to, std::future::pending).await
    }

    /// The same, but a wait for input that outlasts `patience` counts as its end.
    pub(super) async fn copy_until<F: Future<Output = ()>>(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        patience: impl Fn() -> F,
    ) -> io::Result<()> {
        let mut buffer = Vec::with_capacity(BUFFER_LEN);
        while tokio::select! { biased; len = from.read_buf(&mut buffer) => len? > 0, () = patience() => false }
        {
            if let Err(error) = async {
                to.write_all(&buffer).await?;
                to.flush().await
            }
            .await
            {
                return self.fail(error, from).await;
            }
            buffer.clear();
            self.last_millis.store(
                self.start.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
                Ordering::Relaxed,
            );
        }
        if self.has_failed.load(Ordering::Relaxed) {
            return Ok(());
        }
        match to.shutdown().await {
            // The other side has closed both directions already.
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            Err(error) => self.fail(error, from).await,
            Ok(()) => Ok(()),
        }
    }

    /// Holds a writer's error back, since the other direction may still be carrying the reason.
    async fn fail(&self, error: io::Error, mut from: impl AsyncRead + Unpin) -> io::Result<()> {
        self.has_failed.store(true, Ordering::Relaxed);
        let mut sink = tokio::io::sink();
        let drain = timeout(LAST_WORDS, tokio::io::copy(&mut from, &mut sink));
        let _ = tokio::join!(drain, sleep(LAST_WORDS));
        Err(error)
    }

    /// Runs copies until they have been idle for too long.
    pub(super) async fn watch(
        &self,
        copies: impl Future<Output = io::Result<()>>,
    ) -> io::Result<()> {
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
            () = idle => Err(io::Error::new(io::ErrorKind::TimedOut, "it was idle for all of --idle-timeout")),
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
            Err::<(), _>(io::Error::other("the reason"))
        };
        let relay = Relay::new(Duration::MAX);
        let error = tokio::try_join!(relay.copy(empty(), gone), reason).unwrap_err();
        assert_eq!(error.to_string(), "the reason");
    }
}
