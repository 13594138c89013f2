//! A client's choices.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use crate::key_log::KeyLog;
use crate::record::{MAX_INNER_LEN, MIN_RECORD_LIMIT};
use crate::wire::{ClientHello, CredentialType, MAX_CERTIFICATE_LEN};
use crate::{Error, Identity, Kem, Peer, RetryPolicy, Suite, Verify};

/// A client's settings, which any number of connections share.
///
/// A method that starts with `add_` adds to a list. Any other replaces what was set before.
///
/// ```
/// use kemtls_ss::{ClientConfig, Identity, Kem, PrivateKey, Suite};
///
/// # let rng = &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = PrivateKey::generate(Kem::MlKem768, rng);
/// let config = ClientConfig::new()
///     .identity(Identity::new(key).by_key_id())
///     .suites(&[Suite::ChaCha20Poly1305])
///     .add_protocol(b"mqtt");
/// ```
#[must_use]
pub struct ClientConfig {
    pub(super) identity: Option<Identity>,
    pub(crate) verifier: Option<Box<dyn Verify>>,
    pub(super) group: Kem,
    pub(super) server_kems: Vec<Kem>,
    pub(super) suites: Vec<Suite>,
    pub(crate) retry: RetryPolicy,
    pub(super) name: Option<Vec<u8>>,
    pub(super) protocols: Vec<Vec<u8>>,
    pub(super) record_limit: Option<usize>,
    pub(super) max_certificate_len: usize,
    pub(super) chain_padding: usize,
    pub(super) early_data: bool,
    pub(super) write_before_finished: bool,
    pub(super) key_log: KeyLog,
}

impl ClientConfig {
    /// No identity, an ephemeral key of ML-KEM-768, and AES-128-GCM.
    pub fn new() -> Self {
        Self {
            identity: None,
            verifier: None,
            group: Kem::MlKem768,
            server_kems: Kem::ALL.into(),
            suites: vec![Suite::Aes128Gcm],
            retry: RetryPolicy::default(),
            name: None,
            protocols: Vec::new(),
            record_limit: None,
            max_certificate_len: MAX_CERTIFICATE_LEN,
            chain_padding: 8192,
            early_data: false,
            write_before_finished: false,
            key_log: KeyLog::default(),
        }
    }

    /// Who the client is.
    pub fn identity(self, identity: Identity) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// Whom to trust when no key of the server's is known, or its certificate has expired. After a failed
    /// handshake with a known key, only [`Connection::client_afresh`](crate::Connection::client_afresh) turns to this.
    pub fn verifier(self, verifier: impl Verify + 'static) -> Self {
        Self { verifier: Some(Box::new(verifier)), ..self }
    }

    /// The KEM of the ephemeral key.
    pub fn group(self, group: Kem) -> Self {
        Self { group, ..self }
    }

    /// The KEMs that an unknown server's key may have. The default is all.
    pub fn server_kems(self, kems: &[Kem]) -> Self {
        Self {
            server_kems: Kem::ALL.iter().copied().filter(|kem| kems.contains(kem)).collect(),
            ..self
        }
    }

    /// The suites to offer, which must share one hash. Only the first can give a single round trip.
    pub fn suites(self, suites: &[Suite]) -> Self {
        Self { suites: suites.into(), ..self }
    }

    /// What to do when the periods do not match.
    pub fn retry_policy(self, retry: RetryPolicy) -> Self {
        Self { retry, ..self }
    }

    /// Names the server, in the clear, so that it can choose an identity.
    pub fn server_name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Offers an application protocol, in the clear.
    pub fn add_protocol(mut self, name: &[u8]) -> Self {
        self.protocols.push(name.into());
        self
    }

    /// Asks for records of at most so many bytes, from 512 up, and so buffers no more.
    pub fn record_size_limit(self, limit: usize) -> Self {
        Self { record_limit: Some(limit.clamp(MIN_RECORD_LIMIT, MAX_INNER_LEN)), ..self }
    }

    /// Lowers the limit of 32 KiB on the server's certificates.
    pub fn max_certificate_len(self, len: usize) -> Self {
        Self { max_certificate_len: len.min(MAX_CERTIFICATE_LEN), ..self }
    }

    /// Pads the client's chain to a multiple of so many bytes, or its length would tell clients apart. The
    /// default is 8192, and the most 16,384. An odd number is rounded up.
    pub fn chain_padding(self, block: usize) -> Self {
        // A ciphertext's message has an odd length, and a retry must not mistake the chain for one.
        Self { chain_padding: block.clamp(1, 1 << 14).next_multiple_of(2), ..self }
    }

    /// Turns on [`write_early_data`](crate::Connection::write_early_data).
    pub fn early_data(self) -> Self {
        Self { early_data: true, ..self }
    }

    /// In a full handshake, allows writing one round trip before the server's Finished. An active attacker
    /// who later steals the server's key can read that data. If the server asks for the client's key, this
    /// takes [`RetryPolicy::Identify`].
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

    /// What a hello offers to this server, or to one whose key is not known. Its randomness and its
    /// ciphertexts are still to come.
    pub(super) fn hello(
        &self,
        server: Option<&Peer>,
        retry: RetryPolicy,
        key_share: Vec<u8>,
    ) -> ClientHello {
        let wants_raw_key =
            server.is_none() && self.verifier.as_ref().is_some_and(|own| !own.wants_chain());
        // With no identity to protect, a full handshake need not wait for the server's proof.
        let policy =
            if server.is_none() && self.identity.is_none() { RetryPolicy::Identify } else { retry };
        let shown_as = self.identity.as_ref().map(|own| own.shown_as);
        ClientHello {
            random: [0; 32],
            suites: self.suites.iter().copied().map(Some).collect(),
            is_pinned: server.is_some(),
            policy,
            long_term: None,
            semi_static: None,
            group: self.group,
            key_share,
            server_kems: match server {
                Some(server) => vec![server.key.kem()],
                None => self.server_kems.clone(),
            },
            // On either side, a chain is what no extension means.
            client_type: shown_as.filter(|&kind| kind != CredentialType::Chain),
            server_types: wants_raw_key.then(|| vec![CredentialType::RawKey]),
            name: self.name.clone(),
            protocols: self.protocols.clone(),
            record_limit: self.record_limit,
            early_data: false,
        }
    }

    /// Checks the limits of a hello, and returns the first suite, which protects the first flight.
    pub(super) fn validate(&self) -> Result<Suite, Error> {
        let suite = self
            .suites
            .first()
            .filter(|first| self.suites.iter().all(|suite| suite.hash_len() == first.hash_len()));
        let names_fit =
            self.name.iter().chain(&self.protocols).all(|name| (1..=255).contains(&name.len()));
        if !names_fit
            || self.protocols.len() > 16
            || self.server_kems.is_empty()
            || self.suites.len() > Suite::ALL.len()
        {
            return Err(Error::Misuse(
                "a name has 1 to 255 bytes, and a list is neither empty nor over its limit",
            ));
        }
        suite.copied().ok_or(Error::Misuse("the suites must share one hash"))
    }
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("group", &self.group)
            .field("retry", &self.retry)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_padded_chain_has_the_length_of_a_ciphertext() {
        for kem in Kem::ALL {
            let len = crate::wire::encapsulation(&vec![0; kem.ciphertext_len()]).len();
            let block = |block| ClientConfig::new().chain_padding(block).chain_padding;
            assert!((0..=len).all(|asked| !len.is_multiple_of(block(asked))));
        }
    }
}
