//! A server's choices.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use crate::key_log::KeyLog;
use crate::record::{MAX_INNER_LEN, MIN_RECORD_LIMIT};
use crate::wire::{ClientHello, MAX_CERTIFICATE_LEN};
use crate::{Clock, Identity, Kem, SemiStaticKeys, Suite, Time, Verify};

/// Whom a server admits.
pub struct ClientAuth {
    pub(super) verifier: Option<Box<dyn Verify>>,
    pub(super) is_required: bool,
}

/// A server's settings, which any number of connections share.
///
/// A method that starts with `add_` adds to a list. Any other replaces what was set before.
///
/// ```
/// use kemtls_ss::{AllowList, ClientAuth, Identity, Kem, KeyRing, PrivateKey, Schedule, ServerConfig, Time};
///
/// # let rng = &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// # let [new_key, old_key, client] = [(); 3].map(|()| PrivateKey::generate(Kem::MlKem768, rng));
/// let mut ring = KeyRing::new(Kem::MlKem768);
/// ring.rotate(&Schedule::default(), Time::Unix(1_800_000_000), rng);
/// let clients = AllowList::from_iter([client.public_key()]);
/// let config = ServerConfig::new(Identity::new(new_key), ClientAuth::required(clients))
///     .add_identity(Identity::new(old_key))
///     .ring(ring);
/// ```
#[must_use]
pub struct ServerConfig {
    pub(crate) identities: Vec<Identity>,
    rings: Vec<Box<dyn SemiStaticKeys>>,
    pub(super) clients: ClientAuth,
    pub(super) kems: Vec<Kem>,
    pub(super) suites: Vec<Suite>,
    pub(super) protocols: Vec<Vec<u8>>,
    pub(super) record_limit: usize,
    pub(super) max_certificate_len: usize,
    pub(super) write_before_finished: bool,
    pub(super) key_log: KeyLog,
    pub(super) shows_raw_keys: bool,
}

impl ClientAuth {
    /// Only the clients that the verifier trusts. Any other is refused only once it has proved its key, so
    /// that nobody can ask whether someone else's key is trusted.
    ///
    /// That does not hold with early data or [`write_before_finished`](ServerConfig::write_before_finished).
    /// In a list of several KEMs, it holds only for keys of the commonest: the answer to another's id has
    /// another length.
    pub fn required(verifier: impl Verify + 'static) -> Self {
        Self { verifier: Some(Box::new(verifier)), is_required: true }
    }

    /// Those, and clients that show no key. Tell them apart by [`peer`](crate::Connection::peer).
    pub fn optional(verifier: impl Verify + 'static) -> Self {
        Self { is_required: false, ..Self::required(verifier) }
    }

    /// Anyone.
    #[must_use]
    pub fn none() -> Self {
        Self { verifier: None, is_required: false }
    }
}

impl ServerConfig {
    /// Accepts every KEM and suite. Without a [`ring`](Self::ring), no handshake takes under two round trips.
    pub fn new(identity: Identity, clients: ClientAuth) -> Self {
        Self {
            identities: vec![identity],
            rings: Vec::new(),
            clients,
            kems: Kem::ALL.into(),
            suites: Suite::ALL.into(),
            protocols: Vec::new(),
            record_limit: MAX_INNER_LEN,
            max_certificate_len: MAX_CERTIFICATE_LEN,
            write_before_finished: false,
            key_log: KeyLog::default(),
            shows_raw_keys: false,
        }
    }

    /// Also answers the clients that know this key, as while an old one is being retired. A client that
    /// knows none is shown the first that suits it and has a certificate.
    pub fn add_identity(mut self, identity: Identity) -> Self {
        self.identities.push(identity);
        self
    }

    /// Shows a key that has no certificate to clients that know none, and so to anyone who asks.
    pub fn show_raw_keys(self) -> Self {
        Self { shows_raw_keys: true, ..self }
    }

    /// The semi-static keys for all identities of the ring's KEM, in place of any earlier ring of that KEM.
    ///
    /// A [`KeyRing`](crate::KeyRing) that is given here gains no more keys. It erases each at the first
    /// connection or [`tick`](Self::tick) after its end, and is not used without the time of day.
    pub fn ring(mut self, ring: impl SemiStaticKeys + 'static) -> Self {
        self.rings.retain(|earlier| earlier.kem() != ring.kem());
        self.rings.push(Box::new(ring));
        self
    }

    /// The KEMs that a client's ephemeral and long-term keys may have.
    pub fn kems(self, kems: &[Kem]) -> Self {
        Self { kems: Kem::ALL.iter().copied().filter(|kem| kems.contains(kem)).collect(), ..self }
    }

    /// The suites to accept. The client's order decides among them.
    pub fn suites(self, suites: &[Suite]) -> Self {
        Self { suites: suites.into(), ..self }
    }

    /// Accepts an application protocol. The client's order decides among them.
    pub fn add_protocol(mut self, name: &[u8]) -> Self {
        self.protocols.push(name.into());
        self
    }

    /// Asks clients that have a limit of their own for records of at most so many bytes, from 512 up.
    pub fn record_size_limit(self, limit: usize) -> Self {
        Self { record_limit: limit.clamp(MIN_RECORD_LIMIT, MAX_INNER_LEN), ..self }
    }

    /// Lowers the limit of 32 KiB on a client's certificates.
    pub fn max_certificate_len(self, len: usize) -> Self {
        Self { max_certificate_len: len.min(MAX_CERTIFICATE_LEN), ..self }
    }

    /// Allows writing one round trip before the client's Finished, as to answer early data. An active
    /// attacker who later steals the client's key can read that data. An untrusted client is then refused
    /// before it has proved its key, so anyone can ask whether a key is trusted.
    pub fn write_before_finished(self) -> Self {
        Self { write_before_finished: true, ..self }
    }

    /// For debugging: hands each traffic secret to `log`, as a line of an `SSLKEYLOGFILE`.
    ///
    /// # Security
    /// Whoever gets the lines can read and forge those connections, and see their clients' identities.
    #[cfg(feature = "std")]
    pub fn key_log(self, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { key_log: KeyLog::new(log), ..self }
    }

    /// Erases the semi-static keys whose time is over. Each new connection does that too, so call this from a
    /// timer for when none comes. A `RotatingRing` has its own.
    pub fn tick(&self, now: Time) {
        for ring in &self.rings {
            ring.keep_time(now.into());
        }
    }

    /// The rings that may be used at this time.
    pub(super) fn rings_at(&self, now: Clock) -> Vec<&dyn SemiStaticKeys> {
        self.rings.iter().map(|ring| &**ring).filter(|ring| ring.keep_time(now)).collect()
    }

    /// The identities that a hello could mean. They have a KEM that it takes, and the name that it asks for. If
    /// none has that name, those with no names answer, and all do if it asks for none.
    pub(super) fn identities_for(&self, hello: &ClientHello) -> Vec<&Identity> {
        let asked = hello.name.as_deref().unwrap_or_default();
        let has_name = |identity: &Identity| {
            identity.names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(asked))
        };
        let is_named = self.identities.iter().any(has_name);
        let answers = |identity: &&Identity| {
            let by_name = if is_named {
                has_name(identity)
            } else {
                identity.names.is_empty() || hello.name.is_none()
            };
            by_name && hello.server_kems.contains(&identity.public_key().kem())
        };
        self.identities.iter().filter(answers).collect()
    }
}

impl fmt::Debug for ClientAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientAuth").field("is_required", &self.is_required).finish_non_exhaustive()
    }
}

impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerConfig").field("identities", &self.identities).finish_non_exhaustive()
    }
}
