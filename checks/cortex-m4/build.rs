//! Plays the server on the host, and records what the device must send and will receive.

#[path = "src/work.rs"]
mod work;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use kemtls_ss::{
    AllowList, ClientAuth, Clock, Connection, Identity, KeyRing, KnownServer, PrivateKey,
};
use kemtls_ss::{Schedule, SemiStaticKeys, ServerConfig, Time};
use tacita_core::Prg;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    let directory = PathBuf::from(env::var("OUT_DIR")?);
    let save = |name: &str, bytes: &[u8]| fs::write(directory.join(name), bytes);
    save("proof-hash", &work::prove().ok_or("no such parameters")?)?;
    save("key-proof-hash", &work::prove_key().ok_or("no key proof")?)?;

    let (rng, mut keys) = (&mut Prg::new(&[0; 32]), KeyRing::new(work::KEM));
    let key = PrivateKey::generate(work::KEM, rng);
    keys.rotate(&Schedule::default(), Time::Unix(0), rng);
    let known = KnownServer::pinned(key.public_key().clone())
        .with_semi_static(keys.announced().ok_or("no semi-static key")?)?;
    save("known-server", &known.to_bytes())?;
    let clients = AllowList::from_iter([work::client_key().public_key()]);
    let server = ServerConfig::new(Identity::new(key), ClientAuth::required(clients)).ring(keys);

    let (client, mut client_rng) = work::client();
    let mut near = Connection::client(&client, &known, Clock::SkipDateChecks, &mut client_rng)?;
    let mut far = Connection::server(&server, Time::Unix(0), rng);
    save("first-flight", near.outgoing())?;
    near.consume_outgoing(far.receive(near.outgoing())?);
    save("reply", far.outgoing())?;
    far.consume_outgoing(near.receive(far.outgoing())?);
    near.write(work::REQUEST)?;
    save("request", near.outgoing())?;
    far.receive(near.outgoing())?;
    assert!(far.is_established() && far.readable() == work::REQUEST);
    far.write(work::RESPONSE)?;
    Ok(save("response", far.outgoing())?)
}
