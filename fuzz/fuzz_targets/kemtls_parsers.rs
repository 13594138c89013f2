//! Raw bytes as records, key files, certificates and stored state.

#![no_main]

use std::sync::LazyLock;

use kemtls_harness::{CLIENT, SERVER, Start, World};
use kemtls_ss::{AllowList, KnownServer, PrivateKey, PublicKey, SemiStaticKey};
use sha2::{Digest, Sha256};

static WORLD: LazyLock<World> = LazyLock::new(|| World::new(Start::Current));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = (PrivateKey::from_pkcs8_der(bytes), PublicKey::from_certificate_unchecked(bytes));
    let _ = (PrivateKey::from_pkcs8_pem(bytes), PublicKey::from_spki_pem(bytes));
    let _ = (AllowList::from_pem(bytes), kemtls_ss::certificates_from_pem(bytes));
    assert!(PublicKey::from_spki_der(bytes).map_or(true, |key| key.to_spki_der() == bytes));
    assert!(SemiStaticKey::from_bytes(bytes).map_or(true, |key| key.to_bytes() == bytes));
    let stored = [bytes, &Sha256::digest(bytes)].concat();
    assert!(KnownServer::from_bytes(&stored).map_or(true, |known| known.to_bytes() == stored));

    let mut pair = WORLD.pair();
    for side in [CLIENT, SERVER] {
        pair.deliver(side, bytes);
        assert!(!pair.ends[side].is_established());
    }
});
