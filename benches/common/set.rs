//! Sets and sessions for the benchmarks.

use std::ops::Range;

use ovuf::set::{Change, Contents, Files, Parameters, Rules};
use ovuf::{Client, PrivateKey, Protocol, Request, Server, ServerStep, Step, Value};
use tacita_core::Prg;

pub(crate) fn items(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("item-{number}")).collect()
}

pub(crate) fn publish(key: &PrivateKey, items: &[String]) -> (Contents, Files) {
    let (parameters, mut files) =
        (Parameters::new(2 * items.len() as u64, 40).unwrap(), Files::new());
    let mut set = Contents::new("", key.public_key(), Rules::default(), parameters).unwrap();
    set.apply(Change::Add, key.tags(items), &mut files).unwrap();
    (set, files)
}

/// Both sides of a session.
pub(crate) fn session(
    key: &PrivateKey,
    protocol: Protocol,
    items: &[impl AsRef<[u8]>],
) -> Vec<Value> {
    let rng = &mut Prg::new(&[0; 32]);
    let (mut client, request) = Client::start(key.public_key(), protocol, items, rng).unwrap();
    let (server, offer) = Server::start(key, &Request::from_bytes(&request).unwrap(), rng).unwrap();
    let mut turn = ServerStep::Send(server, offer);
    loop {
        match (client.step(turn.reply()).unwrap(), turn) {
            (Step::Send(next, message), ServerStep::Send(server, _)) => {
                (client, turn) = (next, server.step(&message).unwrap());
            }
            (Step::Done(values), ServerStep::Done(_)) => return values,
            _ => unreachable!("both sides end together"),
        }
    }
}
