//! The second function, labels, and what version 2 of the manifest adds.

use ovuf::set::{
    Change, Contents, Entry, Evidence, Files, Manifest, Parameters, Retrieved, Rules, Segment,
};
use ovuf::{
    Client, Error, Function, PrivateKey, Protocol, PublicKey, Request, Server, Step, Value,
};
use sha2::{Digest, Sha256};
use tacita_core::Prg;

use crate::common::{Publisher, numbers};

fn key(seed: u8) -> PrivateKey {
    Publisher::new(seed).key.for_function(Function::Voprf).unwrap()
}

/// `lie` gets the request and the honest answer.
fn exchange(
    key: &PrivateKey,
    items: &[impl AsRef<[u8]>],
    lie: impl FnOnce(&[u8], &mut Vec<u8>),
) -> Result<Vec<Value>, Error> {
    let rng = &mut Prg::new(&[9; 32]);
    let (client, request) = Client::start(key.public_key(), Protocol::Voprf, items, rng)?;
    let mut answer = Server::answer(key, &Request::from_bytes(&request)?, rng)?;
    lie(&request, &mut answer);
    let Step::Done(values) = client.step(&answer)? else { panic!("there is one round") };
    Ok(values)
}

/// Lists the numbers below 50, each with a label of eight bytes.
fn labelled(key: &PrivateKey) -> (Contents, Files) {
    let (parameters, mut files) =
        (Parameters::new(100, 40).unwrap().with_labels(8).unwrap(), Files::new());
    let mut set = Contents::new("test", key.public_key(), Rules::default(), parameters).unwrap();
    let seal = |(value, number)| Entry::seal(&value, format!("#{number}").as_bytes(), 8).unwrap();
    set.apply(
        Change::Add,
        key.evaluate(&numbers(0..50)).into_iter().zip(0..).map(seal),
        &mut files,
    )
    .unwrap();
    (set, files)
}

#[test]
fn an_exchange_gives_the_publishers_tags_at_64_bytes_an_item() {
    for count in [1, 2, 257, 513] {
        let items = numbers(0..count);
        let sizes = |request: &[u8], answer: &mut Vec<u8>| {
            assert_eq!(request.len() + answer.len(), 105 + 64 * items.len());
        };
        let values = exchange(&key(1), &items, sizes).unwrap();
        assert!(values.iter().map(Value::tag).eq(key(1).tags(&items)));
    }
}

#[test]
fn any_change_to_an_answer_fails_whatever_the_items() {
    for items in [["a", "b"], ["c", "d"]] {
        let refusal =
            |lie: &dyn Fn(&[u8], &mut Vec<u8>)| exchange(&key(1), &items, lie).unwrap_err();
        assert_eq!(refusal(&|_, answer| answer[2..66].rotate_left(32)), Error::WrongKey);
        assert_eq!(
            refusal(&|request, answer| answer[34..66].copy_from_slice(&request[71..])),
            Error::WrongKey
        );
        for scalar in [66, 98] {
            assert_eq!(refusal(&|_, answer| answer[scalar] ^= 1), Error::WrongKey);
            assert!(matches!(
                refusal(&|_, answer| answer[scalar + 31] |= 0x80),
                Error::Malformed(_)
            ));
        }
        assert!(matches!(refusal(&|_, answer| answer[2..34].fill(0)), Error::Malformed(_)));
        assert!(matches!(refusal(&|_, answer| answer.push(0)), Error::Malformed(_)));

        // A whole answer with a good proof, under another key.
        let other_key = |request: &[u8], answer: &mut Vec<u8>| {
            let (other, rng) = (key(2), &mut Prg::new(&[3; 32]));
            let (_, own) = Client::start(other.public_key(), Protocol::Voprf, &items, rng).unwrap();
            let request = Request::from_bytes(&[&own[..39], &request[39..]].concat()).unwrap();
            *answer = Server::answer(&other, &request, rng).unwrap();
        };
        assert_eq!(refusal(&other_key), Error::WrongKey);
    }
}

#[test]
fn each_key_serves_one_function_and_the_identity_is_refused() {
    let (paper, voprf, rng) = (Publisher::new(1).key, key(1), &mut Prg::new(&[4; 32]));
    assert_eq!(voprf.for_function(Function::Ovuf).unwrap_err(), Error::OtherFunction);
    assert_eq!(PrivateKey::from_bytes(&voprf.to_bytes()).unwrap().public_key(), voprf.public_key());
    assert!(PrivateKey::from_bytes(&[&[0x6a, 1][..], &[0; 32]].concat()).is_err());
    for (key, protocol) in [(&paper, Protocol::Voprf), (&voprf, Protocol::Vole)] {
        assert_eq!(
            Client::start(key.public_key(), protocol, ["a"], rng).unwrap_err(),
            Error::OtherFunction
        );
    }

    let (_, mut request) = Client::start(voprf.public_key(), Protocol::Voprf, ["a"], rng).unwrap();
    let parsed = Request::from_bytes(&request).unwrap();
    assert_eq!(Server::answer(&key(2), &parsed, rng).unwrap_err(), Error::OtherKey);
    assert_eq!(Server::start(&voprf, &parsed, rng).unwrap_err(), Error::OtherFunction);
    request[39..].fill(0);
    assert!(Request::from_bytes(&request).is_err());

    let bytes = voprf.public_key().to_bytes();
    assert_eq!(&PublicKey::from_bytes(&bytes).unwrap(), voprf.public_key());
    let [mut identity, mut padded] = [bytes; 2];
    identity[1..].fill(0);
    padded[95] = 1;
    assert!(PublicKey::from_bytes(&identity).is_err() && PublicKey::from_bytes(&padded).is_err());
}

#[test]
fn evidence_shows_a_label_and_cannot_be_moved_to_another_item() {
    let (key, signer) = (key(1), Publisher::new(1).signer);
    let ((set, files), items) = (labelled(&key), ["7", "70", "8"]);
    let (manifest, values) = (
        Manifest::sign(&set, 0..1, None, &signer).unwrap(),
        exchange(&key, &items, |_, _| {}).unwrap(),
    );
    let collect = |item: &str, value| {
        Evidence::collect(&set, item.as_bytes(), value, &files).unwrap().to_bytes()
    };
    let verify = |bytes: &[u8]| {
        Ok(Evidence::from_bytes(bytes)?.verify_label(&manifest)?.map(|label| label.to_vec()))
    };
    assert_eq!(verify(&collect("7", &values[0])), Ok(Some(b"#7\0\0\0\0\0\0".into())));
    assert_eq!(verify(&collect("70", &values[1])), Ok(None));
    assert_eq!(verify(&collect("7", &values[1])), Err(Error::WrongValue));

    // After the item come the blind, the place, the count, and three of each kind of point.
    let [mut place, mut answers] = [(); 2].map(|()| collect("7", &values[0]));
    place[7 + 32 + 3] = 2;
    answers[7 + 40 + 96..][..64].rotate_left(32);
    assert_eq!([verify(&place), verify(&answers)], [Err(Error::WrongValue), Err(Error::WrongKey)]);
    let unproven = Evidence::collect(&set, b"7", &key.evaluate(["7"])[0], &files);
    assert_eq!(unproven.unwrap_err(), Error::OtherFunction);
}

#[test]
fn a_label_that_changes_gets_another_pad_and_one_that_is_too_long_is_refused() {
    let key = Publisher::new(1).key;
    let ((mut set, mut files), values) = (labelled(&key), key.evaluate(["7", "8"]));
    let seal = |at: usize, label: &[u8]| Entry::seal(&values[at], label, 8);
    let [first, second, other] =
        [seal(0, b"aaaaaaaa"), seal(0, b"aaaaaaab"), seal(1, b"aaaaaaaa")].map(Result::unwrap);
    assert!(first.sealed[5..12] != second.sealed[5..12] && first.sealed != other.sealed);
    assert_eq!(seal(0, b"123456789").unwrap_err(), Error::LabelTooLong { found: 9, most: 8 });
    assert_eq!(set.apply(Change::Add, [first.tag], &mut files), Err(Error::OtherParameters));

    set.apply(Change::Add, [second], &mut files).unwrap();
    set.apply(Change::Remove, [other], &mut files).unwrap();
    let labels = set.look_up(&values, &Retrieved::new(), &files).unwrap();
    assert!(**labels[0].as_ref().unwrap() == b"aaaaaaab" && labels[1].is_none());
}

#[test]
fn a_table_must_fit_its_segment_whose_rows_hold_every_tag() {
    let (parameters, rng) = (Parameters::new(1 << 16, 40).unwrap(), &mut Prg::new(&[5; 32]));
    let tags: Vec<_> = (0..60_000).map(|_| ovuf::Tag::from_bytes(rng.bytes())).collect();
    let mut files = Files::new();
    let mut segment = |count| {
        Segment::from_tags(Change::Add, parameters, tags[..count].iter().copied(), &mut files)
            .unwrap()
    };
    let (small, large) = (segment(40_000), segment(60_000));
    assert!(small.rows().is_none() && small.with_table(1, [1; 32]).is_err());
    assert!(large.with_table(0, [1; 32]).is_err() && large.with_table(5, [1; 32]).is_err());

    let short_tags = Parameters::new(512, 1).unwrap().with_labels(1024).unwrap();
    let entries = tags[..500].iter().map(|&tag| Entry { tag, sealed: [0; 1029].into() });
    let wide = Segment::from_tags(Change::Add, short_tags, entries, &mut files).unwrap();
    assert!(wide.data_file().1 > 256 << 10 && wide.rows().is_none());

    let rows = large.rows().unwrap();
    let all: Vec<_> =
        (0..rows.groups()).flat_map(|group| rows.read(group, &files).unwrap()).collect();
    let count = |row: &Vec<u8>| u32::from_be_bytes(*row.first_chunk().unwrap());
    assert_eq!((rows.bits(), all.len(), all.iter().map(count).sum()), (11, 2048, 60_000));

    let Publisher { key, signer, .. } = Publisher::new(1);
    let mut set = Contents::new("", key.public_key(), Rules::default(), parameters).unwrap();
    set.append(&[large.with_table(3, [1; 32]).unwrap()]).unwrap();
    let bytes = Manifest::sign(&set, 0..1, None, &signer).unwrap().as_bytes().to_vec();
    assert_eq!(Manifest::unverified_contents(&bytes).unwrap(), set);
    let none_retrieved = set.look_up(&key.evaluate(["a"]), &Retrieved::from([(0, vec![])]), &files);
    assert!(matches!(none_retrieved, Err(Error::OutOfRange { .. })));
    for row_bits in [0, 10, 12] {
        let mut other = bytes.clone();
        other[bytes.len() - 64 - 35] = row_bits;
        assert!(Manifest::unverified_contents(&other).is_err());
    }
}

#[test]
fn files_that_could_be_read_in_two_ways_have_two_names() {
    // These bytes are an empty bucket under any length of labels.
    let name = |change, label_len| {
        let parameters = Parameters::new(9, 40).unwrap().with_labels(label_len).unwrap();
        let segment = Segment::from_tags(change, parameters, [] as [Entry; 0], &mut Files::new());
        segment.unwrap().data_file().0.to_owned()
    };
    let [plain, short, long] = [0, 1, 2].map(|len| name(Change::Add, len));
    assert!(plain != short && short != long && name(Change::Remove, 2) == plain);
}

#[test]
fn version_1_of_a_manifest_has_one_function_and_no_phone_numbers() {
    let Publisher { key: paper, signer, .. } = Publisher::new(1);
    for (key, rules, opens) in [(&paper, 1, true), (&paper, 1 << 6, false), (&key(1), 1, false)] {
        let (rules, parameters) =
            (Rules::from_byte(rules).unwrap(), Parameters::new(9, 40).unwrap());
        let set = Contents::new("", key.public_key(), rules, parameters).unwrap();
        let mut bytes = Manifest::sign(&set, 0..1, None, &signer).unwrap().as_bytes().to_vec();
        // Without the length of labels, which comes before the count of segments and the signature.
        bytes.drain(bytes.len() - 70..bytes.len() - 68);
        bytes[1] = 1;
        assert_eq!(Manifest::unverified_contents(&bytes).ok(), opens.then_some(set));
    }
}

#[test]
fn a_seeded_exchange_and_its_files_are_frozen() {
    let (key, mut hash) = (key(0), Sha256::new());
    let values =
        exchange(&key, &["7", "b"], |request, answer| hash.update([request, answer].concat()))
            .unwrap();
    let (set, files) = labelled(&key);
    hash.update(Manifest::sign(&set, 0..1, None, &Publisher::new(0).signer).unwrap().as_bytes());
    hash.update(Evidence::collect(&set, b"7", &values[0], &files).unwrap().to_bytes());
    hash.update(&*key.to_bytes());
    assert_eq!(
        hex::encode(hash.finalize()),
        "c536b96ad1f8aa06b5f5ebdcc18aded29f90ba7664766eed677b933ca52cf455"
    );
}
