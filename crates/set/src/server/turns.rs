//! Who may have a session now, and who must wait.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::access::Account;
use super::address::block_of;
use crate::refusal::Refusal;
use crate::system::lock;

/// So many requests of one account or address can wait their turn.
pub(super) const MAX_WAITING: usize = 256;
/// So many files go to one address at once.
const MAX_DOWNLOADS_PER_ADDRESS: usize = 64;
/// So many requests for files may be open or waiting, which leaves half of the sockets for sessions.
const MAX_DOWNLOADS: usize = 2048;
/// For so long a session that was not answered keeps its account's seat.
const PENALTY: Duration = Duration::from_secs(1);
/// After that a client does better to try again, perhaps at another replica.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// How many sessions there may be at once.
#[derive(Clone, Copy)]
pub(super) struct Caps {
    pub(super) all: usize,
    pub(super) per_account: usize,
    pub(super) per_address: usize,
}

pub(super) struct Turns {
    pub(super) caps: Caps,
    all: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
    queues: Queues,
    patience: Duration,
}

type Queues = Arc<Mutex<HashMap<Who, Queue>>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Who {
    Account([u8; 16]),
    /// An address stands in for the account of a client that has none.
    Stranger(IpAddr),
    Address(IpAddr),
    Downloader(IpAddr),
}

struct Queue {
    seats: Arc<Semaphore>,
    /// Those seated and those waiting. The queue is forgotten when there are none.
    len: usize,
}

/// A place in one queue, and then a seat.
struct Place {
    queues: Queues,
    who: Who,
    seat: Option<OwnedSemaphorePermit>,
}

/// The right to run, which ends when this is dropped.
pub(super) struct Turn {
    /// Any payer's comes first.
    places: Vec<Place>,
    _slot: Option<OwnedSemaphorePermit>,
}

impl Turns {
    pub(super) fn new(caps: Caps, timeout: Duration) -> Self {
        Self {
            caps,
            all: semaphore(caps.all),
            downloads: semaphore(MAX_DOWNLOADS),
            queues: Queues::default(),
            patience: timeout.min(MAX_WAIT),
        }
    }

    /// The narrowest cap comes first. So however many requests an account makes, no more of them than its
    /// cap stand before anyone else's.
    pub(super) async fn session(
        &self,
        account: Option<&Account>,
        address: Option<IpAddr>,
    ) -> Result<Turn, Refusal> {
        let (address, deadline) = (address.map(block_of), Instant::now() + self.patience);
        let payer = account.map(|account| Who::Account(account.id)).or(address.map(Who::Stranger));
        let mut places = Vec::new();
        for (who, cap) in
            [(payer, self.caps.per_account), (address.map(Who::Address), self.caps.per_address)]
        {
            if let Some(who) = who {
                places.push(self.seat(who, cap, deadline).await.ok_or(Refusal::TooManyRequests)?);
            }
        }
        let slot = timeout_at(deadline, Arc::clone(&self.all).acquire_owned()).await;
        Ok(Turn { places, _slot: slot.or(Err(Refusal::Overloaded))?.ok() })
    }

    /// Slow readers behind a proxy would otherwise use up its sockets.
    pub(super) async fn download(&self, address: Option<IpAddr>) -> Result<Turn, Refusal> {
        let slot = Arc::clone(&self.downloads).try_acquire_owned().or(Err(Refusal::Overloaded))?;
        let mut places = Vec::new();
        if let Some(who) = address.map(block_of).map(Who::Downloader) {
            let seat =
                self.seat(who, MAX_DOWNLOADS_PER_ADDRESS, Instant::now() + self.patience).await;
            places.push(seat.ok_or(Refusal::TooManyRequests)?);
        }
        Ok(Turn { places, _slot: Some(slot) })
    }

    /// How many sessions have their turn.
    pub(super) fn taken(&self) -> usize {
        self.caps.all.min(Semaphore::MAX_PERMITS) - self.all.available_permits()
    }

    async fn seat(&self, who: Who, cap: usize, deadline: Instant) -> Option<Place> {
        let seats = {
            let mut queues = lock(&self.queues);
            let queue =
                queues.entry(who).or_insert_with(|| Queue { seats: semaphore(cap), len: 0 });
            if queue.len.saturating_sub(cap) >= MAX_WAITING {
                return None;
            }
            queue.len += 1;
            Arc::clone(&queue.seats)
        };
        let mut place = Place { queues: Arc::clone(&self.queues), who, seat: None };
        place.seat = Some(timeout_at(deadline, seats.acquire_owned()).await.ok()?.ok()?);
        Some(place)
    }
}

impl Turn {
    /// Ends the turn of a session that cost work and paid nothing. Its payer's seat stays taken for a moment,
    /// or a client that hung up each time could use all of the CPU for free.
    pub(super) fn forfeit(self) {
        let seat = self.places.into_iter().next();
        tokio::spawn(async move {
            tokio::time::sleep(PENALTY).await;
            drop(seat);
        });
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut queues = lock(&self.queues);
        if let Some(queue) = queues.get_mut(&self.who) {
            queue.len -= 1;
            if queue.len == 0 {
                queues.remove(&self.who);
            }
        }
    }
}

fn semaphore(permits: usize) -> Arc<Semaphore> {
    Semaphore::new(permits.min(Semaphore::MAX_PERMITS)).into()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    async fn ask(turns: &Turns, name: Option<&str>, host: u8) -> Result<Turn, Refusal> {
        let account = name.map(|name| Account::new(name, 1));
        turns.session(account.as_ref(), Some([192, 0, 2, host].into())).await
    }

    #[tokio::test]
    async fn each_cap_refuses_by_itself_and_nothing_is_remembered_afterwards() {
        let turns =
            Turns::new(Caps { all: 3, per_account: 1, per_address: 2 }, Duration::from_millis(1));
        let first = ask(&turns, Some("a"), 1).await.unwrap();
        assert_eq!(ask(&turns, Some("a"), 2).await.err(), Some(Refusal::TooManyRequests));
        let second = ask(&turns, Some("b"), 1).await.unwrap();
        assert_eq!(ask(&turns, Some("c"), 1).await.err(), Some(Refusal::TooManyRequests));
        let third = ask(&turns, None, 2).await.unwrap();
        assert_eq!(ask(&turns, None, 2).await.err(), Some(Refusal::TooManyRequests));
        assert_eq!(ask(&turns, Some("c"), 3).await.err(), Some(Refusal::Overloaded));
        drop((first, second, third));
        assert!(lock(&turns.queues).is_empty() && turns.taken() == 0);
    }

    #[tokio::test]
    async fn a_forfeit_holds_back_its_own_account_and_no_other() {
        let turns = Turns::new(Caps { all: 1, per_account: 1, per_address: 1 }, MAX_WAIT);
        let began = Instant::now();
        ask(&turns, Some("a"), 1).await.unwrap().forfeit();
        drop(ask(&turns, Some("b"), 1).now_or_never().unwrap().unwrap());
        ask(&turns, Some("a"), 1).await.unwrap();
        assert!(began.elapsed() >= PENALTY);
    }

    #[tokio::test]
    async fn downloads_have_a_cap_in_all() {
        let (turns, mut open) =
            (Turns::new(Caps { all: 1, per_account: 1, per_address: 1 }, MAX_WAIT), Vec::new());
        while let Ok(turn) = turns.download(None).await {
            open.push(turn);
            assert!(open.len() <= MAX_DOWNLOADS);
        }
        assert!(ask(&turns, None, 1).await.is_ok());
    }

    #[tokio::test]
    async fn a_queue_has_an_end() {
        let turns = Turns::new(Caps { all: 9, per_account: 1, per_address: 9 }, MAX_WAIT);
        let first = ask(&turns, Some("a"), 1).await.unwrap();
        let mut waiting: Vec<_> =
            (0..MAX_WAITING).map(|_| Box::pin(ask(&turns, Some("a"), 1))).collect();
        assert!(waiting.iter_mut().all(|request| request.now_or_never().is_none()));
        let one_more = ask(&turns, Some("a"), 1).now_or_never().unwrap();
        assert_eq!(one_more.err(), Some(Refusal::TooManyRequests));
        drop(first);
        assert!(waiting.remove(0).await.is_ok());
    }
}
