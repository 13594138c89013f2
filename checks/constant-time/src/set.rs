//! The set lookup. The key and the items are secret.

use std::hint::black_box;

use ovuf::set::{Change, Entry, Files, Parameters, Segment};
use ovuf::{
    Client, Function, PrivateKey, Protocol, PublicKey, Request, Server, ServerStep, Step, Tag,
};
use tacita_core::Prg;
use tacita_pir::{Query, Shape, Table};

use crate::{planted_branch, secret, sent};

pub(crate) fn publish(rng: &mut Prg) {
    let key = PrivateKey::generate(rng);
    black_box(key.to_bytes());
    planted_branch(&key.tags(&items())[4].to_bytes());
}

pub(crate) fn query(protocol: Protocol, rng: &mut Prg) {
    let key = PrivateKey::generate(rng);
    let public = sent(key.public_key().to_bytes());
    let public = PublicKey::from_bytes(&public.try_into().unwrap()).unwrap();

    let (mut client, request) = Client::start(&public, protocol, &items(), rng).unwrap();
    let request = Request::from_bytes(&sent(request)).unwrap();
    let (server, offer) = Server::start(&key, &request, rng).unwrap();
    let mut turn = ServerStep::Send(server, offer);
    loop {
        match (client.step(&sent(turn.reply())).unwrap(), turn) {
            (Step::Send(next, message), ServerStep::Send(server, _)) => {
                (client, turn) = (next, server.step(&sent(message)).unwrap());
            }
            (Step::Done(values), ServerStep::Done(_)) => {
                return planted_branch(&values[4].tag().to_bytes());
            }
            _ => unreachable!("both sides end together"),
        }
    }
}

/// The publisher's side too, which seals a secret label.
pub(crate) fn voprf(rng: &mut Prg) {
    let key = PrivateKey::generate(rng).for_function(Function::Voprf).unwrap();
    black_box(Entry::seal(&key.evaluate(&items())[0], &secret([1; 9]), 16).unwrap());
    let (client, request) =
        Client::start(key.public_key(), Protocol::Voprf, &items(), rng).unwrap();
    let answer = Server::answer(&key, &Request::from_bytes(&sent(request)).unwrap(), rng).unwrap();
    let Step::Done(values) = client.step(&sent(answer)).unwrap() else {
        unreachable!("there is one round")
    };
    planted_branch(&values[4].tag().to_bytes());
}

/// From a secret tag to what its row says of it. Valgrind follows which bytes are secret and not their
/// values, so a table of zeros, which takes no time to prepare, does as well as any.
pub(crate) fn row(rng: &mut Prg) {
    let parameters = Parameters::new(256, 40).and_then(|p| p.with_labels(1024)).unwrap();
    let entries =
        (0..=255).map(|n| Entry { tag: Tag::from_bytes([n; 16]), sealed: [0; 1029].into() });
    let segment = Segment::from_tags(Change::Add, parameters, entries, &mut Files::new()).unwrap();
    let (rows, shape) = (segment.rows().unwrap(), Shape::new(11, 1).unwrap());
    let zeros = |kind: u8, len: usize| [&[kind, 1][..], &vec![0; len - 2]].concat();
    let file = zeros(0x67, shape.table_len());
    let table = Table::from_bytes(shape, &Table::id_of(&file), &file).unwrap();

    // Four answers are checked together, under weights that are drawn as secrets.
    let tag = Tag::from_bytes(secret([7; 16]));
    let (query, _) = Query::new(&table, &[rows.place_of(tag); 4], rng).unwrap();
    let row = &query.finish(&zeros(0x5c, shape.answer_len(4))).unwrap()[3];
    black_box(rows.search(tag, row));
    planted_branch(row);
}

/// A whole group of vector lanes, and a part of one.
fn items() -> [[u8; 20]; 5] {
    [1, 2, 3, 4, 5].map(|byte| secret([byte; 20]))
}
