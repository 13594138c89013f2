//! Subject alternative names (RFC 5280, Section 4.2.1.6).

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::net::IpAddr;

use der::asn1::Any;
use der::oid::AssociatedOid;
use der::{Decode, Encode, Tag, TagNumber, Tagged};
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
    kind: Kind,
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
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
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        let is_host = name.len() <= 253
            && name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label)
            && name.parse::<IpAddr>().is_err();
        Self::text(Kind::Dns, name, is_host).ok_or(Error::InvalidField(
            "a DNS name has ASCII letters, digits and hyphens between its dots, and is no IP address",
        ))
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
        let is_address = address
            .split_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && Self::dns(host).is_ok());
        Self::text(Kind::Email, address, is_address)
            .ok_or(Error::InvalidField("an email address is USER@HOST, in ASCII"))
    }

    /// An absolute URI.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none.
    pub fn uri(uri: &str) -> Result<Self, Error> {
        let is_uri = uri
            .split_once(':')
            .is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty());
        Self::text(Kind::Uri, uri, is_uri)
            .ok_or(Error::InvalidField("a URI is SCHEME:REST, in ASCII"))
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

    /// No name may have a space or a control character, which could hide a part of it where it is shown.
    fn text(kind: Kind, value: &str, is_valid: bool) -> Option<Self> {
        (is_valid && value.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self { kind, value: value.into() })
    }

    fn encode(&self) -> der::Result<Any> {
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
            DNS => Self::dns(text),
            EMAIL => Self::email(text),
            URI => Self::uri(text),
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
