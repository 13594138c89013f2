//! What a session asks of the ledger, and whether that fits.

use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::refusal::Refusal;
use crate::server::access::Account;
use crate::server::keys::KeyId;

/// A key answers no more items. Each answer helps Cheon's attack, which after so many takes 2^112 steps.
pub const MAX_ANSWERS: u64 = 1 << 30;

#[derive(Clone)]
pub(in crate::server) struct Order {
    pub(in crate::server) key: KeyId,
    pub(in crate::server) account: Option<Account>,
    pub(in crate::server) items: u64,
    /// False for rows, which use no key.
    pub(in crate::server) wears_key: bool,
    /// For a check, these items and those of the query's later batches. `None` for a charge.
    pub(in crate::server) planned: Option<u64>,
}

/// What stood before an order.
pub(super) struct Balance {
    pub(super) answers: u64,
    pub(super) spent: u64,
    pub(super) refills_in: Duration,
}

impl Order {
    /// A check, which becomes a charge once nothing is `planned`.
    pub(in crate::server) fn items(
        key: &KeyId,
        account: Option<Account>,
        items: u64,
        planned: u64,
    ) -> Self {
        Self { key: KeyId::clone(key), account, items, wears_key: true, planned: Some(planned) }
    }

    /// A charge. Its key is none of the server's, and its count stays at zero.
    pub(in crate::server) fn rows(account: Account, table: &[u8; 32], rows: u64) -> Self {
        let account = Some(account.for_rows(table));
        Self { key: "rows".into(), account, items: rows, wears_key: false, planned: None }
    }

    pub(super) fn inquiry(key: &KeyId) -> Self {
        Self::items(key, None, 0, 0)
    }

    /// What a charge adds to its key's answers.
    pub(super) fn wear(&self) -> u64 {
        if self.wears_key { self.items } else { 0 }
    }

    pub(super) fn is_charged(&self, balance: &Balance) -> bool {
        self.planned.is_none() && self.verdict(balance).is_ok()
    }

    pub(super) fn verdict(&self, balance: &Balance) -> Result<()> {
        let refuse =
            |refusal, wait| Err(Error::from(ErrorKind::TurnedAway(refusal)).asking_to_wait(wait));
        if balance.answers.saturating_add(self.wear()) > MAX_ANSWERS {
            return refuse(Refusal::WornKey, Some(Duration::from_hours(1)));
        }
        let Some(Account { quota, .. }) = self.account else { return Ok(()) };
        let (wanted, left) =
            (self.planned.unwrap_or(self.items), quota.saturating_sub(balance.spent));
        if wanted <= left {
            return Ok(());
        }
        let seconds =
            balance.refills_in.as_secs() + u64::from(balance.refills_in.subsec_nanos() > 0);
        let wait = Duration::from_secs(seconds.max(1));
        let text = format!(
            "the query has {wanted} {}{}, but the quota has {left} of {quota} left, and fills up in {}",
            if self.wears_key { "item" } else { "row" },
            if wanted == 1 { "" } else { "s" },
            humantime::format_duration(wait)
        );
        refuse(Refusal::OverQuota(text), Some(wait))
    }
}
