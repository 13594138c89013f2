//! Each message has one encoding, and one that the fuzzer made up shows no shared item.

#![no_main]

use psi_plus::{Offer, Proof, Receiver, Request, Sender, Set, Table};
use tacita_core::Prg;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (set, rng) = (Set::new(&["item"]), &mut Prg::new(&[0; 32]));
    if let Ok(offer) = Offer::from_bytes(bytes) {
        assert_eq!(offer.to_bytes(), bytes);
        Receiver::start(set, b"", &offer, rng).unwrap();
    } else if let Ok(request) = Request::from_bytes(bytes, 64) {
        assert_eq!(request.to_bytes(), bytes);
        let (_, table) =
            Sender::start(rng).0.respond(set.padded_to(2), b"", &request, rng).unwrap();
        Table::from_bytes(&table.to_bytes(), 2).unwrap();
    } else if let Ok(table) = Table::from_bytes(bytes, 64) {
        assert_eq!(table.to_bytes(), bytes);
        let (receiver, _) = Receiver::start(set, b"", &Sender::start(rng).1, rng).unwrap();
        assert_eq!(receiver.finish(&table).indices(), []);
    } else if let Ok(proof) = Proof::from_bytes(bytes) {
        assert_eq!(proof.to_bytes(), bytes);
    }
});
