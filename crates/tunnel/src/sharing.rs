//! Keeping a server's semi-static keys coming: by itself, or with other replicas.

use std::convert::Infallible;
use std::future::pending;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use kemtls_ss::Fleet;
use tacita_system::net::accept_until;
use tokio::time::{Instant, sleep};

use crate::socket::Socket;
use crate::{Address, Event, Listener, Station};

/// A follower dials so often.
const REDIAL: Duration = Duration::from_millis(200);
/// So a source that starts has heard from all of them after this.
const REUNION: Duration = Duration::from_secs(1);
/// A replica waits so long for keys, before it starts without.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);
/// A follower tells of the same failure no more often.
const REPEAT: Duration = Duration::from_mins(1);
const MAX_LINKS: NonZero<usize> = NonZero::<usize>::MIN.saturating_add(1023);

/// Where a server's semi-static keys come from.
#[derive(Debug)]
pub enum Sharing {
    /// It makes its own.
    Alone,
    /// It makes them, and gives them to the replicas that come here.
    Source(Listener),
    /// It takes them from there.
    Follower(Address),
}

impl Sharing {
    pub(crate) async fn run(self, fleet: &Fleet, station: &Arc<Station>) -> Infallible {
        let keys = async {
            match self {
                Self::Alone => fleet.make_keys(Duration::ZERO).await,
                Self::Source(listener) => {
                    tokio::join!(fleet.make_keys(REUNION), supply(fleet, station, listener)).0
                }
                Self::Follower(source) => {
                    tokio::join!(follow(fleet, station, &source), warn(fleet, station, &source)).0
                }
            }
        };
        tokio::select! {
            never = keys => never,
            never = count_links(fleet, station) => never,
        }
    }
}

async fn supply(fleet: &Fleet, station: &Arc<Station>, listener: Listener) {
    let serve = |mut socket: Socket, other: String| {
        let (fleet, station) = (fleet.clone(), Arc::clone(station));
        async move {
            // A probe says nothing, and is not worth a line in the log.
            if tacita_system::net::within(PATIENCE, socket.read_ahead()).await.unwrap_or(false) {
                let Err(error) = fleet.serve(socket).await;
                station.tell(&Event::Unlinked { other: &other, error: &error });
            }
        }
    };
    accept_until(listener, pending(), MAX_LINKS, Duration::ZERO, serve, drop).await;
}

async fn follow(fleet: &Fleet, station: &Station, source: &Address) -> Infallible {
    let mut told: Option<(Instant, String)> = None;
    loop {
        let start = Instant::now();
        let Err(error) = fleet.follow(|| source.connect(station.limits.timeout)).await;
        let is_repeat = |(time, cause): &(Instant, String)| {
            time.elapsed() < REPEAT && *cause == error.to_string()
        };
        if !told.as_ref().is_some_and(is_repeat) {
            station.tell(&Event::Unlinked { other: &source.to_string(), error: &error });
            told = Some((Instant::now(), error.to_string()));
        }
        // A source that refuses us has a log too.
        let is_refused = matches!(
            error.kind(),
            std::io::ErrorKind::PermissionDenied | std::io::ErrorKind::InvalidData
        );
        sleep(if is_refused && start.elapsed() < REUNION { PATIENCE } else { REDIAL }).await;
    }
}

async fn warn(fleet: &Fleet, station: &Station, source: &Address) {
    if tokio::time::timeout(PATIENCE, fleet.ready()).await.is_err() {
        station.tell(&Event::NoKeysFrom(source));
    }
}

async fn count_links(fleet: &Fleet, station: &Station) -> Infallible {
    let mut told = 0;
    loop {
        sleep(REDIAL).await;
        if std::mem::replace(&mut told, fleet.links()) != told {
            station.tell(&Event::Links(told));
        }
    }
}
