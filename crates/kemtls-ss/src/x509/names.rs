//! The names in a certificate, and rules about them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::net::IpAddr;
use core::str::FromStr;

use der::oid::db::rfc4519::{CN, OU};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::{DirectoryString, GeneralName};

use super::{Body, read};
use crate::{Error, Peer, Refusal};

/// A name, or a set of names, for [`Authorities::allowing`](super::Authorities::allowing) and `denying`.
///
/// It may start with the kind of name: `dns:`, `ip:`, `uri:`, `email:`, or the subject's `cn:` or `ou:`. Without that
/// it stands for a common name, and for an alternative name of the kind that it looks like. A `*` at either end stands
/// for any text. Letter case counts only in a URI.
///
/// ```
/// for text in ["sensor-17", "*.fleet.example", "ou:payments", "spiffe://example/jobs/*"] {
///     text.parse::<kemtls_ss::NamePattern>()?;
/// }
/// # Ok::<(), kemtls_ss::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamePattern {
    kinds: [Kind; 2],
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Dns,
    Ip,
    Uri,
    Email,
    CommonName,
    Unit,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    pub(super) allowed: Vec<NamePattern>,
    pub(super) denied: Vec<NamePattern>,
}

impl Kind {
    const ALL: [Self; 6] =
        [Self::Dns, Self::Ip, Self::Uri, Self::Email, Self::CommonName, Self::Unit];

    fn prefix(self) -> &'static str {
        match self {
            Self::Dns => "dns",
            Self::Ip => "ip",
            Self::Uri => "uri",
            Self::Email => "email",
            Self::CommonName => "cn",
            Self::Unit => "ou",
        }
    }

    /// The kind that a text starts with, and the rest. A subject writes `CN=name`, and OpenSSL `DNS:name`.
    fn stated(text: &str) -> Option<(Self, &str)> {
        let (prefix, rest) = text.split_once([':', '='])?;
        let is_named = |kind: &Self| kind.prefix().eq_ignore_ascii_case(prefix.trim());
        Some((Self::ALL.into_iter().find(is_named)?, rest))
    }

    fn of(text: &str) -> Self {
        match text {
            _ if text.contains("://") => Self::Uri,
            _ if text.contains('@') => Self::Email,
            _ if text.parse::<IpAddr>().is_ok() || is_start_of_address(text) => Self::Ip,
            _ => Self::Dns,
        }
    }

    /// One spelling for names that are the same.
    fn normalize(self, text: &str) -> String {
        match (self, text.parse::<IpAddr>()) {
            (Self::Uri, _) => text.into(),
            (Self::Ip, Ok(IpAddr::V6(address))) => {
                address.segments().map(|group| format!("{group:x}")).join(":")
            }
            (Self::Ip, _) if text.contains(':') => {
                let plain = |group: &str| match u16::from_str_radix(group, 16) {
                    Ok(number) => format!("{number:x}"),
                    Err(_) => group.to_lowercase(),
                };
                text.split(':').map(plain).collect::<Vec<_>>().join(":")
            }
            (Self::Dns, _) => text.trim_end_matches('.').to_lowercase(),
            _ => text.to_lowercase(),
        }
    }
}

impl FromStr for NamePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (kinds, text) = match Kind::stated(text) {
            Some((kind, rest)) => ([kind; 2], rest.trim()),
            None => ([Kind::of(text.trim()), Kind::CommonName], text.trim()),
        };
        // A list, a whole subject, a range of addresses or an unknown kind would match nothing, and so deny nobody.
        let marks = match kinds {
            [Kind::Uri, Kind::Uri] => " \t\n",
            [Kind::CommonName | Kind::Unit, _] => "=",
            [Kind::Dns, _] => " \t\n,;=/:",
            _ => " \t\n,;=",
        };
        let is_list = text.contains(|mark| marks.contains(mark))
            || text.split(',').skip(1).any(|next| Kind::stated(next).is_some());
        let is_range = text.split_once('-').is_some_and(|(from, _)| from.parse::<IpAddr>().is_ok());
        let fixed = text.strip_prefix('*').or(text.strip_suffix('*')).unwrap_or(text);
        let is_address = |text: &str| text != fixed || text.parse::<IpAddr>().is_ok();
        if text.is_empty()
            || is_list
            || is_range && kinds != [Kind::CommonName; 2]
            || fixed.contains('*')
            // Nobody can tell how many groups it stands for.
            || kinds[0] == Kind::Ip && text != fixed && text.contains("::")
            || kinds == [Kind::Ip; 2] && !is_address(text)
        {
            return Err(Error::UnknownName(
                "one name, with a * at one end at most, and perhaps dns:, ip:, uri:, email:, cn: or ou: before it; a name with a space needs cn: or ou:",
            ));
        }
        Ok(Self { kinds, text: text.into() })
    }
}

impl NamePattern {
    fn matches(&self, kind: Kind, name: &str) -> bool {
        let (pattern, name) = (kind.normalize(&self.text), kind.normalize(name));
        self.kinds.contains(&kind)
            && match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
                (Some(end), _) => name.ends_with(end),
                (_, Some(start)) => name.starts_with(start),
                _ => name == pattern,
            }
    }
}

impl Rules {
    pub(super) fn judge(
        &self,
        leaf: &Body,
        has_constraints: impl FnOnce() -> bool,
    ) -> Result<(), Refusal> {
        if self.allowed.is_empty() && self.denied.is_empty() {
            return Ok(());
        }
        let has = |patterns: &[NamePattern], names: &[(Kind, String)]| {
            names
                .iter()
                .any(|(kind, name)| patterns.iter().any(|pattern| pattern.matches(*kind, name)))
        };
        // A name that cannot be read may be one that is denied.
        let is_readable = leaf.get_extension::<SubjectAltName>().is_ok()
            && subject_fields(leaf).all(|(_, name)| name.is_some());
        if !self.denied.is_empty() && !is_readable {
            return Err(Refusal::DamagedCertificate);
        }
        let (alternative, subject) = (alternative_names(leaf), subject_names(leaf));
        if has(&self.denied, &alternative) || has(&self.denied, &subject) {
            return Err(Refusal::NameDenied);
        }
        let is_allowed =
            has(&self.allowed, &alternative) || has(&self.allowed, &subject) && !has_constraints();
        (self.allowed.is_empty() || is_allowed).then_some(()).ok_or(Refusal::NameNotAllowed)
    }
}

/// All of these are a peer's text. Escape them before they go to a terminal or a log.
impl Peer {
    /// The subject of its certificate, as RFC 4514 writes it.
    #[must_use]
    pub fn subject(&self) -> Option<String> {
        Some(self.leaf()?.subject().to_string())
    }

    /// The first common name in that subject. No name constraint binds it.
    #[must_use]
    pub fn common_name(&self) -> Option<String> {
        subject_names(&self.leaf()?)
            .into_iter()
            .find(|(kind, _)| *kind == Kind::CommonName)
            .map(|(_, name)| name)
    }

    /// Its certificate's alternative names, each after `dns:`, `ip:`, `uri:` or `email:`.
    #[must_use]
    pub fn alternative_names(&self) -> Vec<String> {
        let names = self.leaf().iter().flat_map(alternative_names).collect::<Vec<_>>();
        names.iter().map(|(kind, name)| format!("{}:{name}", kind.prefix())).collect()
    }

    fn leaf(&self) -> Option<Body> {
        read(self.chain.first()?)
    }
}

/// Such as `10.0.*` or `fd00:*`.
fn is_start_of_address(text: &str) -> bool {
    text.strip_suffix('*').is_some_and(|start| {
        start.contains('.') && start.chars().all(|it| it.is_ascii_digit() || it == '.')
            || start.contains(':') && start.chars().all(|it| it.is_ascii_hexdigit() || it == ':')
    })
}

fn subject_names(body: &Body) -> Vec<(Kind, String)> {
    subject_fields(body).filter_map(|(kind, name)| Some((kind, name?))).collect()
}

/// Each common name and unit, with its text if that can be read.
fn subject_fields(body: &Body) -> impl Iterator<Item = (Kind, Option<String>)> {
    body.subject().iter().filter_map(|attribute| {
        let kinds = [(CN, Kind::CommonName), (OU, Kind::Unit)];
        let (_, kind) = kinds.into_iter().find(|(oid, _)| *oid == attribute.oid)?;
        Some((kind, DirectoryString::try_from(&attribute.value).ok().map(String::from)))
    })
}

fn alternative_names(body: &Body) -> Vec<(Kind, String)> {
    let names = body
        .get_extension::<SubjectAltName>()
        .ok()
        .flatten()
        .into_iter()
        .flat_map(|(_, names)| names.0);
    let text = |name| match name {
        GeneralName::DnsName(name) => Some((Kind::Dns, name.to_string())),
        GeneralName::UniformResourceIdentifier(name) => Some((Kind::Uri, name.to_string())),
        GeneralName::Rfc822Name(name) => Some((Kind::Email, name.to_string())),
        GeneralName::IpAddress(bytes) => {
            let short = bytes.as_bytes().as_array::<4>().copied().map(IpAddr::from);
            Some((
                Kind::Ip,
                short.or(bytes.as_bytes().as_array::<16>().copied().map(IpAddr::from))?.to_string(),
            ))
        }
        _ => None,
    };
    names.filter_map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_only_its_own_kinds_in_any_spelling() {
        for (pattern, kind, name, expected) in [
            ("A.example.", Kind::Dns, "a.EXAMPLE", true),
            ("a.example", Kind::CommonName, "a.example", true),
            ("DNS:a.example", Kind::CommonName, "a.example", false),
            ("CN = Ann Lee", Kind::CommonName, "ann lee", true),
            ("*.example", Kind::Dns, "a.b.example", true),
            ("*.example", Kind::Dns, "badexample", false),
            ("*.example", Kind::Email, "a@b.example", false),
            ("ops", Kind::Unit, "ops", false),
            ("0:0::1", Kind::Ip, "::1", true),
            ("10.0.0.*", Kind::Ip, "10.0.0.7", true),
            ("10.0.0.*", Kind::Dns, "10.0.0.evil.example", false),
            ("FD00:*", Kind::Ip, "fd00::1", true),
            ("2001:0db8:*", Kind::Ip, "2001:db8::1", true),
            ("2001:db8:0:*", Kind::Ip, "2001:db8::1", true),
            ("2001:db8:0:*", Kind::Ip, "2001:db8:1::", false),
            ("ip:10.0.0.7", Kind::Ip, "10.0.0.7", true),
            ("cafe*", Kind::Dns, "cafe1.example", true),
            ("cafe.*", Kind::Dns, "cafe.example", true),
            ("cn:Lee, Ann", Kind::CommonName, "lee, ann", true),
            ("spiffe://a/jobs/*", Kind::Uri, "spiffe://a/jobs/1", true),
            ("spiffe://a/jobs/*", Kind::Uri, "spiffe://a/Jobs/1", false),
        ] {
            assert_eq!(
                pattern.parse::<NamePattern>().unwrap().matches(kind, name),
                expected,
                "{pattern} {name}"
            );
        }
        let lists = [
            "a,b",
            "dns:a,dns:b",
            "ou:a, ou:b",
            "uri:a,uri:b",
            "CN=a,O=b",
            "ip:10.0.0.0/8",
            "10.0.0.0/8",
        ];
        for bad in
            ["", "dns:", "fd00::*", "a b", "a;b", "10.0.0.1-10.0.0.9", "a*b", "*a*", "O=b", "o:b"]
                .into_iter()
                .chain(lists)
        {
            assert!(bad.parse::<NamePattern>().is_err(), "{bad}");
        }
    }
}
