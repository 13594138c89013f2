//! The text of a key file. Each line is a label, a space, and a key in Base64.

use alloc::vec::Vec;

use base64ct::{Base64, Encoding};
use tacita_core::Secret;
pub(super) use tacita_core::text::decode as from_file;

use crate::error::{Error, ErrorKind, KeyKind, Result};
use crate::rows::rows;

pub(super) const MAX_FILE_LEN: usize = 1 << 16;

type Decode<T> = fn(&[u8]) -> Result<T, ovuf::Error>;

/// Every key in a file's [text](from_file). There is at least one.
pub(super) fn parse<T>(text: &[u8], kind: KeyKind, decode: Decode<T>) -> Result<Vec<T>> {
    let lines = rows(text);
    // Sized once, so that no key is left behind by a move.
    let mut keys = Vec::with_capacity(lines.clone().count());
    for (number, mut words) in lines {
        let on_line = |error: Error| error.at(format_args!("line {number}"));
        let first = words.next().unwrap_or_default();
        let kinds = [KeyKind::Private, KeyKind::Signing, KeyKind::Public];
        match kinds.into_iter().find(|&kind| label(kind).as_bytes() == first) {
            Some(found) if found == kind => {}
            Some(found) => return Err(ErrorKind::WrongKeyKind { found, needed: kind }.into()),
            None => return Err(on_line(ErrorKind::NotAKey.into())),
        }
        let mut buffer = Secret::new([0; 64]);
        let key = match Base64::decode(words.next().unwrap_or_default(), &mut *buffer) {
            Ok(bytes) => decode(bytes).map_err(Error::malformed),
            Err(_) => Err(Error::malformed("it is not Base64")),
        };
        keys.push(key.map_err(|error| on_line(error.at("the key is damaged")))?);
    }
    if keys.is_empty() { Err(ErrorKind::NoKey.into()) } else { Ok(keys) }
}

/// The key in a file that must have just one.
pub(super) fn parse_only<T: Clone>(text: &[u8], kind: KeyKind, decode: Decode<T>) -> Result<T> {
    // A clone, since a move would leave the key behind in the list's memory.
    match &*parse(text, kind, decode)? {
        [key] => Ok(key.clone()),
        _ => Err(Error::malformed("it holds more than one key")),
    }
}

pub(super) fn line(kind: KeyKind, key: &[u8]) -> Secret<Vec<u8>> {
    let encoded = Secret::new(Base64::encode_string(key));
    Secret::new([label(kind), " ", &encoded, "\n"].concat().into())
}

fn label(kind: KeyKind) -> &'static str {
    match kind {
        KeyKind::Private => "tacita-set-secret-key",
        KeyKind::Signing => "tacita-set-secret-signing-key",
        KeyKind::Public => "tacita-set-public-key",
    }
}
