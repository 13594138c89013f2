//! What an operator sees: logs, metrics, the key log, and the cause of each failure.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};

use aws_lc_rs::{aead, hkdf};
use serde_json::Value;

use super::pki::{Pki, client};
use super::{CLIENT, connect, keys, serve};
use crate::common::TACITA;
use crate::common::daemon::poll;

fn get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: a\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn the_log_and_the_metrics_tell_of_each_connection() {
    let dir = keys();
    let pki = Pki::new(&dir, "ca");
    pki.enrol("hub", "hub");
    pki.enrol_with("odd", "odd", |parameters| {
        parameters.distinguished_name.push(rcgen::DnType::CommonName, "a\n\u{202e}b");
    });
    let [text, json] = ["text", "json"].map(|format| {
        let server = serve(
            &dir,
            &format!(
                "--key hub --cert hub.cert --client-ca ca --echo --admin 0 --log-format {format}"
            ),
        );
        for flags in [
            client("odd") + " --state state --bootstrap",
            client("odd") + " --state state",
            super::pki::TRUST.into(),
        ] {
            connect(&dir, &server, &flags);
        }
        server.wait_for("the client shows no key");
        server
    });
    let log = text.log();
    let line = log.lines().find(|line| line.contains("matching handshake")).unwrap();
    assert!(line.contains(", subject CN=a") && line.ends_with('b') && line.is_ascii(), "{line}");
    humantime::parse_rfc3339(line.split(' ').next().unwrap()).unwrap();
    let events: Vec<Value> =
        json.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        events.iter().any(|event| event["handshake"] == "full" && event["subject"].is_string())
    );

    let metrics = get(&text.admin(), "/metrics");
    for series in [
        "handshakes_total{mode=\"matching\"} 1",
        "handshakes_total{mode=\"retry\"} 0",
        "failures_total{cause=\"refused\"} 1",
        "received_bytes_total 12",
        "certificate_expiry_seconds ",
    ] {
        assert!(metrics.contains(&format!("\ntacita_kemtls_{series}")), "{series}: {metrics}");
    }
    dir.write("ca", "garbage");
    assert!(
        poll(|| get(&text.admin(), "/metrics")
            .contains("unusable_files{files=\"trust\"} 1")
            .then_some(()))
        .is_some()
    );
}

#[test]
fn health_follows_the_service_and_the_certificate() {
    let dir = keys();
    let (pki, service) = (Pki::new(&dir, "ca"), TcpListener::bind("127.0.0.1:0").unwrap());
    let end = std::time::SystemTime::now() + std::time::Duration::from_secs(8);
    pki.enrol_with("hub", "hub", |parameters| parameters.not_after = end.into());
    let flags = format!(
        "--key hub --cert hub.cert --no-client-auth --admin 0 --forward {}",
        service.local_addr().unwrap()
    );
    let server = serve(&dir, &flags);
    let health = || get(&server.admin(), "/healthz");
    assert!(health().starts_with("HTTP/1.1 200"));
    drop(service);
    assert!(health().starts_with("HTTP/1.1 503") && health().contains("cannot reach"));
    assert!(poll(|| health().contains("the certificate has expired").then_some(())).is_some());
    dir.tacita(&format!("kemtls serve --listen 0 {flags}"))
        .assert_fails_with("hub.cert: a certificate in it expired at");
}

#[test]
fn each_failure_names_its_own_cause() {
    let dir = keys();
    let pki = Pki::new(&dir, "ca");
    pki.enrol("hub", "hub");
    let server = serve(&dir, "--key hub --cert hub.cert --key server --no-client-auth --echo");
    connect(&dir, &server, "--ca ca --name a/b")
        .assert_fails_with("error: --name a/b: the name is no DNS name");
    let output = connect(&dir, &server, "--ca ca --name other.example");
    output.assert_refuses("alternative names");
    assert!(!output.stderr.contains("--bootstrap"));
    connect(&dir, &server, "--server-key other.pub")
        .assert_refuses("another key than --server-key");
    dir.tacita("kemtls connect hub.example --server-key server.pub")
        .assert_fails_with("give HOST:PORT");

    let pipe = format!("{TACITA} kemtls connect {} {CLIENT}", server.address);
    assert_eq!(
        dir.shell(&format!(
            "yes | {{ {pipe} 2> said; echo $? > status; }} | head -1; cat said status"
        )),
        "y\n0\n"
    );
    #[cfg(target_os = "linux")]
    assert!(
        dir.shell(&format!("! {pipe} < line 2>&1 > /dev/full")).contains("cannot write to stdout")
    );
    assert!(dir.shell(&format!("! {pipe} < . 2>&1")).contains("cannot read stdin"));

    TcpStream::connect(&server.address).unwrap().write_all(b"PROXY UNKNOWN\r\n").unwrap();
    server.wait_for("give --accept-proxy-protocol");
    let behind = serve(&dir, "--key server --no-client-auth --echo --accept-proxy-protocol");
    assert_eq!(connect(&dir, &behind, CLIENT).code, 2);
    behind.wait_for("it sent no PROXY header");
}

#[test]
fn unix_sockets_work_at_either_end_and_replace_no_live_one() {
    let dir = keys();
    drop(UnixListener::bind(dir.path("far")).unwrap());
    let service = UnixListener::bind(dir.path("service")).unwrap();
    let serve = |address: &str| {
        format!(
            "kemtls serve --listen {address} --key server --clients client.pub --forward unix:service"
        )
    };
    let mut far = dir.daemon(&serve("unix:far"));
    let _near = dir.daemon(&format!("kemtls connect unix:far {CLIENT} --listen ./near"));
    let mut socket = UnixStream::connect(dir.path("near")).unwrap();
    socket.write_all(b"ping").and_then(|()| socket.shutdown(std::net::Shutdown::Write)).unwrap();
    let mut served = service.accept().unwrap().0;
    assert_eq!(std::io::read_to_string(&mut served).unwrap(), "ping");
    served.write_all(b"pong").map(|()| drop(served)).unwrap();
    assert_eq!(std::io::read_to_string(socket).unwrap(), "pong");

    for taken in ["unix:far", "unix:line"] {
        dir.tacita(&serve(taken)).assert_fails_with("cannot listen on unix:");
    }
    far.signal("TERM");
    assert!(
        far.child.wait().unwrap().success()
            && !dir.path("far").exists()
            && dir.read("line") == "hello\n"
    );
}

/// HKDF-Expand-Label, on AWS-LC.
fn expand<const N: usize>(secret: &[u8], label: &[u8]) -> [u8; N] {
    struct Len(usize);
    impl hkdf::KeyType for Len {
        fn len(&self) -> usize {
            self.0
        }
    }
    let (lens, mut output) =
        ([0, N, 6 + label.len()].map(|len| u8::try_from(len).unwrap()), [0; N]);
    let (key, info) =
        (hkdf::Prk::new_less_safe(hkdf::HKDF_SHA256, secret), [&lens[..], b"tls13 ", label, &[0]]);
    key.expand(&info, Len(N)).unwrap().fill(&mut output).map(|()| output).unwrap()
}

#[test]
fn the_key_log_opens_a_recording_and_is_written_only_when_asked_for() {
    let dir = keys();
    let server = serve(&dir, "--key server --clients client.pub --echo --key-log far.keys");
    let (tap, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address.clone());
    let command =
        format!("kemtls connect {} {CLIENT} --key-log near.keys < line", tap.local_addr().unwrap());
    let recording = std::thread::spawn(move || {
        let (mut near, mut far) = (tap.accept().unwrap().0, TcpStream::connect(address).unwrap());
        let (mut from, mut to) = (far.try_clone().unwrap(), near.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let (mut recording, mut piece) = (Vec::new(), [0; 4096]);
        while let len @ 1.. = near.read(&mut piece).unwrap() {
            far.write_all(&piece[..len]).unwrap();
            recording.extend(&piece[..len]);
        }
        recording
    });
    dir.tacita(&command).assert_prints("hello\n");
    let (mut recording, log) = (recording.join().unwrap(), dir.read("near.keys"));
    let sorted =
        |log: &str| log.lines().map(String::from).collect::<std::collections::BTreeSet<_>>();
    assert_eq!((sorted(&log), log.lines().count()), (sorted(&dir.read("far.keys")), 6));

    let line = log.lines().find(|line| line.starts_with("CLIENT_TRAFFIC_SECRET_0 ")).unwrap();
    let [random, secret] = [1, 2]
        .map(|field| base16ct::lower::decode_vec(line.split(' ').nth(field).unwrap()).unwrap());
    assert_eq!(recording[11..43], random);
    // The line's record comes before that of the last alert.
    let start = recording.len() - 24 - 28;
    let (header, text) = recording[start..start + 28].split_at_mut(5);
    let key = aead::LessSafeKey::new(
        aead::UnboundKey::new(&aead::AES_128_GCM, &expand::<16>(&secret, b"key")).unwrap(),
    );
    let nonce = aead::Nonce::assume_unique_for_key(expand(&secret, b"iv"));
    assert_eq!(key.open_in_place(nonce, aead::Aad::from(header), text).unwrap(), b"hello\n\x17");

    dir.shell(&format!(
        "SSLKEYLOGFILE=unasked {TACITA} kemtls connect {} {CLIENT} < line; test ! -e unasked",
        server.address
    ));
    connect(&dir, &server, &format!("{CLIENT} --key-log client"))
        .assert_fails_with("a file of its own");
    connect(&dir, &server, &format!("{CLIENT} --key-log other.pub"))
        .assert_fails_with("other users can open it");
}
