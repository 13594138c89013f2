//! One line: options, a key type, a key in base64, and a comment.

use base64ct::{Base64, Encoding};
use mkem::{DecodeError, KeyType, PublicKey};
use tacita_core::Secret;
use tacita_core::codec::Reader;

use super::{Options, SkipReason};

pub(super) struct Line<'a> {
    pub(super) key: PublicKey,
    pub(super) options: Options,
    pub(super) comment: &'a [u8],
}

impl<'a> Line<'a> {
    /// `None` for a blank line or a comment.
    pub(super) fn parse(text: &'a [u8]) -> Result<Option<Self>, SkipReason> {
        // To sshd a line is a C string.
        let text = skip_blanks(text.split(|&byte| byte == 0).next().unwrap_or_default());
        if text.starts_with(b"#") || text.trim_ascii().is_empty() {
            return Ok(None);
        }
        let (options, text) =
            if is_key_type(word(text).0) { (&[][..], text) } else { split_options(text)? };
        let (name, text) = word(text);
        if !is_key_type(name) {
            return Err(SkipReason::NoKey);
        }
        let (encoded, comment) = word(text);
        let key = read_key(name, encoded).map_err(SkipReason::BadKey)?;
        if has_huge_exponent(&key) {
            return Err(SkipReason::HugeExponent);
        }
        Ok(Some(Self { key, options: Options::parse(options)?, comment }))
    }
}

/// Whether `word` looks like a key type, supported or not. No option does.
pub(super) fn is_key_type(word: &[u8]) -> bool {
    let families = ["ssh-", "ecdsa-", "rsa-", "sk-", "webauthn-"];
    families.iter().any(|family| word.starts_with(family.as_bytes()))
}

pub(super) fn read_key(name: &[u8], encoded: &[u8]) -> Result<PublicKey, mkem::Error> {
    let key_type = KeyType::from_name(name.trim_ascii_end())?;
    // sshd's decoder skips white space, which is how a CRLF file comes to work.
    let digits = encoded.iter().copied().filter(|byte| !matches!(byte, b'\n'..=b'\r'));
    let mut digits: Secret<Vec<u8>> = digits.collect();
    let blob = Base64::decode_in_place(&mut digits).or(Err(DecodeError::InvalidField("base64")))?;
    let key = PublicKey::from_blob(blob)?;
    if key.key_type() != key_type {
        return Err(DecodeError::InvalidField("type name").into());
    }
    Ok(key)
}

/// Over 3072 bits, OpenSSL takes exponents of at most 64 bits. That bounds what one line can cost.
fn has_huge_exponent(key: &PublicKey) -> bool {
    let exponent = Reader::exact(key.as_blob(), |r| {
        let (_name, exponent, _modulus) = (r.string()?, r.string()?, r.rest());
        Ok::<_, DecodeError>(exponent.strip_prefix(&[0]).unwrap_or(exponent))
    });
    key.bits() > 3072 && exponent.is_ok_and(|exponent| exponent.len() > 8)
}

/// The options run to the first blank outside quotes.
fn split_options(text: &[u8]) -> Result<(&[u8], &[u8]), SkipReason> {
    let (mut rest, mut quoted) = (text, false);
    loop {
        match rest {
            [] if quoted => return Err(SkipReason::BadOptions("a quote is not closed".into())),
            [] => break,
            [b' ' | b'\t', ..] if !quoted => break,
            [b'\\', b'"', tail @ ..] => rest = tail,
            [byte, tail @ ..] => (rest, quoted) = (tail, quoted ^ (*byte == b'"')),
        }
    }
    Ok((text.split_at(text.len() - rest.len()).0, skip_blanks(rest)))
}

/// The first word, and what follows the blanks after it.
pub(super) fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = text.split_at(text.iter().position(is_blank).unwrap_or(text.len()));
    (word, skip_blanks(rest))
}

fn skip_blanks(text: &[u8]) -> &[u8] {
    text.split_at(text.iter().take_while(|byte| is_blank(byte)).count()).1
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "it is a predicate on iterators")]
fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
