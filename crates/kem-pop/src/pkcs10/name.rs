//! Subject alternative names.

use alloc::string::{String, ToString};
use core::fmt;
use core::net::IpAddr;

use der::asn1::Ia5String;
use x509_cert::ext::pkix::name::GeneralName;

use crate::Error;

/// An alternative name. It is displayed as OpenSSL writes it, such as `DNS:example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub(super) encoded: GeneralName,
    kind: &'static str,
    value: String,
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
        let is_host =
            name.len() <= 253 && name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label);
        let problem = "a DNS name has ASCII letters, digits and hyphens between its dots, and is no IP address";
        Self::text(
            "DNS",
            name,
            is_host && name.parse::<IpAddr>().is_err(),
            GeneralName::DnsName,
            problem,
        )
    }

    /// An IP address.
    #[must_use]
    pub fn ip(address: IpAddr) -> Self {
        Self { encoded: address.into(), kind: "IP", value: address.to_string() }
    }

    /// An email address.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none.
    pub fn email(address: &str) -> Result<Self, Error> {
        let is_address = address
            .split_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && Self::dns(host).is_ok());
        Self::text(
            "email",
            address,
            is_address,
            GeneralName::Rfc822Name,
            "an email address is USER@HOST, in ASCII",
        )
    }

    /// An absolute URI.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none.
    pub fn uri(uri: &str) -> Result<Self, Error> {
        let is_uri = uri
            .split_once(':')
            .is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty());
        Self::text(
            "URI",
            uri,
            is_uri,
            GeneralName::UniformResourceIdentifier,
            "a URI is SCHEME:REST, in ASCII",
        )
    }

    /// `DNS`, `IP`, `email` or `URI`.
    #[must_use]
    pub fn kind(&self) -> &str {
        self.kind
    }

    /// The name, without its kind.
    #[must_use]
    pub fn value(&self) -> &str {
        &self.value
    }

    /// Refuses any name that could not be shown for what it is, since a CA would sign it unseen.
    pub(super) fn decode(name: &GeneralName) -> Result<Self, Error> {
        match name {
            GeneralName::DnsName(name) => Self::dns(name.as_str()),
            GeneralName::Rfc822Name(address) => Self::email(address.as_str()),
            GeneralName::UniformResourceIdentifier(uri) => Self::uri(uri.as_str()),
            GeneralName::IpAddress(bytes) => {
                (bytes.as_bytes().as_array::<4>().map(|&v4| IpAddr::from(v4)))
                    .or_else(|| bytes.as_bytes().as_array::<16>().map(|&v6| v6.into()))
                    .map(Self::ip)
                    .ok_or(Error::InvalidField("an IP address has 4 or 16 bytes"))
            }
            _ => Err(Error::InvalidField(
                "an alternative name must be a DNS name, IP address, email or URI",
            )),
        }
    }

    fn text(
        kind: &'static str,
        value: &str,
        is_valid: bool,
        wrap: fn(Ia5String) -> GeneralName,
        problem: &'static str,
    ) -> Result<Self, Error> {
        let text = Ia5String::new(value)
            .ok()
            .filter(|_| is_valid && value.bytes().all(|b| b.is_ascii_graphic()));
        Ok(Self {
            encoded: wrap(text.ok_or(Error::InvalidField(problem))?),
            kind,
            value: value.into(),
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.value)
    }
}
