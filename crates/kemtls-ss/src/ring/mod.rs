//! A server's semi-static keys. Each is first accepted, then announced, and at last erased.
//!
//! This is "Key Lifetime", "Clocks" and "Time-Period Transition" in the paper's Section 3.1. Its transition
//! phase is a [`Schedule`]'s lead. In the model of its Section 4.2, `NextPeriod` is making a key in
//! [`KeyRing::rotate`], and `EndCurrentPeriod` is erasing one in [`KeyRing::tick`].

#[cfg(feature = "net")]
mod sharing;

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;
use core::num::NonZero;
use core::ops::Range;

use tacita_core::Secret;
use tacita_core::rand_core::CryptoRng;

#[cfg(feature = "net")]
pub(crate) use self::sharing::SharedKey;
use crate::keys::Unfinished;
use crate::semi_static::MAX_EARLY_DATA;
use crate::slot::Slot;
use crate::{Clock, Decapsulate, Error, Kem, PrivateKey, SemiStaticKey, Time};

/// So many hellos take about 4 MB. After them, a key accepts no more early data.
const REGISTER_LEN: usize = 1 << 16;

/// Where a server's connections find its semi-static keys.
///
/// A plain [`KeyRing`] serves only until the keys that it has are over. To turn keys under live connections,
/// use `RotatingRing`, or put a ring behind your own lock and pass all these calls on.
pub trait SemiStaticKeys: Send + Sync {
    /// The KEM of all the keys.
    fn kem(&self) -> Kem;

    /// Called as each connection starts. Erases the keys that are over by `now`, and returns whether the
    /// connection may use the rest. The default is for a store that a clock of its own keeps on time.
    fn keep_time(&self, _now: Clock) -> bool {
        true
    }

    /// The newest key that has been announced.
    fn announced(&self) -> Option<SemiStaticKey>;

    /// The key to announce in a connection that began at `now`. The default is for a store that a clock of
    /// its own keeps on time.
    fn announced_at(&self, _now: Clock) -> Option<SemiStaticKey> {
        self.announced()
    }

    /// The secret of a ciphertext, if the period's key is here.
    fn decapsulate(&self, period: u64, ciphertext: &[u8]) -> Option<Secret<Vec<u8>>>;

    /// Lets the keys of this crate share their work.
    #[doc(hidden)]
    fn begin(&self, period: u64, ciphertext: &[u8]) -> Option<Unfinished> {
        self.decapsulate(period, ciphertext).map(Unfinished::done)
    }

    /// Registers a hello's hash, and returns how many bytes of early data it may bring. That is zero for
    /// any hello that may have been seen before.
    fn admit_early_data(&self, _period: u64, _hello: &[u8; 32]) -> u32 {
        0
    }
}

/// When keys change, in seconds. A first flight is exposed to the theft of keys for up to the sum of all
/// three, and a client that connects once in every lead always matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The length of a period. Periods count from 1970.
    pub period: NonZero<u64>,
    /// For how long before its period a key is made and announced. No more than one period is used.
    pub lead: u64,
    /// For how long after its period a key is kept, for a fleet's clocks to disagree.
    pub skew: u64,
}

/// Semi-static keys of one KEM, with their replay registers.
///
/// ```
/// use kemtls_ss::{Kem, KeyRing, Schedule, SemiStaticKeys, Time};
///
/// # let rng = &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let (daily, now) = (Schedule::default(), Time::Unix(1_800_000_000));
/// let mut ring = KeyRing::new(Kem::MlKem768);
/// let midnight = ring.rotate(&daily, now, rng);
/// let tomorrow = daily.period_at(now) + 1;
/// assert_eq!(ring.announced().map(|key| key.period()), Some(tomorrow));
///
/// // This erases today's key, and makes that of the day after tomorrow.
/// ring.rotate(&daily, midnight, rng);
/// assert_eq!(ring.announced().map(|key| key.period()), Some(tomorrow + 1));
/// ```
#[derive(Debug)]
pub struct KeyRing {
    kem: Kem,
    max_early_data: u32,
    /// The latest time that was ever given.
    now: Time,
    /// In the order of their periods. There are seldom more than three.
    keys: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    period: u64,
    key: Slot<Held>,
    /// The key is announced from the start of this, and erased at its end. It is accepted from before.
    lifetime: Range<Time>,
    /// Whether the announcing waits for other nodes to accept the key.
    is_withheld: bool,
    /// When a fleet's source made it, in Unix time.
    #[cfg(feature = "net")]
    made: u64,
    /// The hash of each hello that has brought early data, so that a replay of it brings none.
    /// `None` if hellos for this key may have been seen and forgotten.
    register: Option<BTreeSet<[u8; 32]>>,
}

/// The paper's `sk_s^t`, in ordinary memory or kept out of swap.
enum Held {
    Plain(PrivateKey),
    #[cfg(feature = "std")]
    Locked(crate::keys::LockedKey),
}

impl Schedule {
    /// Periods of this length, each announced one period ahead.
    #[must_use]
    pub const fn every(seconds: NonZero<u64>) -> Self {
        Self { period: seconds, lead: seconds.get(), skew: 0 }
    }

    /// The period that a time is in.
    #[must_use]
    pub fn period_at(&self, now: Time) -> u64 {
        now.unix_seconds() / self.period
    }

    /// From when a period's key is announced, until it is erased.
    #[must_use]
    pub fn lifetime(&self, period: u64) -> Range<Time> {
        let (len, start) = (self.period.get(), period.saturating_mul(self.period.get()));
        let announced = start.saturating_sub(self.lead.min(len));
        let erased = start.saturating_add(len).saturating_add(self.skew);
        Time::Unix(announced)..Time::Unix(erased)
    }
}

/// One day.
impl Default for Schedule {
    fn default() -> Self {
        Self::every(NonZero::<u64>::MIN.saturating_add(86_399))
    }
}

impl KeyRing {
    /// A ring with no keys, which refuses early data.
    #[must_use]
    pub fn new(kem: Kem) -> Self {
        Self { kem, max_early_data: 0, now: Time::MIN, keys: Vec::new() }
    }

    /// Announces that a first flight may bring so many bytes of early data, up to 16,384, with 22 for each
    /// record. A ring accepts them only behind a lock, through [`register`](Self::register).
    ///
    /// # Security
    /// Early data comes before its sender has proved a key, and that of an untrusted one is refused at once. So
    /// anyone can then ask whether a key is trusted.
    #[must_use]
    pub fn with_early_data(self, bytes: u32) -> Self {
        Self { max_early_data: bytes.min(MAX_EARLY_DATA), ..self }
    }

    /// For a server that stands alone: [ticks](Self::tick), and makes the keys that are due. Returns when
    /// to call again.
    pub fn rotate(
        &mut self,
        schedule: &Schedule,
        now: Time,
        mut rng: &mut (impl CryptoRng + ?Sized),
    ) -> Time {
        self.make_due_keys(schedule, now, &mut rng)
    }

    fn make_due_keys(&mut self, schedule: &Schedule, now: Time, rng: &mut dyn CryptoRng) -> Time {
        self.tick(now);
        let (current, mut next_key) = (schedule.period_at(self.now), Time::MAX);
        for period in current..=current.saturating_add(2) {
            let lifetime = schedule.lifetime(period);
            // A key that was made before its lead could be stolen for that much longer.
            if lifetime.start > self.now {
                next_key = lifetime.start;
                break;
            }
            if self.entry(period).is_none() {
                self.insert(period, PrivateKey::generate(self.kem, rng), lifetime, true);
            }
        }
        self.tick(now).map_or(next_key, |time| time.min(next_key))
    }

    /// For a fleet: accepts a key from now on, announces it from the start of `lifetime`, and erases it at
    /// the end. Give every node the key before it is announced.
    ///
    /// `is_new` says that this node has never had the key, not even before a restart. Only then can its
    /// replay register be complete, and early data be accepted.
    ///
    /// # Security
    /// Draw each seed afresh, send it over a forward-secret channel, and never store it. A seed that can be
    /// derived or recovered later protects nobody.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] for a seed of the wrong length, or [`Error::Misuse`] if the lifetime is over or
    /// the period has another key.
    pub fn install(
        &mut self,
        period: u64,
        seed: &[u8],
        lifetime: Range<Time>,
        is_new: bool,
    ) -> Result<(), Error> {
        let key = PrivateKey::from_seed(self.kem, seed)?;
        let is_same = |old: &dyn Decapsulate| old.public_key() == key.public_key();
        let repeats = self.entry(period).map(|old| old.with_key(is_same) == Some(true));
        if lifetime.end <= self.now || repeats == Some(false) {
            return Err(Error::Misuse("the period is over, or has another key"));
        }
        // The same key again changes nothing, so it cannot reset the replay register.
        if repeats.is_none() {
            self.insert(period, key, lifetime, is_new);
        }
        Ok(())
    }

    /// Announces and erases the keys whose time has come. Returns when to call again, which must happen
    /// even if the server is idle. A clock that goes back restores nothing.
    pub fn tick(&mut self, now: Time) -> Option<Time> {
        let now = now.max(self.now);
        self.now = now;
        self.keys.retain(|entry| now < entry.lifetime.end);
        let next_change = |Entry { lifetime, .. }: &Entry| {
            if now < lifetime.start { lifetime.start.min(lifetime.end) } else { lifetime.end }
        };
        self.keys.iter().map(next_change).min()
    }

    /// What [`SemiStaticKeys::admit_early_data`] must do.
    pub fn register(&mut self, period: u64, hello: &[u8; 32]) -> u32 {
        let entry = self.keys.iter_mut().find(|entry| entry.period == period);
        let register = entry.and_then(|entry| entry.register.as_mut());
        let is_first = self.max_early_data > 0
            && register.is_some_and(|seen| seen.len() < REGISTER_LEN && seen.insert(*hello));
        if is_first { self.max_early_data } else { 0 }
    }

    /// Keeps each key out of swap, and erases any for which that fails.
    #[cfg(feature = "std")]
    pub(crate) fn lock_keys(&mut self) -> std::io::Result<()> {
        let mut result = Ok(());
        for slot in self.keys.iter_mut().map(|entry| entry.key.get_mut()) {
            *slot = match slot.take() {
                Some(Held::Plain(key)) => crate::keys::LockedKey::new(key)
                    .map(Held::Locked)
                    .map_err(|error| result = Err(error))
                    .ok(),
                other => other,
            };
        }
        result
    }

    fn entry(&self, period: u64) -> Option<&Entry> {
        self.keys.iter().find(|entry| entry.period == period)
    }

    /// The period has no key yet.
    fn insert(&mut self, period: u64, key: PrivateKey, lifetime: Range<Time>, is_new: bool) {
        let key = Slot::new(Held::Plain(key));
        let place = self.keys.partition_point(|entry| entry.period < period);
        self.keys.insert(
            place,
            Entry {
                period,
                key,
                lifetime,
                is_withheld: false,
                #[cfg(feature = "net")]
                made: 0,
                register: is_new.then(BTreeSet::new),
            },
        );
    }
}

impl Entry {
    fn with_key<T>(&self, work: impl FnOnce(&dyn Decapsulate) -> T) -> Option<T> {
        self.key.with(|held| match held {
            Held::Plain(key) => work(key),
            #[cfg(feature = "std")]
            Held::Locked(key) => work(key),
        })
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Held(..)")
    }
}

impl SemiStaticKeys for KeyRing {
    fn kem(&self) -> Kem {
        self.kem
    }

    /// Without the time of day, nothing would ever end a key.
    fn keep_time(&self, now: Clock) -> bool {
        let Clock::At(now) = now else { return false };
        let over = self.keys.iter().filter(|entry| entry.lifetime.end <= now);
        // A key that another connection is using cannot be erased now. This one then does without the ring.
        let in_use = over.filter(|entry| !entry.key.clear()).count();
        in_use == 0
    }

    fn announced(&self) -> Option<SemiStaticKey> {
        self.announced_at(self.now.into())
    }

    fn announced_at(&self, now: Clock) -> Option<SemiStaticKey> {
        let now = now.time().map_or(self.now, |now| now.max(self.now));
        let mut due = self
            .keys
            .iter()
            .rev()
            .filter(|entry| entry.lifetime.contains(&now) && !entry.is_withheld);
        due.find_map(|entry| {
            let key = entry.with_key(|key| key.public_key().clone())?;
            Some(SemiStaticKey { period: entry.period, key, max_early_data: self.max_early_data })
        })
    }

    fn decapsulate(&self, period: u64, ciphertext: &[u8]) -> Option<Secret<Vec<u8>>> {
        self.entry(period)?.with_key(|key| key.decapsulate(ciphertext))?.ok()
    }

    fn begin(&self, period: u64, ciphertext: &[u8]) -> Option<Unfinished> {
        self.entry(period)?.with_key(|key| key.begin(ciphertext))?.ok()
    }
}
