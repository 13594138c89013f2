//! Keys, and a whole login through the encoded messages.

#![allow(dead_code, reason = "each test file uses its own part")]

use tacita_core::Prg;
use tacita_ssh_auth::KeyType::{EcdsaP256, EcdsaP384, EcdsaP521, Ed25519};
use tacita_ssh_auth::{
    Challenge, Client, Error, Hello, Keyring, Padding, PrivateKey, Proof, PublicKey, Request,
    Server,
};

pub(crate) const CONTEXT: &[u8] = b"git@host";

/// One key of each type, with RSA last.
pub(crate) fn keys(seed: u8) -> Vec<PrivateKey> {
    let rng = &mut Prg::new(&[seed; 32]);
    let curves = [Ed25519, EcdsaP256, EcdsaP384, EcdsaP521].map(|t| PrivateKey::generate(t, rng));
    curves.into_iter().chain([PrivateKey::generate_rsa(1024, rng)]).map(Result::unwrap).collect()
}

pub(crate) fn public(keys: &[PrivateKey]) -> Vec<PublicKey> {
    keys.iter().map(|key| key.public_key().clone()).collect()
}

#[derive(Debug)]
pub(crate) struct Login {
    pub(crate) matches: Vec<usize>,
    pub(crate) accepted: bool,
    pub(crate) messages: Vec<Vec<u8>>,
}

impl Login {
    pub(crate) fn sizes(&self) -> Vec<usize> {
        self.messages.iter().map(Vec::len).collect()
    }
}

pub(crate) fn login(
    authorized: &[PublicKey],
    padding: Padding,
    keys: &(impl Keyring + ?Sized),
) -> Login {
    tampered(authorized, padding, keys, |_, _| {}).unwrap()
}

/// `tamper` gets each message with its number, from 0.
pub(crate) fn tampered(
    authorized: &[PublicKey],
    padding: Padding,
    keys: &(impl Keyring + ?Sized),
    mut tamper: impl FnMut(usize, &mut Vec<u8>),
) -> Result<Login, Error> {
    let (server_rng, client_rng) = (&mut Prg::new(&[0xaa; 32]), &mut Prg::new(&[0xbb; 32]));
    let mut messages = vec![];
    let mut send = |mut bytes: Vec<u8>| {
        tamper(messages.len(), &mut bytes);
        messages.push(bytes.clone());
        bytes
    };

    let (server, hello) = Server::start(authorized, padding, server_rng)?;
    let hello = Hello::from_bytes(&send(hello.to_bytes()))?;
    let (client, request) = Client::start(keys, CONTEXT, &hello, client_rng)?;
    let request = Request::from_bytes(&send(request.to_bytes()))?;
    let (verifier, challenge) = server.challenge(CONTEXT, &request, server_rng)?;
    let outcome = client.finish(&Challenge::from_bytes(&send(challenge.to_bytes()))?);
    let matches = outcome.matches();
    let proof = Proof::from_bytes(&send(outcome.prove().to_bytes()))?;
    Ok(Login { matches, accepted: verifier.verify(&proof).is_some(), messages })
}
