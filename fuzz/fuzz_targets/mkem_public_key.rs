//! A public key that is accepted has one canonical form, and can be a recipient.

#![no_main]

use mkem::{Padding, PublicKey};
use tacita_core::Prg;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for key in [PublicKey::from_blob(bytes), PublicKey::from_openssh(bytes)].into_iter().flatten() {
        assert_eq!(PublicKey::from_openssh(key.to_openssh()).unwrap().as_blob(), key.as_blob());
        mkem::encapsulate(&[key], Padding::NONE, &mut Prg::new(&[0; 32])).unwrap();
    }
});
