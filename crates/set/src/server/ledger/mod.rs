//! What each account has spent, and how many answers each key has given.
//!
//! A session is checked when it opens, and charged just before its answers go out. Nothing is held in
//! between, so a session that breaks off costs nothing, even if its server is killed.

mod book;
mod counts;
mod memory;
mod order;
#[cfg(feature = "valkey")]
mod store;

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub(super) use self::book::Book;
pub(super) use self::counts::Counts;
#[cfg(fuzzing)]
pub(super) use self::counts::parse as parse_count;
use self::order::Balance;
pub use self::order::MAX_ANSWERS;
pub(super) use self::order::Order;
#[cfg(feature = "valkey")]
pub use self::store::Store;
use super::keys::KeyId;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::refusal::Refusal;
use crate::system::lock;

const REMINDER: Duration = Duration::from_hours(1);
/// Anyone may ask for the server's health, so an answer stands for this long.
const HEALTH_LASTS: Duration = Duration::from_millis(100);

pub(super) struct Ledger {
    book: Book,
    period: Duration,
    /// The last that was seen of each key.
    keys: Mutex<HashMap<KeyId, Seen>>,
    is_down: AtomicBool,
    /// When the health was last looked at.
    probed_at: tokio::sync::Mutex<Option<Instant>>,
    observer: Observer,
}

#[derive(Default)]
struct Seen {
    answers: u64,
    reminded_at: Option<Instant>,
}

impl Ledger {
    pub(super) fn new(book: Book, period: Duration, observer: Observer) -> Self {
        let (keys, is_down, probed_at) = Default::default();
        Self { book, period, keys, is_down, probed_at, observer }
    }

    /// Refuses an order that does not fit, and charges one that does if it is to be charged.
    pub(super) async fn settle(&self, order: Order) -> Result<()> {
        order.verdict(&self.balance(&order).await?)
    }

    /// Reads a key's count, which shows whether answers can be counted.
    pub(super) async fn audit(&self, key: &KeyId) -> Result<()> {
        self.balance(&Order::inquiry(key)).await.map(drop)
    }

    /// Audits a key, unless that has just been done.
    pub(super) async fn is_up(&self, key: &KeyId) -> bool {
        let probed_at = &mut *self.probed_at.lock().await;
        if probed_at.is_none_or(|time| time.elapsed() >= HEALTH_LASTS) {
            let _ = self.audit(key).await;
            *probed_at = Some(Instant::now());
        }
        !self.is_down()
    }

    /// Writes down what it has seen of a store's counts.
    pub(super) async fn keep_copy(&self) {
        let seen = lock(&self.keys).iter().map(|(key, seen)| (key.clone(), seen.answers)).collect();
        self.book
            .keep_copy(seen)
            .await
            .unwrap_or_else(|error| self.observer.tell(Event::NoCopy(&error)));
    }

    pub(super) fn answers(&self, key: &KeyId) -> Option<u64> {
        lock(&self.keys).get(key).map(|seen| seen.answers)
    }

    pub(super) fn is_down(&self) -> bool {
        self.is_down.load(Relaxed)
    }

    async fn balance(&self, order: &Order) -> Result<Balance> {
        let balance = self.book.enter(order, self.period, self.answers(&order.key)).await;
        match (&balance, self.is_down.swap(balance.is_err(), Relaxed)) {
            (Err(error), false) => self.observer.tell(Event::StoreDown(error)),
            (Ok(_), true) => self.observer.tell(Event::StoreUp),
            _ => {}
        }
        let balance = balance.or(Err(ErrorKind::TurnedAway(Refusal::StoreDown)))?;
        self.note(
            &order.key,
            balance.answers + if order.is_charged(&balance) { order.wear() } else { 0 },
        );
        Ok(balance)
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
