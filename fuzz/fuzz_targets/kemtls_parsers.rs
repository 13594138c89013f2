//! Raw bytes as records, key files, certificates and stored state.

#![no_main]

#[path = "../../crates/kemtls-ss/tests/it/common/mod.rs"]
mod common;

use std::sync::LazyLock;

use common::{CLIENT, SERVER, Start, World};
use kemtls_ss::{KnownServer, PrivateKey, PublicKey, SemiStaticKey};
use sha2::{Digest, Sha256};

static WORLD: LazyLock<World> = LazyLock::new(|| World::new(Start::Current));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = (PrivateKey::from_pkcs8_der(bytes), PublicKey::from_certificate_unchecked(bytes));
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
