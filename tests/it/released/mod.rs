//! What users stored with a release opens, whole.
//!
//! `v1/` is what `store` made with the binary of commit 65d0f43, from the keys of [`seeded_keys`], less the
//! private keys. It never changes: a later version of a format gets a directory of its own.

use std::fs;

use base64ct::{Base64, Encoding};
use kemtls_ss::KnownServer;
use tacita_core::pem;

use crate::common::Dir;
use crate::set::web_server::WebServer;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/released");

/// An ML-KEM-768 key in PKCS#8, up to its seed.
const BEFORE_SEED: &[u8] =
    b"\x30\x54\x02\x01\x00\x30\x0b\x06\x09\x60\x86\x48\x01\x65\x03\x04\x04\x02\x04\x42\x80\x40";

/// Private keys in the release's formats, each of one repeated byte.
fn seeded_keys(dir: &Dir) {
    for (name, label, kind) in
        [("key", "secret-key", 0x60), ("key.sign", "secret-signing-key", 0x61)]
    {
        let key = Base64::encode_string(&[&[kind, 1][..], &[7; 32]].concat());
        dir.write(name, format!("tacita-set-{label} {key}\n"));
    }
    for (name, byte) in [("server", 1), ("client", 2)] {
        let key = pem::encode("PRIVATE KEY", &[BEFORE_SEED, &[byte; 64]].concat());
        dir.write(name, key.as_bytes());
    }
}

fn open_set(dir: &Dir) {
    let server = dir.daemon("set serve --key key --listen 127.0.0.1:0");
    dir.write("asked", "ASH\nelm\nfir\noak\nyew\n");
    let query = |flags: &str| {
        dir.tacita(&format!(
            "set query --public-key key.pub --server {} {flags} asked",
            server.address
        ))
    };

    // Downloads are kept under a hash of their URL. Its port is new, so a query with no cache finds the hash.
    let web = WebServer::start(dir.path("set"));
    query(&format!("{} --cache empty", web.flag)).assert_prints("ASH\nfir\noak\n");
    assert_ne!(web.data_sent(), 0);
    dir.shell(
        "new=$(cd empty && echo v1/*/) && cd cache/tacita/sets && mv v1/*/ moved && mv moved $new",
    );

    // Only the stored cache knows of the update, and it holds the whole set.
    query("--set earlier").assert_fails_with("epoch 2 was seen before");
    query(&web.flag).assert_prints("ASH\nfir\noak\n");
    assert_eq!(web.data_sent(), 0);

    query("--set set").assert_prints("ASH\nfir\noak\n");
    dir.tacita("set verify --public-key key.pub evidence")
        .assert_prints("present fir\nabsent elm\n");

    dir.write("new", "yew\n");
    dir.tacita("set update --key key --set set --add new").assert_prints("");
    query("--set set").assert_prints("ASH\nfir\noak\nyew\n");

    dir.tacita("set merge --key key --out merged shards").assert_prints("");
    query("--set merged").assert_prints("ASH\nelm\noak\n");
}

fn open_request(dir: &Dir) {
    assert_eq!(
        dir.tacita("pop verify request --public-key-out sensor.pub --json").json()["subject"],
        "CN=sensor"
    );
}

/// Takes the files of the client's private key, and of the public keys that the server admits.
fn open_tunnel(dir: &Dir, client: &str, clients: &str) {
    let state = fs::read(dir.path("state")).unwrap();
    assert_eq!(KnownServer::from_bytes(&state).unwrap().to_bytes(), state);

    let server = dir.daemon(&format!(
        "kemtls serve --listen 127.0.0.1:0 --key server --clients {clients} --echo"
    ));
    dir.write("line", "hello\n");
    let flags = format!("--key {client} --server-key server.pub --state state < line");
    dir.tacita(&format!("kemtls connect {} {flags}", server.address)).assert_prints("hello\n");
    assert!(!dir.path("state.damaged").exists());
}

#[test]
fn the_files_of_version_1_open() {
    let dir = Dir::new();
    seeded_keys(&dir);
    dir.shell(&format!("cp -R '{HERE}/v1/.' ."));
    open_set(&dir);
    open_request(&dir);
    open_tunnel(&dir, "client", "client.pub");
}

#[test]
#[ignore = "needs python3, and the released binary at $TACITA_RELEASED"]
fn all_that_the_released_binary_stores_opens_with_its_private_keys() {
    let dir = Dir::new();
    dir.shell(&format!("'{HERE}/store' \"$TACITA_RELEASED\""));
    open_set(&dir);
    open_request(&dir);
    open_tunnel(&dir, "client", "client.pub");
    open_tunnel(&dir, "sensor", "sensor.pub");
}
