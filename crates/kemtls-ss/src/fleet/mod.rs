//! Semi-static keys that several servers share.

mod link;
mod message;

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::fmt;
use core::sync::atomic::AtomicU64;
use core::time::Duration;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use tokio::sync::watch;
use tokio::time::sleep;

use crate::keys::LockedKey;
use crate::ring::SharedKey;
use crate::tokio::system_rng;
use crate::{
    Error, Identity, KeyRing, PrivateKey, RotatingRing, Schedule, SemiStaticKeys, ServerConfig,
    Time,
};

/// One server's part in a fleet whose replicas have the same long-term key, and share their semi-static keys in memory.
///
/// One replica is the *source*. It runs [`make_keys`](Self::make_keys), and [`serve`](Self::serve) for each of the
/// others. Those run [`follow`](Self::follow), again whenever it fails. A key is announced once every replica that is
/// linked has accepted it, and each erases it by its own clock. A source that restarts gets its keys back from the
/// others. With no source, the others' keys run out, and clients then need two round trips.
///
/// # Security
/// A link is a KEMTLS connection on which both ends prove the server's long-term key. So a thief of that key who can
/// reach the source gets the semi-static keys of that moment too. Keep its port on a private network.
///
/// ```
/// use std::time::Duration;
/// use kemtls_ss::{ClientAuth, Fleet, Identity, Kem, PrivateKey, Schedule, ServerConfig};
/// use tokio::net::{TcpListener, TcpStream};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> std::io::Result<()> {
/// let identity = Identity::new(PrivateKey::generate(Kem::MlKem768, &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng)));
/// let [source, follower] = [(); 2].map(|()| Fleet::new(Schedule::default()));
/// let config = || ServerConfig::new(identity.clone(), ClientAuth::none());
/// // These go to each replica's `Acceptor`.
/// let configs = [source.join(config())?, follower.join(config())?];
///
/// let port = TcpListener::bind("127.0.0.1:0").await?;
/// let address = port.local_addr()?;
/// tokio::select! {
///     never = source.make_keys(Duration::ZERO) => match never {},
///     error = async { source.serve(port.accept().await?.0).await } => error.map(drop)?,
///     error = follower.follow(|| TcpStream::connect(address)) => error.map(drop)?,
///     () = follower.ready() => assert_eq!(follower.period(), source.period()),
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Fleet(Arc<Node>);

struct Node {
    schedule: Schedule,
    members: Mutex<Members>,
    /// Counts the changes to the keys.
    version: watch::Sender<u64>,
    /// For each live link, the last version that the other end has accepted.
    links: watch::Sender<BTreeMap<u64, u64>>,
    next_link: AtomicU64,
}

#[derive(Default)]
struct Members {
    /// The long-term keys, without their certificates.
    identities: Vec<Identity>,
    /// One for each of their KEMs.
    rings: Vec<RotatingRing>,
}

impl Fleet {
    /// All replicas must have periods of the same length.
    #[must_use]
    pub fn new(schedule: Schedule) -> Self {
        let (members, version, links, next_link) = Default::default();
        Self(Arc::new(Node { schedule, members, version, links, next_link }))
    }

    /// Gives a configuration the fleet's rings, and takes its long-term keys for the links. Call it again with each new
    /// configuration: the semi-static keys stay, and a link under a key that is gone ends.
    ///
    /// # Errors
    /// If no thread can be started, or keys cannot be locked in memory.
    pub fn join(&self, mut config: ServerConfig) -> io::Result<ServerConfig> {
        let (mut members, mut rings) = (self.members(), Vec::<RotatingRing>::new());
        for kem in config.identities.iter().map(|identity| identity.public_key().kem()) {
            if rings.iter().any(|ring| ring.kem() == kem) {
                continue;
            }
            rings.push(if let Some(ring) = members.rings.iter().find(|ring| ring.kem() == kem) {
                ring.clone()
            } else {
                // A ring drops a key that it cannot lock, and nobody would hear of that.
                LockedKey::new(PrivateKey::generate(kem, &mut system_rng()))?;
                RotatingRing::ticking(KeyRing::new(kem))?
            });
        }
        let identities = config
            .identities
            .iter()
            .map(|own| Identity::from_shared(Arc::clone(&own.key)))
            .collect();
        for ring in &rings {
            config = config.ring(ring.clone());
        }
        *members = Members { identities, rings };
        Ok(config)
    }

    /// For the source: makes each key when it is due. It first waits for so long, for followers to bring back the keys
    /// that it had before a restart. With no followers, it serves a server that stands alone.
    pub async fn make_keys(&self, patience: Duration) -> Infallible {
        sleep(patience).await;
        loop {
            let (now, rings) = (Time::now(), self.rings());
            let prepare =
                |ring: &mut KeyRing| ring.prepare(&self.0.schedule, now, &mut system_rng());
            let withheld: Vec<_> = rings.iter().map(|ring| ring.edit(prepare)).collect();
            if withheld.iter().any(|periods| !periods.is_empty()) {
                // A link that does not answer in time ends, and no longer counts.
                let version = self.note_change();
                let all_accept =
                    |links: &BTreeMap<_, _>| links.values().all(|&accepted| accepted >= version);
                drop(self.0.links.subscribe().wait_for(all_accept).await);
                for (ring, periods) in rings.iter().zip(withheld) {
                    ring.edit(|ring| ring.announce(&periods));
                }
                self.note_change();
            }
            let past =
                SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
            sleep(Duration::from_nanos(1_000_000_000 - u64::from(past))).await;
        }
    }

    /// Ends once there is a key to announce, for each KEM. Until then, every client needs two round trips.
    pub async fn ready(&self) {
        drop(self.0.version.subscribe().wait_for(|_| self.period().is_some()).await);
    }

    /// The period that is announced, or the earliest of those if there are several KEMs.
    #[must_use]
    pub fn period(&self) -> Option<u64> {
        self.rings().iter().map(|ring| ring.announced().map(|key| key.period())).min()?
    }

    /// How many replicas this one is linked to.
    #[must_use]
    pub fn links(&self) -> usize {
        self.0.links.borrow().len()
    }

    fn shared_keys(&self) -> Vec<SharedKey> {
        self.rings().iter().flat_map(|ring| ring.edit(|ring| ring.shared_keys())).collect()
    }

    /// Keys of a KEM that this replica has no long-term key of are passed over.
    fn adopt(&self, keys: &[SharedKey], wins: bool) -> Result<(), Error> {
        let (now, mut has_changed) = (Time::now(), false);
        for ring in self.rings() {
            for key in keys.iter().filter(|key| key.kem == ring.kem()) {
                has_changed |= ring.edit(|ring| ring.adopt(key, wins, &self.0.schedule, now))?;
            }
        }
        if has_changed {
            self.note_change();
        }
        Ok(())
    }

    fn has_latest_of(&self, keys: &[SharedKey]) -> bool {
        self.rings().iter().all(|ring| {
            let latest =
                keys.iter().filter(|key| key.kem == ring.kem()).map(|key| key.period).max();
            latest.is_none_or(|period| ring.edit(|ring| ring.has(period)))
        })
    }

    /// Returns the new version.
    fn note_change(&self) -> u64 {
        let mut new = 0;
        self.0.version.send_modify(|version| {
            *version += 1;
            new = *version;
        });
        new
    }

    fn rings(&self) -> Vec<RotatingRing> {
        self.members().rings.clone()
    }

    fn members(&self) -> MutexGuard<'_, Members> {
        self.0.members.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// For fuzzers.
///
/// # Panics
/// If `bytes` are a link's message, and it is written otherwise.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    assert!(
        message::Message::from_bytes(bytes).ok().is_none_or(|message| *message.to_bytes() == bytes)
    );
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fleet").field("schedule", &self.0.schedule).finish_non_exhaustive()
    }
}
