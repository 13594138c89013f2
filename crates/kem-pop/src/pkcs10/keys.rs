//! Key files: PKCS#8 and `SubjectPublicKeyInfo`.

use alloc::string::String;
use alloc::vec::Vec;

use der::asn1::{BitString, OctetStringRef};
use der::referenced::OwnedToRef;
use der::{Decode, Document, Encode, SecretDocument};
use pkcs8::spki::{self, EncodePublicKey, SubjectPublicKeyInfoOwned, SubjectPublicKeyInfoRef};
use pkcs8::{EncodePrivateKey, KeyError, PrivateKeyInfoRef};
use tacita_core::{Secret, ct, pem};
use tacita_kernels::key_forms::{Lengths, Parts};

use super::encoding::{blocks, malformed};
use super::oids;
use crate::{Error, Kem, KeyPair, ProvenKey, PublicKey};

const OTHER_ALGORITHM: Error = Error::Malformed("it is no ML-KEM, X-Wing or FrodoKEM key");

impl KeyPair {
    /// Reads a file with one unencrypted key, in DER or PEM. It may have its seed, its expanded form or both,
    /// in any of the ways that OpenSSL writes them.
    ///
    /// ```
    /// use kem_pop::{Kem, KeyPair, Parameters, Preset};
    ///
    /// let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
    /// let (key, _) = kem_pop::generate(Parameters::new(Kem::MlKem512, Preset::Fast)?, b"", rng);
    /// let stored = KeyPair::from_file_contents(key.to_pkcs8_pem().as_bytes())?;
    /// assert_eq!(stored.public_key(), key.public_key());
    /// # Ok::<(), kem_pop::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Malformed`], or those of [`from_private_key`](Self::from_private_key).
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        let [der] = &*blocks(contents, &["PRIVATE KEY"])? else {
            return Err(Error::Malformed("it does not hold exactly one unencrypted private key"));
        };
        Self::from_info(&PrivateKeyInfoRef::from_der(der).map_err(malformed)?)
    }

    /// The private key as PKCS#8. It is the seed if that is known, and otherwise RFC 9935's `expandedKey`.
    ///
    /// This and [`to_pkcs8_pem`](Self::to_pkcs8_pem) cannot fail, unlike the methods of [`EncodePrivateKey`]
    /// with the same names. To get those, call them by the trait's name.
    #[must_use]
    pub fn to_pkcs8_der(&self) -> Secret<Vec<u8>> {
        let encode = || {
            let body = Secret::new(match &self.seed {
                Some(seed) if self.kem() == Kem::XWing => seed.to_vec(),
                // The tag and the length of RFC 9935's `seed`.
                Some(seed) => [&[0x80, 64], &seed[..]].concat(),
                None => OctetStringRef::new(&self.private)?.to_der()?,
            });
            let algorithm = oids::key(self.kem());
            PrivateKeyInfoRef::new(algorithm.owned_to_ref(), OctetStringRef::new(&body)?).to_der()
        };
        // Only a length of gigabytes could fail.
        Secret::new(encode().unwrap_or_default())
    }

    /// The same in PEM.
    #[must_use]
    pub fn to_pkcs8_pem(&self) -> Secret<String> {
        Secret::new(pem::encode("PRIVATE KEY", &self.to_pkcs8_der()))
    }

    fn from_info(info: &PrivateKeyInfoRef<'_>) -> Result<Self, Error> {
        let kem = oids::kem(&info.algorithm).ok_or(OTHER_ALGORITHM)?;
        let lengths = Lengths {
            seed: kem.key_seed_len(),
            expanded: kem.private_key_len(),
            public: kem.public_key_len(),
        };
        let parts = Parts::of(info.private_key.as_bytes(), lengths).unwrap_or_default();
        let key = match (parts.seed, parts.expanded) {
            (Some(seed), _) => Self::from_seed(kem, seed)?,
            (_, Some(expanded)) => Self::from_private_key(kem, expanded)?,
            _ => {
                return Err(Error::Malformed(
                    "its key has the length of no seed and no expanded key",
                ));
            }
        };
        let difference = parts
            .expanded
            .unwrap_or_default()
            .iter()
            .zip(key.private.iter())
            .fold(0, |sum, (a, b)| sum | (a ^ b));
        // Version 2 of PKCS#8 may repeat the public key too.
        let mut copies =
            info.public_key.map(|copy| copy.raw_bytes()).into_iter().chain(parts.public);
        // The caller hears whether the file is whole.
        if ct::declassified(difference) != 0 || copies.any(|copy| copy != key.public.as_bytes()) {
            return Err(Error::Malformed("the parts of the key do not belong together"));
        }
        Ok(key)
    }
}

impl PublicKey {
    /// Reads a file with one `SubjectPublicKeyInfo`, in DER or PEM.
    ///
    /// # Errors
    /// [`Error::Malformed`], or those of [`from_bytes`](Self::from_bytes).
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        let [der] = &*blocks(contents, &["PUBLIC KEY"])? else {
            return Err(Error::Malformed("it does not hold exactly one public key"));
        };
        Self::from_info(&SubjectPublicKeyInfoRef::from_der(der).map_err(malformed)?)
    }

    /// The key as a `SubjectPublicKeyInfo`.
    #[must_use]
    pub fn to_spki_der(&self) -> Vec<u8> {
        // Only a length of gigabytes could fail.
        info(self.kem, &self.bytes).and_then(|info| info.to_der()).unwrap_or_default()
    }

    /// The same in PEM.
    #[must_use]
    pub fn to_spki_pem(&self) -> String {
        pem::encode("PUBLIC KEY", &self.to_spki_der())
    }

    fn from_info(info: &SubjectPublicKeyInfoRef<'_>) -> Result<Self, Error> {
        let kem = oids::kem(&info.algorithm).ok_or(OTHER_ALGORITHM)?;
        let bytes = info.subject_public_key.as_bytes().ok_or(Error::Encoding("public key"))?;
        Self::from_bytes(kem, bytes)
    }
}

impl EncodePrivateKey for KeyPair {
    fn to_pkcs8_der(&self) -> pkcs8::Result<SecretDocument> {
        Ok(SecretDocument::try_from(Self::to_pkcs8_der(self).as_slice())?)
    }
}

/// This gives it [`pkcs8::DecodePrivateKey`].
impl TryFrom<PrivateKeyInfoRef<'_>> for KeyPair {
    type Error = pkcs8::Error;

    fn try_from(info: PrivateKeyInfoRef<'_>) -> pkcs8::Result<Self> {
        Self::from_info(&info).map_err(|error| match error {
            OTHER_ALGORITHM => spki::Error::OidUnknown { oid: info.algorithm.oid }.into(),
            _ => KeyError::Invalid.into(),
        })
    }
}

impl EncodePublicKey for PublicKey {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        Ok(Document::try_from(self.to_spki_der())?)
    }
}

impl EncodePublicKey for ProvenKey {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        self.0.to_public_key_der()
    }
}

/// This gives it [`spki::DecodePublicKey`].
impl TryFrom<SubjectPublicKeyInfoRef<'_>> for PublicKey {
    type Error = spki::Error;

    fn try_from(info: SubjectPublicKeyInfoRef<'_>) -> spki::Result<Self> {
        Self::from_info(&info).map_err(|error| match error {
            OTHER_ALGORITHM => spki::Error::OidUnknown { oid: info.algorithm.oid },
            _ => spki::Error::KeyMalformed,
        })
    }
}

pub(super) fn info(kem: Kem, key: &[u8]) -> der::Result<SubjectPublicKeyInfoOwned> {
    Ok(SubjectPublicKeyInfoOwned {
        algorithm: oids::key(kem),
        subject_public_key: BitString::from_bytes(key)?,
    })
}
