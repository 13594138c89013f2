//! The server's handshake: its reading of the hello, and what all modes share.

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
use crate::wire::{self, ClientHello, CredentialType, Kind, Message, Negotiated, ServerHello};
use crate::{Alert, Credential, Error, Identity, Mode, Peer, PublicKey, Suite, Time, labels};

/// So many wire bytes of a first flight that cannot be read are skipped.
const DISCARD_BUDGET: usize = 1 << 16;

pub(crate) struct ServerHandshake<'a> {
    config: &'a ServerConfig,
    now: Time,
    /// Until the hello comes.
    coins: Option<Coins>,
    session: Option<Box<Session<'a>>>,
    expect: Expect<'a>,
}

/// All that a hello settles.
struct Session<'a> {
    config: &'a ServerConfig,
    now: Time,
    coins: Coins,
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
    /// With the secrets for our next message, and for any early data.
    PinnedCertificate(Line<'a>, Traffic, Option<Traffic>),
    /// With the secret for the client's Finished, and the exporter.
    EndOfEarlyData(Line<'a>, Traffic, Traffic),
    /// With the exporter.
    PinnedFinished(Line<'a>, Traffic),
    FullEncapsulation(Line<'a>),
    FullCertificate(Line<'a>),
    FullFinished(Line<'a>),
    Nothing,
}

impl<'a> ServerHandshake<'a> {
    pub(crate) fn start(config: &'a ServerConfig, now: Time, coins: Coins) -> (Self, Channel) {
        (
            Self { config, now, coins: Some(coins), session: None, expect: Expect::Hello },
            Channel::new(config.max_certificate_len),
        )
    }
}

impl Handshake for ServerHandshake<'_> {
    fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error> {
        if let Some(coins) = self.coins.take_if(|_| message.kind == Kind::ClientHello) {
            self.session =
                Some(Box::new(Session::new(self.config, self.now, coins, channel, message)?));
        }
        let session = self.session.as_mut().ok_or(Error::OUT_OF_ORDER)?;
        self.expect = match (mem::replace(&mut self.expect, Expect::Nothing), message.kind) {
            (Expect::Hello, _) if session.hello.is_pinned => session.start_pinned(channel)?,
            (Expect::Hello, _) => session.start_full(channel)?,
            (Expect::PinnedEncapsulation(lines), Kind::Encapsulation) => {
                session.read_pinned_encapsulation(channel, message, lines)?
            }
            (Expect::PinnedCertificate(line, own, early), Kind::Certificate) => {
                session.read_pinned_certificate(channel, message, line, &own, early)?
            }
            (Expect::EndOfEarlyData(mut line, next, exporter), Kind::EndOfEarlyData) => {
                Alert::DECODE_ERROR
                    .unless(message.body.is_empty(), "an EndOfEarlyData is not empty")?;
                line.schedule.record(message.bytes);
                channel.incoming.set_keys([next]);
                Expect::PinnedFinished(line, exporter)
            }
            (Expect::PinnedFinished(mut line, exporter), Kind::Finished) => {
                line.read_finished(channel, message)?;
                return session.conclude(channel, exporter);
            }
            (Expect::FullEncapsulation(line), Kind::Encapsulation) => {
                session.read_full_encapsulation(channel, message, line)?
            }
            (Expect::FullCertificate(mut line), Kind::Certificate) => {
                let client = session.read_credential(message, &mut line)?;
                session.answer_credential(channel, &mut line, client.as_ref())?;
                Expect::FullFinished(line)
            }
            (Expect::FullFinished(mut line), Kind::Finished) => {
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
        if session.mode == Mode::Matching && matches!(self.expect, Expect::PinnedEncapsulation(_)) {
            self.expect = session.retry(channel)?;
        }
        if session.may_discard == 0 || session.is_second_ciphertext(wire_len) {
            return Err(Incoming::BAD_MAC);
        }
        Alert::UNEXPECTED_MESSAGE
            .unless(wire_len <= session.may_discard, "too many records do not decrypt")?;
        session.may_discard -= wire_len;
        Ok(())
    }

    fn reads_early_data(&self) -> bool {
        matches!(self.expect, Expect::EndOfEarlyData(..))
    }
}

impl<'a> Session<'a> {
    fn new(
        config: &'a ServerConfig,
        now: Time,
        coins: Coins,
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
        let key = self.config.ring_for(line.identity).and_then(crate::SemiStaticKeys::announced);
        if let Some(key) = key.filter(|key| Some(key.period) > known) {
            channel.send(&mut line.schedule, &wire::message(Kind::ServerPublicKey, &key.to_body()));
        }
    }

    /// The key that the client must prove, if it shows one.
    fn read_credential(
        &mut self,
        message: Message<'_>,
        line: &mut Line<'_>,
    ) -> Result<Option<PublicKey>, Error> {
        line.schedule.record(message.bytes);
        let entries = wire::read_certificate(message.body)?;
        let Some(credential) =
            Credential::new(self.hello.client_type.unwrap_or(CredentialType::Chain), &entries)?
        else {
            // In the other modes it may have come only for the semi-static key, and is turned away later.
            return if self.mode == Mode::Matching {
                self.ensure_admitted().map(|()| None)
            } else {
                Ok(None)
            };
        };
        let verifier = self.config.clients.verifier.as_ref();
        self.client = verifier.map(|verifier| verifier.verify(credential, self.now)).transpose()?;
        let key = self
            .client
            .as_ref()
            .map_or_else(|| credential.key(), |client| Ok(client.key.clone()))?;
        if self.config.kems.contains(&key.kem()) {
            Ok(Some(key))
        } else {
            Err(Error::Refused("its KEM is not accepted"))
        }
    }

    /// Sends a ciphertext for any key of the client's, and moves on to the master secret.
    fn answer_credential(
        &mut self,
        channel: &mut Channel,
        line: &mut Line<'_>,
        key: Option<&PublicKey>,
    ) -> Result<(), Error> {
        let (ciphertext, secret) = key
            .map(|key| key.encapsulate(Role::Static, &mut self.coins.draw()))
            .transpose()?
            .unzip();
        if let Some(ciphertext) = ciphertext {
            channel.send(&mut line.schedule, &wire::encapsulation(&ciphertext));
        }
        line.schedule.mix(secret.as_ref().map(|secret| &secret[..]));
        Ok(())
    }

    fn ensure_admitted(&self) -> Result<(), Error> {
        Alert::CERTIFICATE_REQUIRED.unless(
            self.client.is_some() || !self.config.clients.is_required,
            "the client shows no key",
        )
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
        channel.incoming.set_keys([self.schedule.derive(labels::CLIENT_APPLICATION)]);
        Ok(())
    }
}
