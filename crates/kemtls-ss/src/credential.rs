//! What a side shows to say who it is, and what the other makes of it.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::Buffer;

use crate::wire::{self, CredentialType};
use crate::{Alert, Decapsulate, Error, PublicKey};

/// The time that certificates are checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Time {
    /// Seconds since 1970.
    Unix(u64),
    /// For a device with no clock. An expired certificate then passes, however long ago its key was lost.
    SkipDateChecks,
}

/// A long-term key, and how it is shown.
pub struct Identity {
    pub(crate) key: Box<dyn Decapsulate>,
    /// Its `SubjectPublicKeyInfo`, as a Certificate message.
    raw: Buffer,
    pub(crate) shown_as: CredentialType,
    pub(crate) chain: Vec<Vec<u8>>,
    pub(crate) names: Vec<String>,
}

/// What a peer has shown. It has not yet proved that it holds the key.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Credential<'a> {
    /// A `SubjectPublicKeyInfo`.
    RawKey(&'a [u8]),
    /// A [`PublicKey::id`]. Only clients send one.
    KeyId(&'a [u8; 32]),
    /// From one to four certificates, the peer's own first.
    Chain(&'a [&'a [u8]]),
}

/// Decides which peers are trusted.
pub trait Verify: Send + Sync {
    /// The peer that a credential stands for.
    ///
    /// # Errors
    /// [`Error::Refused`] if it is not trusted.
    fn verify(&self, credential: Credential<'_>, now: Time) -> Result<Peer, Error>;

    /// For a verifier that looks ids up: a key that [nobody owns](PublicKey::unowned), of the KEM that most
    /// clients have. A server answers an unknown id as if it were this key's. Without one, it takes the KEM of
    /// its own key.
    fn stand_in(&self) -> Option<PublicKey> {
        None
    }

    /// Whether a client should ask its server for a chain, and not for a raw key.
    fn wants_chain(&self) -> bool {
        false
    }
}

/// A trusted peer.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Peer {
    /// Its long-term key.
    pub key: PublicKey,
    /// Its certificates, if it has any.
    pub chain: Vec<Vec<u8>>,
    /// The last second at which it is trusted, if there is one.
    pub expires: Option<u64>,
}

impl Identity {
    /// Shows the key as it is.
    pub fn new(key: impl Decapsulate + 'static) -> Self {
        Self {
            raw: wire::certificate(&[key.public_key().to_spki_der()]).into(),
            key: Box::new(key),
            shown_as: CredentialType::RawKey,
            chain: Vec::new(),
            names: Vec::new(),
        }
    }

    /// For a client: shows only the key's id, which the server must look up.
    #[must_use]
    pub fn by_key_id(self) -> Self {
        Self { shown_as: CredentialType::KeyId, ..self }
    }

    /// Shows certificates in DER, the key's own first.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if that is for another key, or there are over four or over 32 KiB.
    pub fn with_chain(self, chain: Vec<Vec<u8>>) -> Result<Self, Error> {
        let len: usize = chain.iter().map(|certificate| certificate.len() + 5).sum();
        if chain.len() > wire::MAX_CHAIN_ENTRIES || len + 4 > wire::MAX_CERTIFICATE_LEN {
            return Err(Error::InvalidKey("a chain has at most four certificates and 32 KiB"));
        }
        if PublicKey::from_certificate_unchecked(chain.first().map_or(&[], |leaf| leaf))?
            != *self.public_key()
        {
            return Err(Error::InvalidKey("the certificate is for another key"));
        }
        Ok(Self { shown_as: CredentialType::Chain, chain, ..self })
    }

    /// For a server: answers to this name. If no identity has the name that a client asks for, those with
    /// no names answer.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.names.push(name.into());
        self
    }

    /// The public key.
    #[must_use]
    pub fn public_key(&self) -> &PublicKey {
        self.key.public_key()
    }

    pub(crate) fn message(&self, shown_as: CredentialType) -> Buffer {
        match shown_as {
            CredentialType::Chain => wire::certificate(&self.chain).into(),
            CredentialType::RawKey => self.raw.clone(),
            CredentialType::KeyId => wire::certificate(&[self.public_key().id().into()]).into(),
        }
    }
}

impl<'a> Credential<'a> {
    /// `None` if there are no entries.
    pub(crate) fn new(
        shown_as: CredentialType,
        entries: &'a [&'a [u8]],
    ) -> Result<Option<Self>, Error> {
        let credential = match (shown_as, entries) {
            (_, []) => return Ok(None),
            (CredentialType::Chain, chain) => Some(Self::Chain(chain)),
            (CredentialType::RawKey, [key]) => Some(Self::RawKey(key)),
            (CredentialType::KeyId, [id]) => id.as_array().map(Self::KeyId),
            _ => None,
        };
        credential
            .map(Some)
            .ok_or(Alert::DECODE_ERROR.because("a credential is not of its stated type"))
    }

    /// The key that it shows, whoever's it is.
    pub(crate) fn key(self) -> Result<PublicKey, Error> {
        let key = match self {
            Self::RawKey(der) => PublicKey::from_spki_der(der).ok(),
            Self::Chain([leaf, ..]) => PublicKey::from_certificate_unchecked(leaf).ok(),
            _ => None,
        };
        key.ok_or(Error::Refused("it shows no valid ML-KEM or X-Wing key"))
    }
}

impl Peer {
    /// A peer with no certificates, and no end to its trust.
    #[must_use]
    pub fn new(key: PublicKey) -> Self {
        Self { key, chain: Vec::new(), expires: None }
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identity({})", self.public_key().kem())
    }
}

impl fmt::Debug for Credential<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Peer({})", self.key.kem())
    }
}
