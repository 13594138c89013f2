//! A CA under ML-DSA-44, and a server's certificate from it.

use kemtls_ss::PublicKey;
use ml_dsa::signature::{Keypair, Signer};
use ml_dsa::{MlDsa44, SigningKey};

use crate::work::SERVER_NAME;

const ML_DSA_44: &[u8] = b"\x30\x0b\x06\x09\x60\x86\x48\x01\x65\x03\x04\x03\x11";
const SEQUENCE: u8 = 0x30;

/// The CA's, and the server's.
pub fn make(server: &PublicKey) -> [Vec<u8>; 2] {
    let ca = SigningKey::<MlDsa44>::from_seed(&[9; 32].into());
    let ca_key = der(SEQUENCE, &[ML_DSA_44, &bits(&ca.verifying_key().encode())]);
    let is_ca = extension(19, &der(SEQUENCE, &[b"\x01\x01\xff"]));
    let has_name = extension(17, &der(SEQUENCE, &[&der(0x82, &[SERVER_NAME.as_bytes()])]));

    [("ca", ca_key, is_ca), ("hub", server.to_spki_der(), has_name)].map(
        |(subject, key, extension)| {
            let dates = der(SEQUENCE, &[b"\x17\x0d700101000000Z\x17\x0d490101000000Z"]);
            let version_and_serial = b"\xa0\x03\x02\x01\x02\x02\x01\x01";
            let extensions = der(0xa3, &[&der(SEQUENCE, &[&extension])]);
            let body = der(
                SEQUENCE,
                &[
                    version_and_serial,
                    ML_DSA_44,
                    &name("ca"),
                    &dates,
                    &name(subject),
                    &key,
                    &extensions,
                ],
            );
            der(SEQUENCE, &[&body, ML_DSA_44, &bits(&ca.sign(&body).encode())])
        },
    )
}

fn name(common_name: &str) -> Vec<u8> {
    let attribute =
        der(SEQUENCE, &[b"\x06\x03\x55\x04\x03", &der(0x0c, &[common_name.as_bytes()])]);
    der(SEQUENCE, &[&der(0x31, &[&attribute])])
}

fn extension(number: u8, value: &[u8]) -> Vec<u8> {
    der(SEQUENCE, &[&[6, 3, 0x55, 0x1d, number], &der(4, &[value])])
}

fn bits(bytes: &[u8]) -> Vec<u8> {
    der(3, &[&[0], bytes])
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let len: &[u8] = match body.len().to_le_bytes() {
        [low @ ..0x80, 0, ..] => &[low],
        [low, 0, ..] => &[0x81, low],
        [low, high, ..] => &[0x82, high, low],
    };
    [&[tag], len, &body].concat()
}
