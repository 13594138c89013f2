//! Honest runs, through the encoded messages and files.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use ovuf::set::ed25519::Signature;
use ovuf::set::ed25519::signature::{self, Signer};
use ovuf::set::{
    Change, Contents, Evidence, Files, Finding, Manifest, Parameters, Rule, Rules, Segment, Source,
};
use ovuf::{Client, Error, Protocol, PublicKey, Request, Server, Step, Tag, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tacita_core::Prg;

use crate::common::{PROTOCOLS, Publisher, numbers, session};

/// From so few that lists overlap and repeat themselves.
fn items(sizes: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Vec<u8>>> {
    vec(vec(0..3u8, 0..4), sizes)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_query_finds_the_plain_intersection(listed in items(0..40), asked in items(1..10)) {
        let mut publisher = Publisher::new(1);
        publisher.publish(Change::Add, &listed);
        let expected: Vec<_> = asked.iter().map(|item| listed.contains(item)).collect();
        for protocol in PROTOCOLS {
            let values = session(&publisher.key, protocol, &asked, |_, _| ()).unwrap();
            prop_assert_eq!(&publisher.set.contains(&values, &publisher.files).unwrap(), &expected);
        }
    }

    #[test]
    fn lookups_evidence_and_compaction_follow_the_updates(
        updates in vec((any::<bool>(), items(0..20)), 1..6),
        asked in items(1..8),
    ) {
        let (mut publisher, mut plain) = (Publisher::new(1), BTreeSet::new());
        for (adds, items) in &updates {
            publisher.publish(if *adds { Change::Add } else { Change::Remove }, items);
            plain.retain(|item| !items.contains(item));
            plain.extend(items.iter().filter(|_| *adds).cloned());
        }
        let Publisher { key, set, files, last, .. } = &publisher;
        let values = key.evaluate(&asked);
        for ((item, value), found) in asked.iter().zip(&values).zip(set.contains(&values, files).unwrap()) {
            prop_assert_eq!(found, plain.contains(item));
            let bytes = Evidence::collect(set, item, value, files).unwrap().to_bytes();
            let evidence = Evidence::from_bytes(&bytes).unwrap();
            let expected = if found { Finding::Present(item) } else { Finding::Absent(item) };
            prop_assert_eq!(evidence.verify(last.as_ref().unwrap()), Ok(expected));
        }
        let tags = key.tags(&Vec::from_iter(plain)).into_iter().map(|tag| set.parameters().shorten(tag));
        prop_assert!(set.tags(files).map(Result::unwrap).eq(tags.collect::<BTreeSet<_>>()));
    }

    #[test]
    fn any_parameters_keep_every_tag(count in 0..20_000u64, spare in 0..18u32, bits in 1..=96u8) {
        let (Publisher { mut set, mut files, .. }, prg) =
            (Publisher::with(1, Rules::default(), count.max(1) << spare, bits), &mut Prg::new(&[bits; 32]));
        let tags: Vec<_> = (0..count).map(|_| Tag::from_bytes(prg.bytes())).collect();
        set.apply(Change::Add, tags.clone(), &mut files).unwrap();
        set.check(&files).unwrap();
        let expected: BTreeSet<_> = tags.into_iter().map(|tag| set.parameters().shorten(tag)).collect();
        prop_assert!(set.tags(&files).map(Result::unwrap).eq(expected));
    }
}

#[test]
fn sessions_across_batch_boundaries_give_the_functions_values() {
    let key = Publisher::new(1).key;
    let bytes =
        |values: Vec<Value>| values.iter().map(|value| *value.as_bytes()).collect::<Vec<_>>();
    for (protocol, count) in [(Protocol::Vole, 38), (Protocol::Vole, 513), (Protocol::Paper, 129)] {
        let items = numbers(0..count);
        let limit = protocol.max_message_len(items.len());
        let values = session(&key, protocol, &items, |_, message| assert!(message.len() <= limit));
        assert_eq!(bytes(values.unwrap()), bytes(key.evaluate(&items)));
    }
}

#[test]
fn message_sizes_depend_only_on_the_number_of_items() {
    for protocol in PROTOCOLS {
        let [short, long] = [["", ""], ["a much longer item", "and another"]].map(|items| {
            let mut sizes = Vec::new();
            session(&Publisher::new(1).key, protocol, &items, |_, m| sizes.push(m.len())).unwrap();
            sizes
        });
        assert_eq!(short, long);
    }
}

#[test]
fn false_positives_come_at_the_stated_rate() {
    let mut publisher = Publisher::with(1, Rules::default(), 1024, 4);
    publisher.publish(Change::Add, &numbers(0..1024));
    let values = publisher.key.evaluate(&numbers(1024..5120));
    let found = publisher.set.contains(&values, &publisher.files).unwrap();
    // 4096 / 16, give or take four standard deviations.
    assert!((192..=320).contains(&found.iter().filter(|&&found| found).count()));
}

#[test]
fn a_lookup_reads_one_bucket_however_large_the_set_is() {
    struct Counting(Files, Cell<usize>);
    impl Source for Counting {
        type Error = Error;
        fn read(&self, file: &str, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
            self.1.update(|total| total + buffer.len());
            self.0.read(file, offset, buffer)
        }
    }

    for count in [1 << 12, 1 << 20] {
        let (Publisher { key, mut set, mut files, .. }, prg) =
            (Publisher::with(1, Rules::default(), 2 * count, 40), &mut Prg::new(&[0; 32]));
        let tags = (0..count).map(|_| Tag::from_bytes(prg.bytes()));
        set.apply(Change::Add, tags, &mut files).unwrap();
        assert!(files.values().map(|file| file.len() as u64).sum::<u64>() * 2 <= count * 11);

        let source = Counting(files, Cell::new(0));
        assert_eq!(set.contains(&key.evaluate(&["a"]), &source), Ok(vec![false]));
        assert!(source.1.get() < 24_000);
    }
}

#[test]
fn rules_apply_in_one_order() {
    let item = |rules: &[Rule], text: &[u8]| {
        Rules::new(rules).unwrap().query_item(text).map(|i| i.to_vec())
    };
    let spelling = [Rule::Nfc, Rule::Lowercase, Rule::Trim];
    assert_eq!(item(&spelling, "\u{a0} CAFE\u{301}\t".as_bytes()), Some("café".into()));
    assert_eq!(item(&spelling, b" CAF\xc9 "), Some(b"caf\xc9".into()));
    assert_eq!(item(&[Rule::Digits], b"+1 (555) 010-9999"), Some(b"15550109999".into()));
    assert_eq!(item(&[Rule::Sha1, Rule::Trim], b" a "), item(&[Rule::Sha1], b"a"));
    assert_eq!(item(&[Rule::Digits, Rule::Sha1], b"none"), None);
    assert_eq!(Rules::new(&[Rule::Sha1, Rule::Ntlm]), Err(Error::TwoHashes));
}

#[test]
fn digits_gives_the_number_that_a_text_stands_for_or_refuses() {
    let rules = Rules::new(&[Rule::Digits]).unwrap();
    for text in [
        "+44 ۷۷۰۰ ۹۰۰۱۲۳",
        "+٤٤ ٧٧٠٠ ٩٠٠١٢٣",
        "＋４４ ７７００ ９００１２３",
        "𝟜𝟜 ७७०० 𝟿𝟶𝟶𝟷𝟸𝟹",
        "\u{202a}Tel: +44.7700.900123\u{202c} (home)",
    ] {
        assert_eq!(*rules.query_item(text.as_bytes()).unwrap(), b"447700900123", "{text}");
    }
    for text in [
        "1.2025550142E10",
        "1,2e+10",
        "12025550142.0",
        "12,025,550,142.00",
        "12.025.550.142,0",
        "1-202-555-0142.0",
        "1-800-FLOWERS",
        "1 800 FLOWERS",
        "+44 XXXX XXXXXX",
        "555 0100 x7",
        "5²",
    ] {
        assert!(
            matches!(rules.listed_item(text.as_bytes()), Err(Error::NotOnlyDigits(_))),
            "{text}"
        );
        assert!(rules.query_item(text.as_bytes()).is_none());
    }
    assert!(rules.try_query_item(b"44 \xb7\xb7").is_err());
    assert_eq!(*rules.query_item(b"01.23.45.67.00").unwrap(), b"0123456700");
}

#[test]
fn trim_drops_what_shows_as_nothing() {
    let rules = Rules::new(&[Rule::Trim, Rule::Lowercase]).unwrap();
    for blank in ["\u{200b}", "\u{feff} \u{2060}", "\u{200e}", "\u{ad}", "\u{3164}", "\x1a"] {
        let text = format!(" {blank}Oak{blank} ");
        assert_eq!(*rules.query_item(text.as_bytes()).unwrap(), b"oak");
        let untrimmed = rules.untrimmed_item(text.as_bytes()).unwrap();
        assert_eq!(*untrimmed, format!("{blank}oak{blank}").as_bytes());
    }
    for whole in ["a\u{200c}b", "❤\u{fe0f}"] {
        assert_eq!(*rules.query_item(whole.as_bytes()).unwrap(), whole.as_bytes());
        assert!(rules.untrimmed_item(format!(" {whole}").as_bytes()).is_none());
    }
}

#[test]
fn padding_in_a_breach_list_is_not_listed() {
    let (rules, digest) = (Rules::new(&[Rule::Ntlm]).unwrap(), "0".repeat(32));
    for (count, is_listed) in
        [("", true), (":10", true), (":01", true), (":0", false), (": 00 ", false)]
    {
        let text = format!("{digest}{count}");
        assert_eq!(rules.listed_item(text.as_bytes()).unwrap().is_some(), is_listed, "{count}");
        assert_eq!(*rules.digest_item(text.as_bytes()).unwrap().unwrap(), digest.as_bytes());
    }
}

#[test]
fn the_keys_holder_finds_two_items_of_one_tag_in_the_tries_stated() {
    let parameters = Parameters::new(4, 18).unwrap();
    let tries: Vec<_> = (0..4u32 << parameters.collision_bits()).map(u32::to_be_bytes).collect();
    let tags = Publisher::new(1).key.tags(&tries);
    let listed: BTreeSet<_> = tags.into_iter().map(|tag| parameters.shorten(tag)).collect();
    assert!(listed.len() < tries.len() && tries.len() < 1 << parameters.false_positive_bits());
}

#[test]
fn misuse_is_refused() {
    let (mut publisher, rng) = (Publisher::new(1), &mut Prg::new(&[0; 32]));
    for (protocol, count) in PROTOCOLS.into_iter().flat_map(|p| [(p, 0), (p, p.max_items() + 1)]) {
        let started = Client::start(publisher.set.key(), protocol, &vec![""; count], rng);
        assert!(matches!(started, Err(Error::OutOfRange { .. })));
    }
    assert_ne!(publisher.set.key(), Publisher::new(2).set.key());
    let foreign = Publisher::new(2).key.evaluate(&["a"]);
    assert_eq!(publisher.set.contains(&foreign, &publisher.files), Err(Error::OtherKey));

    let (small, tags) =
        (Parameters::new(2, 40).unwrap(), [1, 2, 3].map(|n| Tag::from_bytes([n; 16])));
    let full = Segment::from_tags(Change::Add, small, tags, &mut publisher.files);
    assert_eq!(full, Err(Error::OverCapacity { count: 3, capacity: 2 }));
    for (count, order) in [(2, [1, 0]), (2, [0, 0]), (1, [0, 1])] {
        let tags = order.into_iter().map(|index| Ok(tags[index]));
        assert_eq!(
            Segment::write(Change::Add, small, count, tags, |_| Ok(())),
            Err(Error::UnsortedTags)
        );
    }
}

#[test]
fn a_change_that_does_not_fit_changes_nothing_and_can_be_compacted() {
    let Publisher { key, mut set, mut files, .. } = Publisher::with(1, Rules::default(), 2, 40);
    set.apply(Change::Add, key.tags(["a", "b"]), &mut files).unwrap();
    let before = (set.clone(), files.clone());
    let over = Err(Error::OverCapacity { count: 3, capacity: 2 });
    assert_eq!(set.apply(Change::Add, key.tags(["c"]), &mut files), over);
    assert_eq!(files, before.1);

    let mut segment = |change, parameters, item| {
        Segment::from_tags(change, parameters, key.tags([item]), &mut files).unwrap()
    };
    let foreign = [segment(Change::Remove, Parameters::new(2, 41).unwrap(), "a")];
    let changes = [(Change::Remove, "a"), (Change::Add, "c")]
        .map(|(change, item)| segment(change, set.parameters(), item));
    assert_eq!(set.append(&changes), over);
    assert_eq!(set.append(&foreign), Err(Error::OtherParameters));
    assert!(set.tags_after(&foreign, &files).eq([Err(Error::OtherParameters)]));
    assert_eq!(set, before.0);

    let tags: Vec<_> = set.tags_after(&changes, &files).map(Result::unwrap).collect();
    set.clear();
    set.apply(Change::Add, tags, &mut files).unwrap();
    assert_eq!(set.contains(&key.evaluate(["a", "b", "c"]), &files), Ok(vec![false, true, true]));
}

#[test]
fn a_session_can_move_to_another_task() {
    fn owns_its_state<T: Send + Sync + 'static>() {}
    owns_its_state::<(Client, Server)>();

    let (key, rng) = (Publisher::new(1).key, &mut Prg::new(&[0; 32]));
    let (client, request) = Client::start(key.public_key(), Protocol::Vole, ["a"], rng).unwrap();
    let (server, offer) =
        Server::start(&key, &Request::from_bytes(&request).unwrap(), rng).unwrap();
    drop(key);
    let Ok(Step::Send(client, message)) = client.step(&offer) else { panic!() };
    let turn = std::thread::spawn(move || server.step(&message)).join().unwrap().unwrap();
    // This reply is the one that shows the client that the server has the key.
    assert!(matches!(client.step(turn.reply()), Ok(Step::Send(..))));
}

#[test]
fn items_may_be_secrets_in_a_slice_or_an_iterator() {
    let (key, rules) = (Publisher::new(1).key, Rules::new(&[Rule::Trim]).unwrap());
    let maybe = [" a", " ", "b "].map(|text| rules.query_item(text.as_bytes()));
    let secrets: Vec<_> = maybe.iter().flatten().cloned().collect();
    let expected = key.tags(["a", "b"]);
    assert_eq!(key.tags(&secrets), expected);
    assert_eq!(key.tags(maybe.iter().flatten()), expected);
    assert_eq!(key.tags("a\nb".lines()), expected);
    let values = session(&key, Protocol::Vole, &secrets, |_, _| ()).unwrap();
    assert!(values.iter().map(Value::tag).eq(expected));
}

#[test]
fn a_set_is_refused_past_each_limit() {
    let is_over = |error| matches!(error, Some(Error::OutOfRange { .. }));
    let (capacity, bits) = (Parameters::MAX_CAPACITY, Parameters::MAX_FALSE_POSITIVE_BITS);
    let largest = Parameters::new(capacity, bits).unwrap();
    assert!(is_over(Parameters::new(capacity + 1, bits).err()));
    assert!(is_over(Parameters::new(capacity, bits + 1).err()));

    // Only tags that were chosen to share their first bits can crowd one bucket.
    let crowd = (0..=8192u128).map(|n| Tag::from_bytes(n.to_be_bytes()));
    assert!(is_over(Segment::from_tags(Change::Add, largest, crowd, &mut Files::new()).err()));

    let mut publisher = Publisher::new(1);
    publisher.publish(Change::Add, &["a"]);
    let Publisher { mut set, signer, .. } = publisher;
    let segment = set.segments()[0].clone();
    assert!(is_over(set.append(&vec![segment.clone(); Contents::MAX_SEGMENTS]).err()));
    set.append(&vec![segment.clone(); Contents::MAX_SEGMENTS - 1]).unwrap();
    assert!(is_over(set.append(&[segment]).err()));
    assert_eq!(Manifest::sign(&set, 0..1, None, &signer).unwrap().contents(), &set);

    let named = |len| Contents::new(&"n".repeat(len), set.key(), set.rules(), set.parameters());
    assert!(named(Contents::MAX_NAME_LEN).is_ok());
    assert!(is_over(named(Contents::MAX_NAME_LEN + 1).err()));
}

#[test]
fn public_keys_can_index_a_hash_set() {
    let keys = |seed| {
        let Publisher { key, signer, .. } = Publisher::new(seed);
        (PublicKey::from_bytes(&key.public_key().to_bytes()).unwrap(), signer.verifying_key())
    };
    let [first, again, other] = [1, 1, 2].map(keys);
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(&first), hasher.hash_one(&again));
    assert_ne!(hasher.hash_one(&first.0), hasher.hash_one(&other.0));
    assert_ne!(hasher.hash_one(first.1), hasher.hash_one(other.1));
}

#[test]
fn a_manifest_can_be_signed_by_a_key_kept_elsewhere() {
    struct Offline;
    impl Signer<Signature> for Offline {
        fn try_sign(&self, _: &[u8]) -> Result<Signature, signature::Error> {
            Err(signature::Error::new())
        }
    }

    let Publisher { set, signer, .. } = Publisher::new(1);
    let sign =
        |key: &dyn Signer<_>| Manifest::sign_with(&set, 0..1, None, &signer.verifying_key(), key);
    let [same, other] = [signer.to_bytes().last_chunk().unwrap(), &[0; 32]]
        .map(ed25519_dalek::SigningKey::from_bytes);
    let expected = Manifest::sign(&set, 0..1, None, &signer).unwrap();
    assert_eq!(sign(&same).unwrap().as_bytes(), expected.as_bytes());
    assert_eq!(sign(&other).unwrap_err(), Error::BadSignature);
    assert_eq!(sign(&Offline).unwrap_err(), Error::SignerFailed);
}

#[test]
fn a_failed_read_gives_the_sources_own_error() {
    #[derive(Debug, PartialEq)]
    enum Failure {
        Unreachable,
        Set(Error),
    }
    impl From<Error> for Failure {
        fn from(error: Error) -> Self {
            Self::Set(error)
        }
    }
    struct Down;
    impl Source for Down {
        type Error = Failure;
        fn read(&self, _: &str, _: u64, _: &mut [u8]) -> Result<(), Failure> {
            Err(Failure::Unreachable)
        }
    }

    let mut publisher = Publisher::new(1);
    publisher.publish(Change::Add, &["a"]);
    let (set, values) = (&publisher.set, publisher.key.evaluate(["a"]));
    assert_eq!(set.check(&Down), Err(Failure::Unreachable));
    assert_eq!(set.contains(&values, &Down), Err(Failure::Unreachable));
    assert_eq!(set.tags(&Down).next(), Some(Err(Failure::Unreachable)));
    assert_eq!(Evidence::collect(set, b"a", &values[0], &Down).unwrap_err(), Failure::Unreachable);
    let foreign = Publisher::new(2).key.evaluate(["a"]);
    assert_eq!(set.contains(&foreign, &Down), Err(Failure::Set(Error::OtherKey)));
}
