//! Subject alternative names (RFC 5280, Section 4.2.1.6).

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::net::IpAddr;

use der::asn1::Any;
use der::oid::AssociatedOid;
use der::{Decode, Encode, Tag, TagNumber, Tagged};
use fluent_uri::Uri;
use fluent_uri::component::Host;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::SubjectAltName;

use super::encoding::{extension, malformed};
use crate::Error;

// The tags of the four choices of `GeneralName` that can be shown for what they are.
const EMAIL: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(1) };
const DNS: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(2) };
const URI: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(6) };
const IP: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(7) };

/// An alternative name. It is displayed as OpenSSL writes it, such as `DNS:example.com`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub(super) kind: Kind,
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Dns,
    Ip(IpAddr),
    Email,
    Uri,
}

impl Name {
    /// A host name, which may start with `*.`.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none. Names outside ASCII must be in their `xn--` form.
    pub fn dns(name: &str) -> Result<Self, Error> {
        Self::checked(Kind::Dns, name)
    }

    /// An IP address.
    #[must_use]
    pub fn ip(address: IpAddr) -> Self {
        Self { kind: Kind::Ip(address), value: address.to_string() }
    }

    /// An email address.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none.
    pub fn email(address: &str) -> Result<Self, Error> {
        Self::checked(Kind::Email, address)
    }

    /// An absolute URI.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none.
    pub fn uri(uri: &str) -> Result<Self, Error> {
        Self::checked(Kind::Uri, uri)
    }

    /// `DNS`, `IP`, `email` or `URI`.
    #[must_use]
    pub fn kind(&self) -> &str {
        match self.kind {
            Kind::Dns => "DNS",
            Kind::Ip(_) => "IP",
            Kind::Email => "email",
            Kind::Uri => "URI",
        }
    }

    /// The name, without its kind.
    #[must_use]
    pub fn value(&self) -> &str {
        &self.value
    }

    /// Passes what RFC 5280 allows in a certificate.
    pub(super) fn check(&self) -> Result<(), Error> {
        let text = self.value();
        let is_valid = match self.kind {
            Kind::Ip(_) => true,
            Kind::Dns => text.len() <= 253 && is_host(text.strip_prefix("*.").unwrap_or(text)),
            Kind::Email => text.rsplit_once('@').is_some_and(|(user, host)| {
                let is_atom = |atom: &str| {
                    !atom.is_empty()
                        && !atom
                            .contains(['(', ')', '<', '>', '[', ']', ':', ';', '@', '\\', ',', '"'])
                };
                user.len() <= 64 && user.split('.').all(is_atom) && is_host(host)
            }),
            Kind::Uri => Uri::parse(text).is_ok_and(|uri| match uri.authority() {
                Some(authority) => {
                    !matches!(authority.host_parsed(), Host::RegName { .. })
                        || is_host(authority.host())
                }
                None => !uri.path().is_empty(),
            }),
        };
        is_valid.then_some(()).ok_or(self.kind.rule())
    }

    /// The URL of a revocation list. In LDAP's form it may have no host.
    pub(super) fn address(url: &str) -> Result<Self, Error> {
        if url.starts_with("ldap:///") && Uri::parse(url).is_ok() {
            Self::shown(Kind::Uri, url)
        } else {
            Self::uri(url)
        }
    }

    /// The host of a URI, if it has one by name.
    pub(super) fn uri_host(&self) -> Option<&str> {
        Some(Uri::parse(self.value()).ok()?.authority()?.host()).filter(|host| is_host(host))
    }

    /// Whatever some software would take for a host's name.
    pub(super) fn any_dns(name: &str) -> Result<Self, Error> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.*".contains(&byte);
        name.bytes()
            .all(is_allowed)
            .then(|| Self::shown(Kind::Dns, name))
            .ok_or(Kind::Dns.rule())?
    }

    fn checked(kind: Kind, value: &str) -> Result<Self, Error> {
        Self::shown(kind, value).and_then(|name| name.check().map(|()| name))
    }

    /// No name may have a space or a control character, which could hide a part of it where it is shown.
    fn shown(kind: Kind, value: &str) -> Result<Self, Error> {
        let is_visible = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic());
        is_visible.then(|| Self { kind, value: value.into() }).ok_or(kind.rule())
    }

    pub(super) fn encode(&self) -> der::Result<Any> {
        let (tag, bytes): (_, &[u8]) = match self.kind {
            Kind::Dns => (DNS, self.value.as_bytes()),
            Kind::Email => (EMAIL, self.value.as_bytes()),
            Kind::Uri => (URI, self.value.as_bytes()),
            Kind::Ip(IpAddr::V4(address)) => (IP, &address.octets()),
            Kind::Ip(IpAddr::V6(address)) => (IP, &address.octets()),
        };
        Any::new(tag, bytes)
    }

    /// Refuses any name that could not be shown for what it is, since a CA would sign it unseen.
    fn decode(name: &Any) -> Result<Self, Error> {
        // Each kind refuses the empty text.
        let (bytes, text) = (name.value(), str::from_utf8(name.value()).unwrap_or_default());
        match name.tag() {
            DNS => Self::any_dns(text),
            EMAIL => Self::shown(Kind::Email, text),
            URI => Self::shown(Kind::Uri, text),
            IP => match (bytes.as_array::<4>(), bytes.as_array::<16>()) {
                (Some(&v4), _) => Ok(Self::ip(v4.into())),
                (_, Some(&v6)) => Ok(Self::ip(v6.into())),
                _ => Err(Error::InvalidField("an IP address has 4 or 16 bytes")),
            },
            _ => Err(Error::InvalidField(
                "an alternative name must be a DNS name, IP address, email or URI",
            )),
        }
    }
}

impl Kind {
    fn rule(self) -> Error {
        Error::InvalidField(match self {
            Self::Dns => {
                "a DNS name has ASCII letters, digits and inner hyphens between its dots, and is no IP address"
            }
            Self::Ip(_) => "an IP address has 4 or 16 bytes",
            Self::Email => "an email address is USER@HOST, in ASCII",
            Self::Uri => {
                "a URI is SCHEME:REST or SCHEME://HOST/PATH, with a % code for each character that RFC 3986 lacks"
            }
        })
    }
}

/// The syntax of RFC 1123. A last label of digits would be read as an address.
fn is_host(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_number = |label: &str| label.bytes().all(|byte| byte.is_ascii_digit());
    name.len() <= 253 && name.split('.').all(is_label) && !name.rsplit('.').take(1).any(is_number)
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind(), self.value)
    }
}

/// The extension that holds these names. RFC 5280 makes it critical where there is no subject.
pub(super) fn encode_all(
    names: &[Name],
    subject: &x509_cert::name::Name,
) -> der::Result<Extension> {
    let mut encoded = Vec::new();
    for name in names {
        encoded.push(name.encode()?);
    }
    extension(SubjectAltName::OID, subject.is_empty(), encoded.to_der()?)
}

/// The names in that extension's value.
pub(super) fn decode_all(der: &[u8]) -> Result<Vec<Name>, Error> {
    let mut names = Vec::new();
    for name in &Vec::<Any>::from_der(der).map_err(malformed)? {
        names.push(Name::decode(name)?);
    }
    Ok(names)
}
