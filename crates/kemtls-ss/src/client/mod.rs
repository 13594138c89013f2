//! The client's handshake: its hello, and what all modes share.

mod config;
mod full;
mod pinned;

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::mem;

pub use self::config::ClientConfig;
use crate::channel::{Channel, Handshake};
use crate::coins::Coins;
use crate::key_schedule::{KeySchedule, Traffic, key_check};
use crate::keys::{Opener, Role};
use crate::record::MAX_INNER_LEN;
use crate::suite::Key;
use crate::wire::{self, ClientHello, CredentialType, Kind, Message, Negotiated, ServerHello};
use crate::{
    Alert, Clock, Error, Identity, Kem, KnownServer, Mode, Peer, RetryPolicy, SemiStaticKey, labels,
};

pub(crate) struct ClientHandshake<'a> {
    config: &'a ClientConfig,
    now: Clock,
    coins: Coins,
    hello: ClientHello,
    schedule: KeySchedule,
    expect: Expect,
    /// Known from the start, or verified on the way.
    server: Option<Peer>,
    stored_key: Option<SemiStaticKey>,
    /// It is not trusted before the server's Finished.
    announced_key: Option<SemiStaticKey>,
}

/// The next message, and what is kept only until it comes.
enum Expect {
    Hello(Box<Pending>),
    /// The server's proof of its key. In full KEMTLS, with the KEMs that it accepts of ours.
    Proof(Option<Vec<Kem>>),
    /// The ciphertext for our own key.
    Encapsulation,
    /// With the key for our Finished, if early data keeps us from using it yet.
    KeyOrExtensions(Option<Traffic>),
    /// Which comes before ours, with our key for that if it is not in use yet.
    FirstFinished(Option<Traffic>),
    FullExtensions,
    /// Or a request for ours, or a semi-static key, in that order.
    Certificate {
        server_type: CredentialType,
        /// The KEMs that the server accepts, if it has asked for our key.
        request: Option<Vec<Kem>>,
    },
    /// Which comes after ours.
    LastFinished,
    Nothing,
}

/// What the hello left open.
struct Pending {
    ephemeral: Opener,
    /// The secret of the hello's ciphertext for the server's long-term key, if it had one.
    long_term: Option<Key>,
    /// Any first flight's secret for the server, and its schedule.
    first_flight: Option<(Traffic, KeySchedule)>,
}

impl<'a> ClientHandshake<'a> {
    #[inline(never)]
    pub(crate) fn start(
        config: &'a ClientConfig,
        known: &KnownServer,
        now: Clock,
        mut coins: Coins,
    ) -> Result<(Self, Channel), Error> {
        let (suite, server) = (config.validate()?, known.peer_at(now));
        let wants_chain = match (server, &config.verifier) {
            (Some(_), _) => None,
            (None, Some(verifier)) => Some(verifier.wants_chain()),
            (None, None) => {
                return Err(Error::Misuse(
                    "no key of the server's is known, and there is no verifier",
                ));
            }
        };
        let stored_key = server.and(known.semi_static.clone());
        let mut prg = coins.draw();
        let ephemeral = Opener::new(config.group, &config.group.draw_seed(&mut prg));
        let sealed = stored_key
            .as_ref()
            .map(|stored| stored.key.encapsulate(Role::Static, &mut prg))
            .transpose()?;
        let (ciphertext, period_secret) = sealed.unzip();
        let early_room =
            stored_key.as_ref().filter(|_| config.early_data).map_or(0, |key| key.max_early_data);

        let mut hello = ClientHello {
            random: prg.bytes(),
            suites: config.suites.iter().copied().map(Some).collect(),
            is_pinned: server.is_some(),
            // With no identity to protect, a full handshake need not wait for the server's proof.
            policy: if server.is_none() && config.identity.is_none() {
                RetryPolicy::Identify
            } else {
                config.retry
            },
            long_term: None,
            semi_static: stored_key.as_ref().map(|key| key.period).zip(ciphertext),
            group: config.group,
            key_share: ephemeral.public_bytes(),
            server_kems: server
                .map_or_else(|| config.server_kems.clone(), |server| vec![server.key.kem()]),
            client_type: config
                .identity
                .as_ref()
                .map(|own| own.shown_as)
                .filter(|&kind| kind != CredentialType::Chain),
            server_types: (wants_chain == Some(false)).then(|| vec![CredentialType::RawKey]),
            name: config.name.clone(),
            protocols: config.protocols.clone(),
            record_limit: config.record_limit,
            early_data: early_room > 0,
        };
        let mut long_term = None;
        if let Some(Peer { key, .. }) = server.filter(|_| config.retry == RetryPolicy::Anonymous) {
            let (ciphertext, secret) = key.encapsulate(Role::Static, &mut coins.draw())?;
            hello.long_term = Some((ciphertext, key_check(suite, key, &secret, &hello)));
            long_term = Some(secret);
        }
        let (message, mut channel) = (hello.to_message(), Channel::new(config.max_certificate_len));
        channel.incoming.limit = config.record_limit.unwrap_or(MAX_INNER_LEN);
        channel.early_room = early_room as usize;
        channel.outgoing.queue(&message);

        let schedule = KeySchedule::new(suite, server.map(|server| &server.key), &message);
        let (server, expect) = (server.cloned(), Expect::Nothing);
        let mut this = Self {
            config,
            now,
            coins,
            hello,
            schedule,
            expect,
            server,
            stored_key,
            announced_key: None,
        };
        let mut first_flight = None;
        if let Some(secret) = period_secret {
            // The flight is left out of the transcript if the server cannot read it.
            let after_hello = this.schedule.clone();
            let for_server = this.send_flight(&mut channel, &secret, long_term.as_ref())?;
            first_flight = Some((for_server, mem::replace(&mut this.schedule, after_hello)));
        }
        channel.outgoing.end_flight(1);
        this.expect = Expect::Hello(Box::new(Pending { ephemeral, long_term, first_flight }));
        Ok((this, channel))
    }

    #[inline(never)]
    fn read_hello(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        Pending { ephemeral, long_term, first_flight }: Pending,
    ) -> Result<Expect, Error> {
        let ServerHello { suite, mode, group, ciphertext, .. } = ServerHello::read(message.body)?;
        let fits = match mode {
            Mode::Matching => first_flight.is_some() && suite == self.schedule.suite,
            Mode::Retry => self.hello.is_pinned,
            Mode::Full => !self.hello.is_pinned,
        };
        let was_offered =
            fits && group == self.hello.group && self.hello.suites.contains(&Some(suite));
        Alert::ILLEGAL_PARAMETER.unless(was_offered, "the server chose what was not offered")?;
        let secret = ephemeral.open(Role::Ephemeral, ciphertext)?;
        (channel.mode, channel.early_room, self.schedule.suite) = (Some(mode), 0, suite);

        if let Some((for_server, schedule)) = first_flight.filter(|_| mode == Mode::Matching) {
            self.schedule = schedule;
            self.schedule.record(message.bytes);
            let bound = self.schedule.bind(&for_server);
            self.schedule.mix(Some(&secret));
            return Ok(self.await_encapsulation(channel, Some(bound)));
        }
        self.schedule.record(message.bytes);
        if mode == Mode::Full {
            return Ok(self.start_full(channel, &secret));
        }
        if let Some(long_term) = long_term {
            return Ok(self.await_proof(channel, &secret, &long_term));
        }
        let for_server = self.send_flight(channel, &secret, None)?;
        Ok(self.await_encapsulation(channel, Some(for_server)))
    }

    /// Only the holder of the server's key can have made this, and it covers the server's hello. So the
    /// ephemeral secret is that server's too, and a later thief of its key cannot read what follows.
    fn read_proof(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        request: Option<&[Kem]>,
    ) -> Result<Expect, Error> {
        self.schedule.check_finished(labels::SERVER_VERIFY, message)?;
        if let Some(kems) = request {
            return self.answer_request(channel, kems);
        }
        self.send_credential(channel);
        Ok(self.await_encapsulation(channel, None))
    }

    fn identity(&self) -> Option<&'a Identity> {
        self.config.identity.as_ref()
    }

    /// Sends a ciphertext for the server's long-term key, and mixes its secret in.
    fn send_encapsulation(&mut self, channel: &mut Channel) -> Result<(), Error> {
        let server = self.server.as_ref().ok_or(Error::OUT_OF_ORDER)?;
        let (ciphertext, secret) = server.key.encapsulate(Role::Static, &mut self.coins.draw())?;
        channel.send(&mut self.schedule, &wire::encapsulation(&ciphertext));
        self.schedule.mix(Some(&secret));
        Ok(())
    }

    fn send_credential(&mut self, channel: &mut Channel) {
        let Some(identity) = self.identity() else {
            return channel.send(&mut self.schedule, &wire::certificate(&[]));
        };
        channel.send(&mut self.schedule, &identity.message(identity.shown_as));
        if identity.shown_as == CredentialType::Chain {
            channel.outgoing.end_flight(self.config.chain_padding);
        }
    }

    #[inline(never)]
    fn read_encapsulation(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
    ) -> Result<Expect, Error> {
        let Identity { key, shown_as, .. } = self.identity().ok_or(Error::OUT_OF_ORDER)?;
        let ciphertext = wire::read_encapsulation(message.body, key.public_key().kem());
        let secret = key.decapsulate(ciphertext.map_err(|error| match (error, shown_as) {
            // A server answers an id that it does not know in the KEM that most of its clients have.
            (Error::Protocol(Alert::ILLEGAL_PARAMETER, _), CredentialType::KeyId) => {
                Alert::DECRYPT_ERROR.because("the server answers for another key than ours")
            }
            _ => error,
        })?)?;
        self.schedule.record(message.bytes);
        self.schedule.mix(Some(&secret));
        Ok(if self.hello.is_pinned {
            self.await_extensions(channel)
        } else {
            self.finish_full(channel)
        })
    }

    fn read_extensions(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
    ) -> Result<Negotiated, Error> {
        let chosen = Negotiated::read(message.body)?;
        self.hello.check(&chosen)?;
        let is_possible = !chosen.early_data || channel.mode == Some(Mode::Matching);
        Alert::ILLEGAL_PARAMETER
            .unless(is_possible, "the server accepts early data that it cannot have read")?;
        self.schedule.record(message.bytes);
        channel.outgoing.limit = chosen.record_limit.unwrap_or(MAX_INNER_LEN);
        (channel.protocol, channel.early_data_accepted) =
            (chosen.protocol.clone(), chosen.early_data);
        Ok(chosen)
    }

    fn read_semi_static_key(&mut self, message: Message<'_>) -> Result<(), Error> {
        self.schedule.record(message.bytes);
        let earlier = self.announced_key.replace(SemiStaticKey::from_body(message.body)?);
        earlier.map_or(Ok(()), |_| Err(Error::OUT_OF_ORDER))
    }

    /// Checks the server's Finished. Only then is anything that it said released.
    fn read_finished(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<(), Error> {
        self.schedule.check_finished(labels::SERVER_FINISHED, message)?;
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_APPLICATION));
        channel.exporter = Some(self.schedule.derive(labels::EXPORTER_MASTER));

        let (mut known, stored) =
            (KnownServer { peer: self.server.clone(), semi_static: None }, self.stored_key.take());
        if let Some(key) = self.announced_key.take() {
            let illegal = Alert::ILLEGAL_PARAMETER
                .because("the semi-static key is of another KEM than the server's");
            known = known.with_semi_static(key).or(Err(illegal))?;
        }
        let is_news = match channel.mode {
            Some(Mode::Matching) => known.period() > stored.map(|key| key.period),
            // Even for an earlier period, since the server may have been reset.
            Some(Mode::Retry) => known.semi_static != stored,
            _ => true,
        };
        (channel.known_server, channel.peer) = (is_news.then_some(known), self.server.take());
        Ok(())
    }

    /// Answers the server's Finished with ours, under `authenticated` if that is not yet our key.
    fn finish_last(&mut self, channel: &mut Channel, authenticated: Option<Traffic>) {
        if channel.early_data_accepted {
            channel.send(&mut self.schedule, &wire::message(Kind::EndOfEarlyData, &[]));
        }
        if let Some(authenticated) = authenticated {
            channel.outgoing.set_key(authenticated);
        }
        self.send_finished(channel);
    }

    fn send_finished(&mut self, channel: &mut Channel) {
        channel.send_finished(&mut self.schedule, labels::CLIENT_FINISHED);
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_APPLICATION));
    }
}

impl Handshake for ClientHandshake<'_> {
    fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error> {
        let has_key = self.announced_key.is_some();
        self.expect = match (mem::replace(&mut self.expect, Expect::Nothing), message.kind) {
            (Expect::Hello(pending), Kind::ServerHello) => {
                self.read_hello(channel, message, *pending)?
            }
            (Expect::Proof(request), Kind::Finished) => {
                self.read_proof(channel, message, request.as_deref())?
            }
            (Expect::Encapsulation, Kind::Encapsulation) => {
                self.read_encapsulation(channel, message)?
            }
            (
                same @ (Expect::KeyOrExtensions(_) | Expect::Certificate { .. }),
                Kind::ServerPublicKey,
            ) => self.read_semi_static_key(message).map(|()| same)?,
            (Expect::KeyOrExtensions(next), Kind::EncryptedExtensions) => {
                self.read_extensions(channel, message).map(|_| Expect::FirstFinished(next))?
            }
            (Expect::FirstFinished(next), Kind::Finished) => {
                self.read_finished(channel, message)?;
                self.finish_last(channel, next);
                return Ok(true);
            }
            (Expect::FullExtensions, Kind::EncryptedExtensions) => {
                let server_type = self.read_extensions(channel, message)?.server_type;
                Expect::Certificate {
                    server_type: server_type.unwrap_or(CredentialType::Chain),
                    request: None,
                }
            }
            (Expect::Certificate { server_type, request: None }, Kind::CertificateRequest)
                if !has_key =>
            {
                self.schedule.record(message.bytes);
                Expect::Certificate {
                    server_type,
                    request: Some(wire::read_request(message.body)?),
                }
            }
            (Expect::Certificate { server_type, request }, Kind::Certificate) => {
                self.read_certificate(channel, message, server_type, request)?
            }
            (Expect::LastFinished, Kind::Finished) => {
                self.read_finished(channel, message)?;
                return Ok(true);
            }
            _ => return Err(Error::OUT_OF_ORDER),
        };
        Ok(false)
    }
}
