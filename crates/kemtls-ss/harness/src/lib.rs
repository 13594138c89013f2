//! A client and a server of `kemtls-ss`, and the wire between them, for that crate's tests and fuzzers.
//!
//! It uses only the public API. A [`World`] is two configurations with keys from fixed seeds, and a [`Pair`] is
//! one connection between them, whose flights can be changed on their way.

#![allow(missing_debug_implementations, missing_docs, reason = "it is test code")]
#![allow(clippy::missing_panics_doc, reason = "a panic is how it reports")]
#![allow(clippy::must_use_candidate, clippy::return_self_not_must_use, reason = "it is test code")]

pub mod plain;

use std::sync::{Arc, Mutex};

use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Connection, Decapsulate, Error, Identity, Kem, KeyRing,
    KnownServer, Mode, PrivateKey, PublicKey, RetryPolicy, Secret, SemiStaticKey, SemiStaticKeys,
    ServerConfig, Suite, Time,
};
use tacita_core::Prg;

pub const NOW: Time = Time::Unix(PERIOD as u64);
pub const CLIENT: usize = 0;
pub const SERVER: usize = 1;

/// Each key's seed repeats one byte. That of a period's key is the period.
pub const CLIENT_SEED: u8 = 101;
pub const SERVER_SEED: u8 = 102;
pub const PERIOD: u8 = 7;

/// What the client knows at the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Current,
    /// A key that the server still has, though it announces the next.
    Ageing,
    Stale,
    Pinned,
    Nothing,
}

pub const STARTS: [Start; 5] =
    [Start::Current, Start::Ageing, Start::Stale, Start::Pinned, Start::Nothing];

/// That, and which flights the client asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case(pub Start, pub RetryPolicy);

pub fn cases() -> impl Iterator<Item = Case> + Clone {
    STARTS.into_iter().flat_map(|start| [start.into(), start.paper()])
}

pub struct World {
    pub policy: RetryPolicy,
    pub client: ClientConfig,
    pub server: ServerConfig,
    pub known: KnownServer,
    pub ring: SharedRing,
}

#[derive(Clone)]
pub struct SharedRing(pub Arc<Mutex<KeyRing>>);

/// Both ends of a connection.
pub struct Pair<'a> {
    pub ends: [Connection<'a>; 2],
    pub errors: [Option<Error>; 2],
    pub received: [Vec<u8>; 2],
    /// Each flight, after the side that sent it.
    pub flights: Vec<(usize, Vec<u8>)>,
    /// Bytes arrive in pieces of this length.
    pub piece_len: usize,
}

pub fn key(kem: Kem, seed: u8) -> PrivateKey {
    PrivateKey::from_seed(kem, &vec![seed; kem.seed_len()]).unwrap()
}

pub fn identity(kem: Kem, seed: u8) -> Identity {
    Identity::new(key(kem, seed))
}

/// Shows one key, and holds another.
struct Impostor(PublicKey);

impl Decapsulate for Impostor {
    fn public_key(&self) -> &PublicKey {
        &self.0
    }

    fn decapsulate(&self, ciphertext: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
        key(Kem::MlKem512, 66).decapsulate(ciphertext)
    }
}

pub fn impostor(seed: u8) -> Identity {
    Identity::new(Impostor(key(Kem::MlKem512, seed).public_key().clone()))
}

pub fn trusting(kem: Kem, seed: u8) -> AllowList {
    [200, seed, 201].into_iter().map(|seed| key(kem, seed).public_key().clone()).collect()
}

/// The server announces each period's key from the time with that number, and erases it ten seconds later.
pub fn ring(kem: Kem, periods: &[u8]) -> KeyRing {
    let mut ring = KeyRing::new(kem).with_early_data(1000);
    for &period in periods {
        let (seed, start) = (vec![period; kem.seed_len()], u64::from(period));
        ring.install(start, &seed, Time::Unix(start)..Time::Unix(start + 10), true).unwrap();
        ring.tick(Time::Unix(start));
    }
    ring
}

impl From<Start> for Case {
    fn from(start: Start) -> Self {
        Self(start, RetryPolicy::default())
    }
}

impl Case {
    pub fn mode(self) -> Mode {
        self.0.mode()
    }
}

impl Start {
    pub fn paper(self) -> Case {
        Case(self, RetryPolicy::Identify)
    }

    pub fn mode(self) -> Mode {
        match self {
            Self::Current | Self::Ageing => Mode::Matching,
            Self::Stale | Self::Pinned => Mode::Retry,
            Self::Nothing => Mode::Full,
        }
    }
}

impl World {
    pub fn new(start: impl Into<Case>) -> Self {
        Self::of(Kem::MlKem512, start, ClientAuth::required(trusting(Kem::MlKem512, CLIENT_SEED)))
    }

    pub fn of(kem: Kem, case: impl Into<Case>, clients: ClientAuth) -> Self {
        let Case(start, policy) = case.into();
        let pinned = KnownServer::pinned(key(kem, SERVER_SEED).public_key().clone());
        let known = match start {
            Start::Nothing => KnownServer::default(),
            Start::Pinned => pinned,
            _ => pinned
                .with_semi_static(ring(kem, &[PERIOD - start as u8]).announced().unwrap())
                .unwrap(),
        };
        let ring = SharedRing(Arc::new(Mutex::new(ring(kem, &[PERIOD - 1, PERIOD]))));
        let server = ServerConfig::new(identity(kem, SERVER_SEED), clients)
            .ring(ring.clone())
            .kems(&[kem])
            .show_raw_keys();
        Self {
            policy,
            client: Self::nameless(kem).identity(identity(kem, CLIENT_SEED)).retry_policy(policy),
            server,
            known,
            ring,
        }
    }

    pub fn nameless(kem: Kem) -> ClientConfig {
        ClientConfig::new().group(kem).server_kems(&[kem]).verifier(trusting(kem, SERVER_SEED))
    }

    pub fn client(self, change: impl FnOnce(ClientConfig) -> ClientConfig) -> Self {
        Self { client: change(self.client).retry_policy(self.policy), ..self }
    }

    pub fn server(self, change: impl FnOnce(ServerConfig) -> ServerConfig) -> Self {
        Self { server: change(self.server).show_raw_keys(), ..self }
    }

    pub fn pair(&self) -> Pair<'_> {
        self.pair_with(1, 2)
    }

    /// Each side's randomness comes from a byte.
    pub fn pair_with(&self, client: u8, server: u8) -> Pair<'_> {
        let ends = [
            Connection::client(&self.client, &self.known, NOW, &mut Prg::new(&[client; 32]))
                .unwrap(),
            Connection::server(&self.server, NOW, &mut Prg::new(&[server; 32])),
        ];
        Pair {
            ends,
            errors: [None; 2],
            received: Default::default(),
            flights: Vec::new(),
            piece_len: usize::MAX,
        }
    }

    /// An undisturbed handshake.
    pub fn run(&self) -> Pair<'_> {
        self.pair().settled()
    }

    pub fn observer(suite: Suite) -> plain::Observer {
        let drawn: [u8; 96] = Prg::from_rng(&mut Prg::new(&[1; 32])).bytes();
        plain::Observer::new(suite, *drawn.last_chunk().unwrap())
    }
}

impl Pair<'_> {
    pub fn settled(mut self) -> Self {
        self.settle();
        self
    }

    pub fn settle(&mut self) {
        self.settle_with(|_, flight| flight);
    }

    /// Passes flights back and forth through `wire`, until nobody has more to say.
    pub fn settle_with(&mut self, mut wire: impl FnMut(usize, Vec<u8>) -> Vec<u8>) {
        while self.ends.iter().any(|end| !end.outgoing().is_empty()) {
            self.pass(CLIENT, &mut wire);
            self.pass(SERVER, &mut wire);
        }
    }

    pub fn pass(&mut self, from: usize, wire: &mut impl FnMut(usize, Vec<u8>) -> Vec<u8>) {
        let flight = self.ends[from].outgoing().to_vec();
        self.ends[from].consume_outgoing(flight.len());
        if !flight.is_empty() {
            self.flights.push((from, flight.clone()));
            self.deliver(1 - from, &wire(from, flight));
        }
    }

    pub fn deliver(&mut self, to: usize, mut bytes: &[u8]) {
        let end = &mut self.ends[to];
        while !bytes.is_empty() && self.errors[to].is_none() {
            match end.receive(&bytes[..bytes.len().min(self.piece_len)]) {
                Ok(len) => bytes = &bytes[len..],
                Err(error) => self.errors[to] = Some(error),
            }
            self.received[to].extend(end.readable());
            end.consume_readable(usize::MAX);
        }
    }

    /// Each side that may write sends its greeting.
    pub fn greet(&mut self) {
        for (end, greeting) in self.ends.iter_mut().zip([b"ping", b"pong"]) {
            let _ = end.write(greeting);
        }
    }

    #[track_caller]
    pub fn assert_works(&mut self, mode: Mode) {
        self.greet();
        self.settle();
        assert_eq!(
            (self.errors, self.ends.each_ref().map(Connection::mode)),
            ([None; 2], [Some(mode); 2])
        );
        assert_eq!(self.received, [b"pong", b"ping"]);
        let [near, far] = self.ends.each_ref().map(|end| end.export(b"label", b"", 32).unwrap());
        assert_eq!(*near, *far);
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.flights.iter().map(|(_, flight)| flight.len()).collect()
    }
}

impl SemiStaticKeys for SharedRing {
    fn kem(&self) -> Kem {
        self.0.lock().unwrap().kem()
    }

    fn announced(&self) -> Option<SemiStaticKey> {
        self.0.lock().unwrap().announced()
    }

    fn decapsulate(&self, period: u64, ciphertext: &[u8]) -> Option<Secret<Vec<u8>>> {
        self.0.lock().unwrap().decapsulate(period, ciphertext)
    }

    fn admit_early_data(&self, period: u64, hello: &[u8; 32]) -> u32 {
        self.0.lock().unwrap().register(period, hello)
    }
}

pub fn records(mut flight: &[u8]) -> Vec<Vec<u8>> {
    let next = || {
        let len = 5 + usize::from(u16::from_be_bytes([*flight.get(3)?, flight[4]]));
        flight.split_off(..len).map(Vec::from)
    };
    std::iter::from_fn(next).collect()
}
