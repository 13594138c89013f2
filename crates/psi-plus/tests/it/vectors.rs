//! The wire format: against a second implementation, and frozen.

use psi_plus::{Offer, Receiver, Sender, Set, Table};
use sha2::{Digest, Sha256};
use tacita_core::Prg;

use crate::plain::PlainSender;

#[test]
fn the_receiver_works_with_a_second_sender() {
    let sender = PlainSender::new(b"context");
    let offer = Offer::from_bytes(&sender.offer).unwrap();
    let items: Vec<_> = (0..20).map(|i| [i]).collect();
    let (receiver, request) =
        Receiver::start(Set::new(&items), b"context", &offer, &mut Prg::new(&[1; 32])).unwrap();

    let secret = *b"sixteen byte key";
    let entries = (8..30).map(|i| sender.entry(&request.to_bytes(), &[i], secret)).collect();
    let table = Table::from_bytes(&sender.table(secret, entries), 22).unwrap();
    let intersection = receiver.finish(&table);

    assert_eq!(intersection.indices(), (8..20).collect::<Vec<_>>());
    assert_eq!(intersection.prove().to_bytes(), [&[0x23, 1][..], &secret].concat());
}

/// The same on every backend. A change here needs a new version of the format.
#[test]
fn a_seeded_run_is_frozen() {
    let rng = &mut Prg::new(&[0; 32]);
    let (sender, offer) = Sender::start(rng);
    let (receiver, request) =
        Receiver::start(Set::new(&["b", "d"]).padded_to(4), b"context", &offer, rng).unwrap();
    let (_, table) =
        sender.respond(Set::new(&["a", "b", "c"]).padded_to(8), b"context", &request, rng).unwrap();
    let proof = receiver.finish(&table).prove();

    let messages = [offer.to_bytes(), request.to_bytes(), table.to_bytes(), proof.to_bytes()];
    assert_eq!(
        hex::encode(Sha256::digest(messages.concat())),
        "27e55e02636badc168dbeabde117f360253b70d9e2a7a6ce1cfee7bc5b35d311"
    );
}
