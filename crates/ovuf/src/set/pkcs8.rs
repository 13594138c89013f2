//! The keys of manifests as PKCS #8 and `SubjectPublicKeyInfo`, which RFC 8410 defines for Ed25519.

use ed25519_dalek::pkcs8::spki::{self, Document, EncodePublicKey, SubjectPublicKeyInfoRef};
use ed25519_dalek::pkcs8::{
    self, EncodePrivateKey, KeypairBytes, PrivateKeyInfoRef, SecretDocument,
};

use super::{SigningKey, VerifyingKey};

/// Writes version 1, without the public key, which is the form that every reader takes.
impl EncodePrivateKey for SigningKey {
    fn to_pkcs8_der(&self) -> pkcs8::Result<SecretDocument> {
        KeypairBytes { secret_key: self.0.to_bytes(), public_key: None }.to_pkcs8_der()
    }
}

impl TryFrom<PrivateKeyInfoRef<'_>> for SigningKey {
    type Error = pkcs8::Error;

    fn try_from(info: PrivateKeyInfoRef<'_>) -> pkcs8::Result<Self> {
        info.try_into().map(Self)
    }
}

impl EncodePublicKey for VerifyingKey {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        self.0.to_public_key_der()
    }
}

impl TryFrom<SubjectPublicKeyInfoRef<'_>> for VerifyingKey {
    type Error = spki::Error;

    fn try_from(info: SubjectPublicKeyInfoRef<'_>) -> spki::Result<Self> {
        info.try_into().map(Self)
    }
}
