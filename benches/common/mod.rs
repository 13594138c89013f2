//! Keys and logins for the benchmarks.

#![allow(dead_code, reason = "each benchmark uses its own part")]

pub(crate) mod set;

use tacita_core::Prg;
use tacita_core::codec::Writer;
use tacita_ssh_auth::{
    Challenge, Client, Hello, KeyType, Padding, PrivateKey, Proof, PublicKey, Request, Server,
};

/// The types of the paper's evaluation. RSA has 3072 bits.
pub(crate) const KEY_TYPES: [KeyType; 3] = [KeyType::Ed25519, KeyType::EcdsaP256, KeyType::Rsa];

pub(crate) fn private_keys(key_type: KeyType, count: usize, rng: &mut Prg) -> Vec<PrivateKey> {
    (0..count).map(|_| PrivateKey::generate(key_type, rng).unwrap()).collect()
}

/// `member`'s key among others of its type.
///
/// A thousand real RSA keys would take many minutes to make. Random odd moduli cost a sender the same.
pub(crate) fn authorized_keys(member: &PrivateKey, count: usize, rng: &mut Prg) -> Vec<PublicKey> {
    let other = |_| match member.public_key().key_type() {
        KeyType::Rsa => {
            let modulus = [&[0, 0xc1][..], &rng.bytes::<382>(), &[1]].concat();
            let blob =
                Writer::default().string(b"ssh-rsa").string(&[1, 0, 1]).string(&modulus).finish();
            PublicKey::from_blob(&blob).unwrap()
        }
        curve => PrivateKey::generate(curve, rng).unwrap().public_key().clone(),
    };
    (1..count).map(other).chain([member.public_key().clone()]).collect()
}

pub(crate) fn authorized_keys_file(keys: &[PublicKey]) -> String {
    keys.iter().map(|key| key.to_openssh() + " user@host\n").collect()
}

pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Both sides of a successful login, through the encoded messages. Returns their total length.
pub(crate) fn login(authorized: &[PublicKey], keys: &[PrivateKey], rng: &mut Prg) -> usize {
    let (server, hello) = Server::start(authorized, Padding::default(), rng).unwrap();
    let hello = hello.to_bytes();
    let (client, request) =
        Client::start(keys, b"", &Hello::from_bytes(&hello).unwrap(), rng).unwrap();
    let request = request.to_bytes();
    let (verifier, challenge) =
        server.challenge(b"", &Request::from_bytes(&request).unwrap(), rng).unwrap();
    let challenge = challenge.to_bytes();
    let proof = client.finish(&Challenge::from_bytes(&challenge).unwrap()).prove().to_bytes();
    assert!(verifier.verify(&Proof::from_bytes(&proof).unwrap()).is_some());
    hello.len() + request.len() + challenge.len() + proof.len()
}
