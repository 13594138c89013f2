//! `tacita kemtls` and the library's adapters, end to end.

#[cfg(feature = "aws-lc")]
mod certificates;
mod fleet;
mod key_files;
mod latency;
mod nginx;
mod operators;
mod pki;
mod recovery;
mod reloading;
#[cfg(feature = "aws-lc")]
mod revocation;
mod tunnel;

use std::time::Duration;

use crate::common;
use crate::common::daemon::Daemon;
use crate::common::{Dir, Output};

/// The flags of the client that `keys` admits.
const CLIENT: &str = "--key client --server-key server.pub";

/// With the keys `server`, `client` and `other`, and the file `line`.
fn keys() -> Dir {
    let dir = Dir::new();
    for name in ["server", "client", "other"] {
        dir.tacita(&format!("kemtls keygen --out {name}")).assert_prints("");
    }
    dir.write("line", "hello\n");
    dir
}

fn serve(dir: &Dir, flags: &str) -> Daemon {
    dir.daemon(&format!("kemtls serve --listen 127.0.0.1:0 {flags}"))
}

fn connect(dir: &Dir, server: &Daemon, flags: &str) -> Output {
    dir.tacita(&format!("kemtls connect {} {flags} < line", server.address))
}

/// Echoes the line, and returns which handshake that took.
#[track_caller]
fn handshake(dir: &Dir, server: &Daemon, flags: &str) -> String {
    let output = connect(dir, server, &format!("{flags} --json"));
    output.assert_prints("hello\n");
    let json: serde_json::Value =
        serde_json::from_str(output.stderr.lines().last().unwrap()).unwrap();
    json["handshake"].as_str().unwrap().into()
}

#[track_caller]
fn assert_refused(output: &Output, reason: &str) {
    output.assert_refuses(reason);
}

#[test]
fn a_matching_client_sends_data_after_one_round_trip_and_a_stale_one_after_two() {
    let timelines =
        latency::CASES.map(|(_, period)| latency::measure(period, Duration::from_millis(20)));
    assert_eq!(timelines.map(|timeline| timeline.round_trips), [1, 1, 2, 2]);
}

#[test]
fn a_state_file_saves_a_round_trip_and_a_damaged_one_means_first_contact() {
    let (dir, flags) = (keys(), format!("{CLIENT} --state state"));
    let server = serve(&dir, "--key server --clients client.pub --echo");
    assert_eq!([(); 2].map(|()| handshake(&dir, &server, &flags)), ["retry", "matching"]);
    let whole = std::fs::read(dir.path("state")).unwrap();
    for damaged in
        [&whole[..1000], &[&whole[..999], b"?!", &whole[1001..]].concat(), b"", b"nonsense"]
    {
        dir.write("state", damaged);
        assert_eq!([(); 2].map(|()| handshake(&dir, &server, &flags)), ["retry", "matching"]);
    }
    assert_eq!(dir.read("state.damaged"), "nonsense");
    assert_eq!(handshake(&dir, &server, &format!("{CLIENT} --state missing/state")), "retry");
    for policy in ["--anonymous-retry", "--paper-retry"] {
        assert_eq!(handshake(&dir, &server, &format!("{CLIENT} {policy} --key-id")), "retry");
    }
    connect(&dir, &server, &format!("{CLIENT} --state other")).assert_fails_with("holds a key");

    let replaced = serve(&dir, "--key other --clients client.pub --echo");
    assert_refused(&connect(&dir, &replaced, &flags), "handshake_failure");
    // The stored key does not outrank the one that is given.
    assert_refused(
        &connect(&dir, &server, "--key client --server-key other.pub --state state"),
        "handshake_failure",
    );
}

#[test]
fn a_client_gets_through_whichever_replica_it_reaches() {
    let dir = keys();
    let replicas = [(); 2].map(|()| serve(&dir, "--key server --clients client.pub --echo"));
    for replica in replicas.iter().cycle().take(10) {
        assert_eq!(
            handshake(&dir, replica, &format!("{CLIENT} --state state --anonymous-retry")),
            "retry"
        );
    }
}

#[test]
fn unknown_keys_are_refused() {
    let dir = keys();
    let server = serve(&dir, "--key server --clients client.pub --echo");
    assert_refused(
        &connect(&dir, &server, "--key other --server-key server.pub"),
        "bad_certificate",
    );
    assert_refused(
        &connect(&dir, &server, "--server-key server.pub --state state"),
        "certificate_required",
    );
    assert_refused(
        &connect(&dir, &server, "--key other --server-key server.pub --state state"),
        "bad_certificate",
    );
    assert_refused(
        &connect(&dir, &server, "--key other --key-id --server-key server.pub"),
        "does not decrypt",
    );
    assert!(
        common::daemon::poll(
            || (server.log().matches("not on the list").count() == 3).then_some(())
        )
        .is_some()
    );
    assert!(!server.log().contains("handshake, client"));
}

#[test]
fn every_kem_and_cipher_works_and_an_old_key_is_served_beside_a_new_one() {
    let (dir, kems) = (keys(), ["ml-kem-512", "ML-KEM-1024", "x-wing"]);
    for kem in kems {
        dir.tacita(&format!("kemtls keygen --kem {kem} --out {kem}")).assert_prints("");
    }
    let server = serve(
        &dir,
        &format!("--key other --key server --key {} --no-client-auth --echo", kems.join(" --key ")),
    );
    for (key, cipher) in
        kems.into_iter().chain(["server"]).zip(["aes-256-gcm", "chacha20-poly1305"].repeat(2))
    {
        let flags = format!("--key {key} --server-key {key}.pub --cipher {cipher} --state state");
        assert_eq!([(); 2].map(|()| handshake(&dir, &server, &flags)), ["retry", "matching"]);
    }
}

#[test]
fn the_demo_needs_one_round_trip_the_second_time() {
    let json = Dir::new().tacita("demo kemtls --json").json();
    assert_eq!(
        [&json["kemtls"]["first"]["round_trips"], &json["kemtls"]["second"]["round_trips"]],
        [2, 1]
    );
}
