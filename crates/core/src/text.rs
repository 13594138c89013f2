//! Text as editors save it, and as terminals may safely show it.

use alloc::string::String;
use alloc::vec::Vec;

use crate::Secret;

/// Drops a byte-order mark and, if it says UTF-16, converts the text to UTF-8. Any other bytes are kept
/// as they are, whatever their encoding.
#[must_use]
pub fn decode(contents: &[u8]) -> Secret<Vec<u8>> {
    let (units, unit): (_, fn([u8; 2]) -> u16) = match contents {
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => return Secret::new(text.into()),
    };
    let mut text = Secret::new(Vec::with_capacity(units.len() / 2 * 3));
    for character in char::decode_utf16(units.as_chunks().0.iter().copied().map(unit)) {
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
    text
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
