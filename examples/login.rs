//! `tacita-ssh-auth`: a login between two threads, which share nothing but a channel of bytes.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use tacita_ssh_auth::rand_core::UnwrapErr;
use tacita_ssh_auth::{
    Challenge, Client, Hello, KeyType, Padding, PrivateKey, Proof, PublicKey, Request, Server,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Link = (Sender<Vec<u8>>, Receiver<Vec<u8>>);

/// Over a network, this must also hold the secure channel's own identifier.
const CONTEXT: &[u8] = b"git@example.org";

fn serve(authorized: &[PublicKey], (to_client, from_client): Link) -> Result<bool> {
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let (server, hello) = Server::start(authorized, Padding::at_least(8), rng)?;
    to_client.send(hello.to_bytes())?;
    let (verifier, challenge) =
        server.challenge(CONTEXT, &Request::from_bytes(&from_client.recv()?)?, rng)?;
    to_client.send(challenge.to_bytes())?;
    Ok(verifier.verify(&Proof::from_bytes(&from_client.recv()?)?).is_some())
}

fn log_in(keys: &[PrivateKey], (to_server, from_server): Link) -> Result<()> {
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let (client, request) =
        Client::start(keys, CONTEXT, &Hello::from_bytes(&from_server.recv()?)?, rng)?;
    to_server.send(request.to_bytes())?;
    let outcome = client.finish(&Challenge::from_bytes(&from_server.recv()?)?);
    println!(
        "client: keys {:?} matched, among up to {}",
        outcome.matches(),
        outcome.padded_set_size()
    );
    Ok(to_server.send(outcome.prove().to_bytes())?)
}

fn main() -> Result<()> {
    let generate = |key_type| PrivateKey::generate(key_type, &mut UnwrapErr(getrandom::SysRng));
    let keys = [generate(KeyType::EcdsaP256)?, generate(KeyType::Ed25519)?];
    let authorized =
        [generate(KeyType::Ed25519)?.public_key().clone(), keys[1].public_key().clone()];

    let ((to_client, from_server), (to_server, from_client)) = (channel(), channel());
    let client = thread::spawn(move || log_in(&keys, (to_server, from_server)));
    println!("server: some key is authorized: {}", serve(&authorized, (to_client, from_client))?);
    client.join().map_err(|_| "the client panicked")?
}
