//! A connection: bytes in, bytes out.

mod records;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use core::{fmt, mem};

use tacita_core::Secret;
use tacita_core::rand_core::CryptoRng;

use crate::channel::{Channel, Handshake};
use crate::client::ClientHandshake;
use crate::coins::Coins;
use crate::record::{Content, RECORD_OVERHEAD};
use crate::server::ServerHandshake;
use crate::wipe::scrubbed;
use crate::wire::{self, Kind, Reassembly};
use crate::{
    Alert, ClientConfig, Clock, Error, KnownServer, Mode, Peer, RetryPolicy, ServerConfig,
};

/// No more data is taken while so much waits to be sent.
const MAX_PENDING: usize = 1 << 16;
/// A key is replaced before it has sealed so many records. That is under AES-GCM's limit in RFC 8446, Section
/// 5.5.
const RECORDS_PER_KEY: u64 = if cfg!(test) { 8 } else { 1 << 24 };

/// The levels of an alert.
const WARNING: u8 = 1;
const FATAL: u8 = 2;

/// One side of a connection. It borrows its configuration until the handshake is over.
///
/// Send [`outgoing`](Self::outgoing) to the peer, and give the peer's bytes to [`receive`](Self::receive).
/// After an error in those it stays failed, with its keys wiped and perhaps a last alert to send.
///
/// ```
/// use kemtls_ss::{ClientAuth, ClientConfig, Connection, Identity, Kem, KnownServer, PrivateKey};
/// use kemtls_ss::{ServerConfig, Time};
///
/// let (now, rng) = (Time::Unix(1_800_000_000), &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng));
/// let key = PrivateKey::generate(Kem::MlKem768, rng);
/// let (client_config, known) = (ClientConfig::new(), KnownServer::pinned(key.public_key().clone()));
/// let server_config = ServerConfig::new(Identity::new(key), ClientAuth::none());
///
/// let mut client = Connection::client(&client_config, &known, now, rng)?;
/// let mut server = Connection::server(&server_config, now, rng);
/// while !server.is_established() {
///     client.consume_outgoing(server.receive(client.outgoing())?);
///     server.consume_outgoing(client.receive(server.outgoing())?);
/// }
/// server.write(b"welcome")?;
/// server.consume_outgoing(client.receive(server.outgoing())?);
/// assert_eq!(client.readable(), b"welcome");
/// # Ok::<(), kemtls_ss::Error>(())
/// ```
pub struct Connection<'a> {
    handshake: Option<Box<dyn Handshake + 'a>>,
    state: Box<State>,
}

/// All that outlives the handshake, and so borrows nothing.
struct State {
    channel: Channel,
    reassembly: Reassembly,
    /// The part of the last record that has not been read.
    unread: Range<usize>,
    early_data: Secret<Vec<u8>>,
    is_client: bool,
    /// Once set, every call returns it.
    failure: Option<Error>,
    read_end: End,
    write_end: End,
    /// These two count what a peer could otherwise send without end, to no effect.
    empty_records: u8,
    cancellations: u8,
}

/// The state of one direction.
#[derive(PartialEq)]
enum End {
    Open,
    /// The peer asked for a new key, which must come before more data.
    OwesUpdate,
    Closed,
}

impl<'a> Connection<'a> {
    /// Starts as a client, at the [`Time`](crate::Time) `now`. Its first flight is then ready to be sent.
    ///
    /// # Errors
    /// [`Error::Misuse`] if the configuration is invalid, or nothing says which server to trust.
    pub fn client(
        config: &'a ClientConfig,
        server: &KnownServer,
        now: impl Into<Clock>,
        mut rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        Self::start_client(config, server, config.retry, now.into(), &mut rng)
    }

    /// Starts as a client whose known key the server has refused, as it does once that key has been replaced. The
    /// verifier judges whatever the server shows.
    ///
    /// Anyone can forge a refusal. So this takes the [anonymous](RetryPolicy::Anonymous) flights under either policy,
    /// and you should keep what you know until [`take_known_server`](Self::take_known_server) gives more.
    ///
    /// # Errors
    /// [`Error::Misuse`] if the configuration is invalid, or has no verifier.
    pub fn client_afresh(
        config: &'a ClientConfig,
        now: impl Into<Clock>,
        mut rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        Self::start_client(
            config,
            &KnownServer::default(),
            RetryPolicy::Anonymous,
            now.into(),
            &mut rng,
        )
    }

    /// Starts as a server, at the [`Time`](crate::Time) `now`.
    pub fn server(
        config: &'a ServerConfig,
        now: impl Into<Clock>,
        mut rng: &mut (impl CryptoRng + ?Sized),
    ) -> Self {
        Self::start_server(config, now.into(), &mut rng)
    }

    /// The bytes that wait to be sent. They can go in pieces of any size.
    #[must_use]
    pub fn outgoing(&self) -> &[u8] {
        self.state.channel.outgoing.pending()
    }

    /// Notes that so many of them have been sent.
    pub fn consume_outgoing(&mut self, len: usize) {
        self.state.channel.outgoing.consume(len);
    }

    /// Takes bytes from the peer, in pieces of any size, and returns how many it took. It stops while
    /// anything is [`readable`](Self::readable), so offer the rest again after reading.
    ///
    /// # Errors
    /// If the peer is refused, breaks the protocol or sends an alert.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        self.ensure_alive()?;
        let mut rest = bytes;
        self.take_records(&mut rest).map_err(|error| self.fail(error))?;
        Ok(bytes.len() - rest.len())
    }

    /// Notes that the peer's bytes have ended.
    ///
    /// # Errors
    /// [`Error::Truncated`] unless the peer closed its side first.
    pub fn receive_end(&mut self) -> Result<(), Error> {
        self.ensure_alive()?;
        if self.is_peer_closed() { Ok(()) } else { Err(self.fail(Error::Truncated)) }
    }

    /// Data from the peer, where it was decrypted.
    #[must_use]
    pub fn readable(&self) -> &[u8] {
        self.state.channel.incoming.body().get(self.state.unread.clone()).unwrap_or_default()
    }

    /// Notes that so many bytes of it have been read.
    pub fn consume_readable(&mut self, len: usize) {
        self.state.unread.start += len.min(self.state.unread.len());
    }

    /// Protects data, and returns how much it took. It takes none while 64 KiB wait to be sent.
    ///
    /// # Errors
    /// [`Error::Misuse`] unless it [`can_write`](Self::can_write).
    pub fn write(&mut self, data: &[u8]) -> Result<usize, Error> {
        self.ensure_alive()?;
        if !self.can_write() {
            return Err(Error::Misuse("the handshake is not over, or this side is closed"));
        }
        self.state.channel.outgoing.reserve(data.len().min(MAX_PENDING));
        let mut taken = 0;
        for part in data.chunks(self.state.channel.outgoing.room()) {
            // The last records under a key are kept for the `KeyUpdate`, or an alert.
            let is_worn = self.state.channel.outgoing.records_under_key() + 2 >= RECORDS_PER_KEY;
            if self.outgoing().len() >= MAX_PENDING || (is_worn && !self.is_established()) {
                break;
            }
            if is_worn || self.state.write_end == End::OwesUpdate {
                self.update_keys(false)?;
            }
            self.state.channel.outgoing.write(Content::Data, part, 0);
            taken += part.len();
        }
        Ok(taken)
    }

    /// For a client, until the server answers: protects early data, and returns how much it took. That is
    /// none unless both sides have turned it on and the client has a semi-static key.
    ///
    /// # Security
    /// Early data can be replayed, and the server cannot tell who sent it until the handshake is over. Send
    /// only requests that are public and do no harm twice. If it is refused, it is not sent again.
    pub fn write_early_data(&mut self, data: &[u8]) -> usize {
        let State { channel, is_client: true, failure: None, write_end: End::Open, .. } =
            &mut *self.state
        else {
            return 0;
        };
        let len = data.len().min(channel.early_room.saturating_sub(RECORD_OVERHEAD));
        if len > 0 {
            channel.outgoing.write(Content::Data, data.split_at(len).0, 0);
            channel.early_room -= len + RECORD_OVERHEAD;
        }
        len
    }

    /// For a server: the early data that has come so far. Until it [is established](Self::is_established),
    /// anyone may have sent that, or replayed it to another node.
    pub fn take_early_data(&mut self) -> Secret<Vec<u8>> {
        mem::take(&mut self.state.early_data)
    }

    /// Whether the server accepted early data. A client knows once it is established.
    #[must_use]
    pub fn is_early_data_accepted(&self) -> bool {
        self.state.channel.early_data_accepted
    }

    /// Moves on to a new key for writing, and perhaps asks the peer to. That also happens by itself. It
    /// adds no fresh secret, so it does not recover from a compromise.
    ///
    /// # Errors
    /// [`Error::Misuse`] unless it is established and open.
    pub fn update_keys(&mut self, ask_peer: bool) -> Result<(), Error> {
        if !(self.is_established() && self.can_write()) {
            return Err(Error::Misuse("keys change only on an established, open connection"));
        }
        self.state.channel.outgoing.queue(&wire::message(Kind::KeyUpdate, &[ask_peer.into()]));
        scrubbed(|| self.state.channel.outgoing.update_key());
        self.state.write_end = End::Open;
        Ok(())
    }

    /// Ends this direction, with `close_notify`. The other stays open, unless the handshake was not over.
    pub fn close(&mut self) {
        if self.can_write() && self.is_established() {
            self.state.channel.outgoing.write(Content::Alert, &[WARNING, Alert::CLOSE_NOTIFY.0], 0);
            self.state.channel.outgoing.forget_key();
            self.state.write_end = End::Closed;
        } else if self.handshake.is_some() {
            self.fail(
                Alert::CLOSE_NOTIFY.because("the connection was closed during its handshake"),
            );
        }
    }

    /// Ends the connection with `internal_error`, so that the peer does not take its data for whole.
    pub fn abort(&mut self) {
        if self.state.failure.is_none() {
            self.fail(Alert::INTERNAL_ERROR.because("the connection was aborted"));
        }
    }

    /// Whether the peer's Finished has been verified, and nothing has failed since.
    #[must_use]
    pub fn is_established(&self) -> bool {
        self.handshake.is_none() && self.state.failure.is_none()
    }

    /// Whether [`write`](Self::write) may be called.
    #[must_use]
    pub fn can_write(&self) -> bool {
        self.state.write_end != End::Closed
            && (self.is_established() || self.state.channel.may_write_early)
    }

    /// Whether the peer has closed its direction, so that all of its data has come.
    #[must_use]
    pub fn is_peer_closed(&self) -> bool {
        self.state.read_end == End::Closed
    }

    /// Which handshake is running, or ran.
    #[must_use]
    pub fn mode(&self) -> Option<Mode> {
        self.state.channel.mode
    }

    /// The peer, once it has proved who it is. A server has none for a client that it did not authenticate.
    #[must_use]
    pub fn peer(&self) -> Option<&Peer> {
        self.state.channel.peer.as_ref()
    }

    /// The application protocol that ALPN chose.
    #[must_use]
    pub fn protocol(&self) -> Option<&[u8]> {
        self.state.channel.protocol.as_deref()
    }

    /// For a client: what to keep of the server from now on, if the handshake changed that.
    pub fn take_known_server(&mut self) -> Option<KnownServer> {
        self.state.channel.known_server.take()
    }

    /// Derives a secret that only the peer shares, as RFC 8446 does.
    ///
    /// # Errors
    /// [`Error::Misuse`] unless it is established, or for a label over 249 bytes or an output over 8160.
    pub fn export(
        &self,
        label: &[u8],
        context: &[u8],
        len: usize,
    ) -> Result<Secret<Vec<u8>>, Error> {
        let exporter = self.state.channel.exporter.as_ref().filter(|_| self.is_established());
        let exporter = exporter.ok_or(Error::Misuse("the connection is not established"))?;
        scrubbed(|| exporter.export(label, context, len))
    }

    /// Frees each buffer that holds nothing, and wipes the data that has been read. Call it before a long wait.
    pub fn release_buffers(&mut self) {
        if self.state.unread.is_empty() {
            self.state.channel.incoming.release();
        }
        self.release_outgoing();
    }

    pub(crate) fn release_outgoing(&mut self) {
        self.state.channel.outgoing.release();
    }

    /// Lets go of the configuration.
    ///
    /// # Errors
    /// Returns itself if the handshake is still running.
    pub fn detach(self) -> Result<Connection<'static>, Self> {
        if self.handshake.is_some() {
            Err(self)
        } else {
            Ok(Connection { handshake: None, state: self.state })
        }
    }

    // These two are not generic, so that the handshake is compiled here and not again in each caller.
    fn start_client(
        config: &'a ClientConfig,
        server: &KnownServer,
        retry: RetryPolicy,
        now: Clock,
        rng: &mut dyn CryptoRng,
    ) -> Result<Self, Error> {
        let (handshake, channel) =
            scrubbed(|| ClientHandshake::start(config, server, retry, now, Coins::new(rng)))?;
        Ok(Self::new(Some(Box::new(handshake)), channel, true))
    }

    fn start_server(config: &'a ServerConfig, now: Clock, rng: &mut dyn CryptoRng) -> Self {
        let (handshake, channel) =
            ServerHandshake::start(config, now, scrubbed(|| Coins::new(rng)));
        Self::new(Some(Box::new(handshake)), channel, false)
    }

    pub(crate) fn new(
        handshake: Option<Box<dyn Handshake + 'a>>,
        channel: Channel,
        is_client: bool,
    ) -> Self {
        let state = State {
            channel,
            reassembly: Reassembly::default(),
            unread: 0..0,
            early_data: Secret::default(),
            is_client,
            failure: None,
            read_end: End::Open,
            write_end: End::Open,
            empty_records: 0,
            cancellations: 0,
        };
        Self { handshake, state: Box::new(state) }
    }

    fn ensure_alive(&self) -> Result<(), Error> {
        self.state.failure.map_or(Ok(()), Err)
    }

    /// Queues any alert, wipes the keys, and stays failed. Returns the error for the caller.
    fn fail(&mut self, error: Error) -> Error {
        let State { channel, write_end, failure, .. } = &mut *self.state;
        channel.outgoing.end_flight(1);
        if let Some(mut alert) = error.alert().filter(|_| *write_end != End::Closed) {
            // In the clear, every failure of a credential looks the same.
            if !channel.outgoing.has_key()
                && [Alert::BAD_CERTIFICATE, Alert::CERTIFICATE_REQUIRED].contains(&alert)
            {
                alert = Alert::HANDSHAKE_FAILURE;
            }
            let level = if alert == Alert::CLOSE_NOTIFY { WARNING } else { FATAL };
            channel.outgoing.write(Content::Alert, &[level, alert.0], 0);
        }
        // The peer hears only what a trusted one would have. Our own caller gets the real cause.
        let error =
            self.handshake.as_ref().and_then(|handshake| handshake.refusal()).unwrap_or(error);
        channel.outgoing.forget_key();
        channel.incoming.forget_keys();
        channel.exporter = None;
        self.handshake = None;
        *write_end = End::Closed;
        *failure = Some(error);
        error
    }
}

impl fmt::Debug for Connection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Connection");
        fields
            .field("mode", &self.mode())
            .field("is_established", &self.is_established())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key_schedule::KeySchedule;
    use crate::{Suite, labels};

    /// An established connection that reads and writes under one key. A real handshake would add nothing here,
    /// and this binary would have to compile all of it.
    fn established() -> Connection<'static> {
        let mut schedule = KeySchedule::new(Suite::Aes128Gcm, None, b"hello");
        schedule.mix(None);
        let mut channel = Channel::new(0);
        channel.incoming.set_key(schedule.derive(labels::CLIENT_APPLICATION));
        channel.outgoing.set_key(schedule.derive(labels::CLIENT_APPLICATION));
        Connection::new(None, channel, true)
    }

    #[test]
    fn a_key_is_replaced_before_it_wears_out() {
        let (mut near, mut far) = (established(), established());
        for byte in 0..50 {
            near.write(&[byte]).unwrap();
            assert!(near.state.channel.outgoing.records_under_key() < RECORDS_PER_KEY);
            near.consume_outgoing(far.receive(near.outgoing()).unwrap());
            assert_eq!(far.readable(), [byte]);
            far.consume_readable(1);
        }
    }
}
