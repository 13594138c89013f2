//! A service lists the SHA-1 digests of leaked passwords. A user checks two passwords without showing them,
//! and gets evidence that anyone can verify. Two channels stand in for the connection between them.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use ovuf::rand_core::UnwrapErr;
use ovuf::set::{
    Change, Contents, Evidence, Files, Finding, Manifest, Parameters, Rule, Rules, SigningKey,
};
use ovuf::{
    Client, PrivateKey, Protocol, PublicKey, Request, Secret, Server, ServerStep, Step, Value,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Connection = (Sender<Vec<u8>>, Receiver<Vec<u8>>);

const BREACH: [&str; 2] = [
    "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8:52256179",
    "7C4A8D09CA3762AF61E59520943DC26494F8941B:1",
];

fn main() -> Result<()> {
    let rng = &mut UnwrapErr(getrandom::SysRng);

    // The service publishes `files` and `manifest`, and waits for a query.
    let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
    let (rules, parameters) = (Rules::new(&[Rule::Sha1])?, Parameters::new(1000, 80)?);
    let mut set = Contents::new("leaks", key.public_key(), rules, parameters)?;
    let (mut listed, mut files) = (Vec::new(), Files::new());
    for line in BREACH {
        listed.extend(rules.listed_item(line.as_bytes())?);
    }
    set.apply(Change::Add, key.tags(&listed), &mut files)?;
    let manifest = Manifest::sign(&set, 0..u64::MAX, None, &signer)?;

    let ((to_server, from_client), (to_client, from_server)) = (mpsc::channel(), mpsc::channel());
    let server = thread::spawn(move || serve(&key, (to_client, from_client)));

    // The user checks them, and learns from the manifest to hash each password.
    let manifest = Manifest::from_bytes(manifest.as_bytes(), &signer.verifying_key())?;
    let set = manifest.contents();
    set.check(&files)?;
    let passwords = ["password", "nine quiet herons"];
    let mut items = Vec::new();
    for password in passwords {
        items.push(set.rules().try_query_item(password.as_bytes())?.ok_or("it is empty")?);
    }

    let values = query(set.key(), &items, (to_server, from_server))?;
    for (password, leaked) in passwords.iter().zip(set.contains(&values, &files)?) {
        println!("{password:?} is {}", if leaked { "leaked" } else { "not listed" });
    }

    let evidence = Evidence::collect(set, &items[0], &values[0], &files)?;
    assert_eq!(evidence.verify(&manifest)?, Finding::Present(&items[0]));
    println!("{} bytes of evidence convince a third party", evidence.to_bytes().len());
    server.join().expect("the server does not panic")
}

/// The client's side of one session.
fn query(
    key: &PublicKey,
    items: &[Secret<Vec<u8>>],
    (outgoing, incoming): Connection,
) -> Result<Vec<Value>> {
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let (mut client, mut message) = Client::start(key, Protocol::Vole, items, rng)?;
    loop {
        outgoing.send(message)?;
        match client.step(&incoming.recv()?)? {
            Step::Send(next, bytes) => (client, message) = (next, bytes),
            Step::Done(values) => return Ok(values),
        }
    }
}

/// The server's side. A real one would first charge `request.items()` to the client's quota.
fn serve(key: &PrivateKey, (outgoing, incoming): Connection) -> Result<()> {
    let request = Request::from_bytes(&incoming.recv()?)?;
    let (mut server, mut reply) = Server::start(key, &request, &mut UnwrapErr(getrandom::SysRng))?;
    loop {
        outgoing.send(reply)?;
        match server.step(&incoming.recv()?)? {
            ServerStep::Send(next, bytes) => (server, reply) = (next, bytes),
            ServerStep::Done(answers) => return Ok(outgoing.send(answers)?),
        }
    }
}
