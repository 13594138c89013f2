//! The connection between a source and a follower.
//!
//! The source sends its keys at each change and once a second. The follower takes them, and answers with its own. That
//! is its acceptance, and is also how a source that has restarted gets its keys back.

use alloc::vec::Vec;
use alloc::{format, vec};
use core::convert::Infallible;
use core::future::poll_fn;
use core::pin::pin;
use core::sync::atomic::Ordering;
use core::time::Duration;
use std::io::{self, ErrorKind};

use tacita_core::Secret;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::sleep;

use super::Fleet;
use super::message::{self, Message};
use crate::tokio::{Stream, system_rng, within};
use crate::wipe::scrubbed;
use crate::{
    Alert, AllowList, ClientAuth, ClientConfig, Error, Identity, KnownServer, ServerConfig,
};

/// What ALPN must choose. A follower that reached the clients' port by mistake would hand its keys to the service.
const PROTOCOL: &[u8] = b"tacita-keys/1";

const HEARTBEAT: Duration = Duration::from_secs(1);
/// After this, the other end is taken for dead.
const SILENCE: Duration = Duration::from_secs(5);

const NOT_JOINED: Error = Error::Misuse("no configuration has joined the fleet");

/// Counts among the fleet's links, until it is dropped.
struct Link<'a, T> {
    fleet: &'a Fleet,
    number: u64,
    stream: Stream<T>,
}

impl Fleet {
    /// For the source: keeps one follower supplied.
    ///
    /// # Errors
    /// Why the link has ended.
    pub async fn serve<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        socket: T,
    ) -> io::Result<Infallible> {
        let identities = self.identities();
        let holders = ClientAuth::required(
            identities.iter().map(Identity::public_key).collect::<AllowList>(),
        );
        let mut identities = identities.into_iter();
        let config =
            ServerConfig::new(identities.next().ok_or(NOT_JOINED)?, holders).add_protocol(PROTOCOL);
        let config = identities.fold(config, ServerConfig::add_identity);
        let stream = within(SILENCE, Stream::accept(&config, socket, &mut system_rng())).await?;
        drop(config);

        let (mut link, mut changes) = (Link::new(self, stream)?, self.0.version.subscribe());
        with_wiping(async {
            loop {
                let version = *changes.borrow_and_update();
                within(SILENCE, async { link.send().await?; link.receive(false).await }).await?;
                self.0.links.send_modify(|links| _ = links.insert(link.number, version));
                // The read is what takes in the follower's change of key.
                tokio::select! {
                    _ = changes.changed() => {}
                    () = sleep(HEARTBEAT) => {}
                    read = link.stream.read_u8() => return Err(read.err().unwrap_or(Error::OUT_OF_ORDER.into())),
                }
            }
        })
        .await
    }

    /// For the others: takes keys from the source. It dials once for each long-term key, until the source has one.
    ///
    /// # Errors
    /// Why the link has ended. The keys that it brought stay.
    pub async fn follow<T, F>(&self, mut dial: impl FnMut() -> F) -> io::Result<Infallible>
    where
        T: AsyncRead + AsyncWrite + Unpin,
        F: Future<Output = io::Result<T>>,
    {
        let mut stream = Err(NOT_JOINED.into());
        for identity in self.identities() {
            let (kem, mut known) =
                (identity.public_key().kem(), KnownServer::pinned(identity.public_key().clone()));
            let config = ClientConfig::new().group(kem).identity(identity).add_protocol(PROTOCOL);
            stream =
                within(SILENCE, Stream::connect(&config, &mut known, &mut dial, &mut system_rng()))
                    .await;
            let refusal = stream.as_ref().err().and_then(|error| error.get_ref()?.downcast_ref());
            if refusal != Some(&Error::PeerAlert(Alert::HANDSHAKE_FAILURE)) {
                break;
            }
            stream = Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "it has none of this server's keys",
            ));
        }
        let mut link = Link::new(self, stream?)?;
        with_wiping(async {
            loop {
                within(SILENCE, async {
                    link.receive(true).await?;
                    link.send().await
                })
                .await?;
            }
        })
        .await
    }

    fn identities(&self) -> Vec<Identity> {
        self.members().identities.clone()
    }
}

impl<'a, T: AsyncRead + AsyncWrite + Unpin> Link<'a, T> {
    fn new(fleet: &'a Fleet, mut stream: Stream<T>) -> io::Result<Self> {
        if stream.connection().protocol() != Some(PROTOCOL) {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                "that is the clients' side, which shares no keys",
            ));
        }
        let number = fleet.0.next_link.fetch_add(1, Ordering::Relaxed);
        fleet.0.links.send_modify(|links| _ = links.insert(number, 0));
        Ok(Self { fleet, number, stream })
    }

    async fn send(&mut self) -> io::Result<()> {
        self.ensure_holder()?;
        let message =
            Message { period_len: self.period_len(), keys: self.fleet.shared_keys() }.to_bytes();
        self.stream
            .write_all(&Secret::new(
                [&crate::wire::length::<2>(message.len())[..], &message].concat(),
            ))
            .await?;
        // Otherwise a thief of the link's key could read, in a recording, keys that were erased long ago.
        self.stream.connection().update_keys(false)?;
        self.stream.flush().await
    }

    async fn receive(&mut self, is_from_source: bool) -> io::Result<()> {
        let len = usize::from(self.stream.read_u16().await?);
        Alert::DECODE_ERROR.unless(len <= message::MAX_LEN, "a message of keys is too long")?;
        let mut bytes = Secret::new(vec![0; len]);
        self.stream.read_exact(&mut bytes).await?;
        self.stream.connection().release_buffers();

        self.ensure_holder()?;
        let (Message { period_len, keys }, own) =
            (Message::from_bytes(&bytes).map_err(Error::from)?, self.period_len());
        if period_len != own {
            let reason = format!("its periods have {period_len} s, and this server's {own} s");
            return Err(io::Error::new(ErrorKind::InvalidData, reason));
        }
        self.fleet.adopt(&keys, is_from_source)?;
        // An answer would count as this replica's acceptance.
        if is_from_source && !self.fleet.has_latest_of(&keys) {
            let reason = "its latest key cannot be kept here: the clocks are a period apart, or no more memory can be locked";
            return Err(io::Error::new(ErrorKind::InvalidData, reason));
        }
        Ok(())
    }

    fn ensure_holder(&mut self) -> io::Result<()> {
        let (peer, members) = (self.stream.connection().peer(), self.fleet.members());
        if peer
            .is_some_and(|peer| members.identities.iter().any(|own| *own.public_key() == peer.key))
        {
            return Ok(());
        }
        Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "its key is no longer one of this server's",
        ))
    }

    fn period_len(&self) -> u64 {
        self.fleet.0.schedule.period.get()
    }
}

impl<T> Drop for Link<'_, T> {
    fn drop(&mut self) {
        self.fleet.0.links.send_modify(|links| _ = links.remove(&self.number));
    }
}

/// Here the data is keys, so the stack is wiped after each step.
async fn with_wiping<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| scrubbed(|| work.as_mut().poll(context))).await
}
