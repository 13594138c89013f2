//! How text becomes an item. This is parsing: its time depends on the text.

use alloc::string::String;
use alloc::vec::Vec;

use md4::Md4;
use sha1::{Digest, Sha1};
use tacita_core::Secret;
use unicode_normalization::UnicodeNormalization;

use super::characters;
use crate::{DecodeError, Error};

/// One step of normalisation. The steps apply in the order of [`ALL`](Self::ALL), however they were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// Drops white space, and characters that show as nothing, at both ends.
    Trim,
    /// Turns letters to lower case.
    Lowercase,
    /// Composes accents, as Unicode's normal form C.
    Nfc,
    /// Keeps only the digits, of any script, as 0 to 9. It refuses a text that they would misstate, such
    /// as `1.2E10` or `1-800-FLOWERS`.
    Digits,
    /// The set lists SHA-1 digests in hex, and a client hashes its items.
    Sha1,
    /// The set lists NTLM digests in hex, and a client hashes its items.
    Ntlm,
    /// Items are phone numbers in E.164, such as `+442079460958`, and any other text is refused. The crate
    /// `tacita-set` knows each country's ways to write a number, and turns them into this form first.
    Phone,
}

/// The normalisation that a publisher chose, and that clients must repeat.
///
/// ```
/// use ovuf::set::{Rule, Rules};
///
/// let rules = Rules::new(&[Rule::Trim, Rule::Lowercase])?;
/// assert_eq!(*rules.try_query_item(b" Oak\n")?.unwrap(), b"oak");
/// assert!(rules.try_query_item(b"  ")?.is_none());
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rules(u8);

type Item = Secret<Vec<u8>>;

impl Rule {
    /// Every rule, in the order in which they apply.
    pub const ALL: &[Self] = &[
        Self::Trim,
        Self::Lowercase,
        Self::Nfc,
        Self::Digits,
        Self::Phone,
        Self::Sha1,
        Self::Ntlm,
    ];

    /// Such as `trim`.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Trim => "trim",
            Self::Lowercase => "lowercase",
            Self::Nfc => "nfc",
            Self::Digits => "digits",
            Self::Phone => "phone",
            Self::Sha1 => "sha1",
            Self::Ntlm => "ntlm",
        }
    }
}

impl Rules {
    /// Combines rules.
    ///
    /// # Errors
    /// [`Error::TwoHashes`] if both hashes are among them, or [`Error::PhoneAndDigits`].
    pub fn new(rules: &[Rule]) -> Result<Self, Error> {
        let rules = Self(rules.iter().fold(0, |bits, &rule| bits | 1 << rule as u8));
        if rules.has(Rule::Sha1) && rules.has(Rule::Ntlm) {
            Err(Error::TwoHashes)
        } else if rules.has(Rule::Phone) && rules.has(Rule::Digits) {
            Err(Error::PhoneAndDigits)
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
    ///
    /// # Errors
    /// [`Error::NotOnlyDigits`] or [`Error::NotAPhoneNumber`] if a rule refuses the text.
    pub fn try_query_item(self, text: &[u8]) -> Result<Option<Secret<Vec<u8>>>, Error> {
        let mut item = Secret::new(text.to_vec());
        for rule in self.rules() {
            if item.is_empty() {
                break;
            }
            item = apply(rule, &item)?;
        }
        Ok((!item.is_empty()).then_some(item))
    }

    /// [`try_query_item`](Self::try_query_item) without the reason. `None` means that the text cannot be
    /// looked up, and not that it is absent.
    #[must_use]
    pub fn query_item(self, text: &[u8]) -> Option<Secret<Vec<u8>>> {
        self.try_query_item(text).ok().flatten()
    }

    /// The item that a publisher lists for `text`, unless the rules leave nothing of it.
    ///
    /// Under a hash, the text is already a [digest](Self::digest_item). A count of zero marks padding,
    /// which stands for no breach and is not listed.
    ///
    /// # Errors
    /// [`Error::NotADigest`] or [`Error::NotOnlyDigits`].
    pub fn listed_item(self, text: &[u8]) -> Result<Option<Secret<Vec<u8>>>, Error> {
        let mut count =
            text.iter().skip_while(|&&byte| byte != b':').filter(|b| b.is_ascii_digit());
        let is_padding = self.hashes()
            && count.next().is_some_and(|&digit| digit == b'0')
            && count.all(|&digit| digit == b'0');
        Ok(self.digest_item(text)?.filter(|_| !is_padding))
    }

    /// The item for a text that is hashed already, if the set lists digests: hex in either case, perhaps
    /// followed by `:count`. In any other set, it is the item that a client looks up.
    ///
    /// # Errors
    /// [`Error::NotADigest`] or [`Error::NotOnlyDigits`].
    pub fn digest_item(self, text: &[u8]) -> Result<Option<Secret<Vec<u8>>>, Error> {
        if !self.hashes() {
            return self.try_query_item(text);
        }
        let len = if self.has(Rule::Sha1) { 40 } else { 32 };
        let (digest, count) = match characters::trim(text) {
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

    /// A second item under which a set may list `text`, so that a lookup or a removal must take both.
    ///
    /// A manifest of version 1 does not say whether its publisher trimmed invisible characters, or only
    /// white space. This is the item for the latter, if that makes a difference. Under a hash, `text`
    /// is a password and not a digest.
    #[must_use]
    pub fn untrimmed_item(self, text: &[u8]) -> Option<Secret<Vec<u8>>> {
        if !self.has(Rule::Trim) || self.has(Rule::Digits) || self.has(Rule::Phone) {
            return None;
        }
        let kept = str::from_utf8(text).map_or(text.trim_ascii(), |text| text.trim().as_bytes());
        let others = Self(self.0 & !(1 << Rule::Trim as u8));
        (kept.len() > characters::trim(text).len()).then(|| others.query_item(kept))?
    }

    /// Whether this rule is among them.
    #[must_use]
    pub fn has(self, rule: Rule) -> bool {
        self.0 >> rule as u8 & 1 == 1
    }
}

fn apply(rule: Rule, item: &[u8]) -> Result<Item, Error> {
    Ok(match (rule, str::from_utf8(item)) {
        (Rule::Trim, _) => Secret::new(characters::trim(item).into()),
        (Rule::Lowercase, Ok(text)) => Secret::new(text.to_lowercase().into()),
        (Rule::Lowercase, Err(_)) => Secret::new(item.to_ascii_lowercase()),
        (Rule::Nfc, Ok(text)) => {
            // Composition at most triples the length, so the text never moves.
            let mut composed = String::with_capacity(3 * text.len());
            composed.extend(text.nfc());
            Secret::new(composed.into())
        }
        (Rule::Nfc, Err(_)) => Secret::new(item.into()),
        (Rule::Digits, _) => characters::digits(item)?,
        (Rule::Phone, _) => match item {
            [b'+', b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => {
                Secret::new(item.into())
            }
            _ => return Err(Error::NotAPhoneNumber("it is not a plus sign and digits")),
        },
        (Rule::Sha1, _) => hex(&Sha1::digest(item)),
        (Rule::Ntlm, Ok(text)) => ntlm(text.encode_utf16()),
        (Rule::Ntlm, Err(_)) => ntlm(item.iter().copied().map(u16::from)),
    })
}

fn ntlm(units: impl Iterator<Item = u16>) -> Item {
    hex(&units.fold(Md4::new(), |hash, unit| hash.chain_update(unit.to_le_bytes())).finalize())
}

fn hex(digest: &[u8]) -> Item {
    Secret::new(base16ct::lower::encode_string(digest).into())
}
