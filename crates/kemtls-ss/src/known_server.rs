//! What a client keeps between connections.

use alloc::vec::Vec;

use tacita_core::codec::{Header, Reader, Writer};

use crate::hashes::sha256;
use crate::wire::{self, ReadTls};
use crate::{Clock, DecodeError, Error, KeyError, Peer, PublicKey, SemiStaticKey, Time, Verify};

const HEADER: Header = Header { kind: 0x70, version: 1 };

/// A server's long-term key and its latest semi-static one, as far as a client knows them. The default
/// knows neither. These are the client's inputs in the paper's Section 3.1.
///
/// It is public, but whoever can change it can pose as the server. Write it atomically.
///
/// ```
/// use kemtls_ss::{Kem, KnownServer, PrivateKey, PublicKey};
///
/// # let server_pub = PrivateKey::from_seed(Kem::MlKem768, &[1; 64])?.public_key().to_spki_pem();
/// let known = KnownServer::pinned(PublicKey::from_spki_pem(&server_pub)?);
/// // After each handshake, store what `Connection::take_known_server` gives.
/// let stored = known.to_bytes();
/// assert_eq!(KnownServer::from_bytes(&stored)?, known);
/// # Ok::<(), kemtls_ss::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KnownServer {
    pub(crate) peer: Option<Peer>,
    pub(crate) semi_static: Option<SemiStaticKey>,
}

impl KnownServer {
    /// No stored form is longer.
    pub const MAX_LEN: usize = 1 << 16;

    /// A server whose long-term key was provisioned.
    #[must_use]
    pub fn pinned(key: PublicKey) -> Self {
        Self { peer: Some(Peer::new(key)), semi_static: None }
    }

    /// Adds a semi-static key that was provisioned too, so that even the first connection can match.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] unless it is of the long-term key's KEM.
    pub fn with_semi_static(self, key: SemiStaticKey) -> Result<Self, Error> {
        if self.key().map(PublicKey::kem) != Some(key.key.kem()) {
            return Err(KeyError::SemiStaticKem.into());
        }
        Ok(Self { semi_static: Some(key), ..self })
    }

    /// The long-term key.
    #[must_use]
    pub fn key(&self) -> Option<&PublicKey> {
        self.peer.as_ref().map(|peer| &peer.key)
    }

    /// The semi-static key.
    #[must_use]
    pub fn semi_static(&self) -> Option<&SemiStaticKey> {
        self.semi_static.as_ref()
    }

    /// The period of the semi-static key. It is a counter, which a client never compares with a clock.
    #[must_use]
    pub fn period(&self) -> Option<u64> {
        self.semi_static.as_ref().map(|key| key.period)
    }

    /// Whether a verifier trusts this server. Ask after loading it, if what is trusted may have changed.
    #[must_use]
    pub fn is_trusted_by(&self, verifier: &dyn Verify, now: impl Into<Clock>) -> bool {
        self.peer.as_ref().is_some_and(|peer| peer.verify_again(verifier, now).is_ok())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// If it is damaged. Go on as at first contact.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (body, checksum) = bytes.split_last_chunk::<32>().ok_or(DecodeError::Truncated)?;
        Reader::exact(body, |reader| {
            reader.header(HEADER)?;
            if sha256(body) != *checksum {
                return Err(DecodeError::InvalidField("checksum").into());
            }
            if reader.is_empty() {
                return Ok(Self::default());
            }
            let key = PublicKey::from_spki_der(reader.string()?)?;
            // All ones stands for a trust that has no end.
            let expires = Some(Time::Unix(reader.u64()?)).filter(|&end| end != Time::MAX);
            let mut chain = Vec::new();
            for _ in 0..reader.count(wire::MAX_CHAIN_ENTRIES)? {
                chain.push(reader.string()?.into());
            }
            let peer = Peer { key, chain, expires };
            let known = Self { peer: Some(peer), semi_static: None };
            match reader.vector::<2>()? {
                [] => Ok(known),
                key => known.with_semi_static(SemiStaticKey::from_body(key)?),
            }
        })
    }

    /// The record, for storage.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new(HEADER);
        if let Some(Peer { key, chain, expires }) = &self.peer {
            let end = expires.unwrap_or(Time::MAX).unix_seconds();
            writer.string(&key.to_spki_der()).u64(end).count(chain.len());
            for certificate in chain {
                writer.string(certificate);
            }
            let announced =
                self.semi_static.as_ref().map(SemiStaticKey::to_body).unwrap_or_default();
            writer.bytes(&wire::length::<2>(announced.len())).bytes(&announced);
        }
        let body = writer.finish();
        [&body[..], &sha256(&body)].concat()
    }

    /// The server, unless its certificate has expired.
    pub(crate) fn peer_at(&self, now: Clock) -> Option<&Peer> {
        self.peer
            .as_ref()
            .filter(|peer| !matches!((now, peer.expires), (Clock::At(now), Some(end)) if now > end))
    }
}
