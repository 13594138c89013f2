//! The server's conversation, and its list of revoked keys. No answers that a fuzzer makes up log in.

#![no_main]

use std::sync::LazyLock;
use std::{fs, vec};

use tacita_openssh::host::{self, Conversation};
use tempfile::TempDir;

/// The curve's base point.
const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm";

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("key"), KEY).unwrap();
    directory
});

struct Script(vec::IntoIter<Vec<u8>>);

impl Conversation for Script {
    fn ask(&mut self, _: &str) -> Option<Vec<u8>> {
        self.0.next()
    }

    fn log(&mut self, message: &str) {
        assert!(!message.contains(char::is_control));
    }
}

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Vec<u8>>, &[u8])| {
    let (is_krl, mut answers, revoked) = input;
    // The answer to the greeting has one length.
    if let Some(scope) = answers.first_mut() {
        scope.resize(256, b' ');
    }
    let header = [&b"SSHKRL\n\0\0\0\0\x01"[..], &[0; 32]].concat();
    fs::write(
        DIRECTORY.path().join("revoked"),
        [if is_krl { &header[..] } else { &[] }, revoked].concat(),
    )
    .unwrap();

    let arguments = "authorized_keys=@/key host_key=@/key revoked_keys=@/revoked grants=@/grants strict_modes=no pad=1 delay=0"
        .replace('@', DIRECTORY.path().to_str().unwrap());
    let arguments: Vec<_> = arguments.split(' ').collect();
    let script = &mut Script(answers.into_iter());
    assert!(host::authenticate(&arguments, "root", [127, 0, 0, 1].into(), None, script).is_none());
});
