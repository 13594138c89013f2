//! The wire: against a second implementation, in size, and frozen.

use kemtls_ss::{ClientAuth, Kem, SemiStaticKey, Suite};
use sha2::{Digest, Sha256};

use kemtls_harness::{
    CLIENT, CLIENT_SEED, Case, SERVER, SERVER_SEED, STARTS, Start, World, identity, key, trusting,
};

fn server_only(kem: Kem, start: impl Into<Case>) -> World {
    World::of(kem, start, ClientAuth::none()).client(|_| World::nameless(kem))
}

/// Which key protects which messages, as the second implementation finds by opening each record.
fn observe(world: World, suite: Suite) -> String {
    let world = world.client(|client| client.suites(&[suite]));
    let (mut pair, mut observer) = (world.pair(), World::observer(suite));
    let mut wire = |side, flight: Vec<u8>| {
        assert_eq!(observer.watch(side, &flight), flight);
        flight
    };
    pair.ends[CLIENT].write_early_data(b"early");
    pair.settle_with(&mut wire);
    pair.greet();
    pair.settle_with(&mut wire);
    assert_eq!(pair.received, [b"pong", b"ping"]);
    for end in &pair.ends {
        assert_eq!(
            *end.export(b"label", b"context", 20).unwrap(),
            observer.export("label", b"context", 20)
        );
    }
    observer.log.join(" ").strip_suffix(" CATS:data SATS:data").unwrap().into()
}

#[test]
fn a_second_key_schedule_agrees_at_every_stage() {
    let early = |start: Case| World::new(start).client(kemtls_ss::ClientConfig::early_data);
    for &suite in Suite::ALL {
        let flows = [
            (
                World::new(Start::Current.paper()),
                ":CH EHTS:CKC CHTS:CC :SH SHTS+:SKC SAHTS:EE,SF CAHTS:CF",
            ),
            (
                early(Start::Ageing.paper()),
                ":CH EHTS:CKC CHTS:CC ETS:data :SH SHTS+:SKC SAHTS:SPK,EE,SF ETS:EOED CAHTS:CF",
            ),
            (
                early(Start::Stale.paper()),
                ":CH EHTS:CKC CHTS:CC ETS:data :SH EHTS:CKC CHTS:CC SHTS:SKC SAHTS:SPK,EE,SF CAHTS:CF",
            ),
            (
                World::new(Start::Pinned.paper()),
                ":CH :SH EHTS:CKC CHTS:CC SHTS:SKC SAHTS:SPK,EE,SF CAHTS:CF",
            ),
            (
                World::new(Start::Nothing.paper()),
                ":CH :SH SHTS:EE,CR,SPK,SCert CHTS:CKC CAHTS:CC SAHTS:SKC CAHTS:CF SAHTS:SF",
            ),
            (
                server_only(Kem::MlKem512, Start::Current.paper()),
                ":CH EHTS:CKC CHTS:CC :SH SAHTS:EE,SF CAHTS:CF",
            ),
            (
                server_only(Kem::MlKem512, Start::Pinned.paper()),
                ":CH :SH EHTS:CKC CHTS:CC SAHTS:SPK,EE,SF CAHTS:CF",
            ),
            (
                server_only(Kem::MlKem512, Start::Nothing.paper()),
                ":CH :SH SHTS:EE,SPK,SCert CHTS:CKC CAHTS:CF SAHTS:SF",
            ),
            (World::new(Start::Current), ":CH CHTS:CC :SH SHTS+:SKC SAHTS:EE,SF CAHTS:CF"),
            (
                early(Start::Ageing.into()),
                ":CH CHTS:CC ETS:data :SH SHTS+:SKC SAHTS:SPK,EE,SF ETS:EOED CAHTS:CF",
            ),
            (
                early(Start::Stale.into()),
                ":CH CHTS:CC ETS:data :SH SHTS:SV CHTS:CC SHTS:SKC SAHTS:SPK,EE,SF CAHTS:CF",
            ),
            (
                World::new(Start::Pinned),
                ":CH :SH SHTS:SV CHTS:CC SHTS:SKC SAHTS:SPK,EE,SF CAHTS:CF",
            ),
            (
                World::new(Start::Nothing),
                ":CH :SH SHTS:EE,CR,SPK,SCert CHTS:CKC SAHTS:SV CAHTS:CC SAHTS:SKC,SF CAHTS:CF",
            ),
            (
                server_only(Kem::MlKem512, Start::Pinned),
                ":CH :SH SHTS:SV CHTS:CC SAHTS:SPK,EE,SF CAHTS:CF",
            ),
            (
                server_only(Kem::MlKem512, Start::Nothing),
                ":CH :SH SHTS:EE,SPK,SCert CHTS:CKC CAHTS:CF SAHTS:SF",
            ),
        ];
        for (world, flow) in flows {
            assert_eq!(observe(world, suite), flow);
        }
    }
}

#[test]
fn requests_for_a_new_key_merge_into_one_reply_before_data() {
    let (world, mut observer) = (World::new(Start::Current), World::observer(Suite::Aes128Gcm));
    let mut pair = world.pair();
    pair.settle_with(|side, flight| observer.watch(side, &flight));
    observer.log.clear();
    for _ in 0..2 {
        pair.ends[CLIENT].update_keys(true).unwrap();
    }
    pair.settle_with(|side, flight| observer.watch(side, &flight));
    pair.greet();
    pair.ends[SERVER].close();
    pair.settle_with(|side, flight| observer.watch(side, &flight));
    assert_eq!(
        observer.log.join(" "),
        "CATS:KeyUpdate CATS':KeyUpdate CATS'':data SATS:KeyUpdate SATS':data SATS':alert"
    );
    assert!(pair.received == [b"pong", b"ping"] && pair.ends[CLIENT].is_peer_closed());
}

#[test]
fn the_papers_flights_have_their_specified_sizes() {
    let sizes: [[&[usize]; 2]; 7] = [
        [&[3333, 1703, 58], &[4741, 2343, 58]],
        [&[3333, 2523, 58], &[4741, 3547, 58]],
        [&[3333, 837, 1654, 1686, 58], &[4741, 1157, 2358, 2390, 58]],
        [&[897, 837, 1654, 1686, 58], &[1281, 1157, 2358, 2390, 58]],
        [&[903, 2545, 1654, 797, 58, 58], &[1287, 3633, 2358, 1117, 58, 58]],
        [&[897, 2525, 855, 58], &[1281, 3613, 1175, 58]],
        [&[2543, 1703, 58], &[3567, 2343, 58]],
    ];
    for (column, kem) in [Kem::MlKem512, Kem::MlKem768].into_iter().enumerate() {
        let mutual = |start: Start| {
            World::of(kem, start.paper(), ClientAuth::required(trusting(kem, CLIENT_SEED)))
        };
        let by_id = mutual(Start::Current)
            .client(|client| client.identity(identity(kem, CLIENT_SEED).by_key_id()));
        let worlds =
            STARTS.map(mutual).into_iter().chain([server_only(kem, Start::Nothing.paper()), by_id]);
        for (world, sizes) in worlds.zip(sizes) {
            assert_eq!(world.run().sizes(), sizes[column]);
        }
    }
}

#[test]
fn the_anonymous_flights_have_their_specified_sizes() {
    let sizes: [&[usize]; 5] = [
        &[3326, 1703, 58],
        &[3326, 2523, 58],
        &[3326, 895, 857, 1686, 58],
        &[1687, 895, 857, 1686, 58],
        &[903, 2545, 797, 58, 857, 833, 58],
    ];
    assert_eq!(STARTS.map(|start| World::new(start).run().sizes()), sizes);
}

/// These are the vectors of the specification. A change here needs a new version of the protocol.
#[test]
fn seeded_handshakes_and_stored_forms_are_frozen() {
    let short = |bytes: &[u8]| hex::encode(&Sha256::digest(bytes)[..16]);
    let mut found = Vec::new();
    for start in STARTS.map(Start::paper).into_iter().chain(STARTS.map(Case::from)) {
        let world = World::new(start);
        let pair = world.run();
        let wire: Vec<_> = pair.flights.iter().flat_map(|(_, flight)| flight.clone()).collect();
        found.push(format!(
            "{} {}",
            short(&wire),
            hex::encode(&*pair.ends[CLIENT].export(b"test", b"", 16).unwrap())
        ));
    }
    let files = Kem::ALL
        .iter()
        .map(|&kem| key(kem, SERVER_SEED))
        .map(|key| [key.to_pkcs8_der().to_vec(), key.public_key().to_spki_der()].concat());
    found.push(format!(
        "{} {}",
        short(&World::new(Start::Current).known.to_bytes()),
        short(&files.collect::<Vec<_>>().concat())
    ));
    let frozen = [
        "7ae63be303236013a42afb19b009122a 55579a4947f5f7f501b90f6ba7b3b24c",
        "e46a89e7ac77426bee51383ea5ef8ed2 282e0214010697de14b1ed5036a6b9c5",
        "1e5e6d3413dba494640d3c227f175657 61c84127dd51025ba517d52c5d824e9a",
        "094ae1b45c7edd2cae3715d3481d0143 048ce7a15c8427909d8d625e3133d87e",
        "ed77373710220d4247ae22d4c636aa4b 57302fdfb998696396a8ee5e0fd6e747",
        "b9de7697c3d1db9ff1aba6e39ab4a9ca 8db110b8ab7d752f479f1c0457575963",
        "a6a40803577c3d163b446f1656d8c7fa 7db397678bf3d60366cb8c6736fee821",
        "c0c0820697a440844a7cf824b7565060 2b86a947d2857aecf94e74d4e38021f8",
        "767759aa657e6ba7850e082c14e2a043 f4b5099c207684de12ba6092d32e06ac",
        "8a5fa6518b2cf269fc52d9f27d171ed8 b9b2e1ca6d1f01c7ecced7525841c1a7",
        "d573a2c0718ae762998de71012d3ab7c 78d00431f6ccff878c3804d22cc09ab5",
    ];
    assert_eq!(found, frozen);
}

/// The same under each other KEM and suite, and a semi-static key on its own.
#[test]
fn the_other_algorithms_are_frozen() {
    let found = [
        (Kem::MlKem768, Suite::Aes256Gcm),
        (Kem::MlKem1024, Suite::ChaCha20Poly1305),
        (Kem::MlKem768X25519, Suite::Aes128Gcm),
    ]
    .map(|(kem, suite)| {
        let world =
            World::of(kem, Start::Ageing.paper(), ClientAuth::required(trusting(kem, CLIENT_SEED)))
                .client(|client| client.suites(&[suite]));
        let key = world.known.semi_static().unwrap();
        assert_eq!(SemiStaticKey::from_bytes(&key.to_bytes()).as_ref(), Ok(key));
        let flights = world.run().flights.into_iter().flat_map(|(_, flight)| flight);
        hex::encode(&Sha256::digest(flights.chain(key.to_bytes()).collect::<Vec<_>>())[..16])
    });
    assert_eq!(
        found,
        [
            "6bdc7a8c4a5ef566b6077e35ebd8cfc9",
            "f8ffbecf687b7f6a13cd0f2eda99bcbe",
            "44659f027fe1d123cf581d8b97e6c044"
        ]
    );
}
