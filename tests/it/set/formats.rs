//! What the command line stores and sends around the library's own formats. A change to anything that is
//! frozen here needs a new version, and a way to read the old one.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use base64ct::{Base64, Encoding};
use ovuf::{Client, PrivateKey, Protocol};
use sha2::{Digest, Sha256};
use tacita_core::Prg;
use tacita_core::codec::Writer;

use super::Service;
use crate::common::Dir;

const PUBLIC_KEY: &str = "tacita-set-public-key YgHqSmxj4pxSCr71UHsTLsX5lUd2rr6+e5JCHuppFEbSLA==";

/// A private key whose bytes are all the same.
pub(crate) fn key(kind: u8) -> Vec<u8> {
    [&[kind, 1][..], &[7; 32]].concat()
}

pub(crate) fn seeded_service() -> Service {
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
            "d8ae4fbb357834d02d5850104d981484",
            "4ddbdc7b1b4f69f5f7c1eec2afb40c08",
            "951729e9492024305fc6943c1a595893.manifest"
        ]
    );
    assert_eq!(read(&format!("cache/tacita/sets/v1/{}", found[2])), read("set/manifest"));
}

#[test]
fn a_clients_first_message_and_a_refusal_are_frozen() {
    let (service, listener) = (seeded_service(), TcpListener::bind("127.0.0.1:0").unwrap());
    let flags = format!("--server {} --token-file token", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let (mut stream, mut access) = (listener.accept().unwrap().0, [0; 34]);
        stream.read_exact(&mut access).unwrap();
        stream.write_all(b"\0\0\0\x0c\x5f\x01\0\0\0\x06closed").unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
        access
    });
    service.write("token", "0123456789abcdef");
    service.query("a\nb\n", &flags).assert_fails_with("closed");
    assert_eq!(
        &server.join().unwrap(),
        b"\0\0\0\x1e\x5e\x01\0\0\0\0\0\0\0\x02\0\0\0\x100123456789abcdef"
    );
}

#[test]
fn a_server_refuses_a_batch_over_its_limit() {
    let (service, key) = (seeded_service(), PrivateKey::from_bytes(&key(0x60)).unwrap());
    let (_, request) =
        Client::start(key.public_key(), Protocol::Vole, &vec![""; 4097], &mut Prg::new(&[0; 32]))
            .unwrap();
    let access = b"\x5e\x01\0\0\0\0\0\0\x10\x01\0\0\0\0";
    let (mut stream, mut reply) =
        (TcpStream::connect(&service.server.address).unwrap(), Vec::new());
    stream.write_all(&[framed(access), framed(&request)].concat()).unwrap();
    stream.read_to_end(&mut reply).unwrap();
    assert_eq!(reply, framed(b"\x5f\x01\0\0\0\x16the batch is too large"));
}
