//! Keys, shards, updates, rotation and evidence.

use std::os::unix::fs::PermissionsExt;
use std::time::Instant;
use std::{fs, thread};

use serde_json::json;

use super::{Service, numbers};
use crate::common::TACITA;

#[test]
fn keys_are_private_never_overwritten_and_not_confused() {
    let service = Service::of("a");
    let mode = |name| fs::metadata(service.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("key"), mode("key.sign")], [0o600; 2]);
    service.write("other.sign", "precious");
    service.tacita("set keygen --out other").assert_fails_with("exists already");
    assert!(service.read("other.sign") == "precious" && !service.path("other").exists());

    service.query("a", "--evidence key").assert_fails_with("exists already");
    service
        .query("a", "--public-key key")
        .assert_fails_with("it is a KEY file, where KEY.pub is needed");
    service.write(
        "pasted",
        format!("\u{feff}# the publisher\r\n  {} ours\r\n", service.read("key.pub").trim()),
    );
    service.query("a", "--public-key pasted").assert_prints("a\n");

    service.tacita("set keygen --out stranger").assert_prints("");
    service
        .query("a", "--public-key stranger.pub")
        .assert_fails_with("not signed by this publisher");
    service.tacita("set publish --key stranger --out set listed").assert_fails_with("not signed");
}

#[test]
fn shards_merge_to_the_same_files_as_one_run() {
    let service = Service::new();
    service.publish(numbers(0..9000) + "5\n6\n", "--capacity 20000").assert_prints("");
    // A machine that makes a shard has no signing key.
    fs::copy(service.path("key"), service.path("worker")).unwrap();
    let shard = |out: &str, flags: &str| {
        service
            .tacita(&format!("set publish --key worker --out {out} --shard {flags}"))
            .assert_prints("");
    };
    for index in 1..=3 {
        shard(
            &format!("s{index}"),
            &format!("{index}/3 listed --capacity 20000 --threads {index}"),
        );
    }
    let merge =
        |shards: &str| service.tacita(&format!("set merge --key key --out merged {shards}"));

    service.write("other", "x\n");
    shard("input", "0/3 other --capacity 20000");
    shard("capacity", "0/3 other --capacity 30000");
    merge("s1 s3").assert_fails_with("shard 2/3 is missing");
    merge("s1 s2 s2 s3").assert_fails_with("the same shard");
    merge("s1 s2 input").assert_fails_with("another file of items");
    merge("s1 s2 capacity").assert_fails_with("another --capacity");
    let mut damaged = fs::read(service.path("s3/0-of-3.shard")).unwrap();
    damaged[1000] ^= 1;
    service.write("damaged", damaged);
    merge("s1 s2 damaged").assert_fails_with("checksum");
    assert!(!service.path("merged/manifest").exists());

    merge("s3 s1 s2").assert_prints("");
    assert_eq!(service.files("merged", ""), service.files("set", ""));
    service.query("9000\n8999\n", "--set merged").assert_prints("8999\n");

    service.write("more", "y\n");
    shard("s1", "1/1 other --capacity 9");
    shard("s2", "1/1 more --capacity 9");
    shard("s2", "1/1 more --capacity 9");
    let another = "set publish --key key --out s2 --shard 1/1 other --capacity 9";
    service.tacita(another).assert_fails_with("exists already");
    merge("s1/0-of-1.shard s2/0-of-1.shard").assert_prints("");
    service.query("x\ny\n1\n", "--set merged").assert_prints("x\ny\n");
}

#[test]
fn updates_add_remove_and_compact() {
    let (service, all) = (Service::of("a\nb\nc\n"), "a\nb\nc\nd\ne\nf\ng\nh\n");
    let json = service.update("a\nd\ne\n", "b\ne\nz\n", "--json").json();
    assert_eq!([&json["added"], &json["removed"], &json["items"], &json["segments"]], [1, 1, 3, 3]);
    service.query(all, "").assert_prints("a\nc\nd\n");

    // The seventh addition is over the capacity of six, until the removal is folded away.
    assert_eq!(service.update("b\ne\nf\n", "", "--json").json()["segments"], 1);
    service.update("g\n", "", "").assert_fails_with("7 items do not fit a capacity of 6");
    service.query(all, "").assert_prints("a\nb\nc\nd\ne\nf\n");

    assert_eq!(service.update("", "a\n", "--compact --json").json()["segments"], 1);
    service.query(all, "").assert_prints("b\nc\nd\ne\nf\n");
    service.tacita("set update --key key --set set").assert_prints("");
    assert_eq!(service.files("set", ".data").len(), 1);
}

#[test]
fn an_expired_set_is_refused_until_it_is_renewed() {
    let service = Service::new();
    service.publish("a", "--expires 1s").assert_prints("");
    service.tacita("set update --key key --set set").assert_prints("");
    thread::sleep(std::time::Duration::from_millis(1100));
    service.query("a", "").assert_fails_with("has expired");
    service.tacita("set update --key key --set set --expires 1h").assert_prints("");
    service.query("a", "").assert_prints("a\n");
}

#[test]
fn rotation_needs_nothing_of_clients_and_no_restart() {
    let service = Service::new();
    service.publish("A\n", "--normalize lowercase").assert_prints("");
    service.tacita("set publish --key key --out second listed").assert_prints("");
    service.query("a\nb\n", "").assert_prints("a\n");
    let old_key = service.read("key");
    service.write("old", &old_key);
    let stale = service.daemon("set serve --key old --listen 0");

    service.write("new", "B\n");
    service.tacita("set rotate --key key --set set new").assert_prints("");
    service.query("a\nb\n", "").assert_prints("b\n");
    service.query("A\n", "--set second").assert_prints("A\n");
    service
        .query("b\n", &format!("--server {}", stale.address))
        .assert_fails_with("does not hold the key");

    service.write("key", service.read("key").strip_prefix(&old_key).unwrap());
    service.query("A\n", "--set second").assert_fails_with("does not hold the key");
    service
        .tacita("set update --key key --set second")
        .assert_fails_with("a key that is not in the file");
}

#[test]
fn a_key_file_that_is_replaced_during_a_rotation_gets_the_new_key() {
    let service = Service::of("a\n");
    // More than a pipe holds, so the rotation is under way before the file is replaced.
    service.write("blank", "\n".repeat(1 << 20));
    service.shell(&format!(
        "{{ cat blank; cp key edited; mv edited key; echo b; }} | '{TACITA}' set rotate --key key --set set -"
    ));
    service.query("a\nb\n", "").assert_prints("b\n");
}

#[test]
fn evidence_convinces_a_third_party_and_survives_no_change() {
    let service = Service::of("a\nb\n");
    service.update("", "b\n", "").assert_prints("");
    service.query("a\nb\nc\n", "--evidence evidence").assert_prints("a\n");
    fs::remove_dir_all(service.path("set")).unwrap();
    let verify = |file: &str| service.tacita(&format!("set verify --public-key key.pub {file}"));
    verify("evidence").assert_prints("present a\nabsent b\nabsent c\n");
    // Its tags have 2 + 40 bits.
    assert!(verify("evidence").stderr.contains("2^21 tries"));
    assert_eq!(
        verify("evidence --json").json()["items"][1],
        json!({ "item": "b", "present": false })
    );

    let evidence = fs::read(service.path("evidence")).unwrap();
    let flipped = (2..evidence.len()).step_by(7).map(|offset| {
        let mut changed = evidence.clone();
        changed[offset] ^= 1;
        changed
    });
    for changed in
        flipped.chain([evidence[..evidence.len() - 1].into(), [&evidence[..], b"x"].concat()])
    {
        service.write("changed", changed);
        let output = verify("changed");
        assert_eq!((output.code, &*output.stdout), (1, ""), "{}", output.stderr);
    }
    verify("listed").assert_fails_with("not a file from `query --evidence`");
}

/// What a client with no memory finds must be one of the two versions.
fn assert_one_of(service: &Service, versions: [&str; 2]) {
    let _ = fs::remove_dir_all(service.path("cache"));
    let output = service.query("old\nnew\n", "");
    assert!(versions.contains(&&*output.stdout), "{output:?}");
}

const WRITERS: [&str; 4] = [
    "set publish --key key --out set new",
    "set update --key key --set set --add new --remove listed",
    "set update --key key --set set --add new --remove listed --compact",
    "set rotate --key key --set set new",
];

#[test]
fn killing_a_writer_leaves_a_whole_version() {
    let service = Service::new();
    service.write("new", numbers(0..300) + "new\n");
    let reset = || service.publish("old\n", "--capacity 1000").assert_prints("");
    for writer in WRITERS {
        reset();
        let start = Instant::now();
        service.tacita(writer).assert_prints("");
        let duration = start.elapsed();
        for step in 1..=6 {
            reset();
            let running = service.spawn(service.command(TACITA).args(writer.split(' ')));
            thread::sleep(duration * step / 6);
            drop(running);
            assert_one_of(&service, ["old\n", "new\n"]);
        }
    }
    reset();
    assert!(service.files("set", "").iter().all(|name| !name.starts_with('.')));
}

#[test]
#[ignore = "needs strace"]
fn killing_a_writer_before_any_change_on_disk_leaves_a_whole_version() {
    let service = Service::new();
    service.write("new", "new\n");
    for (writer, calls) in
        WRITERS.into_iter().flat_map(|w| ["write", "/rename", "/unlink"].map(|c| (w, c)))
    {
        let is_killed = |call: &u32| {
            service.publish("old\n", "").assert_prints("");
            let mut strace = service.command("strace");
            strace.args([
                "-o",
                "trace",
                "-e",
                &format!("inject={calls}:signal=KILL:when={call}"),
                TACITA,
            ]);
            let status = strace.args(writer.split(' ')).output().unwrap().status;
            assert_one_of(&service, ["old\n", "new\n"]);
            let copies = service.shell("grep -rls 'secret-key' .");
            assert_eq!(copies.replace("./trace\n", ""), "./key\n", "{writer}");
            !status.success()
        };
        let kills = (1..100).take_while(is_killed).count();
        assert!(kills < 99 && (kills >= 4 || calls == "/unlink"), "{writer}: {kills} at {calls}");
    }
}

#[test]
fn two_writers_take_turns() {
    let service = Service::new();
    service.publish("a\n", "--capacity 10000").assert_prints("");
    thread::scope(|scope| {
        for (name, items) in [("low", numbers(0..2000)), ("high", numbers(2000..4000))] {
            service.write(name, items);
            let (service, update) =
                (&service, format!("set update --key key --set set --add {name}"));
            scope.spawn(move || service.tacita(&update).assert_prints(""));
        }
    });
    service.query("0\n3999\n", "").assert_prints("0\n3999\n");
}

#[test]
fn many_updates_are_folded_and_the_first_segment_stays() {
    let service = Service::new();
    service.publish(numbers(0..1), "--capacity 1000").assert_prints("");
    let first = service.files("set", ".data");
    let segments = [1, 2, 3, 4, 5, 6].map(|n| {
        let output = service.update(&numbers(n..n + 1), &numbers(n - 1..n), "");
        output.assert_prints("");
        assert!(!output.stderr.contains("compacted"));
        assert!(service.files("set", ".data").contains(&first[0]));
        let manifest = std::fs::read(service.path("set/manifest")).unwrap();
        ovuf::set::Manifest::unverified_contents(&manifest).unwrap().segments().len()
    });
    assert_eq!(segments, [3, 5, 7, 9, 3, 5]);
    service.query(numbers(0..20), "").assert_prints("6\n");
}
