//! The query server, and a client's dealings with it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use super::by_hand::relay;
use super::{Service, TOKEN, numbers};
use crate::common::daemon::Daemon;

/// Another server, and the flag that makes a query use it.
fn serve(service: &Service, flags: &str) -> (Daemon, String) {
    let server = service.serve(flags);
    let flag = server.flag();
    (server, flag)
}

#[test]
fn a_large_query_is_split_and_keeps_its_order() {
    let service = Service::of("4096\n0\n4095\n256\n");
    service.query(numbers(0..4097), "").assert_prints("0\n256\n4095\n4096\n");
    service.server.wait_for("answered 4096 items");
    let (_server, flag) = serve(&service, "--protocol paper");
    service.query(numbers(0..257), &format!("{flag} --protocol paper")).assert_prints("0\n256\n");

    service.query("0\n", &flag).assert_fails_with("does not run this --protocol");
    service.query("0\n", "--protocol paper").assert_fails_with("does not run this --protocol");
}

#[test]
fn padding_hides_how_few_items_there_are() {
    let service = Service::of("a\n");
    service.query("b\na\n", "--pad 50").assert_prints("a\n");
    service.server.wait_for("answered 50 items");
}

#[test]
fn a_cheating_server_is_an_error_and_not_a_no() {
    let service = Service::of("a\n");
    // The lowest bit of eta, and then the sign of an answer.
    for (lie, offset, bit, message) in
        [(1, 34, 1, "did not use the published key"), (2, 2, 0x20, "does not verify")]
    {
        let relay = relay(&service.server.address, move |number, bytes| {
            bytes[offset] ^= if number == lie { bit } else { 0 };
            true
        });
        service.query("a\n", &format!("--server {relay}")).assert_fails_with(message);
    }
}

#[test]
fn each_token_has_its_own_quota() {
    let service = Service::of("1\n");
    service.write("tokens", format!("# clients\r\n{TOKEN} 5 # ours\r\n\r\nx{TOKEN}\t4096\r\n"));
    let (server, flag) = serve(&service, "--tokens tokens");
    let query = |token: &str, count: u32| {
        service.write("token", format!("{token}\r\n"));
        service.query(numbers(1..count + 1), &format!("{flag} --token-file token"))
    };
    service.query("1\n", &flag).assert_fails_with("needs a token");
    query("0123456789abcdeg", 1).assert_fails_with("does not know this token");
    query(TOKEN, 3).assert_prints("1\n");
    query(TOKEN, 3).assert_fails_with("has 2 of 5 left");
    query(TOKEN, 2).assert_prints("1\n");
    query(TOKEN, 1).assert_fails_with("has 0 of 5 left");
    // Its first batch alone would fit.
    query(&format!("x{TOKEN}"), 4097).assert_fails_with("has 4096 of 4096 left");
    query(&format!("x{TOKEN}"), 1).assert_prints("1\n");
    server.wait_for("for the token on line 4");
    assert!(!server.log().contains("0123456789"));

    for (file, message) in [
        ("short 1", "line 1: a token has"),
        (&format!("{TOKEN} 1\n{TOKEN} 2"), "line 2"),
        (TOKEN, "number"),
        ("# Nobody.", "tokens: it holds no token"),
    ] {
        service.write("tokens", file);
        service.tacita("set serve --key key --listen 0 --tokens tokens").assert_fails_with(message);
    }
}

#[test]
#[cfg(feature = "aws-lc")]
fn tls_checks_the_servers_certificate_and_name() {
    let service = Service::of("a\n");
    service.certify();
    let (server, plain) = serve(&service, "--tls-cert cert.pem --tls-key cert.key");
    let named = format!("--server tls://{}", server.address.replace("127.0.0.1", "localhost"));
    service.query("a\n", &format!("{named} --ca cert.pem")).assert_prints("a\n");
    service.query("a\n", &named).assert_fails_with("UnknownIssuer");
    let unnamed = format!("--server tls://{} --ca cert.pem", server.address);
    service.query("a\n", &unnamed).assert_fails_with("not valid for name");
    service.query("a\n", &plain).assert_fails_with("does it need TLS?");
    let flag = format!("--server tls://{}", service.server.address);
    service.query("a\n", &flag).assert_fails_with("TLS failed");
}

#[test]
fn slow_and_senseless_clients_are_dropped() {
    let service = Service::of("a\n");
    let (server, flag) = serve(&service, "--max-connections 1 --timeout 2s");
    let streams = [&b""[..], b"GET /healthz HTTP/1.1\r\n", b"\0\0\0\x0e\x5e\x01"].map(|bytes| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_mins(1))).unwrap();
        stream.write_all(bytes).map(|()| stream).unwrap()
    });
    service.query("a\n", &flag).assert_prints("a\n");
    for mut stream in streams {
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
    server.wait_for("is the client out of date?");
}

#[test]
fn a_session_outlives_the_signal_to_stop() {
    let service = Service::of("a\n");
    let (server, direct) = serve(&service, "");
    let server = Arc::new(Mutex::new(server));
    let (shared, address) = (server.clone(), server.lock().unwrap().address.clone());
    let relay = relay(&address, move |number, _| {
        if number == 0 {
            let server = shared.lock().unwrap();
            server.signal("TERM");
            server.wait_for("stopping, with 1 connection open");
        }
        true
    });
    service.query("a\n", &format!("--server {relay}")).assert_prints("a\n");
    assert_eq!(server.lock().unwrap().child.wait().unwrap().code(), Some(0));
    service.query("a\n", &format!("{direct} --timeout 1s")).assert_fails_with("is it running");
}

#[test]
fn beyond_loopback_a_server_must_be_told_whom_to_answer() {
    let service = Service::new();
    // The address is judged before it is bound.
    for address in ["0.0.0.0:0", "[::]:0"] {
        let output = service.tacita(&format!("set serve --key key --listen {address}"));
        output.assert_fails_with("give --tokens, or --public");
    }
    service.publish("a\n", "").assert_prints("");
    let public = service.daemon("set serve --key key --listen 0 --public");
    service.query("a\n", &format!("--server {}", public.address)).assert_prints("a\n");
}
