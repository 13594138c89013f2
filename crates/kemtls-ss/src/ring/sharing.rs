//! What a [`Fleet`](crate::Fleet) does with a ring: it makes keys that are not announced yet, and passes seeds on.

use alloc::vec::Vec;

use subtle::ConstantTimeEq;
use tacita_core::Secret;
use tacita_core::rand_core::CryptoRng;

use super::{Entry, Held, KeyRing, Schedule};
use crate::{Error, Kem, PrivateKey, Time};

/// A node whose clock is behind gets a key from two periods ahead. A later one would live too long.
const MAX_PERIODS_AHEAD: u64 = 2;

/// A semi-static key, as nodes tell each other of it.
pub(crate) struct SharedKey {
    pub(crate) kem: Kem,
    pub(crate) period: u64,
    pub(crate) is_withheld: bool,
    /// In Unix time.
    pub(crate) made: u64,
    pub(crate) seed: Secret<Vec<u8>>,
}

impl KeyRing {
    /// Makes the keys that are due, and withholds them. Returns the periods of all that are withheld.
    pub(crate) fn prepare(
        &mut self,
        schedule: &Schedule,
        now: Time,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u64> {
        let earlier: Vec<_> = self.keys.iter().map(|entry| entry.period).collect();
        self.make_due_keys(schedule, now, rng);
        for entry in self.keys.iter_mut().filter(|entry| !earlier.contains(&entry.period)) {
            (entry.is_withheld, entry.made) = (true, now.unix_seconds());
        }
        self.keys.iter().filter(|entry| entry.is_withheld).map(|entry| entry.period).collect()
    }

    pub(crate) fn announce(&mut self, periods: &[u64]) {
        for entry in self.keys.iter_mut().filter(|entry| periods.contains(&entry.period)) {
            entry.is_withheld = false;
        }
    }

    pub(crate) fn shared_keys(&self) -> Vec<SharedKey> {
        let share = |entry: &Entry| {
            let Entry { period, is_withheld, made, .. } = *entry;
            Some(SharedKey { kem: self.kem, period, is_withheld, made, seed: entry.seed()? })
        };
        self.keys.iter().filter_map(share).collect()
    }

    /// Takes another node's key, to be erased by this node's own clock. Returns whether anything has changed.
    ///
    /// A source that has restarted may make a second key for a period. The one that more clients have then stays: the
    /// announced one, or else the older. In a tie, `wins` says whether this node's goes.
    pub(crate) fn adopt(
        &mut self,
        key: &SharedKey,
        wins: bool,
        schedule: &Schedule,
        now: Time,
    ) -> Result<bool, Error> {
        self.tick(now);
        let (lifetime, latest) = (schedule.lifetime(key.period), schedule.period_at(self.now));
        if lifetime.end <= self.now || key.period > latest.saturating_add(MAX_PERIODS_AHEAD) {
            return Ok(false);
        }
        let is_same = |entry: &Entry| entry.seed().is_some_and(|seed| seed.ct_eq(&key.seed).into());
        let stays =
            |own: &Entry| (own.is_withheld, own.made, wins) < (key.is_withheld, key.made, true);
        match self.entry(key.period) {
            Some(own) if is_same(own) && own.is_withheld && !key.is_withheld => {
                self.announce(&[key.period]);
            }
            Some(own) if is_same(own) || stays(own) => return Ok(false),
            _ => {
                let private = PrivateKey::from_seed(self.kem, &key.seed)?;
                self.keys.retain(|entry| entry.period != key.period);
                self.insert(key.period, private, lifetime, false);
                for entry in self.keys.iter_mut().filter(|entry| entry.period == key.period) {
                    (entry.is_withheld, entry.made) = (key.is_withheld, key.made);
                }
            }
        }
        Ok(true)
    }

    /// A key that could not be kept out of swap has an entry, but is erased.
    pub(crate) fn has(&self, period: u64) -> bool {
        self.entry(period).is_some_and(|entry| entry.key.with(|_| ()).is_some())
    }
}

impl Entry {
    fn seed(&self) -> Option<Secret<Vec<u8>>> {
        self.key.with(|held| match held {
            Held::Plain(key) => key.source.clone(),
            Held::Locked(key) => key.seed.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use core::num::NonZero;

    use tacita_core::Prg;

    use super::*;
    use crate::SemiStaticKeys;

    const SCHEDULE: Schedule = Schedule::every(NonZero::new(10).unwrap());
    const NOW: Time = Time::Unix(105);

    fn key(period: u64, byte: u8, is_withheld: bool) -> SharedKey {
        let (made, seed) = (u64::from(byte / 2), Secret::new([byte; 64].into()));
        SharedKey { kem: Kem::MlKem512, period, is_withheld, made, seed }
    }

    #[test]
    fn a_new_key_is_accepted_before_it_is_announced() {
        let mut ring = KeyRing::new(Kem::MlKem512);
        assert_eq!(ring.prepare(&SCHEDULE, NOW, &mut Prg::new(&[0; 32])), [10, 11]);
        assert!(ring.announced().is_none() && ring.decapsulate(11, &[0; 768]).is_some());
        ring.announce(&[10]);
        assert_eq!(ring.announced().unwrap().period(), 10);
    }

    #[test]
    fn an_erased_key_is_not_had() {
        let mut ring = KeyRing::new(Kem::MlKem512);
        assert!(ring.adopt(&key(11, 1, true), true, &SCHEDULE, NOW).unwrap() && ring.has(11));
        assert!(ring.keys[0].key.clear() && !ring.has(11));
    }

    #[test]
    fn only_a_live_key_is_adopted_and_the_one_that_more_clients_have_stays() {
        let mut ring = KeyRing::new(Kem::MlKem512);
        let mut adopt = |key, wins| {
            let has_changed = ring.adopt(&key, wins, &SCHEDULE, NOW).unwrap();
            (
                has_changed,
                ring.shared_keys()
                    .iter()
                    .map(|key| (key.seed[0], key.is_withheld))
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(adopt(key(9, 1, false), true), (false, [].into()));
        assert_eq!(adopt(key(13, 1, false), true), (false, [].into()));
        // Keys 2 and 3 are of one age, and key 1 is older.
        assert_eq!(adopt(key(11, 2, true), false), (true, [(2, true)].into()));
        assert_eq!(adopt(key(11, 3, true), false), (false, [(2, true)].into()));
        assert_eq!(adopt(key(11, 3, true), true), (true, [(3, true)].into()));
        assert_eq!(adopt(key(11, 3, false), false), (true, [(3, false)].into()));
        assert_eq!(adopt(key(11, 3, true), true), (false, [(3, false)].into()));
        assert_eq!(adopt(key(11, 1, true), true), (false, [(3, false)].into()));
        assert_eq!(adopt(key(11, 1, false), false), (true, [(1, false)].into()));
        assert_eq!(adopt(key(11, 2, false), true), (false, [(1, false)].into()));
        ring.tick(Time::Unix(120));
        assert!(ring.shared_keys().is_empty());
        assert!(
            KeyRing::new(Kem::MlKem512).adopt(&key(12, 1, true), true, &SCHEDULE, NOW).unwrap()
        );
    }
}
