//! Files that change under a running server.

use super::by_hand::{bearer, get, metric};
use super::{Service, TOKEN};

#[test]
fn tokens_follow_their_file_and_a_slip_keeps_no_deleted_one() {
    let service = Service::of("a\n");
    let [a, b, c] = ["a", "b", "c"].map(|name| format!("{name}{TOKEN}"));
    service.write("tokens", format!("{a} 2\n{b} 2\n"));
    let server = service.serve("--tokens tokens --admin 0");
    let known = |file: &str| {
        service.write("new", file);
        service.shell("mv new tokens");
        [&a, &b, &c].map(|token| get(&server.address, "/v1/session", &bearer(token)).status != 401)
    };
    let query =
        |items: &str| service.query(items, &format!("{} --token-file token", server.flag()));
    service.write("token", &a);
    query("a\n").assert_prints("a\n");

    // What a token has spent goes with it, wherever its line is.
    assert_eq!(known(&format!("{c} 2\n{a} 3\n")), [true, false, true]);
    query("a\nb\nc\n").assert_fails_with("has 2 of 3 left");
    server.wait_for("tokens: it now has 2 tokens");

    assert_eq!(known("This is the wrong file."), [true, false, true]);
    assert_eq!(known(&format!("{c} 2\n{b} many\n")), [false, false, true]);
    server.wait_for("tokens: line 2: give a token");
    assert_eq!(metric(&server.admin(), "files_unread"), Some(1));
    assert_eq!(known("# Nobody.\n"), [false; 3]);
    assert_eq!(known(&format!("{b} 2")), [false, true, false]);
    assert_eq!(metric(&server.admin(), "files_unread"), Some(0));
}

#[test]
fn a_key_file_that_goes_missing_is_read_when_it_returns_and_on_a_hangup() {
    let service = Service::of("a\n");
    service.shell("mv key away");
    service.server.wait_for("keeping what was read earlier");
    service.query("a\n", "").assert_prints("a\n");
    service.shell("mv away key");
    service.server.wait_for("it now has 1 key");

    let server = service.serve("--set set");
    server.signal("HUP");
    server.wait_for("key: it now has 1 key");
    server.wait_for("manifest: it has been read again");
    service.query("a\n", &server.flag()).assert_prints("a\n");
}

#[test]
#[cfg(feature = "aws-lc")]
fn a_new_certificate_is_used_once_its_key_is_there() {
    let service = Service::of("a\n");
    service.certify();
    service.shell("cp cert.pem old.pem; cp cert.pem chain; cp cert.key chain.key");
    let server = service.serve("--tls-cert chain --tls-key chain.key");
    let url = format!("https://{}", server.address.replace("127.0.0.1", "localhost"));
    let query = |root: &str| service.query("a\n", &format!("--server {url} --ca {root}"));

    service.certify();
    service.shell("cp cert.pem new; mv new chain");
    query("old.pem").assert_prints("a\n");
    server.wait_for("cannot use it with");
    service.shell("cp cert.key new; mv new chain.key");
    query("cert.pem").assert_prints("a\n");
    query("old.pem").assert_fails_with("TLS failed");
}
