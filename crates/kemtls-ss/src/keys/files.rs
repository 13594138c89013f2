//! Keys in PKCS#8 and `SubjectPublicKeyInfo`, as RFC 9935 and the X-Wing draft have them.

use alloc::string::String;
use alloc::vec::Vec;

use der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use der::oid::ObjectIdentifier;
use der::{Decode, Encode, Reader, Tagged};
use pkcs8::{AlgorithmIdentifierRef, PrivateKeyInfoRef, SubjectPublicKeyInfoRef};
use subtle::ConstantTimeEq;
use tacita_core::{Prg, Secret, pem};

use super::{Kem, Opener, PrivateKey, PublicKey, Role};
use crate::wipe::scrubbed;
use crate::{Error, backend};

const OIDS: [ObjectIdentifier; 4] = [
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.1"),
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.2"),
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4.3"),
    ObjectIdentifier::new_unwrap("1.3.6.1.4.1.62253.25722"),
];
/// The tag and the length of RFC 9935's `seed`.
const SEED_HEADER: [u8; 2] = [0x80, 64];

const OTHER_ALGORITHM: Error = Error::InvalidKey("it is not an ML-KEM or X-Wing key");
const DAMAGED: Error = Error::InvalidKey("the key is damaged");
const INCONSISTENT: Error = Error::InvalidKey("the parts of the key do not belong together");

#[derive(der::Sequence)]
struct Both<'a> {
    seed: &'a OctetStringRef,
    expanded: &'a OctetStringRef,
}

impl PublicKey {
    /// Reads a `SubjectPublicKeyInfo`.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, or of another algorithm.
    pub fn from_spki_der(der: &[u8]) -> Result<Self, Error> {
        let info = SubjectPublicKeyInfoRef::from_der(der).or(Err(DAMAGED))?;
        Self::from_bytes(
            kem_of(info.algorithm)?,
            info.subject_public_key.as_bytes().ok_or(DAMAGED)?,
        )
    }

    /// The key of a certificate, which is not checked in any way.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, or its key is of another algorithm.
    pub fn from_certificate_unchecked(der: &[u8]) -> Result<Self, Error> {
        Self::from_spki_der(leaf_key(der)?)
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

    /// The same in PEM.
    #[must_use]
    pub fn to_spki_pem(&self) -> String {
        pem::encode("PUBLIC KEY", &self.to_spki_der())
    }
}

impl PrivateKey {
    /// Reads a PKCS#8 key that has its seed, its expanded form, or both.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if it is damaged, inconsistent, or of another algorithm.
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, Error> {
        scrubbed(|| Self::decode(der))
    }

    fn decode(der: &[u8]) -> Result<Self, Error> {
        let info = PrivateKeyInfoRef::from_der(der).or(Err(OTHER_ALGORITHM))?;
        let (kem, body) = (kem_of(info.algorithm)?, info.private_key.as_bytes());
        let key = match body {
            // X-Wing's form, which some early ML-KEM keys have too.
            seed if seed.len() == kem.seed_len() => Self::from_seed(kem, seed)?,
            _ if kem == Kem::MlKem768X25519 => return Err(DAMAGED),
            [0x80, 64, seed @ ..] => Self::from_seed(kem, seed)?,
            [0x30, ..] => {
                let Both { seed, expanded } = Both::from_der(body).or(Err(DAMAGED))?;
                let key = Self::from_seed(kem, seed.as_bytes())?;
                let seed = seed.as_bytes().as_array().ok_or(DAMAGED)?;
                let derived = backend::portable::Private::from_seed(kem, seed).to_expanded();
                key.matching(|_| derived.ct_eq(expanded.as_bytes()).into())?
            }
            _ => Self::from_expanded(
                kem,
                <&OctetStringRef>::from_der(body).or(Err(DAMAGED))?.as_bytes(),
            )?,
        };
        key.matching(|key| {
            info.public_key.is_none_or(|stated| stated.raw_bytes() == key.public.as_bytes())
        })
    }

    /// The key in PKCS#8: its seed if it has one, and otherwise its expanded form.
    #[must_use]
    pub fn to_pkcs8_der(&self) -> Secret<Vec<u8>> {
        let encode = || {
            let body = Secret::new(match self.source.len() {
                32 => self.source.to_vec(),
                64 => [&SEED_HEADER[..], &self.source].concat(),
                _ => OctetStringRef::new(&self.source)?.to_der()?,
            });
            PrivateKeyInfoRef::new(algorithm(self.public.kem), OctetStringRef::new(&body)?).to_der()
        };
        // Only a length of gigabytes could fail.
        Secret::new(encode().unwrap_or_default())
    }

    /// The same in PEM.
    #[must_use]
    pub fn to_pkcs8_pem(&self) -> Secret<String> {
        Secret::new(pem::encode("PRIVATE KEY", &self.to_pkcs8_der()))
    }

    /// The backend checks the public half and its hash. A trial ties the secret half to them.
    fn from_expanded(kem: Kem, bytes: &[u8]) -> Result<Self, Error> {
        let lattice = backend::Private::from_expanded(kem, bytes).ok_or(INCONSISTENT)?;
        let key = Self::assemble(Opener { kem, lattice, curve: None }, Secret::new(bytes.into()));
        let (ciphertext, secret) = key.public.encapsulate(Role::Static, &mut Prg::new(&[0; 32]))?;
        let opened = key.opener.open(Role::Static, &ciphertext)?;
        key.matching(|_| opened.ct_eq(&secret).into())
    }

    fn matching(self, is_consistent: impl FnOnce(&Self) -> bool) -> Result<Self, Error> {
        is_consistent(&self).then_some(self).ok_or(INCONSISTENT)
    }
}

/// A certificate's `SubjectPublicKeyInfo`.
fn leaf_key(certificate: &[u8]) -> Result<&[u8], Error> {
    let find = || {
        let body =
            AnyRef::decode(&mut der::SliceReader::new(AnyRef::from_der(certificate)?.value())?)?;
        let mut fields = der::SliceReader::new(body.value())?;
        // After any version come the serial number, the algorithm, the issuer, the dates and the subject.
        let has_version = AnyRef::decode(&mut fields)?.tag().is_context_specific();
        (0..4 + u8::from(has_version)).try_for_each(|_| fields.tlv_bytes().map(drop))?;
        fields.tlv_bytes()
    };
    find().or(Err(Error::InvalidKey("the certificate is damaged")))
}

fn algorithm(kem: Kem) -> AlgorithmIdentifierRef<'static> {
    AlgorithmIdentifierRef { oid: kem.pick(OIDS), parameters: None }
}

fn kem_of(identifier: AlgorithmIdentifierRef<'_>) -> Result<Kem, Error> {
    Kem::ALL.iter().copied().find(|&kem| algorithm(kem) == identifier).ok_or(OTHER_ALGORITHM)
}
