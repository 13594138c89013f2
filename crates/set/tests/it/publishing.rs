//! Publishing from iterators.

use std::collections::HashSet;
use std::io::{self, BufRead};
use std::rc::Rc;
use std::time::Duration;
use std::{fs, iter};

use tacita_set::keys::{KeyRing, PublisherKey};
use tacita_set::publisher::{Fallible, Publisher, Share};
use tacita_set::{Difference, ErrorKind, KeyKind, Manifest, Query, Rule, Rules, ovuf};

use crate::common::{Home, Running, found, kind};

fn numbers() -> impl Iterator<Item = String> {
    (0..50).map(|number| number.to_string())
}

fn count(manifest: &Manifest) -> u64 {
    manifest.contents().segments().iter().map(ovuf::set::Segment::count).sum()
}

#[test]
fn any_iterator_is_published_under_the_rules() {
    let (home, digest) = (Home::new(), "F3BBBD66A63D4BF1747940578EC3D0103530E21D");
    let server = Running::start(home.server());
    // It is not `Send`, and would go on after its end.
    let mut texts = [Some(format!("{digest}:17")), None, Some("no digest".into())].into_iter();
    let texts = iter::from_fn(|| texts.next()?.map(|text| Rc::<[u8]>::from(text.into_bytes())));
    let publisher = home.publisher().name("leaks").rules(Rules::new(&[Rule::Sha1]).unwrap());
    assert_eq!(publisher.publish(texts).unwrap().contents().name(), "leaks");

    let client = home.client(&server.address).build().unwrap();
    assert_eq!(found(&client.lookup(["hunter2", digest]).unwrap()), [true, false]);
    assert_eq!(found(&client.lookup(Query::from([digest]).digests()).unwrap()), [true]);
}

#[test]
fn input_that_fails_or_is_refused_publishes_nothing() {
    let home = Home::new();
    let publisher = home.publisher().rules(Rules::new(&[Rule::Digits]).unwrap());
    assert_eq!(count(&publisher.publish(Fallible(b"1\n2\n".lines())).unwrap()), 2);
    let before = fs::read(home.path("set/manifest")).unwrap();

    let error = publisher.publish(Fallible(b"1\n\xff\n2\n".lines())).unwrap_err();
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref()).map(io::Error::kind);
    assert_eq!((error.kind(), cause), (&ErrorKind::Other, Some(io::ErrorKind::InvalidData)));
    let error = publisher.update().unwrap().add(["3", "1.2E10"].iter()).unwrap_err();
    assert!(matches!((error.kind(), error.context()), (ErrorKind::Text(_), Some("text 2"))));
    assert_eq!(kind(publisher.publish([""].iter())), ErrorKind::NoItems);
    let too_many = publisher.update().unwrap().add(numbers()).unwrap().commit();
    assert_eq!(kind(too_many), ErrorKind::OverCapacity { count: 48, capacity: 4 });
    assert_eq!(
        kind(publisher.clone().name(&"n".repeat(256)).publish(numbers())),
        ErrorKind::NameTooLong
    );
    drop(publisher.update().unwrap().remove(["1"].iter()).unwrap());
    assert_eq!(fs::read(home.path("set/manifest")).unwrap(), before);
}

#[test]
fn an_update_publishes_only_real_changes_and_can_compact() {
    let home = Home::of(&["ash", "elm"]);
    let update = home.publisher().update().unwrap().add(["ash", "fir", "oak"].iter()).unwrap();
    let updated = update.remove(["elm", "fir", "yew"].iter()).unwrap().commit().unwrap();
    assert_eq!((updated.added, updated.removed, updated.compacted), (1, 1, false));
    let updated = home.publisher().update().unwrap().compact().commit().unwrap();
    assert!(updated.compacted && count(&updated.manifest) == 2);

    let server = Running::start(home.server());
    let answers =
        home.client(&server.address).build().unwrap().lookup(["ash", "elm", "fir", "oak"]);
    assert_eq!(found(&answers.unwrap()), [true, false, false, true]);
    assert_eq!(kind(Publisher::new(&home.keys.ring, home.path("")).update()), ErrorKind::NoSet);
}

#[test]
fn shards_merge_to_the_same_segment_as_one_run() {
    let home = Home::new();
    let whole = home.publisher().capacity(99).publish(numbers()).unwrap();
    // A machine that makes a shard needs no key file.
    let ring = KeyRing::read(&home.keys.ring).unwrap();
    let worker = Publisher::new(home.path("absent"), home.path("shards")).ring(ring);
    assert_eq!(kind(worker.shard(Share::ALL, numbers())), ErrorKind::Setting);
    let (worker, share) = (worker.capacity(99), |index| Share::new(index, 2).unwrap());
    let merge = |publisher: Publisher| publisher.merge(&[home.path("shards")]);

    assert_eq!(worker.shard(share(1), numbers()).unwrap().items, 25);
    assert_eq!(kind(merge(home.publisher())), ErrorKind::Setting);
    worker.shard(share(2), numbers().skip(1)).unwrap();
    assert_eq!(kind(merge(home.publisher())), ErrorKind::ShardsDiffer(Difference::Input));
    worker.shard(share(2), numbers()).unwrap();
    let changed = ErrorKind::ShardsChangeSet(Difference::Parameters);
    assert_eq!(kind(merge(home.publisher().false_positive_bits(50))), changed);
    assert_eq!(merge(home.publisher()).unwrap().contents().segments(), whole.contents().segments());
}

#[test]
fn key_files_are_not_confused_and_not_printed() {
    let (home, stranger) = (Home::of(&["oak"]), Home::new());
    let (found, needed) = (KeyKind::Private, KeyKind::Public);
    assert_eq!(
        kind(PublisherKey::read(&home.keys.ring)),
        ErrorKind::WrongKeyKind { found, needed }
    );
    assert_eq!(kind("ssh-ed25519 AAAA".parse::<PublisherKey>()), ErrorKind::NotAKey);
    assert_eq!(kind(KeyRing::from_file_contents(b"# nothing\n")), ErrorKind::NoKey);
    let read = PublisherKey::read(&home.keys.public).unwrap();
    assert_eq!(HashSet::from([read, home.keys.publisher, stranger.keys.publisher]).len(), 2);
    let twice = format!("{0}\n{0}\n", home.keys.publisher);
    assert_eq!(kind(twice.parse::<PublisherKey>()), ErrorKind::Malformed);

    let ring = KeyRing::read(&stranger.keys.ring).unwrap();
    assert_eq!(format!("{ring:?}"), "KeyRing(..)");
    assert_eq!(kind(home.publisher().ring(ring).update()), ErrorKind::KeyMissing);
}

#[test]
fn settings_that_would_spoil_a_set_are_refused() {
    let home = Home::of(&["oak"]);
    let manifest = fs::read(home.path("set/manifest")).unwrap();
    let brief = home.publisher().expires_after(Duration::from_millis(999));
    assert_eq!(kind(brief.publish(numbers())), ErrorKind::Setting);
    let with_ring = home.publisher().ring(KeyRing::read(&home.keys.ring).unwrap());
    assert_eq!(kind(with_ring.rotate(numbers())), ErrorKind::Setting);
    assert_eq!(fs::read(home.path("set/manifest")).unwrap(), manifest);
}
