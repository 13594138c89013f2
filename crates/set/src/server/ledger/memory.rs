//! What each account has spent, in this process alone.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind, Result};
use crate::server::access::Account;

/// So many accounts can be in a period at once. They take some 350 MB.
const MAX_ACCOUNTS: usize = 1 << 22;
/// How often the accounts whose period is over are forgotten.
const SWEEP: Duration = Duration::from_mins(1);

/// A period starts with an account's first charge after the last period.
#[derive(Default)]
pub(in crate::server) struct Memory {
    /// When each account's period began, and what it has spent since.
    accounts: HashMap<[u8; 16], (Instant, u64)>,
    swept_at: Option<Instant>,
}

impl Memory {
    /// What an account has spent, and when its quota fills up.
    pub(super) fn spent(
        &mut self,
        account: Option<&Account>,
        period: Duration,
        now: Instant,
    ) -> Result<(u64, Duration)> {
        if self.swept_at.is_none_or(|time| now.duration_since(time) >= SWEEP) {
            self.accounts.retain(|_, (since, _)| now.duration_since(*since) < period);
            self.swept_at = Some(now);
        }
        let Some(account) = account else { return Ok((0, period)) };
        let Some(&(since, spent)) = self.accounts.get(&account.id) else {
            let full = || {
                Error::caused(ErrorKind::Io, "too many accounts for memory: keep them in a store")
            };
            return if self.accounts.len() < MAX_ACCOUNTS { Ok((0, period)) } else { Err(full()) };
        };
        let rest = period.saturating_sub(now.duration_since(since));
        Ok(if rest.is_zero() { (0, period) } else { (spent, rest) })
    }

    pub(super) fn spend(&mut self, account: &Account, items: u64, period: Duration, now: Instant) {
        let (since, spent) = self.accounts.entry(account.id).or_insert((now, 0));
        if now.duration_since(*since) >= period {
            (*since, *spent) = (now, 0);
        }
        *spent += items;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quota_fills_up_each_period_and_is_then_forgotten() {
        let (mut memory, now, period) = (Memory::default(), Instant::now(), SWEEP / 4);
        let [a, b] = ["a", "b"].map(|name| Account::new(name, 9));
        memory.spend(&a, 4, period, now);
        memory.spend(&a, 1, period, now + period / 3);
        assert_eq!(memory.spent(Some(&a), period, now + period / 3).unwrap(), (5, period * 2 / 3));
        assert_eq!(memory.spent(Some(&b), period, now + period / 3).unwrap(), (0, period));
        assert_eq!(memory.spent(Some(&a), period, now + period).unwrap(), (0, period));
        memory.spend(&a, 2, period, now + period);
        assert_eq!(memory.spent(Some(&a), period, now + period).unwrap(), (2, period));
        memory.spent(None, period, now + 2 * SWEEP).unwrap();
        assert!(memory.accounts.is_empty());
    }
}
