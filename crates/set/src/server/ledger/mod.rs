//! What each account has spent, and how many answers each key has given.
//!
//! A session is checked when it opens, and charged just before its answers go out. Nothing is held in
//! between, so a session that breaks off costs nothing, even if its server is killed.

mod counts;
mod memory;
mod order;
#[cfg(feature = "valkey")]
mod store;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(super) use self::counts::Counts;
#[cfg(fuzzing)]
pub(super) use self::counts::parse as parse_count;
use self::memory::Memory;
use self::order::Balance;
pub use self::order::MAX_ANSWERS;
pub(super) use self::order::Order;
#[cfg(feature = "valkey")]
pub use self::store::Store;
use super::keys::KeyId;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::refusal::Refusal;
use crate::system::{lock, offload};

const REMINDER: Duration = Duration::from_hours(1);

pub(super) struct Ledger {
    book: Book,
    period: Duration,
    /// The last that was seen of each key.
    keys: Mutex<HashMap<KeyId, Seen>>,
    is_down: AtomicBool,
    observer: Observer,
}

pub(super) enum Book {
    Own(Arc<Mutex<(Memory, Counts)>>),
    /// With any counts from before there was a store.
    #[cfg(feature = "valkey")]
    Shared(Box<Store>, Option<std::path::PathBuf>),
}

#[derive(Default)]
struct Seen {
    answers: u64,
    reminded_at: Option<Instant>,
}

impl Book {
    pub(super) fn own(counts: Counts) -> Self {
        Self::Own(Mutex::new((Memory::default(), counts)).into())
    }
}

impl Ledger {
    pub(super) fn new(book: Book, period: Duration, observer: Observer) -> Self {
        Self { book, period, keys: Mutex::default(), is_down: AtomicBool::new(false), observer }
    }

    /// Refuses an order that does not fit, and charges one that does if it is to be charged.
    pub(super) async fn settle(&self, order: Order) -> Result<()> {
        order.verdict(&self.balance(&order).await?)
    }

    /// Reads a key's count, which shows whether answers can be counted.
    pub(super) async fn audit(&self, key: &KeyId) -> Result<()> {
        self.balance(&Order::inquiry(key)).await.map(drop)
    }

    pub(super) fn answers(&self, key: &KeyId) -> Option<u64> {
        lock(&self.keys).get(key).map(|seen| seen.answers)
    }

    pub(super) fn is_down(&self) -> bool {
        self.is_down.load(Relaxed)
    }

    async fn balance(&self, order: &Order) -> Result<Balance> {
        let balance = self.enter(order).await;
        match (&balance, self.is_down.swap(balance.is_err(), Relaxed)) {
            (Err(error), false) => self.observer.tell(Event::StoreDown(error)),
            (Ok(_), true) => self.observer.tell(Event::StoreUp),
            _ => {}
        }
        let balance = balance.or(Err(ErrorKind::TurnedAway(Refusal::StoreDown)))?;
        self.note(
            &order.key,
            balance.answers + if order.is_charged(&balance) { order.items } else { 0 },
        );
        Ok(balance)
    }

    /// In one step, reads what stands before an order and charges it if it [is to be](Order::is_charged).
    async fn enter(&self, order: &Order) -> Result<Balance> {
        match &self.book {
            Book::Own(book) => {
                let (book, order, period) = (Arc::clone(book), order.clone(), self.period);
                offload(move || {
                    let ((memory, counts), now) = (&mut *lock(&book), Instant::now());
                    let (spent, refills_in) = memory.spent(order.account.as_ref(), period, now)?;
                    let mut balance =
                        Balance { answers: counts.answers(&order.key)?, spent, refills_in };
                    if order.is_charged(&balance) {
                        // Another process may have counted since.
                        balance.answers = counts.spend(&order.key, order.items)?;
                    }
                    if let Some(account) = order.account.filter(|_| order.is_charged(&balance)) {
                        memory.spend(&account, order.items, period, now);
                    }
                    Ok(balance)
                })
                .await
            }
            #[cfg(feature = "valkey")]
            Book::Shared(store, directory) => {
                // A store that has lost its data must not make a key look new.
                let at_least = match (self.answers(&order.key), directory.clone()) {
                    (None, Some(directory)) => {
                        let key = KeyId::clone(&order.key);
                        offload(move || counts::read(&directory, &key)).await?
                    }
                    (seen, _) => seen.unwrap_or_default(),
                };
                store.enter(order, at_least, self.period).await
            }
        }
    }

    fn note(&self, key: &KeyId, answers: u64) {
        let mut keys = lock(&self.keys);
        let seen = keys.entry(KeyId::clone(key)).or_default();
        seen.answers = seen.answers.max(answers);
        if answers >= MAX_ANSWERS / 2
            && seen.reminded_at.is_none_or(|time| time.elapsed() >= REMINDER)
        {
            seen.reminded_at = Some(Instant::now());
            drop(keys);
            self.observer.tell(Event::RotationDue { key, answers });
        }
    }
}
