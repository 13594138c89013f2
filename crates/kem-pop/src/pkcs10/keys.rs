//! Key files: PKCS#8 and `SubjectPublicKeyInfo`.

use alloc::string::String;
use alloc::vec::Vec;

use der::asn1::{BitString, OctetStringRef};
use der::{Encode, Sequence};
use tacita_core::{Secret, pem};
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

use super::oids;
use crate::{Kem, KeyPair, ProvenKey};

#[derive(Sequence)]
struct PrivateKeyInfo<'a> {
    version: u8,
    algorithm: AlgorithmIdentifierOwned,
    key: &'a OctetStringRef,
}

impl KeyPair {
    /// The private key as PKCS#8. For ML-KEM it is the `expandedKey` of RFC 9935.
    #[must_use]
    pub fn to_pkcs8_der(&self) -> Secret<Vec<u8>> {
        let encode = || {
            let inner = Secret::new(OctetStringRef::new(&self.private)?.to_der()?);
            PrivateKeyInfo {
                version: 0,
                algorithm: oids::key(self.kem),
                key: OctetStringRef::new(&inner)?,
            }
            .to_der()
        };
        // Only a length of gigabytes could fail.
        Secret::new(encode().unwrap_or_default())
    }

    /// The same in PEM.
    #[must_use]
    pub fn to_pkcs8_pem(&self) -> Secret<String> {
        Secret::new(pem::encode("PRIVATE KEY", &self.to_pkcs8_der()))
    }
}

impl ProvenKey {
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
}

pub(super) fn info(kem: Kem, key: &[u8]) -> der::Result<SubjectPublicKeyInfoOwned> {
    Ok(SubjectPublicKeyInfoOwned {
        algorithm: oids::key(kem),
        subject_public_key: BitString::from_bytes(key)?,
    })
}
