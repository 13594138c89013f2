//! Text as editors save it, and as terminals may safely show it.

use alloc::string::String;
use alloc::vec::Vec;

use encoding_rs::Encoding;

use crate::Secret;

/// Converts text that has a byte-order mark to UTF-8 without one. Any other bytes are kept as they are.
#[must_use]
pub fn decode(contents: &[u8]) -> Secret<Vec<u8>> {
    Secret::new(match Encoding::for_bom(contents) {
        // The library sizes its buffer once, so no copy is left behind.
        Some((encoding, _)) => encoding.decode_with_bom_removal(contents).0.into_owned().into(),
        None => contents.into(),
    })
}

/// False for the characters that could move a terminal's cursor, reorder its text or forge a log line.
#[must_use]
pub fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each character that is not [printable](is_printable).
#[must_use]
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_printable(character) {
            escaped.push(character);
        } else {
            escaped.extend(character.escape_default());
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_marked_encoding_gives_the_same_text() {
        let marked = "\u{feff}aé€🔑\r\n";
        let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        for contents in [Vec::from(marked), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(*decode(&contents), "aé€🔑\r\n".as_bytes());
        }
        assert_eq!(*decode(b"a\xb2"), b"a\xb2");
    }
}
