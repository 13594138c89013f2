//! Handshakes through a proxy on loopback that delays everything, and counts the turns.

#![allow(dead_code, reason = "the test counts, and the benchmark times")]

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Connection, Identity, Kem, KeyRing, KnownServer,
    PrivateKey, RetryPolicy, SemiStaticKeys, ServerConfig, Time,
};
use tacita_core::Prg;

const KEM: Kem = Kem::MlKem768;

/// The rows of the paper's Table 2, with the period that the client has a key for.
pub(crate) const CASES: [(&str, Option<u8>); 4] = [
    ("Matching", Some(3)),
    ("Matching, with a key update", Some(2)),
    ("Stale", Some(1)),
    ("Full KEMTLS", None),
];

/// When each thing happened, from the client's first byte.
pub(crate) struct Timeline {
    /// The round trips before the client's first data.
    pub(crate) round_trips: usize,
    pub(crate) request_sent: Duration,
    pub(crate) response_received: Duration,
    pub(crate) server_authenticated: Duration,
    pub(crate) client_authenticated: Duration,
}

fn ring(periods: &[u8]) -> KeyRing {
    let mut ring = KeyRing::new(KEM);
    for &period in periods {
        ring.install(period.into(), &[period; 64], Time::Unix(0)..Time::Unix(1), true).unwrap();
    }
    ring
}

pub(crate) fn measure(period: Option<u8>, round_trip: Duration) -> Timeline {
    let [server_key, client_key] =
        [8, 9].map(|seed| PrivateKey::from_seed(KEM, &[seed; 64]).unwrap());
    let [servers, clients] =
        [&server_key, &client_key].map(|key| [key.public_key()].into_iter().collect::<AllowList>());
    let known = period.map_or(KnownServer::default(), |period| {
        KnownServer::pinned(server_key.public_key().clone())
            .with_semi_static(ring(&[period]).announced().unwrap())
            .unwrap()
    });
    let server = ServerConfig::new(Identity::new(server_key), ClientAuth::required(clients))
        .ring(ring(&[2, 3]))
        .show_raw_keys();
    // As in the paper, a client in a full handshake does not wait for the server's Finished.
    let client = ClientConfig::new()
        .identity(Identity::new(client_key))
        .verifier(servers)
        .retry_policy(if period.is_some() { RetryPolicy::default() } else { RetryPolicy::Identify })
        .write_before_finished();

    let ([near, near_proxy], [far_proxy, far]) = (socket_pair(), socket_pair());
    let (turns, now, start) = (AtomicUsize::new(0), Time::Unix(0), Instant::now());
    thread::scope(|scope| {
        scope.spawn(|| delay(&near_proxy, &far_proxy, round_trip / 2, &turns, 0));
        scope.spawn(|| delay(&far_proxy, &near_proxy, round_trip / 2, &turns, 1));
        let server = scope.spawn(|| {
            let mut connection = Connection::server(&server, now, &mut Prg::new(&[1; 32]));
            let authenticated = drive(&mut connection, &far, Connection::is_established) - start;
            drive(&mut connection, &far, |connection| connection.readable() == b"request");
            connection.write(b"response").unwrap();
            drive(&mut connection, &far, |_| true);
            far.shutdown(Shutdown::Write).unwrap();
            authenticated
        });
        let mut connection =
            Connection::client(&client, &known, now, &mut Prg::new(&[2; 32])).unwrap();
        let request_sent = drive(&mut connection, &near, Connection::can_write) - start;
        let round_trips = turns.load(Ordering::SeqCst).div_ceil(2);
        connection.write(b"request").unwrap();
        let server_authenticated =
            drive(&mut connection, &near, Connection::is_established) - start;
        let response_received =
            drive(&mut connection, &near, |connection| connection.readable() == b"response")
                - start;
        near.shutdown(Shutdown::Write).unwrap();
        Timeline {
            round_trips,
            request_sent,
            response_received,
            server_authenticated,
            client_authenticated: server.join().unwrap(),
        }
    })
}

/// Runs a connection until `is_done`. A flight that makes it so is sent by the next call, with what follows.
fn drive<'a>(
    connection: &mut Connection<'a>,
    mut socket: &TcpStream,
    is_done: impl Fn(&Connection<'a>) -> bool,
) -> Instant {
    let mut buffer = vec![0; 1 << 14];
    loop {
        socket.write_all(connection.outgoing()).unwrap();
        connection.consume_outgoing(usize::MAX);
        if is_done(connection) {
            return Instant::now();
        }
        let len = socket.read(&mut buffer).unwrap();
        assert!(len > 0 && connection.receive(&buffer[..len]) == Ok(len));
        if is_done(connection) {
            return Instant::now();
        }
    }
}

/// `turns` is even while the last bytes came from the client, and grows when the other side speaks.
fn delay(
    mut from: &TcpStream,
    mut to: &TcpStream,
    delay: Duration,
    turns: &AtomicUsize,
    side: usize,
) {
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 14];
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                turns.fetch_add((turns.load(Ordering::SeqCst) + side) % 2, Ordering::SeqCst);
                sender.send((Instant::now() + delay, buffer[..len].to_vec())).unwrap();
            }
        });
        for (due, bytes) in receiver {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes).unwrap();
        }
    });
}

fn socket_pair() -> [TcpStream; 2] {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let pair =
        [TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener.accept().unwrap().0];
    for socket in &pair {
        socket.set_nodelay(true).unwrap();
    }
    pair
}
