//! Keys in PKCS#8 and `SubjectPublicKeyInfo`, as RFC 9935 and the X-Wing draft have them, and the traits of
//! the `pkcs8` and `spki` crates over those.

use alloc::vec::Vec;

use der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use der::oid::ObjectIdentifier;
use der::{Decode, Document, Encode, Reader, SecretDocument, SliceReader, Tagged};
use pkcs8::{AlgorithmIdentifierRef, PrivateKeyInfoRef, SubjectPublicKeyInfoRef, spki};
use subtle::ConstantTimeEq;
use tacita_core::Secret;
use tacita_kernels::key_forms::{Lengths, Parts};

use super::{PrivateKey, PublicKey, SecretHalf};
use crate::wipe::scrubbed;
use crate::{Error, Kem, KeyError, backend};

/// In the order of [`Kem::ALL`].
const OIDS: [ObjectIdentifier; 4] = [
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.1"),
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.2"),
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.3"),
    ObjectIdentifier::new_unwrap("1.3.6.1.4.1.62253.25722"),
];
/// The tag and the length of RFC 9935's `seed`.
const SEED_HEADER: [u8; 2] = [0x80, 64];

impl PublicKey {
    /// Reads a `SubjectPublicKeyInfo`.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, or of another algorithm.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, Error> {
        Ok(Self::decode_spki(der)?)
    }

    /// The key of a certificate, which is not checked in any way.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, or its key is of another algorithm.
    pub fn from_certificate_unchecked(der: &[u8]) -> Result<Self, Error> {
        Self::from_spki_der(spki_of_certificate(der).or(Err(KeyError::DamagedCertificate))?)
    }

    /// The key as a `SubjectPublicKeyInfo`.
    #[must_use]
    pub fn to_spki_der(&self) -> Vec<u8> {
        let encode = |subject_public_key| {
            SubjectPublicKeyInfoRef { algorithm: algorithm(self.kem), subject_public_key }.to_der()
        };
        // Only a length of gigabytes could fail.
        BitStringRef::from_bytes(self.as_bytes()).and_then(encode).unwrap_or_default()
    }

    pub(crate) fn decode_spki(der: &[u8]) -> Result<Self, KeyError> {
        Self::from_info(&SubjectPublicKeyInfoRef::from_der(der).or(Err(KeyError::Damaged))?)
    }

    fn from_info(info: &SubjectPublicKeyInfoRef<'_>) -> Result<Self, KeyError> {
        let kem = kem_of(info.algorithm)?;
        Self::decode(kem, info.subject_public_key.as_bytes().ok_or(KeyError::Damaged)?)
    }
}

impl PrivateKey {
    /// Reads a PKCS#8 key that has its seed, its expanded form, or both, in any way that OpenSSL writes them.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, inconsistent, or of another algorithm.
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, Error> {
        let info = PrivateKeyInfoRef::from_der(der).or(Err(KeyError::OtherAlgorithm))?;
        Ok(Self::from_info(&info)?)
    }

    /// The key in PKCS#8: its seed if it has one, and otherwise its expanded form.
    #[must_use]
    pub fn to_pkcs8_der(&self) -> Secret<Vec<u8>> {
        let encode = || {
            let body = Secret::new(match self.source.len() {
                // X-Wing's seed is bare.
                32 => self.source.to_vec(),
                64 => [&SEED_HEADER[..], &self.source].concat(),
                _ => OctetStringRef::new(&self.source)?.to_der()?,
            });
            PrivateKeyInfoRef::new(algorithm(self.public.kem), OctetStringRef::new(&body)?).to_der()
        };
        // Only a length of gigabytes could fail.
        Secret::new(encode().unwrap_or_default())
    }

    fn from_info(info: &PrivateKeyInfoRef<'_>) -> Result<Self, KeyError> {
        let kem = kem_of(info.algorithm)?;
        let public = kem.pick([800, 1184, 1568, 1216]);
        // An expanded key has a secret as long as t, the public key, its hash, and z. X-Wing has only its seed.
        let lengths = Lengths { seed: kem.seed_len(), expanded: 2 * public + 32, public };
        let parts = Parts::of(info.private_key.as_bytes(), lengths);
        let parts = parts.filter(|parts| kem != Kem::MlKem768X25519 || parts.expanded.is_none());
        let parts = parts.ok_or(KeyError::Damaged)?;
        let key = scrubbed(|| Self::from_parts(kem, parts))?;
        // PKCS#8 may state the public key too.
        let mut stated =
            info.public_key.map(|stated| stated.raw_bytes()).into_iter().chain(parts.public);
        stated
            .all(|stated| stated == key.public.as_bytes())
            .then_some(key)
            .ok_or(KeyError::Inconsistent)
    }

    #[inline(never)]
    fn from_parts(kem: Kem, parts: Parts<'_>) -> Result<Self, KeyError> {
        match (parts.seed, parts.expanded) {
            (Some(seed), None) => Self::decode_seed(kem, seed),
            (Some(seed), Some(expanded)) => {
                let key = Self::decode_seed(kem, seed)?;
                let seed = seed.as_array().ok_or(KeyError::Damaged)?;
                let derived = backend::Exportable::from_seed(kem, seed).to_expanded();
                bool::from(derived.ct_eq(expanded)).then_some(key).ok_or(KeyError::Inconsistent)
            }
            (None, expanded) => {
                expanded.and_then(|it| Self::from_expanded(kem, it)).ok_or(KeyError::Inconsistent)
            }
        }
    }

    /// The backend checks the public half and its hash. A trial ties the secret half to them.
    fn from_expanded(kem: Kem, bytes: &[u8]) -> Option<Self> {
        let lattice = backend::Private::from_expanded(kem, bytes)?;
        let key =
            Self::assemble(SecretHalf { kem, lattice, curve: None }, Secret::new(bytes.into()));
        key.public.is_opened_by(&key).ok()?.then_some(key)
    }
}

/// This gives it [`spki::DecodePublicKey`].
impl TryFrom<SubjectPublicKeyInfoRef<'_>> for PublicKey {
    type Error = spki::Error;

    fn try_from(info: SubjectPublicKeyInfoRef<'_>) -> spki::Result<Self> {
        Self::from_info(&info).map_err(|error| match error {
            KeyError::OtherAlgorithm => unknown(info.algorithm),
            _ => spki::Error::KeyMalformed,
        })
    }
}

impl spki::EncodePublicKey for PublicKey {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        Ok(self.to_spki_der().try_into()?)
    }
}

/// This gives it [`pkcs8::DecodePrivateKey`].
impl TryFrom<PrivateKeyInfoRef<'_>> for PrivateKey {
    type Error = pkcs8::Error;

    fn try_from(info: PrivateKeyInfoRef<'_>) -> pkcs8::Result<Self> {
        Self::from_info(&info).map_err(|error| match error {
            KeyError::OtherAlgorithm => unknown(info.algorithm).into(),
            _ => pkcs8::KeyError::Invalid.into(),
        })
    }
}

impl pkcs8::EncodePrivateKey for PrivateKey {
    fn to_pkcs8_der(&self) -> pkcs8::Result<SecretDocument> {
        Ok(Self::to_pkcs8_der(self).as_slice().try_into()?)
    }
}

/// Finds the `SubjectPublicKeyInfo` without a parser of certificates, which a small device cannot afford.
fn spki_of_certificate(certificate: &[u8]) -> der::Result<&[u8]> {
    let to_be_signed =
        AnyRef::decode(&mut SliceReader::new(AnyRef::from_der(certificate)?.value())?)?;
    let mut fields = SliceReader::new(to_be_signed.value())?;
    // After any version come the serial number, the algorithm, the issuer, the dates and the subject.
    let has_version = AnyRef::decode(&mut fields)?.tag().is_context_specific();
    for _ in 0..4 + u8::from(has_version) {
        fields.tlv_bytes()?;
    }
    fields.tlv_bytes()
}

fn algorithm(kem: Kem) -> AlgorithmIdentifierRef<'static> {
    AlgorithmIdentifierRef { oid: kem.pick(OIDS), parameters: None }
}

fn kem_of(identifier: AlgorithmIdentifierRef<'_>) -> Result<Kem, KeyError> {
    let kem = Kem::ALL.iter().copied().find(|&kem| algorithm(kem) == identifier);
    kem.ok_or(KeyError::OtherAlgorithm)
}

fn unknown(identifier: AlgorithmIdentifierRef<'_>) -> spki::Error {
    spki::Error::OidUnknown { oid: identifier.oid }
}
