//! Plays the server on the host, and records what the device must send and will receive.

mod certificates;
#[path = "../src/work.rs"]
mod work;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use kemtls_ss::{
    AllowList, Authorities, ClientAuth, ClientConfig, Connection, Identity, Kem, KeyRing,
    KnownServer, PrivateKey,
};
use kemtls_ss::{Schedule, SemiStaticKeys, ServerConfig, Time};
use tacita_core::Prg;

type Outcome = Result<(), Box<dyn Error>>;

const NOW: Time = Time::Unix(86_400);

fn main() -> Outcome {
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    save("proof-hash", &work::prove().ok_or("no such parameters")?)?;
    save("key-proof-hash", &work::prove_key().ok_or("no key proof")?)?;

    for (name, kem) in
        [("768", Kem::MlKem768), ("1024", Kem::MlKem1024), ("x-wing", Kem::MlKem768X25519)]
    {
        // The device has yesterday's announcement, so it also receives a new key. That takes the most memory.
        let (rng, mut keys) = (&mut Prg::new(&[0; 32]), KeyRing::new(kem));
        let key = PrivateKey::generate(kem, rng);
        keys.rotate(&Schedule::default(), Time::MIN, rng);
        let known = KnownServer::pinned(key.public_key().clone())
            .with_semi_static(keys.announced().ok_or("no key")?)?;
        keys.rotate(&Schedule::default(), NOW, rng);
        save(&format!("{name}.known"), &known.to_bytes())?;
        let pinned = KnownServer::pinned(key.public_key().clone());
        let server = server(Identity::new(key)).ring(keys);
        record(name, work::client(kem), &known, &server)?;
        save(&format!("{name}-retry.known"), &pinned.to_bytes())?;
        record(&format!("{name}-retry"), work::client(kem), &pinned, &server)?;
    }

    let key = PrivateKey::generate(Kem::MlKem768, &mut Prg::new(&[0; 32]));
    let [ca, certificate] = certificates::make(key.public_key());
    save("ca", &ca)?;
    let (client, rng) = work::client(Kem::MlKem768);
    let client = client.verifier(Authorities::for_server(&[ca], work::SERVER_NAME)?);
    record(
        "chain",
        (client, rng),
        &KnownServer::default(),
        &server(Identity::new(key).with_chain(vec![certificate])?),
    )
}

fn server(identity: Identity) -> ServerConfig {
    let clients =
        AllowList::from_iter([work::client_key(identity.public_key().kem()).public_key()]);
    ServerConfig::new(identity, ClientAuth::required(clients))
}

/// Saves all that each side sends, in a handshake and one exchange.
fn record(
    name: &str,
    (client, mut rng): (ClientConfig, Prg),
    known: &KnownServer,
    server: &ServerConfig,
) -> Outcome {
    let mut near = Connection::client(&client, known, kemtls_ss::Clock::SkipDateChecks, &mut rng)?;
    let (mut far, mut sent, mut received) =
        (Connection::server(server, NOW, &mut rng), Vec::new(), Vec::new());
    let pass = |from: &mut Connection<'_>, to: &mut Connection<'_>, tape: &mut Vec<u8>| {
        tape.extend(from.outgoing());
        to.receive(from.outgoing()).map(|len| from.consume_outgoing(len))
    };
    while !far.is_established() {
        pass(&mut near, &mut far, &mut sent)?;
        pass(&mut far, &mut near, &mut received)?;
    }
    near.write(work::REQUEST)?;
    pass(&mut near, &mut far, &mut sent)?;
    assert!(far.readable() == work::REQUEST);
    far.write(work::RESPONSE)?;
    pass(&mut far, &mut near, &mut received)?;
    save(&format!("{name}.sent"), &sent)?;
    save(&format!("{name}.received"), &received)
}

fn save(name: &str, bytes: &[u8]) -> Outcome {
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join(name), bytes)?)
}
