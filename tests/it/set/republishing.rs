//! A new version of a set keeps what the last one had, whatever came between.

use std::fs::{self, File};

use ovuf::set::{Change, Contents, Files, Manifest, Parameters, Rule, Rules, SigningKey};
use serde_json::json;

use super::Service;
use super::formats::{key, seeded_service};
use crate::common::TACITA;

#[test]
fn publishing_again_keeps_the_settings_unless_others_are_named() {
    let service = Service::new();
    let flags = "--normalize trim,lowercase --false-positive-bits 80 --capacity 99 --expires 1h";
    service.publish("Ash\n", flags).assert_prints("");
    let set = service.publish("Oak\n", "--json").json();
    assert_eq!(set["normalize"], json!(["trim", "lowercase"]));
    assert_eq!([&set["false_positive_bits"], &set["capacity"]], [80, 99]);
    let time = |name: &str| humantime::parse_rfc3339(set[name].as_str().unwrap()).unwrap();
    assert_eq!(time("expires").duration_since(time("signed")).unwrap().as_secs(), 3600);
    service.query(" OAK\n", "").assert_prints(" OAK\n");

    service.publish("Oak\n", "--normalize none,trim").assert_fails_with("stands alone");
    service.publish("Oak\n", "--normalize none").assert_prints("");
    service.query("oak\nOak\n", "").assert_prints("Oak\n");
}

#[test]
fn shards_change_no_setting_unasked() {
    let service = Service::new();
    service.publish("Ash\n", "--normalize lowercase --false-positive-bits 80").assert_prints("");
    service.shell(&format!("'{TACITA}' set keygen --out next && cat next >> key"));
    service
        .tacita("set publish --key key --out shards --shard 1/1 --capacity 9 listed")
        .assert_prints("");
    let mut merge = String::from("set merge --key key --out set shards");
    for (difference, flag) in [
        ("other rules", " --normalize none"),
        ("false positives", " --false-positive-bits 40"),
        ("another key", " --new-key"),
    ] {
        service.tacita(&merge).assert_fails_with(difference);
        merge += flag;
    }
    service.tacita(&merge).assert_prints("");
    service.query("ash\nAsh\n", "").assert_prints("Ash\n");
}

#[test]
fn publishing_keeps_the_sets_key_when_the_ring_has_a_later_one() {
    let service = Service::of("a\n");
    service.shell(&format!("cp key old && '{TACITA}' set keygen --out next && cat next >> key"));
    let server = service.daemon("set serve --key old --listen 0");
    let flags = format!("--server {}", server.address);
    service.publish("b\n", "").assert_prints("");
    service.query("b\n", &flags).assert_prints("b\n");

    service.shell("cp next key");
    service.publish("b\n", "").assert_fails_with("--new-key");
    service.publish("b\n", "--new-key").assert_prints("");
    service.query("b\n", &flags).assert_fails_with("does not hold the key");
}

#[test]
fn a_ring_that_cannot_take_a_line_is_left_as_it_is() {
    let service = Service::of("a\n");
    let text = format!("\u{feff}{}", service.read("key"));
    let saved: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    service.write("key", &saved);
    service.tacita("set rotate --key key --set set listed").assert_fails_with("save it as UTF-8");
    assert_eq!(fs::read(service.path("key")).unwrap(), saved);

    service.write("key", text.trim_end());
    service.tacita("set rotate --key key --set set listed").assert_prints("");
    service.query("a\n", "").assert_prints("a\n");
}

#[test]
fn a_set_with_missing_or_damaged_files_is_not_renewed() {
    for damage in [
        "rm set/*.data",
        "rm set/*.index",
        "printf damaged | dd of=$(ls set/*.data) bs=1 seek=9 conv=notrunc",
    ] {
        let service = Service::of(&super::numbers(0..99));
        let manifest = service.read("set/manifest");
        service.shell(damage);
        service.tacita("set update --key key --set set").assert_fails_with("missing or damaged");
        assert_eq!(service.read("set/manifest"), manifest);
        service.publish("a\n", "").assert_prints("");
    }
}

#[test]
fn what_a_killed_command_left_goes_before_the_work_begins() {
    let service = Service::of("a\n");
    service.publish("b\n", "").assert_prints("");
    let (whole, orphan) = (service.files("set", ""), format!("set/{}.data", "0".repeat(64)));
    fs::create_dir(service.path("shards")).unwrap();
    let stale =
        [&orphan, "set/.tacita-draft-x", ".tacita-draft-x", "shards/.tacita-draft-1-of-2.shardx"];
    let live = [".tacita-draft-y", "shards/.tacita-draft-0-of-2.shardx"];
    stale.iter().chain(&live).for_each(|name| service.write(name, "x"));
    let held = File::open(service.path(live[0])).unwrap();
    held.lock().unwrap();

    service.publish("", "").assert_fails_with("no items");
    service
        .tacita("set publish --key key --out shards --shard 1/2 --capacity 9 listed")
        .assert_fails_with("no items");
    assert_eq!(service.files("set", ""), whole);
    assert!(stale.iter().all(|name| !service.path(name).exists()));
    assert!(live.iter().all(|name| service.path(name).exists()));
}

#[test]
fn an_item_that_a_set_lists_with_an_invisible_end_is_found_shown_and_removed() {
    let (service, item) = (seeded_service(), "\u{200b}oak");
    let (secret, signer) = (
        ovuf::PrivateKey::from_bytes(&key(0x60)).unwrap(),
        SigningKey::from_bytes(&key(0x61)).unwrap(),
    );
    let (parameters, mut files) = (Parameters::new(9, 40).unwrap(), Files::new());
    let mut set =
        Contents::new("set", secret.public_key(), Rules::new(&[Rule::Trim]).unwrap(), parameters)
            .unwrap();
    set.apply(Change::Add, secret.tags(&[item]), &mut files).unwrap();
    service
        .write("set/manifest", Manifest::sign(&set, 0..1 << 33, None, &signer).unwrap().as_bytes());
    for (name, bytes) in files {
        service.write(&format!("set/{name}"), bytes);
    }

    service.query(item, "--evidence proof").assert_prints(&format!("{item}\n"));
    service.tacita("set verify --public-key key.pub proof").assert_prints("present \\u{200b}oak\n");
    service.update("", item, "").assert_prints("");
    assert_eq!(service.query(item, "").code, 1);
}
