//! Honest runs.

use std::num::NonZero;

use kemtls_ss::{
    Alert, ClientAuth, ClientConfig, Clock, Connection, Error, Kem, KeyError, KeyRing, KnownServer,
    MAX_RECORD_LEN, Mode, PrivateKey, RECORD_OVERHEAD, Refusal, Schedule, SemiStaticKeys,
    ServerConfig, Suite, Time,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tacita_core::Prg;

use kemtls_harness::{
    CLIENT, CLIENT_SEED, NOW, PERIOD, SERVER, SERVER_SEED, Start, World, cases, identity, key,
    records, ring, trusting,
};

const KEM: Kem = Kem::MlKem512;

#[test]
fn every_kem_works_in_every_mode_and_teaches_the_newest_key() {
    for (&kem, start) in Kem::ALL.iter().flat_map(|kem| cases().map(move |start| (kem, start))) {
        let world = World::of(kem, start, ClientAuth::required(trusting(kem, CLIENT_SEED)));
        let mut pair = world.run();
        pair.assert_works(start.mode());
        assert_eq!(&pair.ends[CLIENT].peer().unwrap().key, key(kem, SERVER_SEED).public_key());
        assert_eq!(&pair.ends[SERVER].peer().unwrap().key, key(kem, CLIENT_SEED).public_key());
        let news = (start.0 != Start::Current)
            .then(|| World::of(kem, Start::Current, ClientAuth::none()).known);
        assert_eq!(pair.ends[CLIENT].take_known_server(), news);
    }
}

#[test]
fn the_three_roles_may_have_different_kems() {
    for start in cases() {
        let world =
            World::of(Kem::MlKem1024, start, ClientAuth::required(trusting(KEM, CLIENT_SEED)));
        let world = world.client(|client| {
            client.group(Kem::MlKem768X25519).identity(identity(KEM, CLIENT_SEED))
        });
        world.server(|server| server.kems(Kem::ALL)).run().assert_works(start.mode());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_of_bytes_and_of_messages_gives_the_same_run(start in prop::sample::select(cases().collect::<Vec<_>>()), piece in 1..50usize, fragment in 1..900usize) {
        let (world, mut observer) = (World::new(start), World::observer(Suite::Aes128Gcm));
        let (mut pair, mut whole) = (world.pair(), world.run());
        pair.piece_len = piece;
        pair.settle_with(|side, flight| {
            observer.rewrite(side, &flight, |_, (kind, content)| content.chunks(fragment).map(|part| (kind, part.into())).collect())
        });
        pair.assert_works(start.mode());
        whole.assert_works(start.mode());
        prop_assert_eq!(pair.flights, whole.flights);
    }

    #[test]
    fn data_arrives_whole_through_buffers_of_any_size(len in 0..200_000usize, buffer in 100..40_000usize) {
        let (world, data) = (World::new(Start::Current), (0..=250).cycle().take(len).collect::<Vec<u8>>());
        let (mut pair, mut rest) = (world.run(), &data[..]);
        while !rest.is_empty() || !pair.ends[CLIENT].outgoing().is_empty() {
            rest = &rest[pair.ends[CLIENT].write(rest).unwrap()..];
            let pending = pair.ends[CLIENT].outgoing();
            prop_assert!(pending.len() <= (1 << 16) + MAX_RECORD_LEN);
            let piece = pending[..buffer.min(pending.len())].to_vec();
            pair.ends[CLIENT].consume_outgoing(piece.len());
            pair.deliver(SERVER, &piece);
        }
        prop_assert!(pair.received[SERVER] == data);
    }
}

#[test]
fn the_size_constants_include_all_overhead() {
    let world = World::new(Start::Current);
    let mut pair = world.run();
    pair.ends[CLIENT].write(&vec![0; (1 << 14) + 1]).unwrap();
    let lengths: Vec<_> = records(pair.ends[CLIENT].outgoing()).iter().map(Vec::len).collect();
    assert_eq!(lengths, [MAX_RECORD_LEN, 1 + RECORD_OVERHEAD]);
}

#[test]
fn record_size_limits_bind_both_sides() {
    for start in cases() {
        let world = World::new(start)
            .client(|client| client.record_size_limit(512))
            .server(|server| server.record_size_limit(600));
        let mut pair = world.run();
        let handshake = pair.flights.len();
        pair.ends.iter_mut().for_each(|end| assert_eq!(end.write(&[1; 2000]), Ok(2000)));
        pair.settle();
        let longest = |side, skipped| {
            let flights = pair.flights[skipped..].iter().filter(|(from, _)| *from == side);
            flights.flat_map(|(_, flight)| records(flight)).map(|record| record.len() - 21).max()
        };
        assert_eq!((longest(SERVER, 0), longest(CLIENT, handshake)), (Some(512), Some(600)));
        assert_eq!(pair.received, [[1; 2000]; 2]);
    }
}

#[test]
fn each_direction_closes_by_itself_and_a_bare_end_is_truncation() {
    let world = World::new(Start::Current);
    let mut pair = world.run();
    pair.ends[CLIENT].close();
    // A request for a new key does not open it again.
    pair.ends[SERVER].update_keys(true).unwrap();
    pair.settle();
    assert!(pair.ends[CLIENT].write(b"more").is_err());
    pair.greet();
    pair.settle();
    assert_eq!(pair.received, [&b"pong"[..], b""]);
    assert_eq!(pair.ends.each_mut().map(Connection::receive_end), [Err(Error::Truncated), Ok(())]);
    assert_eq!(pair.ends[CLIENT].receive(b""), Err(Error::Truncated));
}

#[test]
fn nothing_is_released_or_written_before_the_peers_finished_unless_asked() {
    for asked in [false, true] {
        let server = World::new(Start::Current)
            .server(|s| if asked { s.write_before_finished() } else { s });
        let client = World::new(Start::Nothing.paper())
            .client(|c| if asked { c.write_before_finished() } else { c });
        let full = World::new(Start::Nothing)
            .server(|s| if asked { s.write_before_finished() } else { s });
        for (world, side, flights) in [(server, SERVER, 1), (client, CLIENT, 4), (full, SERVER, 5)]
        {
            let mut pair = world.pair();
            (0..flights).for_each(|number| pair.pass(number % 2, &mut |_, flight| flight));
            let end = &mut pair.ends[side];
            assert!(
                end.peer().is_none()
                    && end.export(b"", b"", 1).is_err()
                    && end.take_known_server().is_none()
            );
            assert_eq!(end.write(b"soon").is_ok(), asked);
            pair.settle();
            assert_eq!((pair.errors, pair.received[1 - side].is_empty()), ([None; 2], !asked));
        }
    }
}

#[test]
fn early_data_is_off_by_default_limited_and_accepted_once() {
    assert_eq!(World::new(Start::Current).pair().ends[CLIENT].write_early_data(b"early"), 0);
    assert_eq!(
        World::new(Start::Pinned).client(ClientConfig::early_data).pair().ends[CLIENT]
            .write_early_data(b"early"),
        0
    );
    let attempt = |world: &World, mode| {
        let mut pair = world.pair();
        let taken = [500, 500, 1].map(|len| pair.ends[CLIENT].write_early_data(&vec![7; len]));
        assert_eq!(taken, [500, 1000 - 500 - 2 * RECORD_OVERHEAD, 0]);
        pair.settle();
        pair.assert_works(mode);
        let data = pair.ends[SERVER].take_early_data();
        assert!(pair.ends.iter().all(|end| end.is_early_data_accepted() != data.is_empty()));
        data.len()
    };
    let world = World::new(Start::Current).client(ClientConfig::early_data);
    assert_eq!([(); 2].map(|()| attempt(&world, Mode::Matching)), [956, 0]);
    assert_eq!(attempt(&World::new(Start::Stale).client(ClientConfig::early_data), Mode::Retry), 0);

    // It is written for the client's first protocol.
    for (own, taken) in [(b"first", 956), (b"other", 0)] {
        let world = World::new(Start::Current)
            .client(|client| client.early_data().add_protocol(b"first").add_protocol(b"other"))
            .server(|server| server.add_protocol(own));
        assert_eq!(attempt(&world, Mode::Matching), taken);
    }

    // After a restart the node has the key again, but not its register.
    let mut restarted = KeyRing::new(KEM).with_early_data(1000);
    restarted.install(PERIOD.into(), &[PERIOD; 64], Time::Unix(0)..Time::Unix(100), false).unwrap();
    *world.ring.0.lock().unwrap() = restarted;
    assert_eq!(attempt(&world, Mode::Matching), 0);
}

#[test]
fn early_data_of_a_ciphertexts_size_does_not_end_a_retry() {
    let world = World::new(Start::Stale.paper()).client(ClientConfig::early_data);
    for len in 768..784 {
        let mut pair = world.pair();
        assert_eq!(pair.ends[CLIENT].write_early_data(&vec![7; len]), len);
        pair.settle();
        pair.assert_works(Mode::Retry);
    }
}

#[test]
fn a_full_register_refuses_early_data() {
    let mut ring = ring(KEM, &[PERIOD]);
    let hello = |number: u32| number.to_be_bytes().repeat(8).try_into().unwrap();
    assert_eq!(
        (0..70_000).filter(|&number| ring.register(PERIOD.into(), &hello(number)) > 0).count(),
        1 << 16
    );
}

#[test]
fn a_server_that_lost_its_key_locks_nobody_out() {
    let policies = [Start::Current.into(), Start::Current.paper()];
    for (period, start) in
        [PERIOD, 1].into_iter().flat_map(|period| policies.map(|start| (period, start)))
    {
        let (world, mut other) = (World::new(start), KeyRing::new(KEM));
        other.install(period.into(), &[99; 64], Time::Unix(0)..Time::Unix(100), true).unwrap();
        *world.ring.0.lock().unwrap() = other;
        let mut pair = world.run();
        pair.assert_works(Mode::Retry);
        let known = pair.ends[CLIENT].take_known_server().unwrap();
        drop(pair);
        World { known, ..world }.run().assert_works(Mode::Matching);
    }
}

#[test]
fn only_the_first_suite_can_match() {
    let world = World::new(Start::Current)
        .client(|client| client.suites(&[Suite::ChaCha20Poly1305, Suite::Aes128Gcm]));
    world.server(|server| server.suites(&[Suite::Aes128Gcm])).run().assert_works(Mode::Retry);
    let mixed = ClientConfig::new().suites(Suite::ALL);
    assert!(
        Connection::client(&mixed, &World::new(Start::Pinned).known, NOW, &mut Prg::new(&[0; 32]))
            .is_err()
    );
}

#[test]
fn a_server_answers_for_an_old_key_beside_its_new_one_and_by_name() {
    for start in cases().filter(|case| !matches!(case.0, Start::Ageing | Start::Nothing)) {
        let both = |new: kemtls_ss::Identity, old| {
            ServerConfig::new(new, ClientAuth::none()).add_identity(old).ring(ring(KEM, &[PERIOD]))
        };
        World::new(start)
            .server(|_| both(identity(KEM, 1), identity(KEM, SERVER_SEED)))
            .run()
            .assert_works(start.mode());
    }
    let named = |name| {
        let server = ServerConfig::new(identity(KEM, 1), ClientAuth::none())
            .add_identity(identity(KEM, SERVER_SEED).named("b.example"));
        World::new(Start::Nothing)
            .server(|_| server)
            .client(|client| client.server_name(name))
            .run()
            .errors[CLIENT]
    };
    assert!(named("B.example").is_none() && named("a.example") == Some(Refusal::Unlisted.into()));
}

#[test]
fn an_application_protocol_is_agreed_or_the_handshake_ends() {
    let world = |own: &[u8]| {
        World::new(Start::Current)
            .client(|c| c.add_protocol(b"h2").add_protocol(b"mqtt"))
            .server(|s| s.add_protocol(own))
    };
    assert!(world(b"mqtt").run().ends.iter().all(|end| end.protocol() == Some(b"mqtt")));
    assert_eq!(
        world(b"ftp").run().errors[CLIENT],
        Some(Error::PeerAlert(Alert::NO_APPLICATION_PROTOCOL))
    );
}

#[test]
fn replicas_with_keys_of_their_own_serve_every_connection() {
    let mut world = World::new(Start::Current);
    for replica in [98, 99, 98, 99] {
        let mut keys = KeyRing::new(KEM);
        keys.install(PERIOD.into(), &[replica; 64], Time::Unix(0)..Time::Unix(100), true).unwrap();
        *world.ring.0.lock().unwrap() = keys;
        let mut pair = world.run();
        pair.assert_works(Mode::Retry);
        let known = pair.ends[CLIENT].take_known_server().unwrap();
        drop(pair);
        world.known = known;
    }
    *world.ring.0.lock().unwrap() = KeyRing::new(KEM);
    world.run().assert_works(Mode::Retry);
}

#[test]
fn the_client_writes_after_as_many_round_trips_under_either_policy() {
    for start in cases() {
        let world = World::new(start);
        let (mut pair, mut round_trips) = (world.pair(), 0);
        while !pair.ends[CLIENT].can_write() {
            pair.pass(CLIENT, &mut |_, flight| flight);
            pair.pass(SERVER, &mut |_, flight| flight);
            round_trips += 1;
        }
        assert_eq!(round_trips, start.mode() as u8, "{start:?}");
    }
}

#[test]
fn a_ring_that_is_moved_into_a_configuration_still_ends_its_keys() {
    let end = u64::from(PERIOD) + 10;
    let world = || {
        let server = ServerConfig::new(identity(KEM, SERVER_SEED), ClientAuth::none());
        World::new(Start::Current).server(|_| server.ring(ring(KEM, &[PERIOD])))
    };
    let assert_mode = |world: &World, now: Clock, mode| {
        let mut pair = world.pair();
        pair.ends[SERVER] = Connection::server(&world.server, now, &mut Prg::new(&[2; 32]));
        pair.settle();
        pair.assert_works(mode);
    };
    let (busy, idle) = (world(), world());
    assert_mode(&busy, Clock::SkipDateChecks, Mode::Retry);
    assert_mode(&busy, Time::Unix(end - 1).into(), Mode::Matching);
    assert_mode(&busy, Time::Unix(end).into(), Mode::Retry);
    idle.server.tick(Time::Unix(end));
    // The key is gone, and not just refused.
    for world in [busy, idle] {
        assert_mode(&world, Time::Unix(end - 1).into(), Mode::Retry);
    }
}

#[test]
fn a_ring_replaces_the_earlier_one_of_its_kem_and_no_other() {
    for (kem, mode) in [(KEM, Mode::Retry), (Kem::MlKem768, Mode::Matching)] {
        let world = World::new(Start::Current).server(|server| server.ring(KeyRing::new(kem)));
        world.run().assert_works(mode);
    }
}

#[test]
fn keys_may_be_installed_in_any_order_and_again() {
    let (mut ring, lifetime) = (KeyRing::new(KEM).with_early_data(100), Time::MIN..Time::MAX);
    for period in [5, 9, 7] {
        ring.install(period.into(), &[period; 64], lifetime.clone(), true).unwrap();
    }
    assert_eq!(ring.announced().unwrap().period(), 9);
    assert_eq!(ring.register(7, &[0; 32]), 100);
    ring.install(7, &[7; 64], lifetime, true).unwrap();
    assert_eq!(ring.register(7, &[0; 32]), 0, "the replay register was reset");
}

#[test]
fn a_ring_that_is_moved_into_a_configuration_announces_each_key_in_its_time() {
    let mut keys = KeyRing::new(KEM);
    keys.install(1, &[1; 64], Time::Unix(0)..Time::Unix(200), true).unwrap();
    keys.install(2, &[2; 64], Time::Unix(100)..Time::Unix(300), true).unwrap();
    let server = ServerConfig::new(identity(KEM, SERVER_SEED), ClientAuth::none()).ring(keys);
    let world = World::new(Start::Pinned).server(|_| server);
    for (now, period) in [(99, 1), (100, 2), (250, 2)] {
        let mut pair = world.pair();
        pair.ends[SERVER] =
            Connection::server(&world.server, Time::Unix(now), &mut Prg::new(&[2; 32]));
        pair.settle();
        assert_eq!(pair.ends[CLIENT].take_known_server().unwrap().period(), Some(period));
    }
}

#[test]
#[cfg(all(feature = "std", target_os = "linux"))]
fn a_shared_ring_locks_its_keys_in_memory_and_they_work_as_before() {
    for &kem in Kem::ALL {
        let shared = kemtls_ss::RotatingRing::ticking(KeyRing::new(kem)).unwrap();
        shared
            .edit(|ring| {
                ring.install(
                    PERIOD.into(),
                    &vec![PERIOD; kem.seed_len()],
                    Time::Unix(0)..Time::MAX,
                    true,
                )
            })
            .unwrap();
        let server = ServerConfig::new(identity(kem, SERVER_SEED), ClientAuth::none()).ring(shared);
        World::of(kem, Start::Current, ClientAuth::none())
            .server(|_| server)
            .run()
            .assert_works(Mode::Matching);
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    assert_ne!(status.lines().find_map(|line| line.strip_prefix("VmLck:")).unwrap().trim(), "0 kB");
}

#[test]
fn a_key_is_made_at_its_lead_and_erased_for_good() {
    let schedule = Schedule { period: NonZero::new(100).unwrap(), lead: 30, skew: 5 };
    let (mut ring, prg) = (KeyRing::new(KEM), &mut Prg::new(&[0; 32]));
    let mut at = |now| {
        let due = ring.rotate(&schedule, Time::Unix(now), prg).unix_seconds();
        let held: Vec<_> =
            (0..20).filter(|&period| ring.decapsulate(period, &[0; 768]).is_some()).collect();
        (held, ring.announced().unwrap().period(), due)
    };
    assert_eq!(at(510), (vec![5], 5, 570));
    assert_eq!(at(570), (vec![5, 6], 6, 605));
    assert_eq!(at(600), (vec![5, 6], 6, 605));
    assert_eq!(at(605), (vec![6], 6, 670));
    assert_eq!(at(510), (vec![6], 6, 670));
    assert_eq!(at(1510), (vec![15], 15, 1570));
    assert!(ring.install(5, &[0; 64], schedule.lifetime(5), true).is_err());
    assert!(ring.install(15, &[0; 64], schedule.lifetime(15), true).is_err());
}

#[test]
#[cfg(feature = "std")]
fn an_idle_ring_erases_on_time() {
    let second = Schedule::every(NonZero::<u64>::MIN);
    let ring =
        kemtls_ss::RotatingRing::generating(KeyRing::new(KEM), second, Prg::new(&[0; 32])).unwrap();
    let period = ring.announced().unwrap().period();
    assert!(ring.decapsulate(period, &[0; 768]).is_some());
    assert!((0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        ring.decapsulate(period, &[0; 768]).is_none()
    }));
}

#[test]
fn stored_forms_come_back_and_any_damage_is_noticed() {
    for start in cases() {
        let known = World::new(start).known;
        let bytes = known.to_bytes();
        assert_eq!(KnownServer::from_bytes(&bytes), Ok(known));
        for offset in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[offset] ^= 1;
            assert!(
                KnownServer::from_bytes(&damaged).is_err()
                    && KnownServer::from_bytes(&bytes[..offset]).is_err()
            );
        }
    }
    for &kem in Kem::ALL {
        let key = key(kem, 1);
        assert_eq!(
            PrivateKey::from_pkcs8_der(&key.to_pkcs8_der()).unwrap().public_key(),
            key.public_key()
        );
    }
}

#[test]
fn an_export_past_its_limits_is_refused() {
    let world = World::new(Start::Current);
    let pair = world.run();
    let exports = |(label, len)| pair.ends[CLIENT].export(&vec![b'a'; label], b"", len).is_ok();
    assert_eq!([(249, 8160), (250, 1), (1, 8161)].map(exports), [true, false, false]);
}

#[test]
fn a_chain_past_its_limits_is_refused() {
    let refusal = |chain| identity(Kem::MlKem512, 1).with_chain(chain).unwrap_err();
    for (count, len, is_over) in
        [(4, 1, false), (5, 1, true), (1, 32_759, false), (1, 32_760, true)]
    {
        assert_eq!(refusal(vec![vec![0; len]; count]) == KeyError::ChainTooLong.into(), is_over);
    }
}

#[test]
#[cfg(feature = "std")]
fn a_fleets_ring_makes_no_key_and_erases_those_that_it_is_given() {
    use std::time::{Duration, UNIX_EPOCH};

    let ring = kemtls_ss::RotatingRing::ticking(KeyRing::new(Kem::MlKem512)).unwrap();
    assert_eq!(ring.announced(), None);
    let end = UNIX_EPOCH.elapsed().unwrap().as_secs() + 3;
    ring.edit(|ring| ring.install(7, &[7; 64], Time::Unix(0)..Time::Unix(end), true)).unwrap();
    while ring.decapsulate(7, &[0; 768]).is_some() {
        assert!(UNIX_EPOCH.elapsed().unwrap().as_secs() < end + 60, "the key was never erased");
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(UNIX_EPOCH.elapsed().unwrap().as_secs() >= end);
}
