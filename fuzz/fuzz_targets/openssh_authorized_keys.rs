//! No text spoils the line after it, and no option is lost when it is written back.

#![no_main]

use std::time::SystemTime;

use tacita_openssh::{AuthorizedKeys, Origin, Selection};

/// The curve's base point.
const KEY: &[u8] =
    b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm";

fn select(parts: &[&[u8]]) -> Selection {
    let origin = Origin::named([10, 1, 2, 3].into(), "host.example");
    AuthorizedKeys::parse(&parts.concat()).unwrap().select(&origin, SystemTime::UNIX_EPOCH)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(!select(&[bytes, b"\n", KEY]).keys().is_empty());

    let selection = select(&[bytes, b" ", KEY]);
    let again = select(&[&selection.options(), b" ", KEY]);
    assert_eq!((again.keys().len(), again.options()), (1, selection.options()));
    for skipped in selection.skipped() {
        assert!(!skipped.reason.to_string().contains(char::is_control));
    }
});
