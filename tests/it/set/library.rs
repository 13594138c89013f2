//! `tacita-set` with the command line's files and server.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tacita_set::ClientBuilder;
use tacita_set::keys::PublisherKey;

use super::Service;

/// A lookup spreads its work over the same pool. The server is another process, so it needs none of it.
#[test]
fn every_thread_of_rayons_pool_can_wait_for_a_lookup() {
    let service = Service::of("oak\n");
    let publisher = PublisherKey::read(service.path("key.pub")).unwrap();
    let client = ClientBuilder::new(publisher, service.path("set"), &service.server.address);
    let client = client.cache(service.path("cache")).build().unwrap();
    let (done, results) = mpsc::channel();
    thread::spawn(move || done.send(rayon::broadcast(|_| client.contains("oak").unwrap())));
    let results = results.recv_timeout(Duration::from_mins(2)).unwrap();
    assert_eq!(results, vec![true; rayon::current_num_threads()]);
}
