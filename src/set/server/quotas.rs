//! Who may ask, and about how many items.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tacita_core::ct::{self, Block};
use tacita_core::{Secret, text};

use crate::input;
use crate::set::labels;
use crate::set::wire::{Access, MAX_TOKEN_LEN};

const MAX_FILE_LEN: usize = 1 << 26;
const MIN_TOKEN_LEN: usize = 16;

pub(crate) struct Quotas {
    /// A hash of each account's token.
    tokens: Secret<Vec<Block>>,
    accounts: Vec<Account>,
    period: Duration,
}

struct Account {
    line: usize,
    quota: u64,
    usage: Mutex<Usage>,
}

/// A period starts with an account's first query after the last period.
#[derive(Default)]
struct Usage {
    since: Option<Instant>,
    spent: u64,
}

/// Items taken from a quota. Dropping it gives them back.
pub(super) struct Charge<'a> {
    account: &'a Account,
    since: Option<Instant>,
    items: u64,
}

impl Quotas {
    pub(crate) fn read(path: &Path, period: Duration) -> Result<Self> {
        Self::parse(&input::read(path, MAX_FILE_LEN)?, period).with_context(|| input::name(path))
    }

    fn parse(file: &[u8], period: Duration) -> Result<Self> {
        let text = text::decode(file);
        let rows = input::rows(&text);
        let (mut tokens, mut accounts) =
            (Secret::new(Vec::with_capacity(rows.clone().count())), vec![]);
        for (line, mut words) in rows {
            let token = words.next().unwrap_or_default();
            let quota = words.next().and_then(|word| str::from_utf8(word).ok()?.parse().ok());
            let (Some(quota), None) = (quota, words.next()) else {
                bail!("line {line}: give a token, a space, and a number of items");
            };
            ensure!(
                (MIN_TOKEN_LEN..=MAX_TOKEN_LEN).contains(&token.len()),
                "line {line}: a token has from {MIN_TOKEN_LEN} to {MAX_TOKEN_LEN} characters: \
                 `openssl rand -hex 16` makes one"
            );
            tokens.push(hash(token));
            accounts.push(Account { line, quota, usage: Mutex::default() });
        }
        ensure!(!accounts.is_empty(), "it holds no token");
        for (repeat, account) in ct::repeats(&tokens).iter().zip(&accounts) {
            // Only a file that is refused makes this true.
            ensure!(!repeat.declassify(), "line {}: an earlier line has this token", account.line);
        }
        Ok(Self { tokens, accounts, period })
    }

    pub(super) fn charge(
        &self,
        access: &Access<'_>,
        items: u64,
        now: Instant,
    ) -> Result<Charge<'_>> {
        ensure!(!access.token.is_empty(), "it needs a token: give --token-file");
        let account = self.find(access.token).context("it does not know this token")?;
        let mut usage = account.usage();
        let age =
            usage.since.map(|since| now.duration_since(since)).filter(|age| *age < self.period);
        if age.is_none() {
            *usage = Usage { since: Some(now), spent: 0 };
        }
        let (wanted, left) = (access.planned.max(items), account.quota - usage.spent);
        let wait = Duration::from_secs(self.period.as_secs() - age.unwrap_or_default().as_secs());
        ensure!(
            wanted <= left,
            "the query has {wanted} items, but the token's quota has {left} of {} left, and fills up in {}",
            account.quota,
            humantime::format_duration(wait)
        );
        usage.spent += items;
        Ok(Charge { account, since: usage.since, items })
    }

    fn find(&self, token: &[u8]) -> Option<&Account> {
        // Which account asks is no secret from the server.
        self.accounts.get(ct::position(self.tokens.iter(), &Secret::new(hash(token)))?)
    }
}

impl Account {
    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Charge<'_> {
    /// Makes the charge final, and returns the account's line in the file.
    pub(super) fn keep(mut self) -> usize {
        self.items = 0;
        self.account.line
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let mut usage = self.account.usage();
        if usage.since == self.since {
            usage.spent -= self.items;
        }
    }
}

fn hash(token: &[u8]) -> Block {
    ct::to_block(&labels::transcript().absorb(labels::TOKEN, token).secret(labels::ID))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);
    const ACCESS: Access<'_> = Access { token: b"0123456789abcdef", planned: 0 };

    #[test]
    fn a_quota_counts_what_is_kept_or_pending_and_fills_up_each_period() {
        let (quotas, now) = (Quotas::parse(b"0123456789abcdef 10", HOUR).unwrap(), Instant::now());
        quotas.charge(&ACCESS, 4, now).unwrap().keep();
        let pending = quotas.charge(&ACCESS, 6, now).unwrap();
        assert!(quotas.charge(&ACCESS, 1, now).is_err());
        drop(pending);
        assert!(quotas.charge(&ACCESS, 7, now + HOUR / 2).is_err());
        assert!(quotas.charge(&Access { planned: 7, ..ACCESS }, 1, now).is_err());

        let from_last_period = quotas.charge(&ACCESS, 6, now).unwrap();
        quotas.charge(&ACCESS, 10, now + HOUR).unwrap().keep();
        drop(from_last_period);
        assert!(quotas.charge(&ACCESS, 1, now + HOUR).is_err());
    }
}
