//! A key ring that a thread keeps on time.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{io, thread};

use tacita_core::Secret;
use tacita_core::rand_core::CryptoRng;

use crate::keys::Unfinished;
use crate::{Clock, Kem, KeyRing, Schedule, SemiStaticKey, SemiStaticKeys, Time};

/// A [`KeyRing`] that many connections share. A thread erases each key in the second that its time ends,
/// even if the server is idle, and stops when the last clone is dropped.
///
/// On Unix its keys are locked in memory, since one in swap could not be erased. A key that cannot be locked is
/// not used.
///
/// ```
/// use kemtls_ss::{ClientAuth, Identity, Kem, KeyRing, PrivateKey, RotatingRing, Schedule, ServerConfig};
///
/// let mut rng = kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let identity = Identity::new(PrivateKey::generate(Kem::MlKem768, &mut rng));
/// let ring = RotatingRing::generating(KeyRing::new(Kem::MlKem768), Schedule::default(), rng)?;
/// let config = ServerConfig::new(identity, ClientAuth::none()).ring(ring);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RotatingRing(Arc<RwLock<KeyRing>>);

/// What the thread does to the ring each second.
type Turn = Box<dyn FnMut(&mut KeyRing, Time) + Send>;

impl RotatingRing {
    /// For a server that stands alone: makes its own keys, on this schedule.
    ///
    /// # Security
    /// `rng` lives as long as the ring. Give the system's: a seeded one would let a thief of its state make
    /// the erased keys again.
    ///
    /// # Errors
    /// If no thread can be started, or the first keys cannot be locked.
    pub fn generating(
        keys: KeyRing,
        schedule: Schedule,
        mut rng: impl CryptoRng + Send + 'static,
    ) -> io::Result<Self> {
        Self::start(
            keys,
            Box::new(move |keys, now| {
                keys.rotate(&schedule, now, &mut rng);
            }),
        )
    }

    /// Only announces and erases the keys that are installed through [`edit`](Self::edit). The `Fleet` of the feature
    /// `net` keeps such rings alike on several servers.
    ///
    /// # Errors
    /// If no thread can be started, or the first keys cannot be locked.
    pub fn ticking(ring: KeyRing) -> io::Result<Self> {
        Self::start(
            ring,
            Box::new(|ring, now| {
                ring.tick(now);
            }),
        )
    }

    /// Changes the ring, while connections wait.
    pub fn edit<T>(&self, change: impl FnOnce(&mut KeyRing) -> T) -> T {
        let mut ring = self.write();
        let result = change(&mut ring);
        // Clients of a key that is lost here only need a retry.
        let _ = ring.lock_keys();
        result
    }

    fn start(mut ring: KeyRing, mut turn: Turn) -> io::Result<Self> {
        let (mut now, mut at) = (unix_time(), Instant::now());
        turn(&mut ring, Time::MIN + now);
        ring.lock_keys()?;
        let shared = Arc::new(RwLock::new(ring));
        let weak = Arc::downgrade(&shared);
        thread::Builder::new().name("kemtls key ring".into()).spawn(move || {
            loop {
                // Waking each second also catches up soon after the machine has been suspended.
                thread::sleep(Duration::from_nanos(1_000_000_000 - u64::from(now.subsec_nanos())));
                let Some(ring) = weak.upgrade() else { return };
                // A clock that is set back must not keep a key alive.
                (now, at) = (unix_time().max(now + at.elapsed()), Instant::now());
                Self(ring).edit(|ring| turn(ring, Time::MIN + now));
            }
        })?;
        Ok(Self(shared))
    }

    fn write(&self) -> RwLockWriteGuard<'_, KeyRing> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self) -> RwLockReadGuard<'_, KeyRing> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SemiStaticKeys for RotatingRing {
    fn kem(&self) -> Kem {
        self.read().kem()
    }

    /// The thread does this too, but a process that forks leaves its threads behind.
    fn keep_time(&self, _: Clock) -> bool {
        self.read().keep_time(Time::now().into())
    }

    fn announced(&self) -> Option<SemiStaticKey> {
        self.read().announced()
    }

    fn decapsulate(&self, period: u64, ciphertext: &[u8]) -> Option<Secret<Vec<u8>>> {
        self.read().decapsulate(period, ciphertext)
    }

    fn begin(&self, period: u64, ciphertext: &[u8]) -> Option<Unfinished> {
        self.read().begin(period, ciphertext)
    }

    fn admit_early_data(&self, period: u64, hello: &[u8; 32]) -> u32 {
        self.write().register(period, hello)
    }
}

/// The time since 1970, with its fraction of a second.
fn unix_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
