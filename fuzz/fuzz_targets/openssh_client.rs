//! The ssh wrapper's command line, configuration and exchange, the agent's messages, and a host's
//! configuration files.

#![no_main]

use std::sync::LazyLock;

use base64ct::{Base64, Encoding};
use tacita_core::Prg;
use tacita_openssh::{agent, client, setup};
use tacita_ssh_auth::{KeyType, Padding, PrivateKey, Server};
use tempfile::TempDir;

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static KEYS: LazyLock<[PrivateKey; 1]> =
    LazyLock::new(|| [PrivateKey::generate(KeyType::Ed25519, &mut Prg::new(&[1; 32])).unwrap()]);
static HELLO: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (keys, rng) = ([KEYS[0].public_key().clone()], &mut Prg::new(&[2; 32]));
    Server::start(&keys, Padding::default(), rng).unwrap().1.to_bytes()
});

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (parser, bytes) = input;
    let text = String::from_utf8_lossy(bytes);
    match parser % 4 {
        0 => agent::fuzz(bytes),
        1 => {
            let (line, resolved) = text.split_once('\n').unwrap_or((&text, ""));
            let words: Vec<_> = line.split(' ').map(Into::into).collect();
            client::fuzzing::configure(&words, resolved);
        }
        2 => {
            let last = |message: &[u8]| format!("tacita/1 .{}", Base64::encode_string(message));
            let prompts = bytes.split(|&byte| byte == b'\n').take(5).map(|line| match line {
                b"hello" => last(&HELLO),
                [b'.', message @ ..] => last(message),
                _ => format!("tacita/1 {}", String::from_utf8_lossy(line)),
            });
            client::fuzzing::answer(&*KEYS, &prompts.collect::<Vec<_>>());
        }
        _ => {
            // With no slash in it, a PAM file can include only itself.
            let path = DIRECTORY.path().join("a");
            std::fs::write(&path, text.replace('/', "_")).unwrap();
            setup::fuzz(&path, &text);
        }
    }
});
