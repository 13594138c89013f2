//! The client's handshake: its hello, and what all modes share.
//!
//! [`ClientHandshake::start`] sends the first flight, and [`Handshake::handle`] is the state machine for each
//! message after it. `pinned` has the steps of the paper's Figure 4 (matching time periods) and Figure 5
//! (unmatching ones), and `full` those of plain KEMTLS. Comments name messages and secrets as the paper and
//! `docs/spec/kemtls.md` do, and `key_schedule` has a table of the stages.
//!
//! The client waits for these in turn, where `*` may be absent:
//!
//! ```text
//! Matching        SH  SKC*  SPK*  EE  SF
//! Retry           SH  SV*  SKC*  SPK*  EE  SF
//! Full            SH  EE  CR*  SPK*  SCert  SV*  SKC*  SF
//! ```

mod config;
mod full;
mod pinned;

use alloc::boxed::Box;

use alloc::vec::Vec;
use core::mem;

pub use self::config::ClientConfig;
use crate::channel::{Channel, Handshake};
use crate::coins::Coins;
use crate::key_schedule::{KeySchedule, TrafficSecret, key_check};
use crate::keys::{Role, SecretHalf, Unfinished};
use crate::record::MAX_INNER_LEN;
use crate::suite::SharedSecret;
use crate::wire::{
    self, ClientHello, CredentialType, EncryptedExtensions, Kind, Message, ServerHello,
};
use crate::{
    Alert, Clock, Error, Identity, Kem, KnownServer, Mode, Peer, RetryPolicy, SemiStaticKey, labels,
};

/// All that a client keeps until its handshake is over.
pub(crate) struct ClientHandshake<'a> {
    config: &'a ClientConfig,
    now: Clock,
    coins: Coins,
    hello: ClientHello,
    schedule: KeySchedule,
    expect: Expect,
    /// Known from the start, or verified on the way.
    server: Option<Peer>,
    /// The semi-static key that the first flight went under.
    stored_key: Option<SemiStaticKey>,
    /// The one that the server has announced. It is not trusted before the server's Finished: the paper's
    /// Section 3.1 shows how a forged one would give away the client's identity.
    announced_key: Option<SemiStaticKey>,
}

/// The next message, and what is kept only until it comes.
enum Expect {
    /// `ServerHello` (SH), which says which mode runs.
    Hello(Box<Pending>),
    /// The server's proof of its key (SV). In full KEMTLS, with the KEMs that it accepts of ours.
    Proof(Option<Vec<Kem>>),
    /// `ServerKEMCiphertext` (SKC), the ciphertext for our own key.
    Encapsulation,
    /// `EncryptedExtensions` (EE), perhaps after `ServerPublicKey` (SPK). With CAHTS, if we still write under
    /// the key of early data.
    KeyOrExtensions(Option<TrafficSecret>),
    /// The server's Finished (SF), where it comes before ours. With CAHTS, as above.
    FirstFinished(Option<TrafficSecret>),
    /// `EncryptedExtensions` in full KEMTLS, where it comes straight after the hello.
    FullExtensions,
    /// The server's certificate, perhaps after a request for ours and then a semi-static key.
    Certificate {
        server_type: CredentialType,
        /// The KEMs that the server accepts, if it has asked for our key.
        request: Option<Vec<Kem>>,
    },
    /// The server's Finished, where it comes after ours.
    LastFinished,
    /// A message is being handled, or the handshake is over.
    Nothing,
}

/// What the client keeps from its hello until the server's.
struct Pending {
    /// The paper's `sk_e`.
    ephemeral: SecretHalf,
    /// `K_s`, if the hello had the ciphertext for the server's long-term key.
    long_term: Option<SharedSecret>,
    /// `None` if there was no semi-static key to send one under.
    first_flight: Option<FirstFlight>,
}

/// Where the first flight has left the keys. It counts only if the server could read that flight.
struct FirstFlight {
    schedule: KeySchedule,
    /// SHTS.
    for_server: TrafficSecret,
}

impl<'a> ClientHandshake<'a> {
    /// Sends `ClientHello` (CH), and with a semi-static key the rest of the first flight of Figure 4.
    #[inline(never)]
    pub(crate) fn start(
        config: &'a ClientConfig,
        known: &KnownServer,
        retry: RetryPolicy,
        now: Clock,
        mut coins: Coins,
    ) -> Result<(Self, Channel), Error> {
        let suite = config.validate()?;
        let revoker = config.verifier.as_deref().filter(|verifier| verifier.revokes());
        let server =
            known.peer_at(now).filter(|_| revoker.is_none_or(|it| known.is_trusted_by(it, now)));
        if server.is_none() && config.verifier.is_none() {
            return Err(Error::Misuse("no key of the server's is known, and there is no verifier"));
        }
        // A semi-static key is trusted no longer than the long-term key that vouched for it.
        let stored_key = server.and(known.semi_static.clone());

        // The ephemeral key pair (pk_e, sk_e).
        let mut prg = coins.draw();
        let mut ephemeral = SecretHalf::new(config.group, &config.group.draw_seed(&mut prg));
        // The paper's `SemiStaticKEMCiphertext` (SSKC), which here is an extension of the hello.
        let mut to_period =
            stored_key.as_ref().map(|it| it.key.encapsulate(Role::Static, &mut prg));
        // In the anonymous flights C_s goes in the hello too, so that a server which cannot read the rest can
        // still prove its key at once.
        let mut to_server = (server.filter(|_| retry == RetryPolicy::Anonymous))
            .map(|server| server.key.encapsulate(Role::Static, &mut coins.draw()));
        Unfinished::advance(
            [to_period.as_mut(), to_server.as_mut()],
            ephemeral.curve.as_deref_mut(),
        );

        let mut hello = config.hello(server, retry, ephemeral.public_bytes());
        let (mut period_secret, mut early_room) = (None, 0);
        if let Some((stored, unfinished)) = stored_key.as_ref().zip(to_period) {
            let (ciphertext, secret) = unfinished.finish()?;
            hello.semi_static = Some((stored.period, ciphertext));
            period_secret = Some(secret);
            early_room = if config.early_data { stored.max_early_data } else { 0 };
        }
        hello.early_data = early_room > 0;
        // The paper's nonce n_c.
        hello.random = prg.bytes();

        let mut long_term = None;
        if let Some((Peer { key, .. }, unfinished)) = server.zip(to_server) {
            let (ciphertext, secret) = unfinished.finish()?;
            hello.long_term = Some((ciphertext, key_check(suite, key, &secret, &hello)));
            long_term = Some(secret);
        }

        let message = hello.to_message();
        // From here only its choices are looked at, and a device has little room.
        (hello.key_share, hello.semi_static, hello.long_term) = (Vec::new(), None, None);
        let schedule = KeySchedule::new(suite, server.map(|server| &server.key), &message);
        let mut channel = Channel::new(config.max_certificate_len);
        channel.log_keys(&config.key_log, hello.random);
        channel.incoming.limit = config.record_limit.unwrap_or(MAX_INNER_LEN);
        channel.early_room = early_room as usize;
        channel.outgoing.queue(&message);
        drop(message);
        let mut this = Self {
            config,
            now,
            coins,
            hello,
            schedule,
            expect: Expect::Nothing,
            server: server.cloned(),
            stored_key,
            announced_key: None,
        };
        let mut first_flight = None;
        if let Some(secret) = period_secret {
            // If the server cannot read this flight, its keys are the rejected stages 1' to 4' of Figure 5, and
            // it stays out of the transcript. So its schedule is set aside until the server answers.
            let after_hello = this.schedule.clone();
            let for_server = this.send_flight(&mut channel, &secret, long_term.as_ref())?;
            let schedule = mem::replace(&mut this.schedule, after_hello);
            first_flight = Some(FirstFlight { schedule, for_server });
        }
        channel.outgoing.end_flight(1);
        this.expect = Expect::Hello(Box::new(Pending { ephemeral, long_term, first_flight }));
        Ok((this, channel))
    }

    /// Takes `ServerHello`: decapsulates `C_e`, and goes on in the mode that the server chose.
    #[inline(never)]
    fn read_hello(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        Pending { ephemeral, long_term, first_flight }: Pending,
    ) -> Result<Expect, Error> {
        let ServerHello { suite, mode, group, ciphertext, .. } = ServerHello::read(message.body)?;
        // Anyone can forge this message, so it must not talk a client out of a key that it knows.
        let fits = match mode {
            Mode::Matching => first_flight.is_some() && suite == self.schedule.suite,
            Mode::Retry => self.hello.is_pinned,
            Mode::Full => !self.hello.is_pinned,
        };
        let was_offered =
            fits && group == self.hello.group && self.hello.suites.contains(&Some(suite));
        Alert::ILLEGAL_PARAMETER.unless(was_offered, "the server chose what was not offered")?;
        let ephemeral_secret = ephemeral.decapsulate(Role::Ephemeral, ciphertext)?.into_secret()?;
        channel.mode = Some(mode);
        // Early data ends when the server answers.
        channel.early_room = 0;
        // All the suites that were offered have one hash, so the transcript stands.
        self.schedule.suite = suite;

        if let Some(flight) = first_flight.filter(|_| mode == Mode::Matching) {
            // Figure 4: the first flight stands, and K_e gives IMS.
            self.schedule = flight.schedule;
            self.schedule.add_message(message.bytes);
            let bound = self.schedule.bind(&flight.for_server);
            self.schedule.mix(Some(&ephemeral_secret));
            return Ok(self.await_encapsulation(channel, Some(bound)));
        }
        self.schedule.add_message(message.bytes);
        if mode == Mode::Full {
            return Ok(self.start_full(channel, &ephemeral_secret));
        }
        if let Some(long_term) = long_term {
            return Ok(self.await_proof(channel, &ephemeral_secret, &long_term));
        }
        // Figure 5: the flight is sent anew, with K_e in the place of K_t.
        let for_server = self.send_flight(channel, &ephemeral_secret, None)?;
        Ok(self.await_encapsulation(channel, Some(for_server)))
    }

    /// Takes the server's proof (SV), and only then shows who we are.
    ///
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

    /// Sends `ClientKEMCiphertext` (CKC), which has `C_s`, and mixes in `K_s`. Only the holder of the server's
    /// long-term key can follow from here, which is the server's implicit authentication.
    fn send_encapsulation(&mut self, channel: &mut Channel) -> Result<(), Error> {
        let server = self.server.as_ref().ok_or(Error::OUT_OF_ORDER)?;
        let (ciphertext, secret) =
            server.key.encapsulate(Role::Static, &mut self.coins.draw()).finish()?;
        channel.send(&mut self.schedule, &wire::encapsulation(&ciphertext));
        self.schedule.mix(Some(&secret));
        Ok(())
    }

    /// Sends `ClientCertificate` (CC), which is empty if the client has no identity.
    fn send_credential(&mut self, channel: &mut Channel) {
        let Some(identity) = self.identity() else {
            return channel.send(&mut self.schedule, &wire::certificate(&[]));
        };
        channel.send(&mut self.schedule, &identity.message(identity.shown_as));
        if identity.shown_as == CredentialType::Chain {
            // A chain's length would tell clients apart. A raw key or an id has its KEM's length.
            channel.outgoing.end_flight(self.config.chain_padding);
        }
    }

    /// Takes `ServerKEMCiphertext` (SKC), which has `C_c`. Mixing in `K_c` gives MS, and is the client's
    /// implicit authentication.
    #[inline(never)]
    fn read_encapsulation(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
    ) -> Result<Expect, Error> {
        let Identity { key, shown_as, .. } = self.identity().ok_or(Error::OUT_OF_ORDER)?;
        let ciphertext = match wire::read_encapsulation(message.body, key.public_key().kem()) {
            // A server answers an id that it does not know in the KEM that most of its clients have.
            Err(Error::Protocol(Alert::ILLEGAL_PARAMETER, _))
                if *shown_as == CredentialType::KeyId =>
            {
                Err(Alert::DECRYPT_ERROR.because("the server answers for another key than ours"))
            }
            other => other,
        };
        let secret = key.decapsulate(ciphertext?)?;
        self.schedule.add_message(message.bytes);
        self.schedule.mix(Some(&secret));
        Ok(if self.hello.is_pinned {
            self.await_extensions(channel)
        } else {
            self.finish_full(channel)
        })
    }

    /// Takes `EncryptedExtensions` (EE).
    fn read_extensions(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
    ) -> Result<EncryptedExtensions, Error> {
        let chosen = EncryptedExtensions::read(message.body)?;
        self.hello.check(&chosen)?;
        let is_possible = !chosen.early_data || channel.mode == Some(Mode::Matching);
        Alert::ILLEGAL_PARAMETER
            .unless(is_possible, "the server accepts early data that it cannot have read")?;
        self.schedule.add_message(message.bytes);
        channel.outgoing.limit = chosen.record_limit.unwrap_or(MAX_INNER_LEN);
        channel.protocol.clone_from(&chosen.protocol);
        channel.early_data_accepted = chosen.early_data;
        Ok(chosen)
    }

    /// Takes `ServerPublicKey` (SPK), of which there is at most one.
    fn read_semi_static_key(&mut self, message: Message<'_>) -> Result<(), Error> {
        self.schedule.add_message(message.bytes);
        let earlier = self.announced_key.replace(SemiStaticKey::from_body(message.body)?);
        earlier.map_or(Ok(()), |_| Err(Error::OUT_OF_ORDER))
    }

    /// Checks the server's Finished (SF), its explicit authentication. Only then is anything that it said
    /// released.
    fn read_finished(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<(), Error> {
        self.schedule.check_finished(labels::SERVER_FINISHED, message)?;
        // Stage 7 (SATS) protects the server's data.
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_APPLICATION));
        channel.exporter = Some(self.schedule.derive(labels::EXPORTER_MASTER));

        let stored = self.stored_key.take();
        let mut known = KnownServer { peer: self.server.clone(), semi_static: None };
        if let Some(key) = self.announced_key.take() {
            let illegal = Alert::ILLEGAL_PARAMETER
                .because("the semi-static key is of another KEM than the server's");
            known = known.with_semi_static(key).or(Err(illegal))?;
        }
        let is_news = match channel.mode {
            // The paper's time-period transition: the next key replaces the one that we used.
            Some(Mode::Matching) => known.period() > stored.map(|key| key.period),
            // Even for an earlier period, since the server may have been reset.
            Some(Mode::Retry) => known.semi_static != stored,
            _ => true,
        };
        channel.known_server = is_news.then_some(known);
        channel.peer = self.server.take();
        Ok(())
    }

    /// Ends any early data, and answers the server's Finished with ours. `authenticated` is CAHTS, if that is
    /// not yet our key.
    fn finish_last(&mut self, channel: &mut Channel, authenticated: Option<TrafficSecret>) {
        if channel.early_data_accepted {
            channel.send(&mut self.schedule, &wire::message(Kind::EndOfEarlyData, &[]));
        }
        if let Some(authenticated) = authenticated {
            channel.outgoing.set_key(authenticated);
        }
        self.send_finished(channel);
    }

    /// Sends the client's Finished (CF), its explicit authentication.
    fn send_finished(&mut self, channel: &mut Channel) {
        channel.send_finished(&mut self.schedule, labels::CLIENT_FINISHED);
        // Stage 8 (CATS) protects the client's data.
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_APPLICATION));
    }
}

impl Handshake for ClientHandshake<'_> {
    fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error> {
        // A request for our certificate may not follow a semi-static key.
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
                self.schedule.add_message(message.bytes);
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
