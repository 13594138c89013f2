//! How many sockets may be open, and which must go when there is no room for another.
//!
//! It is an idle one that goes, and not the newcomer. So silent sockets shut nobody out, not even a client
//! that shares their address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use super::address::block_of;
use super::link::Link;
use crate::system::lock;

pub(super) struct Sockets {
    most: usize,
    most_per_address: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    by_address: HashMap<IpAddr, Vec<Open>>,
    len: usize,
}

struct Open {
    link: Arc<Link>,
    is_proxy: bool,
    /// Dropping it closes the socket.
    _lease: oneshot::Sender<()>,
}

/// A socket's place in the table, which it gives up when dropped.
pub(super) struct Place {
    sockets: Arc<Sockets>,
    link: Arc<Link>,
    lease: oneshot::Receiver<()>,
}

impl Sockets {
    pub(super) fn new(most: usize, most_per_address: usize) -> Arc<Self> {
        Arc::new(Self { most, most_per_address, table: Mutex::default() })
    }

    /// A trusted proxy speaks for many, and has no cap of its own. `None` if there is no room.
    pub(super) fn admit(self: &Arc<Self>, link: &Arc<Link>, is_proxy: bool) -> Option<Place> {
        let (mut table, address) = (lock(&self.table), block_of(link.peer));
        let own = table.by_address.get(&address).map_or(0, Vec::len);
        if own >= self.most_per_address && !is_proxy {
            table.close_idlest(address)?;
        } else if table.len >= self.most {
            table.make_room(own)?;
        }
        let (sender, lease) = oneshot::channel();
        let open = Open { link: Arc::clone(link), is_proxy, _lease: sender };
        table.by_address.entry(address).or_default().push(open);
        table.len += 1;
        Some(Place { sockets: Arc::clone(self), link: Arc::clone(link), lease })
    }

    /// For a process that has run out of descriptors before the table is full.
    pub(super) fn shed(&self) {
        let mut table = lock(&self.table);
        for _ in 0..=table.len / 4 {
            table.idlest_crowd().and_then(|address| table.close_idlest(address));
        }
    }
}

impl Table {
    /// `own` is how many sockets the newcomer's address has.
    fn make_room(&mut self, own: usize) -> Option<()> {
        let is_direct = |open: &[Open]| open.iter().all(|open| !open.is_proxy);
        let direct = self.by_address.iter().filter(|(_, open)| is_direct(open));
        let largest = direct.map(|(address, open)| (open.len(), *address)).max();
        // The address that has the most gives way, even in mid-request, or a few slow readers could fill
        // the table.
        match largest.filter(|&(len, _)| len > own + 1) {
            Some((_, address)) => self.close_idlest(address).or_else(|| self.close(address, 0)),
            None => self.close_idlest(self.idlest_crowd()?),
        }
    }

    /// Of the addresses with an idle socket, the one that has the most sockets, or else the idlest.
    fn idlest_crowd(&self) -> Option<IpAddr> {
        let ranked = self.by_address.iter().filter_map(|(address, open)| {
            let since = open.iter().filter_map(|open| open.link.idle_since()).min()?;
            Some((open.len(), std::cmp::Reverse(since), *address))
        });
        ranked.max().map(|(.., address)| address)
    }

    fn close_idlest(&mut self, address: IpAddr) -> Option<()> {
        let open = self.by_address.get(&address)?.iter().enumerate();
        let (_, place) =
            open.filter_map(|(place, open)| Some((open.link.idle_since()?, place))).min()?;
        self.close(address, place)
    }

    fn close(&mut self, address: IpAddr, place: usize) -> Option<()> {
        let open = self.by_address.get_mut(&address)?;
        open.remove(place);
        if open.is_empty() {
            self.by_address.remove(&address);
        }
        self.len -= 1;
        Some(())
    }
}

impl Place {
    /// Ends if the socket must make room for another.
    pub(super) async fn lost(&mut self) {
        let _ = (&mut self.lease).await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let (mut table, address) = (lock(&self.sockets.table), block_of(self.link.peer));
        let mut open = table.by_address.get(&address).into_iter().flatten();
        if let Some(place) = open.position(|open| Arc::ptr_eq(&open.link, &self.link)) {
            table.close(address, place);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;
    use tokio::sync::watch;

    use super::super::link::Busy;
    use super::*;

    const PROXY: u8 = 9;

    fn open(sockets: &Arc<Sockets>, host: u8, is_busy: bool) -> Option<(Place, Option<Busy>)> {
        let link = Link::new([192, 0, 2, host].into(), watch::channel(false).1);
        Some((sockets.admit(&link, host == PROXY)?, is_busy.then(|| link.busy())))
    }

    fn lost<const N: usize>(places: &mut [(Place, Option<Busy>); N]) -> [bool; N] {
        places.each_mut().map(|(place, _)| place.lease.try_recv() == Err(TryRecvError::Closed))
    }

    #[test]
    fn an_address_at_its_cap_loses_its_idlest_socket_or_else_its_newest() {
        let sockets = Sockets::new(100, 3);
        let mut places = [(2, false), (1, true), (1, false), (1, false), (1, true)]
            .map(|(host, is_busy)| open(&sockets, host, is_busy).unwrap());
        assert_eq!(lost(&mut places), [false, false, true, false, false]);
        let last = open(&sockets, 1, true).unwrap();
        assert!(open(&sockets, 1, false).is_none());
        drop((places, last));
        let table = lock(&sockets.table);
        assert_eq!((table.len, table.by_address.len()), (0, 0));
    }

    #[test]
    fn a_full_table_takes_from_the_address_that_has_most_but_no_proxys_request() {
        let sockets = Sockets::new(7, 3);
        let mut places = [PROXY, PROXY, PROXY, PROXY, 1, 1, 1, 2]
            .map(|host| open(&sockets, host, true).unwrap());
        assert_eq!(lost(&mut places), [false, false, false, false, true, false, false, false]);
        assert!(open(&sockets, 2, true).is_none());
        places[3].1 = None;
        assert!(open(&sockets, 2, true).is_some() && lost(&mut places)[3]);
    }
}
