//! Distinguished names, as people type them.

use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt::Write;

use der::asn1::{Ia5StringRef, PrintableStringRef, Utf8StringRef};
use der::oid::db::rfc4519::COUNTRY_NAME;
use der::{Tag, Tagged};
use tacita_core::text::escape;
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::name::{Name, RdnSequence, RelativeDistinguishedName};

use crate::Error;

const SYNTAX: Error = Error::InvalidField(
    "write a subject as CN=name,O=company or /O=company/CN=name, with a backslash before a separator in a value",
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
            attributes.push(attribute(text)?);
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
        let attribute = format!("{key}={}", value.trim()).parse().map_err(|_| SYNTAX)?;
        return check(&attribute).map(|()| attribute);
    }
    // The library wants every special character escaped, and hex will do for all.
    let mut escaped = format!("{key}=");
    for byte in unescape(value)? {
        write!(escaped, "\\{byte:02x}").or(Err(SYNTAX))?;
    }
    let attribute = escaped.parse().map_err(|_| SYNTAX)?;
    check(&attribute).map(|()| attribute)
}

/// A backslash protects the next character, or starts two hex digits. Other outer spaces are dropped.
fn unescape(value: &str) -> Result<Vec<u8>, Error> {
    let (mut rest, mut bytes, mut protected) = (value.trim_start().as_bytes(), Vec::new(), 0);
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
            _ => (first, tail),
        };
        bytes.push(byte);
        protected = if first == b' ' { protected } else { bytes.len() };
    }
    bytes.truncate(protected);
    Ok(bytes)
}

/// Splits at each separator that no backslash protects.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut escaped = false;
    let is_separator = |character| {
        let was_escaped = escaped;
        escaped = character == '\\' && !was_escaped;
        character == separator && !was_escaped
    };
    text.split(is_separator).collect()
}
