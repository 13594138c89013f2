//! Honest runs, through the encoded messages.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use psi_plus::{
    Error, MAX_RECEIVER_ITEMS, MAX_SENDER_ITEMS, Offer, Proof, Receiver, Request, Sender, Set,
    Table,
};
use tacita_core::Prg;

struct Run {
    indices: Vec<usize>,
    overlap: bool,
    sizes: [usize; 4],
}

fn run<T: AsRef<[u8]>>(senders: Set<T>, receivers: Set<T>) -> Result<Run, Error> {
    let rng = &mut Prg::new(&[1; 32]);
    let (sender, offer) = Sender::start(rng);
    let offer = offer.to_bytes();
    let (receiver, request) = Receiver::start(receivers, b"", &Offer::from_bytes(&offer)?, rng)?;
    let request = request.to_bytes();
    let (verifier, table) =
        sender.respond(senders, b"", &Request::from_bytes(&request, usize::MAX)?, rng)?;
    let table = table.to_bytes();
    let intersection = receiver.finish(&Table::from_bytes(&table, usize::MAX)?);
    let indices = intersection.indices();
    let proof = intersection.prove().to_bytes();
    let overlap = verifier.verify(&Proof::from_bytes(&proof)?).is_some();
    Ok(Run { indices, overlap, sizes: [offer.len(), request.len(), table.len(), proof.len()] })
}

/// Short strings over a small alphabet, so that empty sets, empty items and repeats are all common.
fn items() -> impl Strategy<Value = Vec<Vec<u8>>> {
    vec(vec(0..3u8, 0..3), 0..=8)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_result_is_the_plain_intersection(ours in items(), theirs in items()) {
        let run = run(Set::new(&ours), Set::new(&theirs)).unwrap();
        let expected: Vec<_> = (0..theirs.len()).filter(|&i| ours.contains(&theirs[i])).collect();
        prop_assert_eq!(run.overlap, !expected.is_empty());
        prop_assert_eq!(run.indices, expected);
    }

    #[test]
    fn sizes_depend_on_the_padded_counts_alone(ours in items(), theirs in items()) {
        let run = run(Set::new(&ours).padded_to(11), Set::new(&theirs).padded_to(8)).unwrap();
        prop_assert_eq!(run.sizes, [66, 6 + 8 * 32, 38 + 11 * 32, 18]);
        prop_assert_eq!(run.overlap, theirs.iter().any(|item| ours.contains(item)));
    }
}

#[test]
fn the_largest_receiver_finds_its_item() {
    let items: Vec<_> = (0..MAX_RECEIVER_ITEMS).map(usize::to_le_bytes).collect();
    let run = run(Set::new(&items[4000..4001]), Set::new(&items)).unwrap();
    assert_eq!((run.indices, run.overlap), (vec![4000], true));
}

#[test]
fn two_empty_sets_share_nothing() {
    let run = run(Set::<&str>::new(&[]), Set::new(&[])).unwrap();
    assert_eq!((run.indices, run.overlap), (vec![], false));
}

#[test]
fn a_set_must_fit_its_padding_and_its_limit() {
    let set = Set::new(&["a", "b"]);
    let too_small = Some(Error::PaddingTooSmall { count: 2, padded: 1 });
    assert_eq!(run(set.padded_to(1), set).err(), too_small);
    assert_eq!(run(set, set.padded_to(1)).err(), too_small);

    let over = |limit| Some(Error::TooManyItems { count: limit + 1, limit });
    assert_eq!(run(set.padded_to(MAX_SENDER_ITEMS + 1), set).err(), over(MAX_SENDER_ITEMS));
    assert_eq!(run(set, set.padded_to(MAX_RECEIVER_ITEMS + 1)).err(), over(MAX_RECEIVER_ITEMS));
}
