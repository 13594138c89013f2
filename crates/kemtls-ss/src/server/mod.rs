//! The server's handshake: its reading of the hello, and what all modes share.
//!
//! [`Handshake::handle`] is the state machine. `pinned` has the steps of the paper's Figure 4 (matching time
//! periods) and Figure 5 (unmatching ones), `full` those of plain KEMTLS, and `admission` judges the client.
//! Comments name messages and secrets as the paper and `docs/spec/kemtls.md` do, and `key_schedule` has a table
//! of the stages.
//!
//! The server waits for these in turn, where `*` may be absent:
//!
//! ```text
//! Matching        CH  CKC*  CC  EOED*  CF
//! Retry           CH  (a first flight that it skips)*  CKC*  CC  CF
//! Full            CH  CKC  CC*  CF
//! ```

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
use crate::key_schedule::{KeySchedule, TrafficSecret};
use crate::keys::{Role, Unfinished};
use crate::record::{Incoming, MAX_INNER_LEN};
use crate::suite::SharedSecret;
use crate::wire::{self, ClientHello, EncryptedExtensions, Kind, Message, ServerHello};
use crate::{Alert, Clock, Error, Identity, Mode, Peer, PublicKey, SemiStaticKeys, Suite, labels};

/// So many wire bytes of a first flight that cannot be read are skipped.
const DISCARD_BUDGET: usize = 1 << 16;

/// All that a server keeps until its handshake is over.
pub(crate) struct ServerHandshake<'a> {
    config: &'a ServerConfig,
    now: Clock,
    /// What the session will need, until the hello comes and starts it.
    start: Option<(Coins, Rings<'a>)>,
    session: Option<Box<Session<'a>>>,
    expect: Expect<'a>,
}

/// The rings that may be used at this connection's time.
type Rings<'a> = Vec<&'a dyn SemiStaticKeys>;

/// All that a hello settles.
struct Session<'a> {
    config: &'a ServerConfig,
    now: Clock,
    coins: Coins,
    rings: Rings<'a>,
    hello: ClientHello,
    hello_bytes: Vec<u8>,
    /// `C_e` and `K_e`, for the paper's `pk_e`, until our hello is sent.
    ephemeral: Option<Unfinished>,
    suite: Suite,
    mode: Mode,
    /// Our keys that have the name and the KEM that the hello asks for.
    identities: Vec<&'a Identity>,
    /// What `EncryptedExtensions` will say.
    chosen: EncryptedExtensions,
    /// How many more wire bytes may be skipped, of records that do not open.
    may_discard: usize,
    /// Whether a record of the size of a client's ciphertext has been discarded.
    has_discarded_ciphertext: bool,
    /// The client, if it is trusted. It is not released before its Finished.
    client: Option<Peer>,
    /// Why the client is not trusted. It is not told before its Finished.
    refusal: Option<Error>,
}

/// One of the server's keys, and the schedule that follows if it is the one that the client means. A server
/// with several keys follows a branch for each, until the client's ciphertext tells which is right.
struct Branch<'a> {
    identity: &'a Identity,
    schedule: KeySchedule,
}

/// The next message, and what is kept only until it comes.
enum Expect<'a> {
    /// `ClientHello` (CH).
    Hello,
    /// The paper's `ClientKEMCiphertext` (CKC), with every key of ours that it could be for.
    PinnedEncapsulation(Vec<Branch<'a>>),
    /// `ClientCertificate` (CC), from a client that knows our key.
    PinnedCertificate(Branch<'a>, AfterCertificate),
    /// `EndOfEarlyData` (EOED). With CAHTS, for the Finished that follows, and then the exporter's secret.
    EndOfEarlyData(Branch<'a>, TrafficSecret, TrafficSecret),
    /// The client's Finished (CF), where it comes after ours. With the exporter's secret.
    LastFinished(Branch<'a>, TrafficSecret),
    /// CKC in full KEMTLS, for the key that we showed.
    FullEncapsulation(Branch<'a>),
    /// CC in full KEMTLS, which we asked for.
    FullCertificate(Branch<'a>),
    /// The client's Finished, where it comes before ours.
    FirstFinished(Branch<'a>),
    /// A message is being handled, or the handshake is over.
    Nothing,
}

/// What a matching handshake keeps while it waits for the client's certificate. A retry keeps nothing.
#[derive(Default)]
struct AfterCertificate {
    /// SHTS, which is not used before it is tied to our hello.
    own: Option<TrafficSecret>,
    /// ETS, if the hello says that early data follows.
    early_data: Option<TrafficSecret>,
    /// `K_s`, if the hello had its ciphertext. A retry needs it again, should the certificate not open.
    long_term: Option<SharedSecret>,
}

impl<'a> ServerHandshake<'a> {
    pub(crate) fn start(config: &'a ServerConfig, now: Clock, coins: Coins) -> (Self, Channel) {
        let start = Some((coins, config.rings_at(now)));
        let this = Self { config, now, start, session: None, expect: Expect::Hello };
        (this, Channel::new(config.max_certificate_len))
    }
}

impl Handshake for ServerHandshake<'_> {
    fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error> {
        if let Some((coins, rings)) = self.start.take_if(|_| message.kind == Kind::ClientHello) {
            let session = Session::new(self.config, self.now, coins, rings, channel, message)?;
            self.session = Some(Box::new(session));
        }
        let session = self.session.as_mut().ok_or(Error::OUT_OF_ORDER)?;
        self.expect = match (mem::replace(&mut self.expect, Expect::Nothing), message.kind) {
            (Expect::Hello, _) if session.hello.is_pinned => session.start_pinned(channel)?,
            (Expect::Hello, _) => session.start_full(channel)?,
            (Expect::PinnedEncapsulation(branches), Kind::Encapsulation) => {
                session.read_pinned_encapsulation(channel, message, branches)?
            }
            (Expect::PinnedCertificate(branch, kept), Kind::Certificate) => {
                session.read_pinned_certificate(channel, message, branch, kept)?
            }
            (Expect::EndOfEarlyData(mut branch, next, exporter), Kind::EndOfEarlyData) => {
                Alert::DECODE_ERROR
                    .unless(message.body.is_empty(), "an EndOfEarlyData is not empty")?;
                branch.schedule.add_message(message.bytes);
                channel.incoming.set_key(next);
                Expect::LastFinished(branch, exporter)
            }
            (Expect::LastFinished(mut branch, exporter), Kind::Finished) => {
                branch.read_finished(channel, message)?;
                return session.conclude(channel, exporter);
            }
            (Expect::FullEncapsulation(branch), Kind::Encapsulation) => {
                session.read_full_encapsulation(channel, message, branch)?
            }
            (Expect::FullCertificate(branch), Kind::Certificate) => {
                session.read_full_certificate(channel, message, branch)?
            }
            (Expect::FirstFinished(mut branch), Kind::Finished) => {
                branch.read_finished(channel, message)?;
                let exporter = branch.send_finished(channel);
                return session.conclude(channel, exporter);
            }
            _ => return Err(Error::OUT_OF_ORDER),
        };
        Ok(false)
    }

    fn handle_unopened(&mut self, channel: &mut Channel, wire_len: usize) -> Result<(), Error> {
        let session = self.session.as_mut().ok_or(Incoming::BAD_MAC)?;
        // The periods match, but our key for it is not the client's, as after a restart. The paper has no such
        // case, and it is taken as Figure 5.
        if session.mode == Mode::Matching {
            self.expect = match mem::replace(&mut self.expect, Expect::Nothing) {
                Expect::PinnedEncapsulation(_) => session.retry(channel, None)?,
                Expect::PinnedCertificate(
                    branch,
                    AfterCertificate { long_term: Some(secret), .. },
                ) => session.retry(channel, Some((branch.identity, secret)))?,
                later => later,
            };
        }
        // The rest of a first flight, or early data that was refused, is skipped up to a budget.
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
    /// Reads the hello, and chooses the suite and the application protocol. The mode comes later.
    #[inline(never)]
    fn new(
        config: &'a ServerConfig,
        now: Clock,
        mut coins: Coins,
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

        channel.log_keys(&config.key_log, hello.random);
        channel.outgoing.limit = hello.record_limit.unwrap_or(MAX_INNER_LEN);
        channel.protocol.clone_from(&protocol);
        // We may state a limit only to a client that has stated its own (RFC 8449).
        let record_limit = hello.record_limit.and(Some(config.record_limit));
        let client_type = hello.client_type;
        let ephemeral = PublicKey::received(hello.group, &hello.key_share)?;
        let ephemeral = ephemeral.encapsulate(Role::Ephemeral, &mut coins.draw());
        Ok(Self {
            config,
            now,
            coins,
            rings,
            hello_bytes: message.bytes.into(),
            ephemeral: Some(ephemeral),
            hello,
            suite,
            mode: Mode::Full,
            identities,
            chosen: EncryptedExtensions {
                protocol,
                client_type,
                record_limit,
                ..EncryptedExtensions::default()
            },
            may_discard: 0,
            has_discarded_ciphertext: false,
            client: None,
            refusal: None,
        })
    }

    /// Sends `ServerHello` (SH), which has `C_e`, the nonce and the mode. Returns the message, which is in no
    /// transcript yet, and `K_e`.
    fn send_hello(
        &mut self,
        channel: &mut Channel,
        mode: Mode,
    ) -> Result<(Vec<u8>, SharedSecret), Error> {
        let (ciphertext, secret) = self.ephemeral.take().ok_or(Error::OUT_OF_ORDER)?.finish()?;
        let (random, group) = (self.coins.draw().bytes(), self.hello.group);
        let message =
            ServerHello { random, suite: self.suite, mode, group, ciphertext: &ciphertext }
                .to_message();
        channel.outgoing.queue(&message);
        channel.outgoing.end_flight(1);
        self.mode = mode;
        channel.mode = Some(mode);
        Ok((message, secret))
    }

    /// Sends `ServerPublicKey` (SPK) with the newest semi-static key, if its period is later than `known`. In a
    /// match, this is the paper's time-period transition.
    fn send_semi_static_key(
        &self,
        channel: &mut Channel,
        branch: &mut Branch<'_>,
        known: Option<u64>,
    ) {
        let key = self.ring_for(branch.identity).and_then(|ring| ring.announced_at(self.now));
        if let Some(key) = key.filter(|key| Some(key.period) > known) {
            channel
                .send(&mut branch.schedule, &wire::message(Kind::ServerPublicKey, &key.to_body()));
        }
    }

    fn ring_for(&self, identity: &Identity) -> Option<&'a dyn SemiStaticKeys> {
        self.rings.iter().copied().find(|ring| ring.kem() == identity.public_key().kem())
    }

    /// Ends the handshake, once both Finished messages are through. Only now is an untrusted client refused.
    fn conclude(&mut self, channel: &mut Channel, exporter: TrafficSecret) -> Result<bool, Error> {
        self.ensure_admitted()?;
        channel.incoming.limit = self.chosen.record_limit.unwrap_or(MAX_INNER_LEN);
        channel.peer = self.client.take();
        channel.exporter = Some(exporter);
        Ok(true)
    }
}

impl Branch<'_> {
    /// Takes `ClientKEMCiphertext` (CKC): decapsulates `C_s` with our long-term key, and mixes in `K_s`.
    fn read_encapsulation(&mut self, message: Message<'_>) -> Result<(), Error> {
        let ciphertext = wire::read_encapsulation(message.body, self.identity.public_key().kem())?;
        let secret = self.identity.key.decapsulate(ciphertext)?;
        self.schedule.add_message(message.bytes);
        self.schedule.mix(Some(&secret));
        Ok(())
    }

    /// Sends the server's Finished (SF), its explicit authentication. Returns the exporter's secret.
    fn send_finished(&mut self, channel: &mut Channel) -> TrafficSecret {
        channel.send_finished(&mut self.schedule, labels::SERVER_FINISHED);
        // Stage 7 (SATS) protects the server's data.
        channel.outgoing.set_key(self.schedule.derive(labels::SERVER_APPLICATION));
        self.schedule.derive(labels::EXPORTER_MASTER)
    }

    /// Checks the client's Finished (CF), its explicit authentication.
    fn read_finished(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<(), Error> {
        self.schedule.check_finished(labels::CLIENT_FINISHED, message)?;
        // Stage 8 (CATS) protects the client's data.
        channel.incoming.set_key(self.schedule.derive(labels::CLIENT_APPLICATION));
        Ok(())
    }
}
