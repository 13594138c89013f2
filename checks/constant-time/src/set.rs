//! The set lookup. The key and the items are secret.

use std::hint::black_box;

use ovuf::{Client, PrivateKey, Protocol, PublicKey, Request, Server, ServerStep, Step};
use tacita_core::Prg;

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

/// A whole group of vector lanes, and a part of one.
fn items() -> [[u8; 20]; 5] {
    [1, 2, 3, 4, 5].map(|byte| secret([byte; 20]))
}
