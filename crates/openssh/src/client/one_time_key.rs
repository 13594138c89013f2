//! The only key that ssh gets to offer.

use ed25519_dalek::SigningKey;
use tacita_core::codec::Writer;
use tacita_core::{Prg, Secret, pem};

use crate::carrier::ed25519_blob;

/// A fresh Ed25519 public key, and its private key file in OpenSSH's format.
pub(crate) fn generate(prg: &mut Prg) -> ([u8; 32], Secret<Vec<u8>>) {
    let key = SigningKey::from_bytes(&Secret::new(prg.bytes()));
    let public = key.verifying_key().to_bytes();
    let blob = ed25519_blob(&public);

    // Two equal check words, the key, an empty comment, and padding up to a multiple of 8.
    let mut private = Writer::with_capacity(256);
    private
        .bytes(&[0; 8])
        .bytes(&blob)
        .string(&*Secret::new(key.to_keypair_bytes()))
        .string(b"")
        .bytes(&[1, 2, 3, 4, 5]);
    let private = Secret::new(private.finish());

    let mut body = Writer::with_capacity(512);
    body.bytes(b"openssh-key-v1\0")
        .string(b"none")
        .string(b"none")
        .string(b"")
        .count(1)
        .string(&blob)
        .string(&private);
    let file = pem::encode("OPENSSH PRIVATE KEY", &Secret::new(body.finish()));
    (public, Secret::new(file.into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_holds_the_key() {
        let (public, file) = generate(&mut Prg::new(&[1; 32]));
        let key = mkem::PrivateKey::from_file_contents(&file, None).unwrap();
        assert_eq!(key.public_key().as_blob(), ed25519_blob(&public));
    }
}
