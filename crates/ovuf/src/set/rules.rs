//! How text becomes an item. This is parsing: its time depends on the text.

use alloc::string::String;
use alloc::vec::Vec;

use md4::Md4;
use sha1::{Digest, Sha1};
use tacita_core::Secret;
use unicode_normalization::UnicodeNormalization;

use crate::{DecodeError, Error};

/// One step of normalisation. The steps apply in the order of this list, however they were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Drops white space at both ends.
    Trim,
    /// Turns letters to lower case.
    Lowercase,
    /// Composes accents, as Unicode's normal form C.
    Nfc,
    /// Keeps only the digits 0 to 9.
    Digits,
    /// The set lists SHA-1 digests in hex, and a client hashes its items.
    Sha1,
    /// The set lists NTLM digests in hex, and a client hashes its items.
    Ntlm,
}

/// The normalisation that a publisher chose, and that clients must repeat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules(u8);

type Item = Secret<Vec<u8>>;

impl Rule {
    /// Every rule, in the order in which they apply.
    pub const ALL: &[Self] =
        &[Self::Trim, Self::Lowercase, Self::Nfc, Self::Digits, Self::Sha1, Self::Ntlm];

    /// Such as `trim`.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Trim => "trim",
            Self::Lowercase => "lowercase",
            Self::Nfc => "nfc",
            Self::Digits => "digits",
            Self::Sha1 => "sha1",
            Self::Ntlm => "ntlm",
        }
    }
}

impl Rules {
    /// Combines rules.
    ///
    /// # Errors
    /// [`Error::TwoHashes`] if both hashes are among them.
    pub fn new(rules: &[Rule]) -> Result<Self, Error> {
        let rules = Self(rules.iter().fold(0, |bits, &rule| bits | 1 << rule as u8));
        if rules.has(Rule::Sha1) && rules.has(Rule::Ntlm) {
            Err(Error::TwoHashes)
        } else {
            Ok(rules)
        }
    }

    /// Reads what [`to_byte`](Self::to_byte) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it names a rule that this release does not know, or [`Error::TwoHashes`].
    pub fn from_byte(byte: u8) -> Result<Self, Error> {
        let known = Self::new(&Self(byte).rules().collect::<Vec<_>>())?;
        if known.0 == byte {
            Ok(known)
        } else {
            Err(DecodeError::InvalidField("normalisation").into())
        }
    }

    /// One bit for each rule, from the lowest.
    #[must_use]
    pub fn to_byte(self) -> u8 {
        self.0
    }

    /// The rules, in the order in which they apply.
    pub fn rules(self) -> impl Iterator<Item = Rule> {
        Rule::ALL.iter().copied().filter(move |&rule| self.has(rule))
    }

    /// Whether the set lists digests.
    #[must_use]
    pub fn hashes(self) -> bool {
        self.has(Rule::Sha1) || self.has(Rule::Ntlm)
    }

    /// The item that a client looks up for `text`, unless the rules leave nothing of it.
    ///
    /// In text that is not UTF-8, only ASCII is trimmed or lowered, and NTLM reads it as Latin-1.
    #[must_use]
    pub fn query_item(self, text: &[u8]) -> Option<Secret<Vec<u8>>> {
        let mut item = Secret::new(text.to_vec());
        for rule in self.rules() {
            if item.is_empty() {
                break;
            }
            item = apply(rule, &item);
        }
        (!item.is_empty()).then_some(item)
    }

    /// The item that a publisher lists for `text`, unless the rules leave nothing of it.
    ///
    /// Under a hash, the text is already a digest: hex in either case, perhaps followed by `:count`.
    ///
    /// # Errors
    /// [`Error::NotADigest`] if it should be one and is not.
    pub fn listed_item(self, text: &[u8]) -> Result<Option<Secret<Vec<u8>>>, Error> {
        if !self.hashes() {
            return Ok(self.query_item(text));
        }
        let len = if self.has(Rule::Sha1) { 40 } else { 32 };
        let (digest, count) = match text.trim_ascii() {
            [] => return Ok(None),
            text => text.split_at_checked(len).ok_or(Error::NotADigest(len))?,
        };
        let counted = match count {
            [b':', count @ ..] => count.trim_ascii().iter().all(u8::is_ascii_digit),
            other => other.is_empty(),
        };
        let mut bytes = Secret::new([0; 20]);
        match base16ct::mixed::decode(digest, &mut *bytes) {
            Ok(digest) if counted => Ok(Some(hex(digest))),
            _ => Err(Error::NotADigest(len)),
        }
    }

    fn has(self, rule: Rule) -> bool {
        self.0 >> rule as u8 & 1 == 1
    }
}

fn apply(rule: Rule, item: &[u8]) -> Item {
    match (rule, str::from_utf8(item)) {
        (Rule::Trim, Ok(text)) => Secret::new(text.trim().into()),
        (Rule::Trim, Err(_)) => Secret::new(item.trim_ascii().into()),
        (Rule::Lowercase, Ok(text)) => Secret::new(text.to_lowercase().into()),
        (Rule::Lowercase, Err(_)) => Secret::new(item.to_ascii_lowercase()),
        (Rule::Nfc, Ok(text)) => {
            // Composition at most triples the length, so the text never moves.
            let mut composed = String::with_capacity(3 * text.len());
            composed.extend(text.nfc());
            Secret::new(composed.into())
        }
        (Rule::Nfc, Err(_)) => Secret::new(item.into()),
        (Rule::Digits, _) => item.iter().copied().filter(u8::is_ascii_digit).collect(),
        (Rule::Sha1, _) => hex(&Sha1::digest(item)),
        (Rule::Ntlm, Ok(text)) => ntlm(text.encode_utf16()),
        (Rule::Ntlm, Err(_)) => ntlm(item.iter().copied().map(u16::from)),
    }
}

fn ntlm(units: impl Iterator<Item = u16>) -> Item {
    hex(&units.fold(Md4::new(), |hash, unit| hash.chain_update(unit.to_le_bytes())).finalize())
}

fn hex(digest: &[u8]) -> Item {
    Secret::new(base16ct::lower::encode_string(digest).into())
}
