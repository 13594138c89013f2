//! The way in for the fuzzers, to the parsers that only the command line has.

use std::path::Path;

use tacita_set::{Purpose, Rule, Rules};

use crate::args::set::{Encoding, Format};
use crate::pem_files;
use crate::pop::signer::Signer;
use crate::set::items::{Limits, Texts};

/// Reads a file as a private key, and as items in each format, with and without labels.
///
/// # Panics
/// If a text is empty.
pub fn read_as_everything(path: &Path) {
    let _ = pem_files::read_private_key(path, Some(path)).and_then(|der| Signer::new(&der));
    let formats = [
        Format::default(),
        Format { column: Some("a".into()), ..Format::default() },
        Format { encoding: Some(Encoding::Raw), null: true, ..Format::default() },
    ];
    let labels = [None, Some(Rules::default()), Rules::new(&[Rule::Ntlm]).ok()];
    for (format, labels) in formats.iter().flat_map(|format| labels.map(|labels| (format, labels)))
    {
        let Ok(mut texts) = Texts::open(path, format, Limits::NONE) else { continue };
        if let Some(rules) = labels {
            texts.read_labels(rules, Purpose::List, Some("b"));
        }
        while let Ok(Some(text)) = texts.next() {
            assert!(!text.bytes.is_empty());
        }
    }
}
