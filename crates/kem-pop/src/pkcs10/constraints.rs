//! A CA's name constraints (RFC 5280, Section 4.2.1.10).

use alloc::string::String;
use alloc::vec::Vec;
use core::net::IpAddr;

use der::oid::db::rfc4519::COMMON_NAME;
use der::{Tag, Tagged};
use x509_cert::ext::pkix::NameConstraints;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::{Name as Subject, RelativeDistinguishedName};

use super::Name;
use super::name::Kind;
use crate::Error;

pub(super) const UNCHECKABLE: Error =
    Error::InvalidIssuer("a name constraint is of a form that cannot be checked");

/// Where verifiers could disagree, a name is permitted only if all say so, and excluded if any does.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Narrow,
    Wide,
}

pub(super) fn check(
    limits: &NameConstraints,
    subject: &Subject,
    names: &[Name],
) -> Result<(), Error> {
    let [permitted, excluded] = [&limits.permitted_subtrees, &limits.excluded_subtrees]
        .map(|list| list.as_deref().unwrap_or_default());
    let is_plain = |tree: &GeneralSubtree| {
        let is_text = |name: &Subject| {
            name.iter().all(|it| {
                matches!(it.value.tag(), Tag::Utf8String | Tag::PrintableString | Tag::Ia5String)
            })
        };
        tree.minimum == 0
            && tree.maximum.is_none()
            && !matches!(&tree.base, GeneralName::DirectoryName(base) if !is_text(base))
    };
    if !permitted.iter().chain(excluded).all(is_plain) {
        return Err(UNCHECKABLE);
    }
    // `within` is `None` for a constraint on another kind of name.
    let judge = |within: &dyn Fn(&GeneralName, Reading) -> Option<bool>, refusal| {
        let is_permitted =
            permitted.iter().filter_map(|tree| within(&tree.base, Reading::Narrow)).max();
        let is_excluded =
            excluded.iter().any(|tree| within(&tree.base, Reading::Wide) == Some(true));
        if is_permitted == Some(false) || is_excluded {
            Err(Error::NotPermitted(refusal))
        } else {
            Ok(())
        }
    };
    for name in names {
        let kind = match name.kind {
            Kind::Dns => "a DNS name",
            Kind::Ip(_) => "an IP address",
            Kind::Email => "an email address",
            Kind::Uri => "a URI",
        };
        judge(&|base, reading| name_within(name, base, reading), kind)?;
    }
    // With no DNS name, OpenSSL and older clients take a common name that looks like one.
    if !names.iter().any(|name| name.kind == Kind::Dns) {
        let texts = subject
            .iter()
            .filter(|it| it.oid == COMMON_NAME)
            .flat_map(|it| str::from_utf8(it.value.value()));
        for host in texts.filter(|text| text.contains('.')).flat_map(Name::any_dns) {
            judge(&|base, reading| name_within(&host, base, reading), "the common name")?;
        }
    }
    let subject_within = |base: &GeneralName, reading| match base {
        GeneralName::DirectoryName(base) if !subject.is_empty() => {
            Some(folded(subject, reading).starts_with(&folded(base, reading)))
        }
        _ => None,
    };
    judge(&subject_within, "the subject")
}

/// Whether any verifier could take two subjects for the same.
pub(super) fn are_alike(a: &Subject, b: &Subject) -> bool {
    folded(a, Reading::Wide) == folded(b, Reading::Wide)
}

fn name_within(name: &Name, base: &GeneralName, reading: Reading) -> Option<bool> {
    let text = name.value();
    Some(match (name.kind, base) {
        (Kind::Dns, GeneralName::DnsName(base)) => {
            let base = base.as_str();
            let is_its_wildcard = text
                .strip_prefix("*.")
                .zip(base.split_once('.'))
                .is_some_and(|(own, (_, parent))| own.eq_ignore_ascii_case(parent));
            base.is_empty()
                || is_host(text, base)
                || is_host(text, &[".", base].concat())
                || (reading == Reading::Wide && is_its_wildcard)
        }
        (Kind::Email, GeneralName::Rfc822Name(base)) => {
            let (user, host) = text.rsplit_once('@')?;
            match base.as_str().rsplit_once('@') {
                Some((only, base)) => {
                    host.eq_ignore_ascii_case(base)
                        && (user == only
                            || (reading == Reading::Wide && user.eq_ignore_ascii_case(only)))
                }
                None => is_host(host, base.as_str()),
            }
        }
        // A URI with no host's name is refused by any such constraint.
        (Kind::Uri, GeneralName::UniformResourceIdentifier(base)) => {
            name.uri_host().map_or(reading == Reading::Wide, |host| is_host(host, base.as_str()))
        }
        (Kind::Ip(address), GeneralName::IpAddress(base)) => {
            let octets: &[u8] = match address {
                IpAddr::V4(address) => &address.octets(),
                IpAddr::V6(address) => &address.octets(),
            };
            let (network, mask) = base.as_bytes().split_at(base.as_bytes().len() / 2);
            mask.len() == octets.len()
                && octets
                    .iter()
                    .zip(network)
                    .zip(mask)
                    .all(|((own, network), mask)| (own ^ network) & mask == 0)
        }
        _ => return None,
    })
}

/// A base is one host, or with a dot before it all that are below that.
fn is_host(host: &str, base: &str) -> bool {
    let (host, base) = (host.to_ascii_lowercase(), base.to_ascii_lowercase());
    if base.starts_with('.') { host.ends_with(&base) } else { host == base }
}

/// Each part's attributes, without regard to case, spacing or the type of string.
fn folded(subject: &Subject, reading: Reading) -> Vec<Vec<(der::oid::ObjectIdentifier, String)>> {
    let fold = |part: &RelativeDistinguishedName| {
        let attributes = part.iter().map(|attribute| {
            let text = String::from_utf8_lossy(attribute.value.value());
            let text = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
            (
                attribute.oid,
                if reading == Reading::Wide {
                    text.to_lowercase()
                } else {
                    text.to_ascii_lowercase()
                },
            )
        });
        let mut attributes: Vec<_> = attributes.collect();
        attributes.sort_unstable();
        attributes
    };
    subject.iter_rdn().map(fold).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_cannot_be_checked_and_an_empty_subject_need_not_be() {
        let verdict = |minimum, maximum| {
            let base = GeneralName::DirectoryName("O=Example".parse().unwrap());
            let permitted_subtrees = Some([GeneralSubtree { base, minimum, maximum }].into());
            let limits = NameConstraints { permitted_subtrees, excluded_subtrees: None };
            check(&limits, &Subject::default(), &[])
        };
        assert_eq!(verdict(0, None), Ok(()));
        assert_eq!([verdict(1, None), verdict(0, Some(1))], [Err(UNCHECKABLE); 2]);
    }
}
