//! What a side shows to say who it is, and what the other makes of it.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::Buffer;

use crate::keys::Shared;
use crate::wire::{self, CredentialType};
use crate::{Alert, Clock, Decapsulate, Error, KeyError, PublicKey, Refusal, Time};

/// A long-term key, and how it is shown. Clones share the key, on any target with atomics.
#[cfg_attr(target_has_atomic = "ptr", derive(Clone))]
pub struct Identity {
    pub(crate) key: Shared<dyn Decapsulate>,
    /// Its `SubjectPublicKeyInfo`, as a Certificate message.
    raw: Buffer,
    pub(crate) shown_as: CredentialType,
    pub(crate) chain: Vec<Vec<u8>>,
    /// The names that it answers to, as a server.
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
///
/// [`AllowList`](crate::AllowList) trusts a list of keys, and `Authorities` what some CAs have certified.
/// This one takes revoked keys out of what another trusts:
///
/// ```
/// use std::collections::HashSet;
/// use kemtls_ss::{AllowList, Clock, Credential, Error, Kem, Peer, PublicKey, Refusal, Verify};
///
/// struct Unless<V>(V, HashSet<PublicKey>);
///
/// impl<V: Verify> Verify for Unless<V> {
///     fn verify(&self, credential: Credential<'_>, now: Clock) -> Result<Peer, Error> {
///         let peer = self.0.verify(credential, now)?;
///         if self.1.contains(&peer.key) { Err(Refusal::Other("its key is revoked").into()) } else { Ok(peer) }
///     }
///
///     fn stand_in(&self) -> Option<PublicKey> {
///         self.0.stand_in()
///     }
///
///     fn wants_chain(&self) -> bool {
///         self.0.wants_chain()
///     }
///
///     fn revokes(&self) -> bool {
///         true
///     }
/// }
///
/// # let key = PublicKey::unowned(Kem::MlKem768);
/// let verifier = Unless(AllowList::from_iter([&key]), HashSet::from([key.clone()]));
/// assert!(verifier.verify(Credential::KeyId(&key.id()), Clock::SkipDateChecks).is_err());
/// ```
pub trait Verify: Send + Sync {
    /// The peer that a credential stands for.
    ///
    /// # Errors
    /// [`Error::Refused`] if it is not trusted.
    fn verify(&self, credential: Credential<'_>, now: Clock) -> Result<Peer, Error>;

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

    /// Whether it may refuse a peer that it once trusted, before that trust expires. A client then verifies its
    /// [stored server](crate::KnownServer) at each connection, and starts afresh if that is refused.
    fn revokes(&self) -> bool {
        false
    }
}

#[cfg(target_has_atomic = "ptr")]
impl<V: Verify + ?Sized> Verify for alloc::sync::Arc<V> {
    fn verify(&self, credential: Credential<'_>, now: Clock) -> Result<Peer, Error> {
        (**self).verify(credential, now)
    }

    fn stand_in(&self) -> Option<PublicKey> {
        (**self).stand_in()
    }

    fn wants_chain(&self) -> bool {
        (**self).wants_chain()
    }

    fn revokes(&self) -> bool {
        (**self).revokes()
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
    pub expires: Option<Time>,
}

impl Identity {
    /// Shows the key as it is.
    pub fn new(key: impl Decapsulate + 'static) -> Self {
        Self::from_shared(Shared::new(key))
    }

    pub(crate) fn from_shared(key: Shared<dyn Decapsulate>) -> Self {
        Self {
            raw: wire::certificate(&[key.public_key().to_spki_der()]).into(),
            key,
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
    /// [`certificates_from_pem`](crate::certificates_from_pem) reads a file of them.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if that is for another key, or there are over four or over 32 KiB.
    pub fn with_chain(self, chain: Vec<Vec<u8>>) -> Result<Self, Error> {
        let len: usize = chain.iter().map(|certificate| certificate.len() + 5).sum();
        if chain.len() > wire::MAX_CHAIN_ENTRIES || len + 4 > wire::MAX_CERTIFICATE_LEN {
            return Err(KeyError::ChainTooLong.into());
        }
        if PublicKey::from_certificate_unchecked(chain.first().map_or(&[], |leaf| leaf))?
            != *self.public_key()
        {
            return Err(KeyError::CertificateForOtherKey.into());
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

    /// The Certificate message that shows it in this way.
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

    /// The key that it shows. Nothing is checked of whose it is, or of a certificate around it.
    ///
    /// # Errors
    /// [`Refusal::InvalidKey`] if the key is invalid, or only its id is shown.
    pub fn key(self) -> Result<PublicKey, Error> {
        let key = match self {
            Self::RawKey(der) => PublicKey::from_spki_der(der).ok(),
            Self::Chain([leaf, ..]) => PublicKey::from_certificate_unchecked(leaf).ok(),
            _ => None,
        };
        key.ok_or(Refusal::InvalidKey.into())
    }
}

impl Peer {
    /// A peer with no certificates, and no end to its trust.
    #[must_use]
    pub fn new(key: PublicKey) -> Self {
        Self { key, chain: Vec::new(), expires: None }
    }

    /// Asks a verifier about a peer that was trusted once, as after its lists have changed.
    ///
    /// # Errors
    /// [`Error::Refused`] if it is not trusted now.
    pub fn verify_again(&self, verifier: &dyn Verify, now: impl Into<Clock>) -> Result<(), Error> {
        let (chain, der): (Vec<_>, _) =
            (self.chain.iter().map(Vec::as_slice).collect(), self.key.to_spki_der());
        let credential =
            if chain.is_empty() { Credential::RawKey(&der) } else { Credential::Chain(&chain) };
        let is_same = verifier.verify(credential, now.into())?.key == self.key;
        is_same.then_some(()).ok_or(Refusal::InvalidKey.into())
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
