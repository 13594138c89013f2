//! Peers that are after a client's identity, the list of clients, or the server's key.

use kemtls_ss::{
    Alert, ClientAuth, ClientConfig, Error, Identity, Kem, Mode, PublicKey, Refusal, RetryPolicy,
    ServerConfig, Suite,
};

use super::{KEM, alert, edit, replace};
use kemtls_harness::{
    CLIENT, CLIENT_SEED, Case, SERVER, SERVER_SEED, Start, World, cases, identity, impostor, key,
    plain, records, trusting,
};

const UNLISTED: Error = Error::Refused(Refusal::Unlisted);

/// Someone without the server's key answers the hello: with a real server's answer, but a ciphertext of their
/// own for the client's ephemeral key. Later they steal every key but the period's.
#[test]
fn a_forced_retry_shows_the_identity_only_in_the_papers_flights() {
    for start in [Start::Current, Start::Stale, Start::Pinned] {
        for policy in [RetryPolicy::Anonymous, RetryPolicy::Identify] {
            let world = World::new(Case(start, policy));
            *world.ring.0.lock().unwrap() = kemtls_ss::KeyRing::new(KEM);
            let answer =
                |randomness| records(&world.pair_with(1, randomness).settled().flights[1].1);
            let forged = [&answer(9)[..1], &answer(2)[1..]].concat().concat();

            let (mut pair, mut thief) = (world.pair(), World::observer(Suite::Aes128Gcm));
            thief.period_secret = Some(vec![0; 32]);
            thief.watch(CLIENT, pair.ends[CLIENT].outgoing());
            pair.ends[CLIENT].consume_outgoing(usize::MAX);
            pair.deliver(CLIENT, &thief.watch(SERVER, &forged));
            thief.watch(CLIENT, pair.ends[CLIENT].outgoing());
            assert_eq!(
                thief.client_certificate.is_some(),
                policy == RetryPolicy::Identify,
                "{start:?}"
            );
            assert!(pair.ends[CLIENT].take_known_server().is_none());
        }
    }
}

#[test]
fn a_wrong_proof_gets_no_certificate() {
    for start in [Start::Stale, Start::Pinned, Start::Nothing] {
        let (world, mut observer) = (World::new(start), World::observer(Suite::Aes128Gcm));
        let mut pair = world.pair();
        pair.settle_with(|side, flight| {
            observer.rewrite(side, &flight, |entry, (kind, mut content)| {
                *content.last_mut().unwrap() ^= u8::from(entry.ends_with("SV"));
                vec![(kind, content)]
            })
        });
        assert_eq!(alert(&pair, CLIENT), Some(Alert::DECRYPT_ERROR));
        assert!(observer.client_certificate.is_none(), "{:?}", observer.log);
    }
}

#[test]
fn a_request_is_not_judged_before_the_proof() {
    // The client's key is of a KEM that this server does not accept.
    let world =
        World::new(Start::Nothing).client(|client| client.identity(identity(Kem::MlKem768, 1)));
    let mut pair = world.pair();
    let errors = [(); 2].map(|()| {
        pair.pass(CLIENT, &mut |_, flight| flight);
        pair.pass(SERVER, &mut |_, flight| flight);
        alert(&pair, CLIENT)
    });
    assert_eq!(errors, [None, Some(Alert::HANDSHAKE_FAILURE)]);
}

#[test]
fn the_hellos_ciphertext_must_fit_its_intent_its_check_and_its_hello() {
    let (world, illegal) = (World::new(Start::Pinned), Some(Alert::ILLEGAL_PARAMETER));
    let intent = |value: u8| [0xff, 0x60, 0, 2, 1, value];
    for other in [1, 4, 5] {
        assert_eq!(replace(&world, ":CH", &intent(3), &intent(other)), illegal);
    }
    assert_eq!(replace(&world, ":CH", b"\xff\x62\x03\x12", b"\xff\x72"), illegal);

    // The random, the ciphertext, the check, and the ephemeral key's seed.
    let hello = &records(world.pair().ends[CLIENT].outgoing())[0][5..].to_vec();
    let end_of = |number| {
        plain::extension(hello, number).unwrap().as_ptr_range().end.addr() - hello.as_ptr().addr()
    };
    for offset in [6, end_of(0xff62) - 17, end_of(0xff62) - 1, end_of(51) - 1] {
        assert_eq!(
            edit(&world, ":CH", |hello| hello[offset] ^= 1),
            Some(Alert::HANDSHAKE_FAILURE),
            "{offset}"
        );
    }
}

#[test]
fn the_hellos_ciphertext_must_have_the_length_of_the_servers_kem() {
    // The client knows a larger key, and claims that it is of the server's KEM.
    let known =
        kemtls_ss::KnownServer::pinned(key(Kem::MlKem768, SERVER_SEED).public_key().clone());
    let world = World { known, ..World::new(Start::Pinned) };
    let mut pair = world.pair();
    let mut hello = pair.ends[CLIENT].outgoing().to_vec();
    let kems = plain::extension(&hello[5..], 13).unwrap();
    let end = kems.as_ptr_range().end.addr() - hello.as_ptr().addr();
    hello[end - 1] -= 1;
    pair.deliver(SERVER, &hello);
    assert_eq!(
        pair.errors[SERVER],
        Some(Error::Protocol(Alert::ILLEGAL_PARAMETER, "a ciphertext has the wrong length"))
    );
}

#[test]
fn a_client_with_no_identity_does_not_wait_for_a_proof() {
    let world = World::of(KEM, Start::Nothing, ClientAuth::optional(trusting(KEM, CLIENT_SEED)))
        .client(|_| World::nameless(KEM));
    let mut pair = world.run();
    assert_eq!(pair.sizes().len(), 4);
    pair.assert_works(Mode::Full);
}

/// All that someone who shows this key, and does not hold it, gets from the server.
fn probe(case: Case, clients: ClientAuth, shown: Identity) -> (Vec<usize>, Option<Error>) {
    let world = World::of(KEM, case, clients).client(|client| client.identity(shown));
    let pair = world.run();
    (pair.sizes(), pair.errors[CLIENT])
}

#[test]
fn a_listed_key_and_an_unlisted_one_look_alike_to_all_but_their_holders() {
    for case in cases() {
        for auth in [ClientAuth::required, ClientAuth::optional] {
            for form in [std::convert::identity, Identity::by_key_id] {
                let [listed, unlisted] = [CLIENT_SEED, 1].map(|seed| {
                    probe(case, auth(trusting(KEM, CLIENT_SEED)), form(impostor(seed)))
                });
                assert_eq!(listed, unlisted, "{case:?}");
            }
            for (own, is_told) in [(identity(KEM, 1), true), (identity(KEM, 1).by_key_id(), false)]
            {
                let world = World::of(KEM, case, auth(trusting(KEM, CLIENT_SEED)))
                    .client(|client| client.identity(own));
                let pair = world.run();
                assert_eq!(pair.errors[SERVER], Some(UNLISTED), "{case:?}");
                assert_eq!(
                    pair.errors[CLIENT] == Some(Error::PeerAlert(Alert::BAD_CERTIFICATE)),
                    is_told,
                    "{case:?}"
                );
                assert!(pair.ends[SERVER].peer().is_none() && !pair.ends[SERVER].can_write());
            }
        }
    }
}

#[test]
fn an_unknown_id_is_answered_in_the_kem_of_the_list() {
    let listed = [1, 2].map(|seed| key(Kem::MlKem1024, seed)).into_iter().chain([key(KEM, 3)]);
    let list: kemtls_ss::AllowList = listed.map(|key| key.public_key().clone()).collect();
    let [known, unknown] = [1, 9].map(|seed| {
        let world = World::of(KEM, Start::Current, ClientAuth::required(list.clone()))
            .server(|server| server.kems(Kem::ALL))
            .client(|client| client.identity(identity(Kem::MlKem1024, seed).by_key_id()));
        world.run().sizes()[1]
    });
    assert_eq!(known, unknown);

    let world = World::of(KEM, Start::Current, ClientAuth::required(list))
        .server(|server| server.kems(Kem::ALL))
        .client(|client| client.identity(identity(KEM, 9).by_key_id()));
    assert_eq!(alert(&world.run(), CLIENT), Some(Alert::DECRYPT_ERROR));
    assert!(Kem::ALL.iter().all(|&kem| PublicKey::unowned(kem).kem() == kem));
}

#[test]
fn an_unlisted_clients_early_data_never_reaches_the_application() {
    for case in [Start::Current.into(), Start::Current.paper()] {
        let world = World::new(case)
            .client(|client| ClientConfig::early_data(client.identity(identity(KEM, 1))));
        let mut pair = world.pair();
        assert_eq!(pair.ends[CLIENT].write_early_data(b"early"), 5);
        pair.settle();
        assert_eq!(pair.errors, [Some(Error::PeerAlert(Alert::HANDSHAKE_FAILURE)), Some(UNLISTED)]);
        assert!(pair.ends[SERVER].take_early_data().is_empty());
    }
}

#[test]
fn early_data_is_no_probe_of_a_server_that_takes_none() {
    for case in [Start::Current.into(), Start::Current.paper()] {
        let [listed, unlisted] = [CLIENT_SEED, 1].map(|seed| {
            let world =
                World::new(case).client(|client| client.identity(impostor(seed)).early_data());
            let mut ring = world.ring.0.lock().unwrap();
            *ring = std::mem::replace(&mut *ring, kemtls_ss::KeyRing::new(KEM)).with_early_data(0);
            drop(ring);
            let mut pair = world.pair();
            assert_eq!(pair.ends[CLIENT].write_early_data(b"early"), 5);
            pair.settle();
            (pair.sizes(), pair.errors[CLIENT])
        });
        assert_eq!(listed, unlisted, "{case:?}");
    }
}

#[test]
fn a_key_without_a_certificate_is_shown_only_if_its_owner_asks() {
    for case in [Start::Nothing.into(), Start::Nothing.paper()] {
        let server = ServerConfig::new(identity(KEM, SERVER_SEED), ClientAuth::none());
        let world = World { server, ..World::new(case) };
        let pair = world.run();
        assert_eq!(pair.errors[CLIENT], Some(Error::PeerAlert(Alert::HANDSHAKE_FAILURE)));
        assert_eq!(pair.sizes()[1], 7, "nothing but the alert is sent");
        drop(pair);
        world.server(ServerConfig::show_raw_keys).run().assert_works(Mode::Full);
    }
}
