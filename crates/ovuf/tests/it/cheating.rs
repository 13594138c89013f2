//! Lies in messages and files. Those that need a party's secrets are in `src/cheating.rs`.

use bls12_381::{G1Affine, G1Projective};
use ed25519_dalek::Signer;
use ovuf::set::{Change, Evidence, Manifest, Rule, Rules, Source};
use ovuf::{DecodeError, Error, Protocol, PublicKey, Tag};
use tacita_core::{Label, Prg, Transcript};

use crate::common::{PROTOCOLS, Publisher, numbers, session};

const ITEMS: [&str; 3] = ["a", "b", "c"];

/// The error of a session in which one message is changed.
fn lie(protocol: Protocol, number: usize, change: impl Fn(&mut Vec<u8>)) -> Option<Error> {
    let wire = |at, message: &mut _| {
        if at == number {
            change(message);
        }
    };
    session(&Publisher::new(1).key, protocol, &ITEMS, wire).err()
}

fn last_message(protocol: Protocol) -> usize {
    if protocol == Protocol::Vole { 5 } else { 7 }
}

fn shifted(point: &[u8], shift: G1Projective) -> [u8; 48] {
    let point = G1Affine::from_compressed(point.first_chunk().unwrap()).unwrap();
    G1Affine::from(shift + point).to_compressed()
}

#[test]
fn one_wrong_answer_voids_the_session() {
    for (protocol, item) in PROTOCOLS.into_iter().flat_map(|p| [(p, 0), (p, 2)]) {
        let error = lie(protocol, last_message(protocol), |answers| {
            let answer = &mut answers[2 + 48 * item..][..48];
            answer.copy_from_slice(&shifted(answer, G1Projective::generator()));
        });
        assert_eq!(error, Some(Error::WrongValue));
    }
}

#[test]
fn answers_outside_the_group_are_refused() {
    let with_x = |x| {
        std::array::from_fn(|index| match index {
            0 => 0x80,
            47 => x,
            _ => 0,
        })
    };
    let on_curve = |bytes: &[u8; 48]| G1Affine::from_compressed_unchecked(bytes).is_some().into();
    let outside = (1..99).map(with_x).find(on_curve).unwrap();
    for protocol in PROTOCOLS {
        for point in [outside, G1Affine::identity().to_compressed(), [0xff; 48]] {
            let error = lie(protocol, last_message(protocol), |m| m[2..50].copy_from_slice(&point));
            assert_eq!(error, Some(DecodeError::InvalidField("point").into()));
        }
    }
    assert!(PublicKey::from_bytes(&bls12_381::G2Affine::identity().to_compressed()).is_err());
}

#[test]
fn errors_that_cancel_do_not_pass_the_batch_check() {
    let (key, rng) = (Publisher::new(1).key, &mut Prg::new(&[0; 32]));
    let value = *key.evaluate(&["a"])[0].as_bytes();
    let [high, low] =
        [G1Projective::generator(), -G1Projective::generator()].map(|by| shifted(&value, by));
    let key = key.public_key();
    assert!(key.verify_batch(&[("a", value), ("a", value)], rng).is_ok());
    assert_eq!(key.verify_batch(&[("a", high), ("a", low)], rng).unwrap_err(), Error::WrongValue);
    assert!(key.verify(b"a", &value).is_ok());
    assert_eq!(key.verify(b"b", &value).unwrap_err(), Error::WrongValue);
}

#[test]
fn every_message_has_one_length_kind_and_version() {
    let changes: [fn(&mut Vec<u8>); 4] =
        [|m| m.push(0), |m| m.truncate(m.len() - 1), |m| m[0] ^= 1, |m| m[1] = 2];
    for protocol in PROTOCOLS {
        for (number, change) in (0..=last_message(protocol)).flat_map(|n| changes.map(|c| (n, c))) {
            assert!(matches!(lie(protocol, number, change), Some(Error::Malformed(_))), "{number}");
        }
    }
}

#[test]
fn a_request_is_checked_before_any_work() {
    let point = Some(DecodeError::InvalidField("transfer point").into());
    assert_eq!(lie(Protocol::Vole, 0, |m| m[3] ^= 1), Some(Error::OtherKey));
    assert!(matches!(lie(Protocol::Vole, 0, |m| m[35] = 1), Some(Error::OutOfRange { .. })));
    assert_eq!(lie(Protocol::Vole, 0, |m| m[71..].fill(0)), point);
    assert_eq!(lie(Protocol::Vole, 1, |m| m[34..66].fill(0xff)), point);
}

#[test]
fn a_scalar_has_one_encoding() {
    // A correction, and then an input.
    for (number, offset) in [(2, 2 + 384 * 32), (4, 2)] {
        let error = lie(Protocol::Vole, number, |message| message[offset..][..32].fill(0xff));
        assert_eq!(error, Some(DecodeError::InvalidField("scalar").into()));
    }
}

#[test]
fn any_change_to_a_segment_fails_its_check() {
    let mut publisher = Publisher::new(1);
    publisher.publish(Change::Add, &numbers(0..8200));
    let segment = &publisher.set.segments()[0];
    segment.check(&publisher.files).unwrap();
    for ((name, len), step) in [(segment.index_file(), 1), (segment.data_file(), 997)] {
        let len = usize::try_from(len).unwrap();
        assert_eq!(publisher.files[name].len(), len);
        for offset in (0..len).step_by(step).chain([len - 1]) {
            let mut files = publisher.files.clone();
            files.get_mut(name).unwrap()[offset] ^= 1;
            assert!(segment.check(&files).is_err(), "{name} at {offset}");
        }
    }
}

#[test]
fn a_well_formed_bucket_of_another_set_fails_a_lookup() {
    let [mut shown, mut other] = [1, 1].map(Publisher::new);
    shown.publish(Change::Add, &["a"]);
    other.publish(Change::Add, &["b"]);
    let [to, from] = [&shown, &other].map(|publisher| publisher.set.segments()[0].clone());
    for (to, from) in [(to.data_file(), from.data_file()), (to.index_file(), from.index_file())] {
        shown.files.insert(to.0.into(), other.files[from.0].clone());
    }
    assert_eq!(
        shown.set.contains(&shown.key.evaluate(&["b"]), &shown.files),
        Err(Error::ChangedSet)
    );
}

#[test]
fn an_index_cannot_make_a_lookup_read_more_than_a_bucket() {
    struct OnlyIndex(Vec<u8>);

    impl Source for OnlyIndex {
        type Error = Error;

        fn read(&self, name: &str, _: u64, buffer: &mut [u8]) -> Result<(), Error> {
            assert!(name.contains("index"), "{} bytes of data were asked for", buffer.len());
            buffer.copy_from_slice(&self.0);
            Ok(())
        }
    }

    let Publisher { key, mut set, mut files, .. } =
        Publisher::with(1, Rules::default(), 1 << 15, 96);
    let prg = &mut Prg::new(&[1; 32]);
    let tags = (0..1 << 15).map(|_| Tag::from_bytes(prg.bytes()));
    set.apply(Change::Add, tags, &mut files).unwrap();
    let (values, len) = (key.evaluate(&["a"]), set.segments()[0].data_file().1);
    for bounds in [[2, len], [len, len + 1]] {
        let index = OnlyIndex(bounds.map(u64::to_be_bytes).concat());
        assert_eq!(set.contains(&values, &index), Err(Error::ChangedSet));
    }
}

/// Signs a changed manifest, as its publisher could.
fn resign(publisher: &Publisher, change: impl FnOnce(&mut Vec<u8>)) -> Result<Manifest, Error> {
    let mut body = publisher.last.as_ref().unwrap().as_bytes().to_vec();
    body.truncate(body.len() - 64);
    change(&mut body);
    let key =
        ed25519_dalek::SigningKey::from_bytes(publisher.signer.to_bytes().last_chunk().unwrap());
    let id = Transcript::new(Label::new("tacita/ovuf/v1"))
        .absorb(Label::new("signer"), key.verifying_key().as_bytes())
        .absorb(Label::new("manifest"), &body)
        .digest(Label::new("id"));
    body.extend(key.sign(&id).to_bytes());
    Manifest::from_bytes(&body, &publisher.signer.verifying_key())
}

#[test]
fn a_publisher_cannot_lie_about_sizes() {
    let mut publisher = Publisher::new(1);
    publisher.publish(Change::Add, &["a", "b", "c", "d"]);
    // From the end: the table's 35 bytes, the root, the data's length, the count.
    let set_byte = |from_end: usize, byte| {
        resign(&publisher, |body| *body.iter_mut().nth_back(35 + from_end).unwrap() = byte)
    };
    assert_eq!(set_byte(34, 1).unwrap_err(), DecodeError::InvalidField("data length").into());
    assert!(matches!(set_byte(42, 1), Err(Error::OverCapacity { .. })));

    let (true_one, understated) = (&publisher.set.segments()[0], set_byte(40, 3).unwrap());
    let false_one = &understated.contents().segments()[0];
    let copy = |to: (&str, _), from: (&str, _)| (to.0.into(), publisher.files[from.0].clone());
    let files = ovuf::set::Files::from([
        copy(false_one.data_file(), true_one.data_file()),
        copy(false_one.index_file(), true_one.index_file()),
    ]);
    assert_eq!(false_one.check(&files), Err(Error::ChangedSet));
}

#[test]
fn a_manifest_must_be_signed_and_fresh() {
    let mut publisher = Publisher::new(1);
    let (manifest, signer) =
        (publisher.publish(Change::Add, &["a"]), publisher.signer.verifying_key());
    for offset in 2..manifest.as_bytes().len() {
        let mut bytes = manifest.as_bytes().to_vec();
        bytes[offset] ^= 1;
        assert_eq!(Manifest::from_bytes(&bytes, &signer).unwrap_err(), Error::BadSignature);
    }
    let stranger = Publisher::new(2).signer.verifying_key();
    assert_eq!(
        Manifest::from_bytes(manifest.as_bytes(), &stranger).unwrap_err(),
        Error::BadSignature
    );
    assert_eq!([199, 200].map(|now| manifest.check_fresh(now)), [Ok(()), Err(Error::Expired)]);
}

#[test]
fn a_manifest_must_descend_from_the_one_seen() {
    let mut publisher = Publisher::new(1);
    let first = publisher.publish(Change::Add, &["a"]);
    let mut forker =
        Publisher { set: publisher.set.clone(), last: publisher.last.clone(), ..Publisher::new(1) };
    let [second, third, fourth] =
        ["b", "c", "d"].map(|item| publisher.publish(Change::Add, &[item]));
    let forks = ["x", "y", "z"].map(|item| forker.publish(Change::Add, &[item]));
    publisher.files.append(&mut forker.files);
    let follows = |new: &Manifest, seen| {
        new.check_follows(seen, |name| Ok::<_, Error>(publisher.files[name].clone()))
    };

    for seen in [&first, &second, &third, &fourth] {
        assert_eq!(follows(&fourth, seen), Ok(()));
    }
    assert_eq!(follows(&second, &third), Err(Error::Rollback { found: 2, seen: 3 }));
    for fork in &forks {
        assert_eq!(follows(fork, &second), Err(Error::Fork(2)));
    }
    // The true third names the second, but is not what the fork's fourth names.
    let spliced = forks[2].check_follows(&second, |_| Ok::<_, Error>(third.as_bytes().into()));
    assert_eq!(spliced, Err(Error::BrokenChain(3)));
}

#[test]
fn a_chain_cannot_skip_an_epoch() {
    let mut publisher = Publisher::new(1);
    let [first, ..] = ["a", "b", "c"].map(|item| publisher.publish(Change::Add, &[item]));
    let follows = |offset: usize, byte| {
        let manifest = resign(&publisher, |body| body[offset] = byte).unwrap();
        manifest.check_follows(&first, |name| Ok::<_, Error>(publisher.files[name].clone()))
    };
    assert_eq!((follows(9, 3), follows(9, 4)), (Ok(()), Err(Error::BrokenChain(3))));
    assert!(matches!(follows(2, 1), Err(Error::OutOfRange { .. })));
}

#[test]
fn a_chain_is_followed_for_100_000_epochs_and_no_more() {
    let mut publisher = Publisher::new(1);
    let first = publisher.publish(Change::Add, &["a"]);
    let follows = |skipped: u64| {
        let epoch = (first.epoch() + skipped).to_be_bytes();
        let distant = resign(&publisher, |body| body[2..10].copy_from_slice(&epoch)).unwrap();
        let mut fetched = false;
        let result = distant.check_follows(&first, |_| {
            fetched = true;
            Ok::<_, Error>(Vec::new())
        });
        (result, fetched)
    };
    assert_eq!(follows(100_000), (Err(Error::BrokenChain(100_000)), true));
    assert!(matches!(follows(100_001), (Err(Error::OutOfRange { found: 100_001, .. }), false)));
}

#[test]
fn evidence_cannot_be_bent() {
    let mut publisher = Publisher::new(1);
    let before = publisher.publish(Change::Add, &numbers(0..5000));
    let after = publisher.publish(Change::Remove, &["7"]);
    let collect = |manifest: &Manifest, item: &str, value_of: &str| {
        let value = &publisher.key.evaluate(&[value_of])[0];
        Evidence::collect(manifest.contents(), item.as_bytes(), value, &publisher.files).unwrap()
    };
    // Another item's value, and a removal left out.
    assert_eq!(collect(&after, "absent", "8").verify(&after), Err(Error::WrongValue));
    assert_eq!(collect(&before, "7", "7").verify(&after), Err(Error::ChangedSet));

    // The item's own value, with the true opening of the other bucket.
    let top_bit = |item: &str| publisher.key.tags(&[item])[0].to_bytes()[0] >> 7;
    let other = numbers(0..10).into_iter().find(|item| top_bit(item) != top_bit("8")).unwrap();
    let [ours, theirs] = ["8", &other].map(|item| collect(&before, item, item).to_bytes());
    let spliced = Evidence::from_bytes(&[&ours[..55], &theirs[55..]].concat()).unwrap();
    assert_eq!(spliced.verify(&before), Err(Error::ChangedSet));
}

#[test]
fn another_spelling_cannot_be_shown_absent() {
    let lowercase = Rules::new(&[Rule::Lowercase]).unwrap();
    let manifest = Publisher::with(1, lowercase, 1 << 15, 40).publish(Change::Add, &["oak"]);
    // The same key and files, but no rule to stop the evidence from being collected.
    let mut lax = Publisher::new(1);
    lax.publish(Change::Add, &["oak"]);
    let value = &lax.key.evaluate(&["Oak"])[0];
    let evidence = Evidence::collect(&lax.set, b"Oak", value, &lax.files).unwrap();
    assert_eq!(evidence.verify(&manifest), Err(Error::NotNormalized));
}

#[test]
fn a_bucket_cannot_be_opened_at_another_depth() {
    let mut publisher = Publisher::new(1);
    publisher.publish(Change::Add, &["a"]);
    let value = &publisher.key.evaluate(&["a"])[0];
    let mut bytes =
        Evidence::collect(&publisher.set, b"a", value, &publisher.files).unwrap().to_bytes();
    *bytes.last_mut().unwrap() = 1;
    bytes.extend([0; 32]);

    let deeper = resign(&publisher, |body| {
        // The table's field comes last.
        let root = body.split_last_chunk_mut::<35>().unwrap().0.last_chunk_mut().unwrap();
        *root = Transcript::new(Label::new("tacita/ovuf/v1"))
            .absorb(Label::new("children"), &[*root, [0; 32]].concat())
            .digest(Label::new("parent"));
    });
    assert_eq!(
        Evidence::from_bytes(&bytes).unwrap().verify(&deeper.unwrap()),
        Err(Error::ChangedSet)
    );
}
