//! Who may ask, and about how many items.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tacita_core::ct::{self, Block};
use tacita_core::{Secret, text};
use tacita_system::files;

use crate::error::{Error, Result};
use crate::labels;
use crate::rows::rows;
use crate::system::lock;
use crate::wire::{Access, MAX_TOKEN_LEN, OVER_QUOTA_START, Refusal};

const MIN_TOKEN_LEN: usize = 16;

/// The tokens that a server knows, and how many items each may ask about in a period.
///
/// A query over its quota is refused whole, and a session that breaks off before it is answered costs
/// nothing. The counts are in memory: each replica has its own, and a restart fills them up.
#[must_use]
pub struct Quotas {
    /// A hash of each account's token.
    tokens: Secret<Vec<Block>>,
    accounts: Vec<Account>,
    period: Duration,
}

struct Account {
    /// Its line in the file, or its place in the list.
    number: usize,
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
    /// No file of tokens is longer.
    pub const MAX_FILE_LEN: usize = 1 << 26;

    /// Takes each token with its quota of items. A token should be random.
    ///
    /// # Errors
    /// [`ErrorKind::Malformed`](crate::ErrorKind::Malformed) if there are none, if one has under 16 or over
    /// 1024 bytes, or if two are the same. It gives the token's place, from 1, as its line.
    pub fn new(tokens: impl IntoIterator<Item = (impl AsRef<[u8]>, u64)>) -> Result<Self> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let rows =
            (1..).zip(&tokens).map(|(number, (token, quota))| (number, token.as_ref(), *quota));
        Self::from_rows(tokens.len(), &mut rows.map(Ok))
    }

    /// Reads a file that has on each line a token, a space, and its quota. `#` starts a comment.
    ///
    /// # Errors
    /// If it cannot be read, or as for [`new`](Self::new).
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_file_contents(&files::read(path, Self::MAX_FILE_LEN)?)
            .map_err(|error| error.at(path.display()))
    }

    /// Reads such a file's text, in UTF-8 or in what its byte-order mark says.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if a line has another form.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self> {
        let text = text::decode(contents);
        let mut parsed = rows(&text).map(|(line, mut words)| {
            let token = words.next().unwrap_or_default();
            let quota = words.next().and_then(|word| str::from_utf8(word).ok()?.parse().ok());
            match (quota, words.next()) {
                (Some(quota), None) => Ok((line, token, quota)),
                _ => Err(fault(line, "give a token, a space, and a number of items")),
            }
        });
        Self::from_rows(rows(&text).count(), &mut parsed)
    }

    /// How often a quota fills up again. By default, once a day, and at most once a second.
    pub fn period(self, period: Duration) -> Self {
        Self { period: period.max(Duration::from_secs(1)), ..self }
    }

    pub(super) fn charge(
        &self,
        access: &Access<'_>,
        items: u64,
        now: Instant,
    ) -> Result<Charge<'_>, Refusal> {
        if access.token.is_empty() {
            return Err(Refusal::NoToken);
        }
        let account = self.find(access.token).ok_or(Refusal::UnknownToken)?;
        let mut usage = lock(&account.usage);
        let age =
            usage.since.map(|since| now.duration_since(since)).filter(|age| *age < self.period);
        if age.is_none() {
            *usage = Usage { since: Some(now), spent: 0 };
        }
        let (wanted, left) = (access.planned.max(items), account.quota - usage.spent);
        if wanted > left {
            let wait = self.period.as_secs() - age.unwrap_or_default().as_secs();
            return Err(Refusal::OverQuota(format!(
                "{OVER_QUOTA_START}{wanted} items, but the token's quota has {left} of {} left, and \
                 fills up in {}",
                account.quota,
                humantime::format_duration(Duration::from_secs(wait))
            )));
        }
        usage.spent += items;
        Ok(Charge { account, since: usage.since, items })
    }

    fn from_rows(
        count: usize,
        rows: &mut dyn Iterator<Item = Result<(usize, &[u8], u64)>>,
    ) -> Result<Self> {
        let (mut tokens, mut accounts) = (Secret::new(Vec::with_capacity(count)), Vec::new());
        for row in rows {
            let (number, token, quota) = row?;
            if !(MIN_TOKEN_LEN..=MAX_TOKEN_LEN).contains(&token.len()) {
                let rule = format!(
                    "a token has from {MIN_TOKEN_LEN} to {MAX_TOKEN_LEN} characters: \
                     `openssl rand -hex 16` makes one"
                );
                return Err(fault(number, &rule));
            }
            tokens.push(hash(token));
            accounts.push(Account { number, quota, usage: Mutex::default() });
        }
        if accounts.is_empty() {
            return Err(Error::malformed("it holds no token"));
        }
        for (repeat, account) in ct::repeats(&tokens).iter().zip(&accounts) {
            // Only a list that is refused makes this true.
            if repeat.declassify() {
                return Err(fault(account.number, "an earlier line has this token"));
            }
        }
        Ok(Self { tokens, accounts, period: Duration::from_hours(24) })
    }

    fn find(&self, token: &[u8]) -> Option<&Account> {
        // Which account asks is no secret from the server.
        self.accounts.get(ct::position(self.tokens.iter(), &Secret::new(hash(token)))?)
    }
}

impl fmt::Debug for Quotas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Quotas(..)")
    }
}

impl Charge<'_> {
    /// Makes the charge final, and returns the account's number.
    pub(super) fn keep(mut self) -> usize {
        self.items = 0;
        self.account.number
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let mut usage = lock(&self.account.usage);
        if usage.since == self.since {
            usage.spent -= self.items;
        }
    }
}

fn hash(token: &[u8]) -> Block {
    ct::to_block(&labels::transcript().absorb(labels::TOKEN, token).secret(labels::ID))
}

fn fault(line: usize, what: &str) -> Error {
    Error::malformed(what).at(format_args!("line {line}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);
    const ACCESS: Access<'_> = Access { token: b"0123456789abcdef", planned: 0 };

    #[test]
    fn a_quota_counts_what_is_kept_or_pending_and_fills_up_each_period() {
        let (quotas, now) =
            (Quotas::new([(ACCESS.token, 10)]).unwrap().period(HOUR), Instant::now());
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
