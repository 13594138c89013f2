//! The machine, driven by hand.

use tacita_core::Prg;
use tacita_set::machine::{Ancestry, Candidate, Expected, Followed, Lookup, Set, Version};
use tacita_set::ovuf::set::{Change, Contents, Files, Parameters, SigningKey};
use tacita_set::ovuf::{self, PrivateKey, Request, Server, ServerStep};
use tacita_set::server::Tokens;
use tacita_set::{Answers, Error, ErrorKind, Manifest, Query, Rule, Rules};
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder};

use crate::common::{Home, Running, TOKEN, found, kind};

const NOW: u64 = 50;
const EXPIRY: u64 = 100;

/// A publisher in memory, with the set `trees`.
struct World {
    key: PrivateKey,
    signer: SigningKey,
    contents: Contents,
    files: Files,
}

impl World {
    fn new(rules: &[Rule], items: &[&str]) -> Self {
        let (key, signer) = (PrivateKey::generate(&mut rng()), SigningKey::generate(&mut rng()));
        let (rules, parameters) = (Rules::new(rules).unwrap(), Parameters::new(9, 40).unwrap());
        let mut contents = Contents::new("trees", key.public_key(), rules, parameters).unwrap();
        let mut files = Files::new();
        contents.apply(Change::Add, key.tags(items), &mut files).unwrap();
        Self { key, signer, contents, files }
    }

    /// Two manifests that differ in `start` are a fork.
    fn sign(&self, start: u64, previous: Option<&Manifest>) -> Manifest {
        Manifest::sign(&self.contents, start..EXPIRY, previous, &self.signer).unwrap()
    }

    fn expected(&self) -> Expected {
        Expected::new(self.signer.verifying_key().into())
    }

    fn follow(
        &self,
        offered: &Manifest,
        seen: &[&Manifest],
        host: &[&Manifest],
    ) -> Result<Version, Error> {
        let seen: Vec<_> = seen.iter().copied().cloned().collect();
        let mut followed =
            Candidate::verify(offered.as_bytes(), &self.expected(), NOW)?.follow(&seen)?;
        loop {
            match followed {
                Followed::Done(version) => return Ok(version),
                Followed::Fetch(ancestry) => {
                    let file =
                        host.iter().find(|earlier| earlier.archive_name() == ancestry.file());
                    followed = ancestry.step(file.unwrap_or(&offered).as_bytes())?;
                }
            }
        }
    }

    fn version(&self) -> Version {
        self.follow(&self.sign(0, None), &[], &[]).unwrap()
    }

    fn lookup(&self, query: impl Into<Query>) -> Result<Lookup, Error> {
        Lookup::new(&self.version().check(self.files.clone())?, query.into(), NOW, &mut rng())
    }

    /// Runs one session, and shows `tamper` each reply after its number. Returns its number of items.
    fn session(&self, lookup: &mut Lookup, tamper: fn(usize, &mut [u8])) -> Result<usize, Error> {
        let request = Request::from_bytes(lookup.open()?.unwrap().request()).unwrap();
        let (server, offer) = Server::start(&self.key, &request, &mut rng()).unwrap();
        let mut step = ServerStep::Send(server, offer);
        for number in 0.. {
            let mut reply = step.reply().to_vec();
            assert!(reply.len() <= lookup.max_reply_len());
            tamper(number, &mut reply);
            match (lookup.receive(&reply)?, step) {
                (Some(message), ServerStep::Send(server, _)) => {
                    step = server.step(&message).unwrap();
                }
                (None, ServerStep::Done(_)) => break,
                _ => panic!("only one side has finished"),
            }
        }
        Ok(request.items())
    }

    /// The answers, and the number of items in each session.
    fn run(&self, mut lookup: Lookup) -> (Answers, Vec<usize>) {
        let mut sessions = Vec::new();
        while lookup.progress().0 < lookup.progress().1 {
            sessions.push(self.session(&mut lookup, |_, _| ()).unwrap());
        }
        assert!(lookup.open().unwrap().is_none());
        (lookup.finish().unwrap(), sessions)
    }
}

fn rng() -> Prg {
    Prg::new(&[7; 32])
}

#[test]
fn every_state_owns_its_data() {
    fn owned<T: Send + Sync + 'static>() {}
    let _ = (owned::<Candidate>, owned::<Ancestry>, owned::<Version>, owned::<Set>);
    let _ = (owned::<Lookup>, owned::<Answers>, owned::<Error>);

    // The set, its files and the texts are all gone by the time that the lookup runs elsewhere.
    let world = World::new(&[], &["oak"]);
    let lookup = world.lookup([String::from("oak")]).unwrap();
    assert_eq!(found(&std::thread::spawn(move || world.run(lookup).0).join().unwrap()), [true]);
}

#[test]
fn each_text_gets_an_answer_and_each_item_is_asked_about_once() {
    let world = World::new(&[Rule::Trim, Rule::Lowercase], &["ash", "oak"]);
    let (answers, sessions) = world.run(world.lookup(["Oak", "fir", " ", "oak ", "Oak"]).unwrap());
    assert_eq!(found(&answers), [true, false, false, true, true]);
    assert!(answers.matches().eq([&b"Oak"[..], b"oak "]));
    assert_eq!((answers.asked(), answers.evidence().len(), sessions), (3, 2, vec![2]));
    assert!(!format!("{answers:?} {:?}", answers.iter().next()).contains("Oak"));

    let (answers, sessions) = world.run(world.lookup([""]).unwrap());
    assert_eq!((found(&answers), sessions), (vec![false], vec![]));
}

#[test]
fn padding_is_asked_about_in_batches_and_gets_no_answer() {
    let world = World::new(&[], &["oak"]);
    let (answers, sessions) =
        world.run(world.lookup(Query::from(["fir", "oak"]).pad(4097)).unwrap());
    assert_eq!((found(&answers), sessions), (vec![false, true], vec![4096, 1]));
}

#[test]
fn a_query_that_the_set_cannot_answer_is_refused() {
    let world = World::new(&[Rule::Digits], &["5550100"]);
    let error = world.lookup(["555 0100", "1.2E10"]).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Text(ovuf::Error::NotOnlyDigits(_))));
    assert_eq!(error.context(), Some("text 2"));
    assert_eq!(kind(world.lookup(Query::from(["1"]).digests())), ErrorKind::Setting);
    assert_eq!(kind(world.lookup(Query::from(["1"]).pad(Query::MAX_PAD + 1))), ErrorKind::Setting);
}

#[test]
fn a_session_that_ends_early_starts_again_with_fresh_randomness() {
    let world = World::new(&[], &["oak"]);
    let mut lookup = world.lookup(["oak"]).unwrap();
    assert_eq!(kind(lookup.receive(b"")), ErrorKind::OutOfTurn);
    let [first, second] = [(); 2].map(|()| lookup.open().unwrap().unwrap());
    assert_ne!(first.request(), second.request());

    assert_eq!(found(&world.run(lookup).0), [true]);
    assert_eq!(kind(world.lookup(["oak"]).unwrap().finish()), ErrorKind::OutOfTurn);
}

#[test]
fn a_server_that_cheats_ends_the_lookup_for_good() {
    let world = World::new(&[], &["oak"]);
    let mut lookup = world.lookup(["oak"]).unwrap();
    let cheated = ErrorKind::ServerCheated(ovuf::Error::WrongValue);
    // The sign of the answer.
    let lie = |number, reply: &mut [u8]| reply[2] ^= if number == 2 { 0x20 } else { 0 };
    assert_eq!(kind(world.session(&mut lookup, lie)), cheated);
    assert_eq!(kind(lookup.open()), cheated);
    assert_eq!(kind(lookup.finish()), cheated);
}

#[test]
fn a_manifest_must_be_signed_fresh_and_of_the_set_expected() {
    let world = World::new(&[], &["oak"]);
    let (manifest, any) = (world.sign(0, None), || world.expected());
    let verify = |expected: Expected, now| Candidate::verify(manifest.as_bytes(), &expected, now);
    let stranger = SigningKey::generate(&mut Prg::new(&[8; 32])).verifying_key();
    for (expected, refusal) in [
        (Expected::new(stranger.into()), ErrorKind::NotSigned(ovuf::Error::BadSignature)),
        (any().name("other").implied_name("trees"), ErrorKind::OtherSet("trees".into())),
        (any().implied_name("other"), ErrorKind::UnnamedSet("trees".into())),
        (any().name("trees").id([0; 32]), ErrorKind::OtherId(*manifest.id())),
    ] {
        assert_eq!(kind(verify(expected, NOW)), refusal);
    }
    let elsewhere = || any().implied_name("other");
    for expected in [
        elsewhere().name("trees"),
        elsewhere().id(*manifest.id()),
        elsewhere().implied_name("trees"),
    ] {
        assert_eq!(verify(expected, EXPIRY - 1).unwrap().name(), "trees");
    }

    let expired = ErrorKind::Expired { at: EXPIRY };
    assert_eq!(kind(verify(any(), EXPIRY)), expired);
    let set = world.version().check(world.files.clone()).unwrap();
    assert_eq!(kind(Lookup::new(&set, ["oak"].into(), EXPIRY, &mut rng())), expired);
}

#[test]
fn a_version_must_descend_from_every_one_seen_before() {
    let world = World::new(&[], &["oak"]);
    let (first, forked) = (world.sign(0, None), world.sign(1, None));
    let second = world.sign(0, Some(&first));
    let third = world.sign(0, Some(&second));
    let fourth = world.sign(0, Some(&third));
    let host = [&second, &third];
    assert_eq!(
        world.follow(&fourth, &[&first, &second, &fourth], &host).unwrap().manifest().epoch(),
        4
    );

    let (rollback, fork) = (ovuf::Error::Rollback { found: 2, seen: 3 }, ovuf::Error::Fork(1));
    assert_eq!(
        kind(world.follow(&second, &[&first, &third], &host)),
        ErrorKind::NotASuccessor(rollback)
    );
    for offered in [&first, &second, &fourth] {
        for seen in [[&first, &forked], [&forked, &first]] {
            assert_eq!(kind(world.follow(offered, &seen, &host)), ErrorKind::NotASuccessor(fork));
        }
    }
    let broken = ErrorKind::Set(ovuf::Error::BrokenChain(2));
    assert_eq!(kind(world.follow(&fourth, &[&first], &[&third])), broken);
}

#[test]
fn changed_files_fail_their_check_and_give_no_answer_without_it() {
    let mut world = World::new(&[], &["oak"]);
    let version = world.version();
    let (data, len) = version.files().last().unwrap();
    let file = world.files.get_mut(data).unwrap();
    assert_eq!(file.len() as u64, len);
    *file.last_mut().unwrap() ^= 0x80;
    let changed = ErrorKind::Set(ovuf::Error::ChangedSet);
    assert_eq!(kind(version.check(world.files.clone())), changed);

    let set = version.assume_checked(world.files.clone());
    let mut lookup = Lookup::new(&set, ["oak"].into(), NOW, &mut rng()).unwrap();
    world.session(&mut lookup, |_, _| ()).unwrap();
    assert_eq!(kind(lookup.finish()), changed);
}

#[test]
fn the_machine_talks_to_a_real_server() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server().tokens(Tokens::new([(TOKEN, 2)]).unwrap()));
    let read = |name: &str| std::fs::read(home.path("set").join(name)).unwrap();
    let candidate = Candidate::verify(&read("manifest"), &Expected::new(home.keys.publisher), NOW);
    let Ok(Followed::Done(version)) = candidate.unwrap().follow(&[]) else { panic!() };
    let files: Files = version.files().map(|(name, _)| (name.into(), read(name))).collect();
    let set = version.check(files).unwrap();
    let mut lookup = Lookup::new(&set, ["fir", "oak"].into(), NOW, &mut rng()).unwrap();

    let opening = lookup.open().unwrap().unwrap();
    let url = format!("ws://{}{}?{}", server.address, opening.path(), opening.query());
    let request = ClientRequestBuilder::new(url.parse().unwrap());
    let (mut socket, _) =
        tungstenite::connect(request.with_header("Authorization", format!("Bearer {TOKEN}")))
            .unwrap();
    while let Some(message) = lookup.receive(&socket.read().unwrap().into_data()).unwrap() {
        socket.send(message.into()).unwrap();
    }
    assert_eq!(found(&lookup.finish().unwrap()), [false, true]);
}
