//! The way in for the fuzzers, to the parsers that only the command line has.

use std::path::Path;

use crate::args::set::{Encoding, Format};
use crate::pem_files;
use crate::set::items::{Limits, Texts};

/// Reads a file as a private key, and as items in each format.
///
/// # Panics
/// If a text is empty.
pub fn read_as_everything(path: &Path) {
    let _ = pem_files::read_private_key(path, Some(path));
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
}
