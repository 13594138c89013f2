//! Peers that lie, and a network that meddles.

mod exposure;

use std::collections::HashSet;

use kemtls_ss::{
    Alert, ClientAuth, ClientConfig, Clock, Credential, Decapsulate, Error, Kem, Mode, Peer,
    Refusal, RetryPolicy, SemiStaticKeys, ServerConfig, Suite, Time, Verify,
};

use kemtls_harness::plain::{self, Content};
use kemtls_harness::{
    CLIENT, CLIENT_SEED, PERIOD, Pair, SERVER, SERVER_SEED, Start, World, cases, identity,
    impostor, key, records, ring, trusting,
};

const KEM: Kem = Kem::MlKem512;

/// The alert that a side sent.
fn alert(pair: &Pair<'_>, side: usize) -> Option<Alert> {
    match pair.errors[side]? {
        Error::Protocol(alert, _) => Some(alert),
        Error::Malformed(_) => Some(Alert::DECODE_ERROR),
        Error::Refused(_) => Some(Alert::BAD_CERTIFICATE),
        _ => None,
    }
}

/// Changes the first record whose log entry has `target`, and returns the alert of the side that got it.
fn lie(world: &World, target: &str, change: impl FnOnce(Content) -> Vec<Content>) -> Option<Alert> {
    let (mut pair, mut observer, mut change, mut victim) =
        (world.pair(), World::observer(Suite::Aes128Gcm), Some(change), None);
    let mut wire = |side, flight: Vec<u8>| {
        // After the lie the two sides differ, and the observer cannot follow.
        if victim.is_some() {
            return flight;
        }
        observer.rewrite(side, &flight, |entry, content| {
            match change.take_if(|_| entry.contains(target)) {
                Some(change) => {
                    victim = Some(1 - side);
                    change(content)
                }
                None => vec![content],
            }
        })
    };
    pair.ends[CLIENT].write_early_data(b"early");
    pair.settle_with(&mut wire);
    pair.greet();
    pair.settle_with(&mut wire);
    alert(&pair, victim.unwrap())
}

fn edit(world: &World, target: &str, change: impl FnOnce(&mut Vec<u8>)) -> Option<Alert> {
    lie(world, target, |(kind, mut content)| {
        change(&mut content);
        vec![(kind, content)]
    })
}

/// Replaces the first match, which is in a message that keeps its length.
fn replace(world: &World, target: &str, old: &[u8], new: &[u8]) -> Option<Alert> {
    edit(world, target, |content| {
        let at = content.windows(old.len()).position(|window| window == old).unwrap();
        content[at..at + new.len()].copy_from_slice(new);
    })
}

#[test]
fn whoever_lacks_the_private_key_is_never_authenticated() {
    for start in cases() {
        let false_client =
            World::new(start).client(|client| client.identity(impostor(CLIENT_SEED)));
        let server = ServerConfig::new(impostor(SERVER_SEED), ClientAuth::none())
            .ring(ring(KEM, &[PERIOD - 1, PERIOD]));
        for world in [false_client, World::new(start).server(|_| server)] {
            let pair = world.run();
            let caught = alert(&pair, CLIENT).or(alert(&pair, SERVER));
            assert!(
                matches!(
                    caught,
                    Some(Alert::BAD_RECORD_MAC | Alert::DECRYPT_ERROR | Alert::HANDSHAKE_FAILURE)
                ),
                "{start:?}"
            );
            assert!(pair.ends.iter().all(|end| end.peer().is_none() && !end.can_write()));
        }
    }
}

#[test]
fn another_server_key_is_refused() {
    for start in cases() {
        let server =
            ServerConfig::new(identity(KEM, 1), ClientAuth::none()).ring(ring(KEM, &[PERIOD]));
        let world = World::new(start).server(|_| server);
        let pair = world.run();
        let expected = Some(match (start.0, start.1) {
            (Start::Nothing, _) => Error::Refused(Refusal::Unlisted),
            (_, RetryPolicy::Identify) => Error::PeerAlert(Alert::BAD_RECORD_MAC),
            _ => Error::PeerAlert(Alert::HANDSHAKE_FAILURE),
        });
        assert_eq!(pair.errors[CLIENT], expected);
        assert!(pair.ends.iter().all(|end| !end.is_established()));
    }
}

#[test]
fn a_server_that_writes_first_refuses_unknown_and_nameless_clients_before_it_can() {
    for start in cases() {
        let in_clear = (start.mode() == Mode::Matching).then_some(Alert::HANDSHAKE_FAILURE);
        let clients = [
            (World::nameless(KEM).identity(identity(KEM, 1)), Alert::BAD_CERTIFICATE),
            (World::nameless(KEM).identity(identity(KEM, 1).by_key_id()), Alert::BAD_CERTIFICATE),
            (World::nameless(KEM), Alert::CERTIFICATE_REQUIRED),
        ];
        for (client, expected) in clients {
            let world =
                World::new(start).client(|_| client).server(ServerConfig::write_before_finished);
            // In the paper's full handshake the server never writes first, so it has no need to refuse at once.
            if start == Start::Nothing.paper() {
                continue;
            }
            let mut pair = world.pair();
            while pair.errors[CLIENT].is_none() {
                assert!(!pair.ends[SERVER].can_write());
                pair.pass(CLIENT, &mut |_, flight| flight);
                assert!(!pair.ends[SERVER].can_write());
                pair.pass(SERVER, &mut |_, flight| flight);
            }
            assert_eq!(pair.errors[CLIENT], Some(Error::PeerAlert(in_clear.unwrap_or(expected))));
        }
        let optional = World::of(KEM, start, ClientAuth::optional(trusting(KEM, CLIENT_SEED)))
            .client(|_| World::nameless(KEM));
        for world in [optional, World::of(KEM, start, ClientAuth::none())] {
            let mut pair = world.run();
            pair.assert_works(start.mode());
            assert!(pair.ends[SERVER].peer().is_none());
        }
    }
}

#[test]
fn a_thief_of_the_servers_key_reads_the_identity_only_while_the_periods_key_exists() {
    let world = World::new(Start::Current);
    let recording = world.run().flights[0].1.clone();
    let sealed = &plain::extension(&records(&recording)[0][5..], 0xff61).unwrap()[10..].to_vec();
    let reads_identity = |period_secret: &[u8]| {
        let mut thief = plain::Observer::new(Suite::Aes128Gcm, [0; 64]);
        thief.period_secret = Some(period_secret.into());
        thief.watch(CLIENT, &recording);
        let key = key(KEM, CLIENT_SEED);
        thief.client_certificate.is_some_and(|message| {
            message.windows(800).any(|part| part == key.public_key().as_bytes())
        })
    };
    // The thief tries every key that the server has.
    let raid = || {
        let held = (0..20).filter_map(|period| world.ring.decapsulate(period, sealed));
        held.chain(key(KEM, SERVER_SEED).decapsulate(sealed)).any(|secret| reads_identity(&secret))
    };
    let end = u64::from(PERIOD) + 10;
    world
        .ring
        .0
        .lock()
        .unwrap()
        .install(8, &[8; 64], Time::Unix(8)..Time::Unix(100), true)
        .unwrap();
    world.ring.0.lock().unwrap().tick(Time::Unix(end - 1));
    assert!(raid());
    world.ring.0.lock().unwrap().tick(Time::Unix(end));
    assert!(!raid());
}

#[test]
fn a_replayed_first_flight_never_repeats_a_key_and_nonce() {
    let world = World::new(Start::Current);
    let (mut first_flights, mut key_streams) = (HashSet::new(), HashSet::new());
    for server_randomness in 0..8 {
        let (mut pair, mut observer) =
            (world.pair_with(1, server_randomness), World::observer(Suite::Aes128Gcm));
        pair.settle_with(|side, flight| observer.watch(side, &flight));
        first_flights.insert(pair.flights[0].1.clone());
        // Each of these records starts with the same bytes every time, so a repeat would show.
        for record in &records(&pair.flights[1].1)[1..] {
            assert!(key_streams.insert(record[5..12].to_vec()));
        }
    }
    assert_eq!((first_flights.len(), key_streams.len()), (1, 16));
}

#[test]
fn a_replayed_connection_is_never_established() {
    for start in cases() {
        let world = World::new(start);
        let mut recorded = world.run();
        recorded.assert_works(start.mode());
        for (victim, mut pair) in [(SERVER, world.pair_with(1, 9)), (CLIENT, world.pair_with(9, 2))]
        {
            recorded
                .flights
                .iter()
                .filter(|(side, _)| *side != victim)
                .for_each(|(_, flight)| pair.deliver(victim, flight));
            assert!(!pair.ends[victim].is_established() && pair.received[victim].is_empty());
        }
    }
}

/// Each way to meddle with the item at `index`, as far as the list allows it.
fn meddle(items: &mut Vec<Vec<u8>>, index: usize, way: usize) {
    match way {
        0 => drop(items.remove(index)),
        1 => items.insert(index, items[index].clone()),
        2 if index + 1 < items.len() => items.swap(index, index + 1),
        2 => items[index].truncate(5),
        _ => {
            let len = items[index].len();
            items[index][[0, 1, 3, 4, 5, len / 2, len - 1][way - 3].min(len - 1)] ^= 1;
        }
    }
}

/// `true` if the run recovered. Otherwise one side at least has failed or still waits.
fn ends_safely(pair: &mut Pair<'_>) -> bool {
    pair.greet();
    pair.settle();
    assert!(
        pair.received
            .iter()
            .zip([b"pong", b"ping"])
            .all(|(data, sent)| data.is_empty() || data == sent)
    );
    let exports =
        pair.ends.each_ref().map(|end| end.export(b"", b"", 32).map(|secret| secret.to_vec()));
    assert!(exports.iter().any(Result::is_err) || exports[0] == exports[1]);
    pair.received == [b"pong", b"ping"]
}

#[test]
fn meddling_with_any_record_ends_in_an_alert_a_wait_or_a_correct_retry() {
    for start in cases() {
        let world = World::new(start);
        for (number, (_, flight)) in world.run().flights.iter().enumerate() {
            for (index, way) in
                (0..records(flight).len()).flat_map(|index| (0..10).map(move |way| (index, way)))
            {
                let (mut pair, mut numbers) = (world.pair(), 0..);
                pair.settle_with(|_, flight| {
                    let mut records = records(&flight);
                    if numbers.next() == Some(number) {
                        meddle(&mut records, index, way);
                    }
                    records.concat()
                });
                // Only the part of a first flight that a server can skip is ever survived.
                let is_skippable =
                    number == 0 && index > 0 && (index == 1 || start.0 == Start::Stale);
                if ends_safely(&mut pair) {
                    assert!(
                        is_skippable && pair.ends[CLIENT].mode() == Some(Mode::Retry),
                        "{start:?} {number} {index} {way}"
                    );
                } else {
                    assert!(!(is_skippable && way >= 7), "{start:?} {number} {index} {way}");
                }
            }
        }
    }
}

#[test]
fn meddling_with_any_message_under_its_key_never_gives_a_connection() {
    for start in cases().filter(|case| !matches!(case.0, Start::Current | Start::Stale)) {
        let (world, mut observer) = (World::new(start), World::observer(Suite::Aes128Gcm));
        world.pair().settle_with(|side, flight| observer.watch(side, &flight));
        for (number, entry) in observer.log.iter().enumerate() {
            for (index, way) in
                (0..entry.split(',').count()).flat_map(|index| (0..10).map(move |way| (index, way)))
            {
                let (mut pair, mut observer) = (world.pair(), World::observer(Suite::Aes128Gcm));
                pair.settle_with(|side, flight| {
                    let mut numbers = observer.log.len()..;
                    if numbers.start > number {
                        return flight;
                    }
                    observer.rewrite(side, &flight, |_, (kind, content)| {
                        let mut messages = plain::messages(&content);
                        if numbers.next() == Some(number) {
                            meddle(&mut messages, index, way);
                        }
                        vec![(kind, messages.concat())]
                    })
                });
                assert!(!ends_safely(&mut pair), "{start:?} {entry} {index} {way}");
            }
        }
    }
}

#[test]
fn each_finished_is_checked() {
    for (start, target) in cases().flat_map(|start| [(start, "SF"), (start, "CF")]) {
        let flip = |content: &mut Vec<u8>| *content.last_mut().unwrap() ^= 1;
        assert_eq!(edit(&World::new(start), target, flip), Some(Alert::DECRYPT_ERROR));
    }
}

#[test]
fn a_semi_static_key_is_kept_only_after_the_servers_finished() {
    for start in cases().filter(|case| !matches!(case.0, Start::Current | Start::Stale)) {
        let (world, mut observer) = (World::new(start), World::observer(Suite::Aes128Gcm));
        let mut pair = world.pair();
        pair.settle_with(|side, flight| {
            observer.rewrite(side, &flight, |entry, (kind, mut content)| {
                *content.last_mut().unwrap() ^= u8::from(entry.ends_with("SF"));
                vec![(kind, content)]
            })
        });
        assert!(pair.errors[CLIENT].is_some() && pair.ends[CLIENT].take_known_server().is_none());
    }
}

#[test]
fn each_field_of_a_hello_is_checked() {
    let (pinned, full) = (World::new(Start::Pinned.paper()), World::new(Start::Nothing.paper()));
    let lies: [(_, _, &[u8], &[u8], _); 21] = [
        (&pinned, "CH", b"\x03\x03", b"\x03\x04", Alert::PROTOCOL_VERSION),
        (&pinned, "CH", b"\xff\x60\0\x02\x01", b"\xff\x60\0\x02\x02", Alert::PROTOCOL_VERSION),
        (
            &pinned,
            "CH",
            b"\0\x2b\0\x03\x02\x03\x04",
            b"\0\x2b\0\x03\x02\x03\x03",
            Alert::PROTOCOL_VERSION,
        ),
        (&pinned, "CH", b"\xff\x60\0\x02", b"\xff\x70", Alert::MISSING_EXTENSION),
        (
            &pinned,
            "CH",
            b"\xff\x60\0\x02\x01\x01",
            b"\xff\x60\0\x02\x01\x03",
            Alert::ILLEGAL_PARAMETER,
        ),
        (&pinned, "CH", b"\0\x13\0\x02\x01", b"\0\x0a", Alert::ILLEGAL_PARAMETER),
        (
            &pinned,
            "CH",
            b"\0\x02\x13\x01\x01\0",
            b"\0\x02\x13\x01\x01\x01",
            Alert::ILLEGAL_PARAMETER,
        ),
        (&pinned, "CH", b"\0\x02\x13\x01\x01\0", b"\0\x02\x13\x09", Alert::HANDSHAKE_FAILURE),
        (&pinned, "CH", b"\x02\0\x03\x20", b"\x02\0\x03\x20\xff\xff", Alert::ILLEGAL_PARAMETER),
        (
            &pinned,
            "CH",
            b"\0\x0a\0\x04\0\x02\x02\0",
            b"\0\x0a\0\x04\0\x02\x02\x01",
            Alert::ILLEGAL_PARAMETER,
        ),
        (&pinned, "CH", b"\0\x02\xfe\x20", b"\0\x02\xfe\x21", Alert::HANDSHAKE_FAILURE),
        (&pinned, "CH", b"\x01\0\x03", b"\x01\0\x21", Alert::ILLEGAL_PARAMETER),
        (
            &pinned,
            "SH",
            b"\xff\x60\0\x02\x01\x02",
            b"\xff\x60\0\x02\x01\x01",
            Alert::ILLEGAL_PARAMETER,
        ),
        (
            &pinned,
            "SH",
            b"\xff\x60\0\x02\x01\x02",
            b"\xff\x60\0\x02\x01\x03",
            Alert::ILLEGAL_PARAMETER,
        ),
        (
            &full,
            "SH",
            b"\xff\x60\0\x02\x01\x03",
            b"\xff\x60\0\x02\x01\x02",
            Alert::ILLEGAL_PARAMETER,
        ),
        (&pinned, "SH", b"\0\x13\x01\0", b"\0\x13\x03", Alert::ILLEGAL_PARAMETER),
        (&pinned, "SH", b"\x02\0\x03\0", b"\x02\x01", Alert::ILLEGAL_PARAMETER),
        (&pinned, "EE", b"\0\x13\0\x01\x02", b"\0\x14", Alert::UNSUPPORTED_EXTENSION),
        (&pinned, "EE", b"\0\x13\0\x01\x02", b"\x77\x77", Alert::UNSUPPORTED_EXTENSION),
        (
            &full,
            "CH",
            b"\xff\x60\0\x02\x01\x02",
            b"\xff\x60\0\x02\x01\x01",
            Alert::ILLEGAL_PARAMETER,
        ),
        (&full, "EE", b"\0\x14\0\x01\x02", b"\0\x14\0\x01\0", Alert::ILLEGAL_PARAMETER),
    ];
    for (world, target, old, new, expected) in lies {
        assert_eq!(
            replace(world, &format!(":{target}").replace(":EE", "EE"), old, new),
            Some(expected),
            "{new:?}"
        );
    }
}

#[test]
fn each_field_of_a_later_message_is_checked() {
    let (world, illegal) = (World::new(Start::Ageing.paper()), Some(Alert::ILLEGAL_PARAMETER));
    for target in ["CKC", "SKC"] {
        assert_eq!(
            edit(&world, target, |message| *message = vec![30, 0, 0, 4, 0, 0, 1, 0]),
            illegal
        );
        assert_eq!(edit(&world, target, |message| message[4] = 1), illegal);
    }
    // The semi-static key's first coefficient, and its limit on early data.
    assert_eq!(edit(&world, "SPK", |message| message[20..22].fill(0xff)), illegal);
    assert_eq!(edit(&world, "SPK", |message| message[15] = 1), illegal);
    assert_eq!(edit(&world, "CC", |message| message[1] = 1), illegal);
    let too_long = |message: &mut Vec<u8>| message[1..4].copy_from_slice(&[0, 0x10, 1]);
    assert_eq!(edit(&world, "SPK", too_long), illegal);
    let modest = World::new(Start::Nothing).client(|client| client.record_size_limit(512));
    assert_eq!(replace(&modest, ":CH", b"\0\x1c\0\x02\x02\0", b"\0\x1c\0\x02\x01\xff"), illegal);
    let five = [&[11, 0, 0, 34, 0, 0, 0, 30][..], &[0, 0, 1, 7, 0, 0].repeat(5)].concat();
    assert_eq!(edit(&world, "CC", |message| *message = five), illegal);
    assert_eq!(
        replace(&World::new(Start::Nothing.paper()), "CR", b"\0\x02\xfe\x20", b"\0\x02\xfe\x21"),
        Some(Alert::HANDSHAKE_FAILURE)
    );

    let lower = World::new(Start::Current).server(|server| server.max_certificate_len(800));
    assert_eq!(alert(&lower.run(), SERVER), illegal);
    let other_kem = World::of(KEM, Start::Pinned, ClientAuth::none())
        .client(|c| c.identity(identity(Kem::MlKem768, 1)));
    assert_eq!(other_kem.run().errors[SERVER], Some(Error::Refused(Refusal::KemNotAccepted)));
}

#[test]
fn each_rule_of_the_record_layer_is_checked() {
    let (world, unexpected) = (World::new(Start::Current.paper()), Some(Alert::UNEXPECTED_MESSAGE));
    let instead = |target, contents: Vec<Content>| lie(&world, target, |_| contents);
    let before = |target, contents: Vec<Content>| {
        lie(&world, target, |last| [contents, vec![last]].concat())
    };
    assert_eq!(
        [32, 33].map(|count| before("CATS:data", vec![(23, vec![]); count])),
        [None, unexpected]
    );
    assert_eq!(before("CF", vec![(22, vec![])]), unexpected);
    assert_eq!(before("CF", vec![(23, b"too soon".into())]), unexpected);
    assert_eq!(before("CATS:data", vec![(22, vec![24, 0])]), unexpected);
    assert_eq!(before("CATS:data", vec![(20, vec![1])]), unexpected);
    assert_eq!(before("CC", vec![(22, vec![24, 0, 0, 1, 0])]), unexpected);
    assert_eq!(
        instead("CATS:data", vec![(22, vec![24, 0, 0, 1, 2])]),
        Some(Alert::ILLEGAL_PARAMETER)
    );
    assert_eq!(instead("CATS:data", vec![(21, vec![1])]), Some(Alert::DECODE_ERROR));
    assert_eq!(
        [1 << 14, (1 << 14) + 1].map(|len| instead("CATS:data", vec![(23, vec![1; len])])),
        [None, Some(Alert::RECORD_OVERFLOW)]
    );
    // The start of the next message, under the key that has just ended.
    for target in [":CH", ":SH", "CKC", "SKC", "SF", "CF"] {
        assert_eq!(edit(&world, target, |content| content.push(24)), unexpected, "{target}");
    }
    // Each has a world of its own, since a server refuses early data with a hello that it has seen.
    let early = || World::new(Start::Current).client(ClientConfig::early_data);
    assert_eq!(lie(&early(), "ETS:data", |_| vec![(23, vec![0; 979])]), unexpected);
    // There is room for more early data, but it has ended.
    assert_eq!(lie(&early(), "CF", |last| vec![(23, b"late".into()), last]), unexpected);
}

#[test]
fn a_server_with_no_certificate_says_so_to_a_client_that_wants_one() {
    struct WantsChain;

    impl Verify for WantsChain {
        fn verify(&self, _: Credential<'_>, _: Clock) -> Result<Peer, Error> {
            unreachable!("the server has nothing to show")
        }

        fn wants_chain(&self) -> bool {
            true
        }
    }

    let world = World::new(Start::Nothing).client(|client| client.verifier(WantsChain));
    assert_eq!(alert(&world.run(), SERVER), Some(Alert::HANDSHAKE_FAILURE));
}

#[test]
fn a_certificate_request_cannot_follow_the_semi_static_key() {
    let swap = |content: &mut Vec<u8>| {
        let end_of =
            |at: usize| at + 4 + 256 * usize::from(content[at + 2]) + usize::from(content[at + 3]);
        let (request, key, rest) = (end_of(0), end_of(end_of(0)), end_of(end_of(end_of(0))));
        assert_eq!(content[request], 13);
        content[request..rest].rotate_left(key - request);
    };
    assert_eq!(edit(&World::new(Start::Nothing), "CR", swap), Some(Alert::UNEXPECTED_MESSAGE));
}

#[test]
fn alerts_in_the_clear_and_cancellations_cannot_end_a_connection_quietly() {
    let world = World::new(Start::Current);
    let (mut established, mut starting, mut patient) = (world.run(), world.pair(), world.pair());
    established.deliver(CLIENT, &[21, 3, 3, 0, 2, 1, 0]);
    starting.deliver(CLIENT, &[21, 3, 3, 0, 2, 1, 0]);
    assert_eq!(alert(&established, CLIENT), Some(Alert::UNEXPECTED_MESSAGE));
    assert_eq!(starting.errors[CLIENT], Some(Error::PeerAlert(Alert::CLOSE_NOTIFY)));
    for count in 1..=5 {
        patient.deliver(CLIENT, &[21, 3, 3, 0, 2, 1, 90]);
        assert_eq!(patient.errors[CLIENT].is_some(), count == 5);
    }
}

#[test]
fn a_server_skips_only_so_much() {
    let junk = [&[23, 3, 3, 0x10, 0][..], &[0; 4096]].concat();
    let counts = [
        (Start::Stale, 15, None),
        (Start::Stale, 16, Some(Alert::UNEXPECTED_MESSAGE)),
        (Start::Pinned, 1, Some(Alert::BAD_RECORD_MAC)),
        (Start::Current, 1, Some(Alert::BAD_RECORD_MAC)),
    ];
    let both = |(start, count, expected): (Start, _, _)| {
        [start.into(), start.paper()].map(|case| (case, count, expected))
    };
    for (start, count, expected) in counts.into_iter().flat_map(both) {
        let world = World::new(start);
        let mut pair = world.pair();
        pair.pass(CLIENT, &mut |_, flight| [flight, junk.repeat(count)].concat());
        assert_eq!(alert(&pair, SERVER), expected);
    }
}
