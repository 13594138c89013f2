//! What the rules take for blank, and for a digit. This is parsing: its time depends on the text.

use alloc::string::String;
use alloc::vec::Vec;

use tacita_core::Secret;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::Error;

/// Drops what shows as nothing at both ends. Of bytes that are not UTF-8, it drops only ASCII white space.
pub(super) fn trim(text: &[u8]) -> &[u8] {
    str::from_utf8(text).map_or(text.trim_ascii(), |text| text.trim_matches(is_blank).as_bytes())
}

/// The text's digits in ASCII, unless they would stand for another number than the text.
pub(super) fn digits(text: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
    let text = Secret::new(String::from_utf8_lossy(text).into_owned());
    let is_digit = |character| value(character).is_some();
    let refuse = |reason| Err(Error::NotOnlyDigits(reason));
    let is_unknown = |character| character == char::REPLACEMENT_CHARACTER;
    if text.contains(|c: char| is_unknown(c) || (c.is_numeric() && !is_digit(c))) {
        return refuse("it has a numeral that is no digit, or bytes that are not UTF-8");
    }

    // A label before the number, or a remark in brackets after it, takes nothing from it.
    let (Some(first), Some(last)) = (text.find(is_digit), text.rfind(is_digit)) else {
        return Ok(Secret::default());
    };
    let end = text[last..].find(char::is_whitespace).map_or(text.len(), |len| last + len);
    let number = text[first..end].trim_end_matches(is_blank);
    let rest = text[end..].split(['(', '[', '（']).next().unwrap_or_default();
    if number.contains(char::is_alphabetic) || rest.contains(char::is_alphabetic) {
        return refuse("it has a letter among or after them, as 1.2E10 and 1 800 FLOWERS have");
    }
    // A mark that comes more than once only groups the digits.
    let is_decimal = |mark| matches!(number.split_once(mark), Some((_, "0" | "00")));
    if is_decimal('.') || is_decimal(',') {
        return refuse("it ends in .0, as a spreadsheet writes a whole number");
    }

    let mut digits = Secret::new(Vec::with_capacity(number.len()));
    digits.extend(number.chars().filter_map(value).map(|value| b'0' + value));
    Ok(digits)
}

/// White space, controls, and Unicode's default ignorable code points, but for the variation selectors and
/// tags, which are part of the character before them.
fn is_blank(character: char) -> bool {
    character.is_whitespace()
        || character.is_control()
        || matches!(
            character,
            '\u{ad}'
                | '\u{34f}'
                | '\u{61c}'
                | '\u{115f}'..='\u{1160}'
                | '\u{17b4}'..='\u{17b5}'
                | '\u{180e}'
                | '\u{200b}'..='\u{200f}'
                | '\u{202a}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{3164}'
                | '\u{feff}'
                | '\u{ffa0}'
                | '\u{1bca0}'..='\u{1bca3}'
                | '\u{1d173}'..='\u{1d17a}'
        )
}

/// Unicode promises that decimal digits come in runs of ten, each from its zero.
fn value(character: char) -> Option<u8> {
    if character.is_ascii() {
        return character.is_ascii_digit().then(|| character as u8 - b'0');
    }
    let is_digit =
        |character: &char| character.general_category() == GeneralCategory::DecimalNumber;
    let run = ('\0'..=character).rev().take_while(is_digit);
    run.zip((0..10).cycle()).last().map(|(_, value)| value)
}
