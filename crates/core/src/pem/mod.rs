//! PEM armour, as people have it: with any line ends, and with text around the blocks.

#[cfg(feature = "encrypted-pem")]
mod encryption;
mod passphrase;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::{iter, mem};

use base64ct::{Base64, Encoding};

#[cfg(feature = "encrypted-pem")]
pub use self::encryption::UnlockError;
pub use self::passphrase::{PASSPHRASE_PROMPTS, try_passphrases};
use crate::codec::DecodeError;
use crate::{Secret, text};

/// One block, decoded.
#[derive(Debug)]
pub struct Block {
    /// Such as `CERTIFICATE`.
    pub label: String,
    /// The bytes that the Base64 stood for.
    pub contents: Secret<Vec<u8>>,
    /// The cipher's name, a comma, and the IV, if a header says that it is encrypted (RFC 1421).
    cipher: Option<Vec<u8>>,
}

impl Block {
    /// The blocks of a file whose labels are wanted. Others are not decoded.
    ///
    /// # Errors
    /// If a wanted block is cut short or is not Base64.
    pub fn find(file: &[u8], is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Self>, DecodeError> {
        Self::each(&text::decode(file), is_wanted).collect()
    }

    /// A file's first private key, past any certificates or curve parameters. The file may be DER.
    ///
    /// # Errors
    /// Those of [`private_key_in_text`](Self::private_key_in_text).
    pub fn private_key(file: &[u8]) -> Result<Option<Self>, DecodeError> {
        if !is_der(file) {
            return Self::private_key_in_text(&text::decode(file));
        }
        // A plain key starts with its version, and an encrypted one with its cipher.
        let header_len = 2 + file.get(1).map_or(0, |len| usize::from(len.saturating_sub(0x80)));
        let label = if file.get(header_len) == Some(&0x30) {
            "ENCRYPTED PRIVATE KEY"
        } else {
            "PRIVATE KEY"
        };
        Ok(Some(Self { label: label.into(), contents: Secret::new(file.into()), cipher: None }))
    }

    /// The first private key in text that has been through [`text::decode`]. What follows it is not read.
    ///
    /// # Errors
    /// If that key is cut short or is not Base64.
    pub fn private_key_in_text(text: &[u8]) -> Result<Option<Self>, DecodeError> {
        Self::each(text, |label| label.ends_with("PRIVATE KEY")).next().transpose()
    }

    /// Whether it needs a passphrase.
    #[must_use]
    pub fn is_encrypted(&self) -> bool {
        self.cipher.is_some() || self.label == "ENCRYPTED PRIVATE KEY"
    }

    /// Decodes each wanted block when it is asked for.
    fn each(
        text: &[u8],
        is_wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = Result<Self, DecodeError>> {
        let mut lines = text.split(|byte| matches!(byte, b'\r' | b'\n')).map(<[u8]>::trim_ascii);
        let label = move |line: &[u8]| {
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            // An editor may have dropped a dash, or made a long one of two. Skipping that block would lose it.
            let is_dash = |mark| matches!(mark, '-' | '–' | '—');
            line.first().filter(|&&first| first == b'-' || !first.is_ascii())?;
            let line = str::from_utf8(line).ok()?;
            let label =
                line.trim_matches(is_dash).strip_prefix("BEGIN ").filter(|it| is_wanted(it))?;
            let is_whole = line == format!("-----BEGIN {label}-----");
            Some(is_whole.then(|| label.into()).ok_or(DecodeError::InvalidField("BEGIN line")))
        };
        let mut last_line: &[u8] = &[];
        iter::from_fn(move || {
            // Two files were joined without a line end, and skipping the second would lose it.
            if mem::take(&mut last_line).windows(5).any(|word| word == b"BEGIN") {
                return Some(Err(DecodeError::InvalidField("line end between blocks")));
            }
            let label = match lines.find_map(&label)? {
                Ok(label) => label,
                Err(error) => return Some(Err(error)),
            };
            let (mut body, mut cipher) = (Vec::new(), None);
            last_line = loop {
                match lines.next() {
                    None => return Some(Err(DecodeError::Truncated)),
                    Some(line) if line.starts_with(b"-----END ") => break line,
                    Some(line) if line.contains(&b':') => {
                        cipher = line.strip_prefix(b"DEK-Info:").or(cipher);
                    }
                    Some([]) => {}
                    Some(line) => body.push(line),
                }
            };
            let cipher = cipher.map(<[u8]>::to_vec);
            Some(decode_base64(&body).map(|contents| Self { label, contents, cipher }))
        })
    }
}

/// The contents of each block with one of these labels, or the whole file if it is DER.
///
/// # Errors
/// Those of [`Block::find`].
pub fn decode_all(file: &[u8], labels: &[&str]) -> Result<Vec<Secret<Vec<u8>>>, DecodeError> {
    if is_der(file) {
        return Ok([Secret::new(file.into())].into());
    }
    Ok(Block::find(file, |label| labels.contains(&label))?
        .into_iter()
        .map(|block| block.contents)
        .collect())
}

/// Whether a file starts as a DER sequence does, and as no text would.
fn is_der(file: &[u8]) -> bool {
    matches!(file, [0x30, 0x81..=0x84, ..] | [0x30, _, 0x02 | 0x30, 0x01..=0x1f, ..])
        && str::from_utf8(file).is_err()
}

/// Armours bytes. The string never moves, so wrapping it in a [`Secret`] wipes all of it.
#[must_use]
pub fn encode(label: &str, bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * label.len() + 32 + 65 * bytes.len().div_ceil(48));
    text.extend(["-----BEGIN ", label, "-----\n"]);
    let mut buffer = Secret::new([0; 64]);
    for line in bytes.chunks(48) {
        text.extend([Base64::encode(line, &mut *buffer).unwrap_or_default(), "\n"]);
    }
    text.extend(["-----END ", label, "-----\n"]);
    text
}

/// Decodes Base64 that is split over lines, in constant time.
///
/// # Errors
/// If it is not Base64.
pub fn decode_base64(lines: &[&[u8]]) -> Result<Secret<Vec<u8>>, DecodeError> {
    let mut bytes = Secret::new(lines.concat());
    let len =
        Base64::decode_in_place(&mut bytes).or(Err(DecodeError::InvalidField("base64")))?.len();
    bytes.truncate(len);
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_after_the_first_key_fails_only_a_search_for_all() {
        let key = encode("PRIVATE KEY", b"first");
        for (file, error) in [
            (format!("{key}{}", &key[..32]), DecodeError::Truncated),
            (format!("{key}{}", key.replace('=', "?")), DecodeError::InvalidField("base64")),
            (format!("{key}{}", &key[1..]), DecodeError::InvalidField("BEGIN line")),
            (format!("{key}{}", key.replace("--", "–")), DecodeError::InvalidField("BEGIN line")),
            (format!("{}{key}", key.trim()), DecodeError::InvalidField("line end between blocks")),
        ] {
            assert_eq!(*Block::private_key(file.as_bytes()).unwrap().unwrap().contents, b"first");
            assert_eq!(Block::find(file.as_bytes(), |_| true).unwrap_err(), error);
        }
    }
}
