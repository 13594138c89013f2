//! What a request can know of its socket, when the server's own listener took it.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use hyper::http::request::Parts;
use tokio::sync::watch;

use super::Pending;
use crate::system::lock;

/// It is among the request's extensions.
pub(super) struct Link {
    pub(super) peer: IpAddr,
    /// How many are at work on the socket, and when the last of them ended.
    activity: Mutex<(usize, Instant)>,
    is_stopping: watch::Receiver<bool>,
}

/// While there is one, the socket is not idle.
pub(super) struct Busy(Arc<Link>);

/// Where a response leaves the sessions that follow it, so that the socket's own task runs them. They
/// then end with the server, and count as open while it stops.
#[derive(Clone, Default)]
pub(super) struct Sequel(Arc<Mutex<Option<Pending<'static>>>>);

impl Link {
    pub(super) fn new(peer: IpAddr, is_stopping: watch::Receiver<bool>) -> Arc<Self> {
        Arc::new(Self { peer, activity: Mutex::new((0, Instant::now())), is_stopping })
    }

    pub(super) fn of(request: &Parts) -> Option<&Arc<Self>> {
        request.extensions.get()
    }

    pub(super) fn busy(self: &Arc<Self>) -> Busy {
        lock(&self.activity).0 += 1;
        Busy(Arc::clone(self))
    }

    pub(super) fn idle_since(&self) -> Option<Instant> {
        let (workers, since) = *lock(&self.activity);
        (workers == 0).then_some(since)
    }

    /// Ends once the server has stopped listening.
    pub(super) async fn stopping(&self) {
        let _ = self.is_stopping.clone().wait_for(|&is_stopping| is_stopping).await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = lock(&self.0.activity);
        *activity = (activity.0 - 1, Instant::now());
    }
}

impl Sequel {
    pub(super) fn leave(&self, work: Pending<'static>) {
        *lock(&self.0) = Some(work);
    }

    pub(super) fn take(&self) -> Option<Pending<'static>> {
        lock(&self.0).take()
    }
}
