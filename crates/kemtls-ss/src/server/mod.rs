//! The server's handshake: its reading of the hello, and what all modes share.

mod admission;
mod config;
mod full;
mod pinned;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;

pub use self::config::{ClientAuth, ServerConfig};
use crate::channel::{Channel, Handshake};
use crate::coins::Coins;
use crate::key_schedule::{KeySchedule, Traffic};
use crate::keys::Role;
use crate::record::{Incoming, MAX_INNER_LEN};
use crate::suite::Key;
use crate::wire::{self, ClientHello, Kind, Message, Negotiated, ServerHello};
use crate::{Alert, Clock, Error, Identity, Mode, Peer, PublicKey, SemiStaticKeys, Suite, labels};

/// So many wire bytes of a first flight that cannot be read are skipped.
const DISCARD_BUDGET: usize = 1 << 16;

pub(crate) struct ServerHandshake<'a> {
    config: &'a ServerConfig,
    now: Clock,
    /// Until the hello comes.
    start: Option<(Coins, Rings<'a>)>,
    session: Option<Box<Session<'a>>>,
    expect: Expect<'a>,
}

type Rings<'a> = Vec<&'a dyn SemiStaticKeys>;

/// All that a hello settles.
struct Session<'a> {
    config: &'a ServerConfig,
    now: Clock,
    coins: Coins,
    rings: Rings<'a>,
    hello: ClientHello,
    hello_bytes: Vec<u8>,
    ephemeral: PublicKey,
    suite: Suite,
    mode: Mode,
    identities: Vec<&'a Identity>,
    chosen: Negotiated,
    may_discard: usize,
    /// Whether a record of the size of a client's ciphertext has been discarded.
    has_discarded_ciphertext: bool,
    /// It is not released before its Finished.
    client: Option<Peer>,
    /// Why the client is not trusted. It is not told before its Finished.
    refusal: Option<Error>,
}

/// One of the server's keys, and the schedule that follows if it is the one that the client means.
struct Line<'a> {
    identity: &'a Identity,
    schedule: KeySchedule,
}

/// The next message, and what is kept only until it comes.
enum Expect<'a> {
    Hello,
    /// With every key that it could be for.
    PinnedEncapsulation(Vec<Line<'a>>),
    PinnedCertificate(Line<'a>, AfterCertificate),
    /// With the secret for the client's Finished, and the exporter.
    EndOfEarlyData(Line<'a>, Traffic, Traffic),
    /// Which comes after ours, with the exporter.
    LastFinished(Line<'a>, Traffic),
    FullEncapsulation(Line<'a>),
    FullCertificate(Line<'a>),
    /// Which comes before ours.
    FirstFinished(Line<'a>),
    Nothing,
}

/// What a matching handshake keeps while it waits for the client's certificate. A retry keeps nothing.
#[derive(Default)]
struct AfterCertificate {
    /// The secret for our next protected message.
    own: Option<Traffic>,
    early_data: Option<Traffic>,
    /// The secret of the hello's ciphertext for our long-term key, for a retry if the certificate does not open.
    long_term: Option<Key>,
}

impl<'a> ServerHandshake<'a> {
    pub(crate) fn start(config: &'a ServerConfig, now: Clock, coins: Coins) -> (Self, Channel) {
        (
            Self {
                config,
                now,
                start: Some((coins, config.rings_at(now))),
                session: None,
                expect: Expect::Hello,
            },
            Channel::new(config.max_certificate_len),
        )
    }
}

impl Handshake for ServerHandshake<'_> {
    fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error> {
        if let Some((coins, rings)) = self.start.take_if(|_| message.kind == Kind::ClientHello) {
            self.session = Some(Box::new(Session::new(
                self.config,
                self.now,
                coins,
                rings,
                channel,
                message,
            )?));
        }
        let session = self.session.as_mut().ok_or(Error::OUT_OF_ORDER)?;
        self.expect = match (mem::replace(&mut self.expect, Expect::Nothing), message.kind) {
            (Expect::Hello, _) if session.hello.is_pinned => session.start_pinned(channel)?,
            (Expect::Hello, _) => session.start_full(channel)?,
            (Expect::PinnedEncapsulation(lines), Kind::Encapsulation) => {
                session.read_pinned_encapsulation(channel, message, lines)?
            }
            (Expect::PinnedCertificate(line, kept), Kind::Certificate) => {
                session.read_pinned_certificate(channel, message, line, kept)?
            }
            (Expect::EndOfEarlyData(mut line, next, exporter), Kind::EndOfEarlyData) => {
                Alert::DECODE_ERROR
                    .unless(message.body.is_empty(), "an EndOfEarlyData is not empty")?;
                line.schedule.record(message.bytes);
                channel.incoming.set_key(next);
                Expect::LastFinished(line, exporter)
            }
            (Expect::LastFinished(mut line, exporter), Kind::Finished) => {
                line.read_finished(channel, message)?;
                return session.conclude(channel, exporter);
            }
            (Expect::FullEncapsulation(line), Kind::Encapsulation) => {
                session.read_full_encapsulation(channel, message, line)?
            }
            (Expect::FullCertificate(line), Kind::Certificate) => {
                session.read_full_certificate(channel, message, line)?
            }
            (Expect::FirstFinished(mut line), Kind::Finished) => {
                line.read_finished(channel, message)?;
                let exporter = line.send_finished(channel);
                return session.conclude(channel, exporter);
            }
            _ => return Err(Error::OUT_OF_ORDER),
        };
        Ok(false)
    }

    fn handle_unopened(&mut self, channel: &mut Channel, wire_len: usize) -> Result<(), Error> {
        let session = self.session.as_mut().ok_or(Incoming::BAD_MAC)?;
        // Our key for the period is not the client's, as after a restart.
        if session.mode == Mode::Matching {
            self.expect = match mem::replace(&mut self.expect, Expect::Nothing) {
                Expect::PinnedEncapsulation(_) => session.retry(channel, None)?,
                Expect::PinnedCertificate(
                    line,
                    AfterCertificate { long_term: Some(secret), .. },
                ) => session.retry(channel, Some((line.identity, secret)))?,
                later => later,
            };
        }
        if session.may_discard == 0 || session.is_second_ciphertext(wire_len) {
            return Err(Incoming::BAD_MAC);
        }
        Alert::UNEXPECTED_MESSAGE
            .unless(wire_len <= session.may_discard, "too many records do not decrypt")?;
        session.may_discard -= wire_len;
        Ok(())
    }

    fn refusal(&self) -> Option<Error> {
        self.session.as_ref()?.refusal
    }

    fn reads_early_data(&self) -> bool {
        matches!(self.expect, Expect::EndOfEarlyData(..))
    }
}

impl<'a> Session<'a> {
    #[inline(never)]
    fn new(
        config: &'a ServerConfig,
        now: Clock,
        coins: Coins,
        rings: Rings<'a>,
        channel: &mut Channel,
        message: Message<'_>,
    ) -> Result<Self, Error> {
        let hello = ClientHello::read(message.body)?;
        let suite =
            hello.suites.iter().flatten().copied().find(|suite| config.suites.contains(suite));
        let suite =
            suite.ok_or(Alert::HANDSHAKE_FAILURE.because("there is no common cipher suite"))?;
        Alert::HANDSHAKE_FAILURE
            .unless(config.kems.contains(&hello.group), "the client's group is not accepted")?;
        let identities = config.identities_for(&hello);
        Alert::HANDSHAKE_FAILURE.unless(
            !identities.is_empty(),
            "no key here has the name and the KEM that the client asks for",
        )?;
        let protocol = hello.protocols.iter().find(|name| config.protocols.contains(name)).cloned();
        let agrees =
            protocol.is_some() || hello.protocols.is_empty() || config.protocols.is_empty();
        Alert::NO_APPLICATION_PROTOCOL.unless(agrees, "there is no common application protocol")?;

        channel.outgoing.limit = hello.record_limit.unwrap_or(MAX_INNER_LEN);
        channel.protocol.clone_from(&protocol);
        let (client_type, record_limit) =
            (hello.client_type, hello.record_limit.and(Some(config.record_limit)));
        Ok(Self {
            config,
            now,
            coins,
            rings,
            hello_bytes: message.bytes.into(),
            ephemeral: PublicKey::received(hello.group, &hello.key_share)?,
            hello,
            suite,
            mode: Mode::Full,
            identities,
            chosen: Negotiated { protocol, client_type, record_limit, ..Negotiated::default() },
            may_discard: 0,
            has_discarded_ciphertext: false,
            client: None,
            refusal: None,
        })
    }

    /// Queues the server's hello. Returns it, and the ephemeral secret.
    fn send_hello(&mut self, channel: &mut Channel, mode: Mode) -> Result<(Vec<u8>, Key), Error> {
        let (ciphertext, secret) =
            self.ephemeral.encapsulate(Role::Ephemeral, &mut self.coins.draw())?;
        let (random, group) = (self.coins.draw().bytes(), self.hello.group);
        let message =
            ServerHello { random, suite: self.suite, mode, group, ciphertext: &ciphertext }
                .to_message();
        channel.outgoing.queue(&message);
        channel.outgoing.end_flight(1);
        (self.mode, channel.mode) = (mode, Some(mode));
        Ok((message, secret))
    }

    /// Announces the newest semi-static key, if its period is later than `known`.
    fn send_semi_static_key(&self, channel: &mut Channel, line: &mut Line<'_>, known: Option<u64>) {
        let key = self.ring_for(line.identity).and_then(|ring| ring.announced_at(self.now));
        if let Some(key) = key.filter(|key| Some(key.period) > known) {
            channel.send(&mut line.schedule, &wire::message(Kind::ServerPublicKey, &key.to_body()));
        }
    }

    fn ring_for(&self, identity: &Identity) -> Option<&'a dyn SemiStaticKeys> {
        self.rings.iter().copied().find(|ring| ring.kem() == identity.public_key().kem())
    }

    fn conclude(&mut self, channel: &mut Channel, exporter: Traffic) -> Result<bool, Error> {
        self.ensure_admitted()?;
        channel.incoming.limit = self.chosen.record_limit.unwrap_or(MAX_INNER_LEN);
        (channel.peer, channel.exporter) = (self.client.take(), Some(exporter));
        Ok(true)
    }
}

impl Line<'_> {
    /// Opens the ciphertext for our long-term key, and mixes its secret in.
    fn read_encapsulation(&mut self, message: Message<'_>) -> Result<(), Error> {
        let secret = self.identity.key.decapsulate(wire::read_encapsulation(
            message.body,
            self.identity.public_key().kem(),
        )?)?;
        self.schedule.record(message.bytes);
        self.schedule.mix(Some(&secret));
        Ok(())
    }

    /// Returns the exporter.
    fn send_finished(&mut self, channel: &mut Channel) -> Traffic {
        channel.send_finished(&mut self.schedule, labels::SERVER_FINISHED);
        channel.outgoing.set_key(self.schedule.derive(labels::SERVER_APPLICATION));
        self.schedule.derive(labels::EXPORTER_MASTER)
    }

    fn read_finished(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<(), Error> {
        self.schedule.check_finished(labels::CLIENT_FINISHED, message)?;
        channel.incoming.set_key(self.schedule.derive(labels::CLIENT_APPLICATION));
        Ok(())
    }
}
