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
            table.close_idlest(Some(address))?;
        } else if table.len >= self.most {
            table.close_idlest(None).or_else(|| table.close_one_of_a_crowd(own))?;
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
            table.close_idlest(None);
        }
    }
}

impl Table {
    /// Of this address's sockets, or of all.
    fn close_idlest(&mut self, address: Option<IpAddr>) -> Option<()> {
        let lists = self
            .by_address
            .iter()
            .filter(|(own, _)| address.is_none_or(|address| address == **own));
        let idle = lists.flat_map(|(address, open)| {
            (0..)
                .zip(open)
                .filter_map(|(place, open)| Some((open.link.idle_since()?, *address, place)))
        });
        let (_, address, place) = idle.min()?;
        self.close(address, place)
    }

    /// With no socket idle, the address that has the most gives way, or a few slow readers could fill the
    /// table. `own` is how many the newcomer's has.
    fn close_one_of_a_crowd(&mut self, own: usize) -> Option<()> {
        let direct =
            self.by_address.iter().filter(|(_, open)| open.iter().all(|open| !open.is_proxy));
        let largest = direct.map(|(address, open)| (open.len(), *address)).max();
        let (_, address) = largest.filter(|&(len, _)| len > own + 1)?;
        self.close(address, 0)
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
    fn silent_sockets_from_many_addresses_end_no_request() {
        let sockets = Sockets::new(5, 3);
        let mut places = [1, 1, 1, 2, 3, 4].map(|host| open(&sockets, host, host == 1).unwrap());
        assert_eq!(lost(&mut places), [false, false, false, true, false, false]);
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
