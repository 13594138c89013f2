//! The login's kernels and its RSA agree with their portable twins.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: (u8, [u8; 32], &[u8])| {
    let (kernel, scalar, bytes) = input;
    let points = bytes.as_chunks().0;
    match kernel % 6 {
        0 => psi_plus::fuzzing::x25519(&scalar, points),
        1 => mkem::fuzzing::ed25519(&scalar, points),
        2 => mkem::fuzzing::p256(&scalar, points),
        3 => psi_plus::fuzzing::field(&scalar, points),
        4 => mkem::fuzzing::solver(u16::from_le_bytes([scalar[0], scalar[1]]), &scalar, points),
        _ => {
            let (modulus, number) = bytes.split_at(bytes.len() * 2 / 5);
            mkem::fuzzing::rsa(modulus, &scalar[..=usize::from(kernel / 64)], number);
        }
    }
});
