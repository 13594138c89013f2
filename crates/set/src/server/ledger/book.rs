//! Where the ledger's numbers are: on this machine, or in a store.

#![cfg_attr(
    not(feature = "valkey"),
    expect(unused_variables, clippy::unused_async, reason = "they are for a store")
)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::counts::Counts;
use super::memory::Memory;
use super::order::{Balance, Order};
#[cfg(feature = "valkey")]
use super::store::Store;
use crate::error::{Error, ErrorKind, Result};
use crate::server::keys::KeyId;
use crate::system::offload;

/// A disk that takes longer is down.
const DISK_TIMEOUT: Duration = Duration::from_secs(10);

pub(in crate::server) enum Book {
    /// A mirror has no keys, and so no counts.
    Own(Disk<(Memory, Option<Counts>)>),
    /// The files keep a copy of the store's counts, in case it loses them.
    #[cfg(feature = "valkey")]
    Shared(Box<Store>, Option<Disk<Counts>>),
}

/// Something whose work blocks. Only one thread at a time is lent to it.
pub(in crate::server) struct Disk<T>(Arc<Mutex<T>>);

impl Book {
    pub(in crate::server) fn own(counts: Option<Counts>) -> Self {
        Self::Own(Disk::new((Memory::default(), counts)))
    }

    #[cfg(feature = "valkey")]
    pub(in crate::server) fn shared(store: Store, copy: Option<Counts>) -> Self {
        Self::Shared(store.into(), copy.map(Disk::new))
    }

    /// In one step, reads what stands before an order and charges it if it [is to be](Order::is_charged).
    /// `seen` is the highest count of its key that this process has seen.
    pub(super) async fn enter(
        &self,
        order: &Order,
        period: Duration,
        seen: Option<u64>,
    ) -> Result<Balance> {
        match self {
            Self::Own(book) => {
                if let Ok(mut book) = book.0.try_lock()
                    && let (memory, counts) = &mut *book
                    && counts.as_ref().is_none_or(|counts| {
                        !order.wears_key || counts.has_ahead(&order.key, order.items)
                    })
                {
                    return enter_here(order, period, memory, counts.as_mut());
                }
                let order = order.clone();
                book.with(move |(memory, counts)| {
                    enter_here(&order, period, memory, counts.as_mut())
                })
                .await
            }
            #[cfg(feature = "valkey")]
            Self::Shared(store, copy) => {
                // A store that has lost its data must not make a key look new.
                let key = KeyId::clone(&order.key);
                let at_least = match (seen, copy) {
                    (None, Some(copy)) => copy.with(move |counts| counts.on_disk(&key)).await?,
                    _ => seen.unwrap_or_default(),
                };
                store.enter(order, at_least, period).await
            }
        }
    }

    pub(super) async fn keep_copy(&self, seen: Vec<(KeyId, u64)>) -> Result<()> {
        #[cfg(feature = "valkey")]
        if let Self::Shared(_, Some(copy)) = self {
            let raise = move |counts: &mut Counts| {
                for (key, answers) in seen {
                    if counts.on_disk(&key)? < answers {
                        counts.raise(&key, |counted| counted.max(answers))?;
                    }
                }
                Ok(())
            };
            return copy.with(raise).await;
        }
        Ok(())
    }
}

impl<T: Send + 'static> Disk<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value).into())
    }

    async fn with<U: Send + 'static>(
        &self,
        work: impl FnOnce(&mut T) -> Result<U> + Send + 'static,
    ) -> Result<U> {
        let done = tokio::time::timeout(DISK_TIMEOUT, async {
            let mut value = Arc::clone(&self.0).lock_owned().await;
            offload(move || work(&mut value)).await
        });
        done.await
            .map_err(|_| Error::caused(ErrorKind::Io, "the directory of state does not respond"))?
    }
}

fn enter_here(
    order: &Order,
    period: Duration,
    memory: &mut Memory,
    counts: Option<&mut Counts>,
) -> Result<Balance> {
    let now = Instant::now();
    let (spent, refills_in) = memory.spent(order.account.as_ref(), period, now)?;
    let mut balance = Balance { answers: 0, spent, refills_in };
    if let Some(counts) = counts.filter(|_| order.wears_key) {
        balance.answers = counts.answers(&order.key, order.items)?;
        if order.is_charged(&balance) {
            // Another process may have counted since.
            balance.answers = counts.spend(&order.key, order.items)?;
        }
    }
    if let Some(account) = order.account.filter(|_| order.is_charged(&balance)) {
        memory.spend(&account, order.items, period, now);
    }
    Ok(balance)
}
