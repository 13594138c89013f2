//! One line: options, a key type, a key in base64, and a comment.

use base64ct::{Base64, Encoding};
use mkem::{DecodeError, KeyType, PublicKey};
use tacita_core::Secret;
use tacita_core::codec::{Reader, Writer};

use super::SkipReason;
use super::options::Options;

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
        let (key, is_canonical) = read_key(name, encoded).map_err(SkipReason::BadKey)?;
        let mut options = Options::parse(options)?;
        if !is_canonical {
            options.unclear = Some(SkipReason::Unclear("the type name inside its key".into()));
        }
        Ok(Some(Self { key, options, comment }))
    }
}

/// Whether `word` looks like a key type, supported or not. No option does.
pub(super) fn is_key_type(word: &[u8]) -> bool {
    let families = ["ssh-", "ecdsa-", "rsa-", "sk-", "webauthn-"];
    families.iter().any(|family| word.starts_with(family.as_bytes()))
}

/// Whether `text` starts with a type of key that sshd knows and that can only sign, or with its certificate's.
pub(crate) fn starts_with_other_type(text: &[u8]) -> bool {
    let types = ["sk-", "ssh-dss", "ssh-mldsa", "ssh-xmss", "webauthn-sk-"];
    types.iter().any(|start| text.starts_with(start.as_bytes()))
}

/// The key, and whether its inner names are spelled as every version of sshd takes them.
pub(super) fn read_key(name: &[u8], encoded: &[u8]) -> Result<(PublicKey, bool), mkem::Error> {
    if encoded.is_empty() {
        return Err(DecodeError::Truncated.into());
    }
    let key_type = KeyType::from_name(name)?;
    // sshd's decoder skips white space, which is how a CRLF file comes to work.
    let digits = encoded.iter().copied().filter(|byte| !matches!(byte, b'\n'..=b'\r'));
    let mut digits: Secret<Vec<u8>> = digits.collect();
    let blob = Base64::decode_in_place(&mut digits).or(Err(DecodeError::InvalidField("base64")))?;

    let (key, is_canonical) = match PublicKey::from_blob(blob) {
        Ok(key) => (key, true),
        Err(error) => (respelled(key_type, blob).ok_or(error)?, false),
    };
    if key.key_type() != key_type {
        return Err(DecodeError::InvalidField("type name").into());
    }
    Ok((key, is_canonical))
}

/// Some versions of sshd take `RSA` for `ssh-rsa` inside a key, and all take a name that ends in a
/// zero byte. This reads the key with whatever names it has put right.
fn respelled(key_type: KeyType, blob: &[u8]) -> Option<PublicKey> {
    let name = key_type.to_string();
    let names = [Some(name.as_str()), name.strip_prefix("ecdsa-sha2-")];
    let blob = Reader::exact(blob, |r| {
        let mut writer = Writer::with_capacity(blob.len() + 2 * name.len());
        for name in names.into_iter().flatten() {
            r.string()?;
            writer.string(name.as_bytes());
        }
        Ok::<_, DecodeError>(Secret::new(writer.bytes(r.rest()).finish()))
    });
    PublicKey::from_blob(&blob.ok()?).ok()
}

/// Whether an RSA key's exponent has more than 64 bits.
pub(super) fn has_huge_exponent(key: &PublicKey) -> bool {
    let exponent = Reader::exact(key.as_blob(), |r| {
        let (_name, exponent, _modulus) = (r.string()?, r.string()?, r.rest());
        Ok::<_, DecodeError>(exponent.strip_prefix(&[0]).unwrap_or(exponent))
    });
    key.key_type() == KeyType::Rsa && exponent.is_ok_and(|exponent| exponent.len() > 8)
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
