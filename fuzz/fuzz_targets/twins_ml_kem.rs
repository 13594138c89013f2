//! Our ML-KEM agrees with the `ml-kem` crate, on honest and on spoilt keys and ciphertexts.

#![no_main]

use kemtls_ss::Kem;

libfuzzer_sys::fuzz_target!(|input: (u8, [u8; 64], [u8; 32], u16, &[u8])| {
    let (size, seed, coins, offset, noise) = input;
    let kem = [Kem::MlKem512, Kem::MlKem768, Kem::MlKem1024][usize::from(size % 3)];
    kemtls_ss::fuzzing::ml_kem(kem, &seed, &coins, offset.into(), noise);
});
