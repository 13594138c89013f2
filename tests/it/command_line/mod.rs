//! The binary's output and exit codes, with no outside program.

mod servers;

use mkem::{KeyType, PrivateKey, PublicKey};
use serde_json::{Value, json};
use tacita_core::Prg;

use crate::common::{Dir, Output, TACITA};

/// The keys `a`, `b` and `stranger`, of which the first two are authorized.
fn setup() -> (Dir, [PublicKey; 2]) {
    let (dir, prg) = (Dir::new(), &mut Prg::new(&[1; 32]));
    let [a, b, _] = ["a", "b", "stranger"].map(|name| dir.ed25519_key(name, prg));
    dir.write("authorized_keys", format!("{}\n{}\n", a.to_openssh(), b.to_openssh()));
    (dir, [a, b])
}

fn fingerprints<'a>(keys: impl IntoIterator<Item = &'a PublicKey>) -> String {
    keys.into_iter().map(|key| key.fingerprint() + "\n").collect()
}

#[test]
fn prints_each_matching_key_once_in_the_order_given() {
    let (dir, [a, b]) = setup();
    let output = dir.check("-i b stranger -i a -i b --threads 1");
    output.assert_prints(&fingerprints([&b, &a]));
    let summary = "tacita: 2 keys matched among 2 authorized keys (padded to 2); 2560 bytes to the client, 536 to";
    assert!(output.stderr.starts_with(summary), "{}", output.stderr);
}

#[test]
fn a_stranger_and_an_empty_file_exit_1() {
    let (dir, _) = setup();
    let stranger = dir.check("-i stranger");
    dir.write("authorized_keys", "");
    for output in [stranger, dir.check("-i a")] {
        assert_eq!((output.code, output.stdout.as_str()), (1, ""));
        assert!(output.stderr.contains("no key matched"));
    }
}

#[test]
fn a_bad_line_is_reported_and_the_rest_still_work() {
    let (dir, [a, b]) = setup();
    dir.write(
        "authorized_keys",
        format!("# keys\n{}\n{}\n", &a.to_openssh()[..60], b.to_openssh()),
    );
    let output = dir.check("-i a b");
    output.assert_prints(&fingerprints([&b]));
    let expected = "tacita: authorized_keys:2: skipped: the key is malformed: it is truncated\n";
    assert!(output.stderr.starts_with(expected), "{}", output.stderr);
}

#[test]
fn from_is_tested_only_against_a_given_address() {
    let (dir, [a, _]) = setup();
    dir.write("authorized_keys", format!("from=\"10.0.0.0/8\" {}", a.to_openssh()));
    let unchecked = dir.check("-i a");
    assert!(unchecked.code == 0 && unchecked.stderr.contains("give --from ADDRESS"));
    assert_eq!(dir.check("-i a --from 10.1.2.3").code, 0);
    let outside = dir.check("-i a --from 192.0.2.1");
    assert!(outside.code == 1 && outside.stderr.contains(":1: skipped: its from= does not admit"));
}

#[test]
fn json_is_one_object() {
    let (dir, [a, _]) = setup();
    dir.write("authorized_keys", format!("nonsense\nno-pty {}", a.to_openssh()));
    let mut json: Value =
        serde_json::from_str(&dir.check("-i stranger a --pad 5 --json").stdout).unwrap();
    assert!(json["milliseconds"].take().is_f64());
    assert!(json["skipped"][0]["reason"].take().as_str().unwrap().starts_with("it holds no key"));
    let expected = json!({
        "authorized": true,
        "matches": [{ "file": "a", "fingerprint": a.fingerprint(), "type": "ssh-ed25519", "bits": 256 }],
        "authorized_keys": 1,
        "options": "no-pty",
        "skipped": [{ "line": 1, "reason": null }],
        "server_set_size": 8,
        "client_set_size": 16,
        "bytes_to_client": 5344,
        "bytes_to_server": 536,
        "milliseconds": null,
    });
    assert_eq!(json, expected);
}

#[test]
fn any_one_file_may_be_stdin() {
    let (dir, [a, _]) = setup();
    dir.check("-i - < a").assert_prints(&fingerprints([&a]));
    dir.tacita("ssh check --authorized-keys - -i a < authorized_keys")
        .assert_prints(&fingerprints([&a]));
    dir.check("-i - --passphrase-file - < a").assert_fails_with("only one file can be `-`");
}

#[test]
fn an_error_names_the_file_the_cause_and_what_to_try() {
    let (dir, [a, _]) = setup();
    dir.write("a.pub", a.to_openssh());
    dir.write("cut", &dir.read("a")[..60]);
    dir.write("config", "Host *");
    dir.write("huge", vec![b'A'; (1 << 20) + 1]);
    for (arguments, message) in [
        ("-i a.pub", "a.pub: this is a public key, and a private key is needed: give the file"),
        ("-i a cut", "cut: the key is malformed: it is truncated: the file is damaged"),
        ("-i config", "config: this is not a private key"),
        ("-i huge", "huge: it is over the limit of 1024 KiB"),
        ("-i missing", "missing: cannot read it"),
        ("-i .", ".: cannot read it"),
        ("-i a --pad 65537", "--pad can be at most 65536"),
        (&"-i a ".repeat(257), "-i takes at most 256 keys"),
        ("", "--identity <KEY>"),
    ] {
        dir.check(arguments).assert_fails_with(message);
    }
}

#[test]
fn text_from_a_file_cannot_drive_the_terminal() {
    let (dir, [a, _]) = setup();
    let key = a.to_openssh();
    dir.write(
        "authorized_keys",
        format!("command=\"\x1b[2J\u{202e}\" {key}\n\x1b[2J {key}\nssh-\x1b[2J AAAA"),
    );
    let output = dir.check("-i \x1b[2J");
    assert_eq!(output.stderr.matches("[2J").count(), 4, "{}", output.stderr);
    assert!(!output.stderr.contains(['\x1b', '\u{202e}']));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (dir, _) = setup();
    let (_, writer) = std::io::pipe().unwrap();
    let arguments = ["ssh", "check", "--authorized-keys", "authorized_keys", "-i", "a"];
    assert_eq!(Output::of(dir.command(TACITA).args(arguments).stdout(writer)).code, 0);
}

#[test]
fn a_hundred_client_keys_against_ten_thousand() {
    let (dir, prg) = (Dir::new(), &mut Prg::new(&[1; 32]));
    let names: Vec<_> = (0..100).map(|i| format!("key{i}")).collect();
    let held: Vec<_> = names.iter().map(|name| dir.ed25519_key(name, prg)).collect();
    let others = (0..9998)
        .map(|_| PrivateKey::generate(KeyType::Ed25519, prg).unwrap().public_key().clone());
    let authorized = others.chain([held[99].clone(), held[17].clone()]);
    dir.write("authorized_keys", authorized.map(|key| key.to_openssh() + "\n").collect::<String>());

    let output = dir.check(&format!("-i {}", names.join(" ")));
    output.assert_prints(&fingerprints([&held[17], &held[99]]));
    assert!(output.stderr.contains("among 10000 authorized keys (padded to 16384)"));
}

#[test]
fn the_demo_admits_its_member_and_refuses_its_stranger() {
    let dir = Dir::new();
    let json: Value = serde_json::from_str(&dir.tacita("demo ssh --json").stdout).unwrap();
    let [member, stranger] = ["member", "stranger"].map(|who| &json["ssh"][who]);
    assert_eq!(
        (&member["authorized"], &member["matches"][0]["type"]),
        (&json!(true), &json!("ssh-rsa"))
    );
    assert_eq!((&stranger["authorized"], &stranger["matches"]), (&json!(false), &json!([])));
    assert_eq!(member["bytes_to_client"], stranger["bytes_to_client"]);

    let output = dir.tacita("demo");
    assert!(output.code == 0 && output.stdout.contains("server learns"), "{output:?}");
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let dir = Dir::new();
    dir.write("completions", dir.tacita("completions bash").stdout);
    for (words, expected) in
        [("tacita set pub", "publish\n"), ("tacita pop issue --ca-c", "--ca-cert\n")]
    {
        let script = format!(
            "source completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _tacita tacita \"${{COMP_WORDS[COMP_CWORD]}}\" ''; echo \"${{COMPREPLY[@]}}\""
        );
        Output::of(dir.command("bash").args(["-c", &script])).assert_prints(expected);
    }
}

#[test]
fn each_command_has_a_man_page() {
    let dir = Dir::new();
    let pages = dir.tacita("man --out man/man1").stdout;
    assert!(pages.starts_with("man/man1/tacita.1\n") && !pages.contains("help"), "{pages}");
    assert!(dir.read("man/man1/tacita-set-query.1").contains(r"\-\-public\-key"));
    dir.write("file", "");
    dir.tacita("man --out file").assert_fails_with("file: cannot make a directory");
}
