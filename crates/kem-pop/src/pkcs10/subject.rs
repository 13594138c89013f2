//! Distinguished names, as people type them.

use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt::Write;

use der::asn1::{Any, Ia5StringRef, PrintableStringRef, Utf8StringRef};
use der::oid::db::rfc4519::{COUNTRY_NAME, DN_QUALIFIER};
use der::{Tag, Tagged};
use tacita_core::text::escape;
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::name::{Name, RdnSequence, RelativeDistinguishedName};

use super::profile;
use crate::Error;

const SYNTAX: Error = Error::InvalidField(
    "write a subject as CN=name,O=company or /O=company/CN=name, with a value that has a separator in double quotes",
);

/// Reads RFC 4514's form, which starts with the last part, or OpenSSL's, which starts with a slash.
pub(super) fn parse(text: &str) -> Result<Name, Error> {
    let with_slashes = text.trim_start().strip_prefix('/');
    let mut parts = with_slashes.map_or_else(|| split(text, ','), |text| split(text, '/'));
    if with_slashes.is_none() {
        parts.reverse();
    }
    let mut sequence = RdnSequence::default();
    for part in parts.iter().filter(|part| !part.trim().is_empty()) {
        // A plus joins attributes, unless what follows is none, as in "C++".
        let joined = Some(split(part, '+')).filter(|all| all.iter().all(|text| text.contains('=')));
        let mut attributes = Vec::new();
        for text in &joined.unwrap_or(vec![part]) {
            let attribute = attribute(text)?;
            check(&attribute).and_then(|()| profile::check(&attribute))?;
            attributes.push(attribute);
        }
        sequence.push(RelativeDistinguishedName::try_from(attributes).map_err(|_| SYNTAX)?);
    }
    Ok(Name::hazmat_from_rdn_sequence(sequence))
}

/// Refuses a value that other software could read as another.
pub(super) fn check(attribute: &AttributeTypeAndValue) -> Result<(), Error> {
    let value = &attribute.value;
    let is_text = match value.tag() {
        Tag::Utf8String => Utf8StringRef::try_from(value).is_ok(),
        Tag::PrintableString => PrintableStringRef::try_from(value).is_ok(),
        Tag::Ia5String => Ia5StringRef::try_from(value).is_ok(),
        _ => false,
    };
    let text = str::from_utf8(value.value()).unwrap_or_default();
    if !is_text || text.is_empty() || escape(text) != text {
        Err(Error::InvalidField(
            "a value in the subject is empty, or has a character that it may not",
        ))
    } else if attribute.oid == COUNTRY_NAME && value.value().len() != 2 {
        Err(Error::InvalidField("a country in the subject has two letters"))
    } else {
        Ok(())
    }
}

/// Reads `key=value`, where the value is text, or `#` and the hex of its DER.
fn attribute(text: &str) -> Result<AttributeTypeAndValue, Error> {
    let (key, value) = text.split_once('=').ok_or(SYNTAX)?;
    let key = match key.trim().to_ascii_uppercase().as_str() {
        "E" | "EMAIL" => "emailAddress",
        "S" => "ST",
        "GN" => "givenName",
        _ => key.trim(),
    };
    if value.trim_start().starts_with('#') {
        return format!("{key}={}", value.trim()).parse().map_err(|_| SYNTAX);
    }
    // The library wants every special character escaped, and hex will do for all.
    let mut escaped = format!("{key}=");
    for byte in unescape(value)? {
        write!(escaped, "\\{byte:02x}").or(Err(SYNTAX))?;
    }
    let mut attribute: AttributeTypeAndValue = escaped.parse().map_err(|_| SYNTAX)?;
    // The library knows the type of string for each other attribute that has its own.
    if attribute.oid == DN_QUALIFIER {
        attribute.value =
            Any::new(Tag::PrintableString, attribute.value.value()).or(Err(SYNTAX))?;
    }
    Ok(attribute)
}

/// A backslash protects the next character, or starts two hex digits. Double quotes around a value protect all
/// of it. Other outer spaces are dropped.
fn unescape(value: &str) -> Result<Vec<u8>, Error> {
    let quoted = value.trim_start().strip_prefix('"');
    let (mut rest, mut bytes, mut protected) =
        (quoted.unwrap_or(value.trim_start()).as_bytes(), Vec::new(), 0);
    // `protected` is the length up to the last byte that is not a bare space.
    let digit =
        |byte: &u8| char::from(*byte).to_digit(16).map_or(0, |digit| digit.to_le_bytes()[0]);
    while let Some((&first, tail)) = rest.split_first() {
        let byte;
        (byte, rest) = match (first, tail) {
            (b'\\', [a, b, tail @ ..]) if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => {
                (16 * digit(a) + digit(b), tail)
            }
            (b'\\', [next, tail @ ..]) => (*next, tail),
            (b'\\', []) => return Err(SYNTAX),
            (b'"', _) if quoted.is_some() => {
                return tail.trim_ascii().is_empty().then_some(bytes).ok_or(SYNTAX);
            }
            _ => (first, tail),
        };
        bytes.push(byte);
        protected = if first == b' ' { protected } else { bytes.len() };
    }
    bytes.truncate(protected);
    quoted.is_none().then_some(bytes).ok_or(SYNTAX)
}

/// Splits at each separator that neither a backslash nor quotes protect.
fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut escaped, mut quoted, mut starts_value) = (false, false, false);
    let is_separator = |character| {
        let was_escaped = escaped;
        escaped = character == '\\' && !was_escaped;
        if character == '"' && !was_escaped {
            quoted = starts_value && !quoted;
        }
        starts_value = (character == '=' && !was_escaped) || (starts_value && character == ' ');
        character == separator && !was_escaped && !quoted
    };
    text.split(is_separator).collect()
}
