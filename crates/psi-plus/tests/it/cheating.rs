//! For each check, a lie that only that check catches.

use num_bigint::BigUint;
use psi_plus::{
    DecodeError, Error, Intersection, Offer, Proof, Receiver, Request, Sender, Set, Table,
};
use tacita_core::Prg;

use crate::plain::{P, PlainSender, little_endian};

const SECRET: [u8; 16] = [0xaa; 16];

/// Runs a receiver of `item` against a sender that commits to `SECRET` and hides what it likes.
fn against(hidden: &[(&str, [u8; 16])], item: &str) -> Intersection {
    let sender = PlainSender::new(b"");
    let offer = Offer::from_bytes(&sender.offer).unwrap();
    let (receiver, request) =
        Receiver::start(Set::new(&[item]), b"", &offer, &mut Prg::new(&[1; 32])).unwrap();
    let entry =
        |(item, secret): &(&str, _)| sender.entry(&request.to_bytes(), item.as_bytes(), *secret);
    let table = sender.table(SECRET, hidden.iter().map(entry).collect());
    receiver.finish(&Table::from_bytes(&table, 2).unwrap())
}

#[test]
fn a_table_that_hides_different_secrets_gets_only_the_committed_one() {
    let hidden = [("alice", SECRET), ("bob", [0xbb; 16])];
    assert_eq!(against(&hidden, "alice").prove().to_bytes()[2..], SECRET);

    let bob = against(&hidden, "bob");
    assert_eq!(bob.indices(), []);
    assert_eq!(bob.prove().to_bytes(), against(&hidden, "stranger").prove().to_bytes());
}

/// The sender commits to an item's pad, which is what the item opens to when no tag is found.
#[test]
fn an_item_without_an_entry_is_not_in_the_intersection() {
    let sender = PlainSender::new(b"");
    let offer = Offer::from_bytes(&sender.offer).unwrap();
    let (receiver, request) =
        Receiver::start(Set::new(&["a"]), b"", &offer, &mut Prg::new(&[1; 32])).unwrap();
    let pad = sender.entry(&request.to_bytes(), b"a", [0; 16])[16..].try_into().unwrap();
    let empty = Table::from_bytes(&sender.table(pad, vec![]), 0).unwrap();
    assert_eq!(receiver.finish(&empty).indices(), []);
}

#[test]
fn a_table_out_of_order_or_with_a_repeated_tag_is_refused() {
    let sender = PlainSender::new(b"");
    let mut table = sender.table(SECRET, vec![[1; 32], [2; 32]]);
    assert!(Table::from_bytes(&table, 2).is_ok());
    table[38..].rotate_left(32);
    assert_eq!(Table::from_bytes(&table, 2).err(), Some(Error::UnsortedTable));

    let mut same_tag = [1; 32];
    same_tag[31] = 2;
    let table = sender.table(SECRET, vec![[1; 32], same_tag]);
    assert_eq!(Table::from_bytes(&table, 2).err(), Some(Error::UnsortedTable));
}

#[test]
fn more_guesses_than_allowed_are_refused() {
    let oversized = |count, limit| Some(Error::Malformed(DecodeError::Oversized { count, limit }));
    let table = PlainSender::new(b"").table(SECRET, vec![[1; 32], [2; 32]]);
    assert_eq!(Table::from_bytes(&table, 1).err(), oversized(2, 1));
    let huge = [&table[..34], &[0, 0x10, 0, 1]].concat();
    assert_eq!(Table::from_bytes(&huge, usize::MAX).err(), oversized((1 << 20) + 1, 1 << 20));

    let request = [&[0x21, 1, 0, 0, 0, 2][..], &[0; 64]].concat();
    assert!(Request::from_bytes(&request, 2).is_ok());
    assert_eq!(Request::from_bytes(&request, 1).err(), oversized(2, 1));
    let huge = [0x21, 1, 0, 0, 0x10, 1];
    assert_eq!(Request::from_bytes(&huge, usize::MAX).err(), oversized(4097, 4096));
}

#[test]
fn a_bad_point_in_the_offer_is_refused() {
    let offer = |curve: BigUint, twist: BigUint| {
        let bytes = [&[0x20, 1][..], &little_endian(&curve), &little_endian(&twist)].concat();
        Offer::from_bytes(&bytes).err()
    };
    let n = |value: u8| BigUint::from(value);
    let order_eight = "325606250916557431795983626356110631294008115727848805560023387167927233504";

    assert_eq!(offer(n(9), n(2)), None);
    for (lie, error) in [
        ("twist for curve", offer(n(2), n(2))),
        ("curve for twist", offer(n(9), n(9))),
        ("order 2", offer(n(0), n(2))),
        ("order 4", offer(n(1), n(2))),
        ("order 8", offer(order_eight.parse().unwrap(), n(2))),
        ("order 4 on the twist", offer(n(9), &*P - 1u8)),
        ("not reduced", offer(&*P + 9u8, n(2))),
        ("top bit set", offer(n(9), (n(1) << 255) + 2u8)),
    ] {
        assert_eq!(error, Some(Error::InvalidPoint), "{lie}");
    }
}

#[test]
fn a_request_made_under_another_context_finds_nothing() {
    let rng = &mut Prg::new(&[1; 32]);
    let set = Set::new(&["shared"]);
    let (sender, offer) = Sender::start(rng);
    let (receiver, request) = Receiver::start(set, b"here", &offer, rng).unwrap();
    let (verifier, table) = sender.respond(set, b"there", &request, rng).unwrap();
    let intersection = receiver.finish(&table);
    assert_eq!(intersection.indices(), []);
    assert!(verifier.verify(&intersection.prove()).is_none());
}

#[test]
fn a_proof_that_is_wrong_in_any_byte_is_refused() {
    for position in 2..18 {
        let rng = &mut Prg::new(&[1; 32]);
        let set = Set::new(&["shared"]);
        let (sender, offer) = Sender::start(rng);
        let (receiver, request) = Receiver::start(set, b"", &offer, rng).unwrap();
        let (verifier, table) = sender.respond(set, b"", &request, rng).unwrap();
        let mut proof = receiver.finish(&table).prove().to_bytes();
        proof[position] ^= 1;
        assert!(verifier.verify(&Proof::from_bytes(&proof).unwrap()).is_none());
    }
}

/// A proof would tell the sender that the receiver had padding, or a repeat.
#[test]
fn a_sender_cannot_aim_at_the_receivers_dummies() {
    for set in [Set::new(&["a"]).padded_to(2), Set::new(&["a", "a"])] {
        let sender = PlainSender::new(b"");
        let offer = Offer::from_bytes(&sender.offer).unwrap();
        let (receiver, request) =
            Receiver::start(set, b"", &offer, &mut Prg::new(&[1; 32])).unwrap();
        let entries =
            [0, 1, 0xff].map(|byte| sender.entry_at(&request.to_bytes(), [byte; 32], SECRET));
        let table = Table::from_bytes(&sender.table(SECRET, entries.into()), 3).unwrap();
        assert_eq!(receiver.finish(&table).prove().to_bytes()[2..], [0; 16]);
    }
}
