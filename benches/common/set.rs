//! Sets and sessions for the benchmarks.

use std::ops::Range;

use ovuf::set::{Change, Contents, Files, Parameters, Rules, Segment};
use ovuf::{Client, PrivateKey, Protocol, Request, Server, Step, Value};
use tacita_core::Prg;

pub(crate) fn items(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("item-{number}")).collect()
}

pub(crate) fn publish(key: &PrivateKey, items: &[String]) -> (Contents, Files) {
    let (parameters, mut files) =
        (Parameters::new(2 * items.len() as u64, 40).unwrap(), Files::new());
    let mut set = Contents::new("", key.public_key(), Rules::default(), parameters);
    set.segments
        .push(Segment::from_tags(Change::Add, parameters, key.tags(items), &mut files).unwrap());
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
    let (server, mut reply) =
        Server::start(key, &Request::from_bytes(&request).unwrap(), rng).unwrap();
    let mut server = Some(server);
    loop {
        match client.step(&reply).unwrap() {
            Step::Done(values) => return values,
            Step::Send(next, message) => {
                client = next;
                (server, reply) = server.unwrap().step(&message).unwrap();
            }
        }
    }
}
