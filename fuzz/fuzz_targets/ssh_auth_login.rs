//! A login in which the fuzzer edits the messages. A stranger never gets in.

#![no_main]

use tacita_core::Prg;
use tacita_ssh_auth::{
    Challenge, Client, Error, Hello, KeyType, Padding, PrivateKey, Proof, Request, Server,
};

/// Which message, where in it, and the byte to add there. Zero cuts the message short.
type Edit = (u8, u16, u8);

fn login(is_member: bool, edits: &[Edit]) -> Result<bool, Error> {
    let rng = &mut Prg::new(&[0; 32]);
    let keys = [
        PrivateKey::generate(KeyType::Ed25519, rng)?,
        PrivateKey::generate(KeyType::Ed25519, rng)?,
    ];
    let edit = |number: u8, mut bytes: Vec<u8>| {
        for &(_, position, byte) in edits.iter().filter(|edit| edit.0 % 4 == number) {
            match bytes.get_mut(usize::from(position)) {
                Some(_) if byte == 0 => bytes.truncate(position.into()),
                Some(target) => *target ^= byte,
                None => bytes.push(byte),
            }
        }
        bytes
    };

    let authorized = [keys[usize::from(!is_member)].public_key().clone()];
    let (server, hello) = Server::start(&authorized, Padding::at_least(2), rng)?;
    let (client, request) =
        Client::start(&keys[..1], b"", &Hello::from_bytes(&edit(0, hello.to_bytes()))?, rng)?;
    let (verifier, challenge) =
        server.challenge(b"", &Request::from_bytes(&edit(1, request.to_bytes()))?, rng)?;
    let outcome = client.finish(&Challenge::from_bytes(&edit(2, challenge.to_bytes()))?);
    assert!(is_member || outcome.matches().is_empty());
    Ok(verifier.verify(&Proof::from_bytes(&edit(3, outcome.prove().to_bytes()))?).is_some())
}

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Edit>)| {
    let (is_member, edits) = input;
    let accepted = login(is_member, &edits).unwrap_or(false);
    assert!(if is_member { accepted || !edits.is_empty() } else { !accepted });
});
