//! What the command line stores and sends around the library's own formats. A change to anything that is
//! frozen here needs a new version, and a way to read the old one.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::thread;

use base64ct::{Base64, Base64UrlUnpadded, Encoding};
use ovuf::Request;
use sha2::{Digest, Sha256};
use tacita_core::codec::Writer;

use super::Service;
use super::by_hand::read_head;
use crate::common::Dir;

const PUBLIC_KEY: &str = "tacita-set-public-key YgHqSmxj4pxSCr71UHsTLsX5lUd2rr6+e5JCHuppFEbSLA==";

/// A private key whose bytes are all the same.
pub(super) fn key(kind: u8) -> Vec<u8> {
    [&[kind, 1][..], &[7; 32]].concat()
}

pub(super) fn seeded_service() -> Service {
    let (dir, line) = (Dir::new(), |label, kind| {
        format!("tacita-set-{label} {}\n", Base64::encode_string(&key(kind)))
    });
    dir.write("key", line("secret-key", 0x60));
    dir.write("key.sign", line("secret-signing-key", 0x61));
    dir.write("key.pub", PUBLIC_KEY);
    let service = Service { server: dir.daemon("set serve --key key --listen 0"), dir };
    service.publish("a\nb\n", "--name frozen").assert_prints("");
    service
}

fn short_hash(bytes: &[u8]) -> String {
    base16ct::lower::encode_string(&Sha256::digest(bytes)[..16])
}

fn framed(message: &[u8]) -> Vec<u8> {
    Writer::default().string(message).finish()
}

#[test]
fn keys_shards_evidence_and_the_cache_are_frozen() {
    let service = seeded_service();
    let read = |name| fs::read(service.path(name)).unwrap();
    service
        .tacita("set publish --key key --out shards --shard 0/1 --capacity 9 listed")
        .assert_prints("");
    service.query("b\nc\n", "--evidence evidence").assert_prints("b\n");

    let (evidence, start) =
        (read("evidence"), [&[0x69, 1], &*framed(&read("set/manifest"))].concat());
    let found = [
        short_hash(&read("shards/0-of-1.shard")),
        short_hash(evidence.strip_prefix(&*start).unwrap()),
        service.files("cache/tacita/sets/v1", ".manifest").concat(),
    ];
    assert_eq!(
        found,
        [
            "42012a8f5403182af7438c7b590d836d",
            "4ddbdc7b1b4f69f5f7c1eec2afb40c08",
            "951729e9492024305fc6943c1a595893.manifest"
        ]
    );
    assert_eq!(read(&format!("cache/tacita/sets/v1/{}", found[2])), read("set/manifest"));
}

#[test]
fn a_clients_request_and_a_refusal_are_frozen() {
    let (service, listener) = (seeded_service(), TcpListener::bind("127.0.0.1:0").unwrap());
    let flags =
        format!("--server http://{}/a/b --token-file token", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        let head = read_head(&stream);
        stream
            .write_all(b"HTTP/1.1 403 No\r\nTacita-Refusal: new_code\r\n\r\nclosed \x1b[2J")
            .unwrap();
        head
    });
    service.write("token", "0123456789abcdef");
    let output = service.query("a\nb\n", &flags);
    output.assert_fails_with("it refused the query: closed");
    assert!(!output.stderr.contains('\x1b'));

    let head = server.join().unwrap();
    let (request, rest) =
        head.strip_prefix("GET /a/b/v1/session?request=").unwrap().split_once('&').unwrap();
    assert_eq!(
        Request::from_bytes(&Base64UrlUnpadded::decode_vec(request).unwrap()).unwrap().items(),
        2
    );
    assert!(rest.starts_with("planned=2 HTTP/1.1\r\n"));
    assert!(rest.contains("\r\nauthorization: Bearer 0123456789abcdef\r\n"));
}

#[test]
fn the_name_of_a_keys_count_is_frozen() {
    let service = seeded_service();
    service.query("a\n", "").assert_prints("a\n");
    assert_eq!(
        service.files("home/.local/state/tacita/answers", ""),
        ["ba5d522ff500f6e0543e407cf92c5a52"]
    );
}
