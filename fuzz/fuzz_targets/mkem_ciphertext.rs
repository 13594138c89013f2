//! A ciphertext has one encoding, and no key fails on one that decodes.

#![no_main]

use std::sync::LazyLock;

use mkem::KeyType::{EcdsaP256, Ed25519};
use mkem::{Ciphertext, PrivateKey};
use tacita_core::Prg;

static KEYS: LazyLock<[PrivateKey; 3]> = LazyLock::new(|| {
    let rng = &mut Prg::new(&[0; 32]);
    let [a, b] = [Ed25519, EcdsaP256].map(|key_type| PrivateKey::generate(key_type, rng).unwrap());
    [a, b, PrivateKey::generate_rsa(1024, rng).unwrap()]
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The second form has the exact length of the smallest RSA store, which a fuzzer is slow to find.
    let mut store = [&[0x10, 1, 0x10, 0, 0, 0, 1], bytes].concat();
    store.resize(7 + 32 + 50 * 32, 0);
    for bytes in [bytes, &store] {
        let Ok(ciphertext) = Ciphertext::from_bytes(bytes) else { continue };
        assert_eq!(ciphertext.to_bytes(), bytes);
        for key in KEYS.iter() {
            key.decapsulate(&ciphertext, b"", &mut Prg::new(&[0; 32])).unwrap();
        }
    }
});
