//! What RFC 5280 demands of a certificate's subject and names, beyond their being readable.
//!
//! A request that breaks these still verifies, since its proof holds. None is made here, and none is certified.

use alloc::vec::Vec;

use der::oid::ObjectIdentifier;
use der::{Tag, Tagged};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::name::Name as Subject;

use super::Name;
use crate::Error;

const TEXT: &[Tag] = &[Tag::Utf8String, Tag::PrintableString];
const EMAIL: ObjectIdentifier = oid("1.2.840.113549.1.9.1");

/// From Appendix A.1: an attribute's types of string, its most characters, and the rule in words.
const RULES: [(ObjectIdentifier, &[Tag], usize, &str); 12] = [
    (oid("2.5.4.3"), TEXT, 64, "a common name is UTF-8 of at most 64 characters"),
    (
        oid("2.5.4.5"),
        &[Tag::PrintableString],
        64,
        "a serialNumber is a PrintableString of at most 64 characters",
    ),
    (oid("2.5.4.6"), &[Tag::PrintableString], 2, "a country is a PrintableString of two letters"),
    (oid("2.5.4.7"), TEXT, 128, "a locality is UTF-8 of at most 128 characters"),
    (oid("2.5.4.8"), TEXT, 128, "a state is UTF-8 of at most 128 characters"),
    (oid("2.5.4.10"), TEXT, 64, "an organization is UTF-8 of at most 64 characters"),
    (oid("2.5.4.11"), TEXT, 64, "an organizational unit is UTF-8 of at most 64 characters"),
    (oid("2.5.4.12"), TEXT, 64, "a title is UTF-8 of at most 64 characters"),
    (oid("2.5.4.46"), &[Tag::PrintableString], usize::MAX, "a dnQualifier is a PrintableString"),
    (oid("2.5.4.65"), TEXT, 128, "a pseudonym is UTF-8 of at most 128 characters"),
    (
        oid("0.9.2342.19200300.100.1.25"),
        &[Tag::Ia5String],
        63,
        "a domain component is an IA5String of at most 63 characters",
    ),
    (EMAIL, &[Tag::Ia5String], 255, "an emailAddress is an IA5String of at most 255 characters"),
];

/// The names that a certificate gets: these, and any email address in the subject, as Section 4.1.2.6 demands.
pub(super) fn names(subject: &Subject, names: &[Name]) -> Result<Vec<Name>, Error> {
    names.iter().try_for_each(Name::check)?;
    let mut names = names.to_vec();
    for attribute in subject.iter() {
        check(attribute)?;
        if attribute.oid == EMAIL {
            let address = Name::email(text(attribute))?;
            names.extend((!names.contains(&address)).then_some(address));
        }
    }
    Ok(names)
}

pub(super) fn check(attribute: &AttributeTypeAndValue) -> Result<(), Error> {
    let (tag, text) = (attribute.value.tag(), text(attribute));
    let is_x520 = attribute.oid.starts_with(const { oid("2.5.4") });
    let (tags, most, rule) = match RULES.iter().find(|(oid, ..)| *oid == attribute.oid) {
        Some(&(_, tags, most, rule)) => (tags, most, rule),
        None if is_x520 => (TEXT, usize::MAX, "this attribute of a subject is no IA5String"),
        None => return Ok(()),
    };
    let is_country = attribute.oid == const { oid("2.5.4.6") };
    let is_right = tags.contains(&tag)
        && text.chars().count() <= most
        && (!is_country || text.bytes().all(|byte| byte.is_ascii_alphabetic()));
    is_right.then_some(()).ok_or(Error::InvalidField(rule))
}

fn text(attribute: &AttributeTypeAndValue) -> &str {
    str::from_utf8(attribute.value.value()).unwrap_or_default()
}

const fn oid(dotted: &str) -> ObjectIdentifier {
    ObjectIdentifier::new_unwrap(dotted)
}
