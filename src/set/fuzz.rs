//! The way in for `fuzz/`.

use std::path::Path;
use std::time::Duration;

use ovuf::set::SigningKey;
use tacita_core::Prg;

use super::items::{Limits, Texts};
use super::{evidence, keys, publisher, server, wire};
use crate::args::set::{Encoding, Format};

/// Reads `bytes`, which the file at `path` holds, as each file and message that these commands read.
pub(crate) fn parse_as_everything(path: &Path, bytes: &[u8]) {
    let formats = [
        Format::default(),
        Format { column: Some("a".into()), ..Format::default() },
        Format { encoding: Some(Encoding::Raw), null: true, ..Format::default() },
    ];
    for mut texts in formats.iter().flat_map(|format| Texts::open(path, format, Limits::NONE)) {
        while let Ok(Some(text)) = texts.next() {
            assert!(!text.bytes.is_empty());
        }
    }
    let signer = SigningKey::generate(&mut Prg::new(&[0; 32])).verifying_key();
    let _ = (keys::ring(path), keys::verifier(path), evidence::check(bytes, &signer));
    let _ = (server::Quotas::read(path, Duration::MAX), publisher::shard::read(bytes, |_| Ok(())));
    wire::as_refusal(bytes);
    if let Ok(access) = wire::Access::from_bytes(bytes) {
        assert_eq!(*access.to_bytes(), bytes);
    }
}
