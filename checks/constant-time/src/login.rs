//! A whole login. The client's private keys and the authorized public keys are secret.

use std::process::Command;

use tacita_core::{Prg, ct, pem};
use tacita_ssh_auth::{
    Challenge, Client, Hello, KeyType, Padding, PrivateKey, Proof, PublicKey, Request, Server,
};

use crate::{planted_branch, sent, while_parsing};

/// A whole group of vector lanes, and a part of one.
const AUTHORIZED: usize = 5;

pub(crate) fn run(key_type: KeyType, rng: &mut Prg) {
    let keys = [(); 2].map(|()| match key_type {
        KeyType::Rsa => rsa_key(),
        curve => while_parsing(|| PrivateKey::generate(curve, rng).unwrap()),
    });
    let authorized = [(); AUTHORIZED].map(|()| authorize(keys[0].public_key()));

    let (server, hello) = Server::start(&authorized, Padding::default(), rng).unwrap();
    let hello = Hello::from_bytes(&sent(hello.to_bytes())).unwrap();
    let (client, request) = Client::start(&keys[..], b"context", &hello, rng).unwrap();
    let request = Request::from_bytes(&sent(request.to_bytes())).unwrap();
    let (verifier, challenge) = server.challenge(b"context", &request, rng).unwrap();
    let outcome = client.finish(&Challenge::from_bytes(&sent(challenge.to_bytes())).unwrap());
    assert_eq!(outcome.matches()[0], 0);

    let proof = outcome.prove().to_bytes();
    assert!(verifier.verify(&Proof::from_bytes(&sent(&proof)).unwrap()).is_some());
    planted_branch(&proof);
}

/// The key, with all marked secret but its type and its size.
fn authorize(key: &PublicKey) -> PublicKey {
    let mut blob = sent(key.as_blob());
    let secret_len = match key.key_type() {
        KeyType::Ed25519 => 32,
        KeyType::Rsa => key.bits() / 8 - 1,
        _ => 2 * key.bits().div_ceil(8),
    };
    let start = blob.len() - secret_len;
    ct::classify(&mut blob[start..]);
    while_parsing(|| PublicKey::from_blob(&blob).unwrap())
}

/// A key from a file, since a search for secret primes would take minutes under Valgrind.
fn rsa_key() -> PrivateKey {
    let file = Command::new("openssl").args(["genrsa", "-traditional", "1024"]).output().unwrap();
    let mut der = pem::Block::private_key(&file.stdout).unwrap().unwrap().contents;
    // After its own header, the sequence holds only integers.
    let mut rest = &mut der[4..];
    while let [2, 0x81, len, tail @ ..] | [2, len, tail @ ..] = rest {
        let (integer, tail) = tail.split_at_mut((*len).into());
        // The ends stay public, or base64 would spread the marks to the lengths beside them.
        if let [_, _, _, middle @ .., _, _, _] = integer {
            ct::classify(middle);
        }
        rest = tail;
    }
    while_parsing(|| {
        PrivateKey::from_file_contents(pem::encode("RSA PRIVATE KEY", &der).as_bytes(), None)
            .unwrap()
    })
}
