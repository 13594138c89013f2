//! A key file gives an error or a usable key, which can be written. Seed the corpus with real files to go deep.

#![no_main]

use base64ct::{Base64, Encoding};
use mkem::pkcs8::{DecodePublicKey, EncodePrivateKey, EncodePublicKey};
use mkem::{PrivateKey, PublicKey};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(key) = PublicKey::from_public_key_der(bytes) {
        let der = key.to_public_key_der().unwrap();
        assert_eq!(PublicKey::from_public_key_der(der.as_bytes()), Ok(key));
    }
    // Armouring the input lets the fuzzer change the binary formats directly.
    let body = Base64::encode_string(bytes);
    let armour =
        |kind| format!("-----BEGIN {kind}PRIVATE KEY-----\n{body}\n-----END \n").into_bytes();
    let files = ["OPENSSH ", "RSA ", "EC ", "ENCRYPTED ", ""].map(armour);
    for file in files.iter().map(Vec::as_slice).chain([bytes]) {
        // Only the legacy encryption is cheap enough to run here.
        let is_legacy = file.windows(9).any(|window| window == b"DEK-Info:");
        let passphrase = is_legacy.then_some(&b"passphrase"[..]);
        if let Ok(key) = PrivateKey::from_file_contents(file, passphrase) {
            assert_eq!(
                PublicKey::from_blob(key.public_key().as_blob()).as_ref(),
                Ok(key.public_key())
            );
            let (openssh, der) = (key.to_openssh("").unwrap(), key.to_pkcs8_der().unwrap());
            let again = PrivateKey::from_file_contents(openssh.as_bytes(), None).unwrap();
            assert_eq!(again.to_pkcs8_der().unwrap().as_bytes(), der.as_bytes());
        }
    }
});
