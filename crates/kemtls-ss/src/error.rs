//! What can go wrong, and the alerts that tell a peer.

use core::fmt;

use crate::DecodeError;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message or a stored record is truncated or too long.
    #[error("the data is malformed: {0}")]
    Malformed(DecodeError),
    /// The peer broke the protocol, or holds another key than expected. It was sent this alert.
    #[error("{1}")]
    Protocol(Alert, &'static str),
    /// The peer's key or certificate is not trusted.
    #[error("the peer is refused: {0}")]
    Refused(Refusal),
    /// The peer ended the connection with this alert.
    #[error("the peer sent the alert {0}")]
    PeerAlert(Alert),
    /// The input ended without `close_notify`, so data may be missing.
    #[error("the connection was cut off")]
    Truncated,

    /// A key or a certificate of our own cannot be used.
    #[error("{0}")]
    InvalidKey(KeyError),
    /// A key in a file of them cannot be used. The first has the number 1.
    #[error("key {0}: {1}")]
    InvalidListedKey(usize, KeyError),
    /// The caller asked for something that cannot be done, or not now. Nothing has changed.
    #[error("{0}")]
    Misuse(&'static str),
    /// A text names no KEM, or is no pattern for a name.
    #[error("it must be {0}")]
    UnknownName(&'static str),
}

/// Why a peer is not trusted. The peer is not told which it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A server showed neither a key nor a certificate.
    #[error("it shows no key")]
    NoKey,
    /// What it showed holds no key of a [`Kem`](crate::Kem).
    #[error("it shows no valid ML-KEM or X-Wing key")]
    InvalidKey,
    /// Its key is of a KEM that the configuration rules out.
    #[error("its KEM is not accepted")]
    KemNotAccepted,
    /// Its key is not in the [`AllowList`](crate::AllowList).
    #[error("its key is not on the list")]
    Unlisted,

    /// It showed a raw key or a key's id, where a certificate is needed.
    #[error("it shows no certificate")]
    NoCertificate,
    /// Its certificate cannot be parsed.
    #[error("its certificate is damaged")]
    DamagedCertificate,
    /// Its own certificate has expired, or a CA's has.
    #[error("a certificate has expired")]
    Expired,
    /// Its own certificate is not valid yet, or a CA's is not.
    #[error("a certificate is not valid yet")]
    NotValidYet,
    /// A server's certificate is for other names.
    #[error("its certificate does not have this among its alternative names")]
    WrongName,
    /// No valid signatures lead from its certificate to a trusted root.
    #[error("its certificate is not from a trusted CA")]
    UnknownIssuer,
    /// A signature in its chain is of a kind that this build does not check.
    #[error("its chain is signed with an algorithm that is not supported")]
    UnsupportedSignature,
    /// An issuer is no CA, or went beyond its path length or its usage.
    #[error("a CA in its chain was not allowed to issue it")]
    IssuerNotAllowed,
    /// A CA in its chain may not certify one of its names.
    #[error("its certificate has a name that its CA's name constraints rule out")]
    OutsideConstraints,
    /// One of its names is denied.
    #[error("its certificate has a name that is denied")]
    NameDenied,
    /// Only some names are allowed, and it has none of them.
    #[error("its certificate has no name that is allowed")]
    NameNotAllowed,
    /// Its certificate has a key usage that rules out encapsulation.
    #[error("its certificate's key usage lacks keyEncipherment")]
    WrongKeyUsage,
    /// A server's certificate is only for clients, or the reverse.
    #[error("its certificate's extended key usage is not for this end of a connection")]
    WrongPurpose,
    /// Its own certificate has a critical extension that is not known, or a CA's has.
    #[error("a certificate has a critical extension that is not known")]
    UnknownExtension,
    /// A CA constrains subjects, or a kind of name in the chain other than DNS names and IP addresses.
    #[error(
        "a CA has a kind of name constraint that cannot be checked: only those on DNS names and IP addresses can"
    )]
    UncheckedConstraint,
    /// Its own certificate is on a revocation list, or a CA's is.
    #[error("a certificate has been revoked")]
    Revoked,
    /// There are revocation lists, but none of its CA's that would name it.
    #[error("there is no revocation list for its certificate")]
    NoList,
    /// A CA's list is past its next update.
    #[error("its CA's revocation list has expired")]
    ExpiredList,
    /// A list has a CA's name, but that CA did not sign it or may not.
    #[error("its CA's revocation list does not verify, or that CA's key usage lacks cRLSign")]
    UnverifiableList,
    /// Any other fault of its chain, such as a CA's certificate as its own.
    #[error("its certificate is not valid for this use")]
    UnsuitableCertificate,

    /// The reason of a [`Verify`](crate::Verify) of your own.
    #[error("{0}")]
    Other(&'static str),
}

/// Why a key or a certificate of our own, or its file, cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// A block is cut short, or is not Base64.
    #[error("a PEM block is damaged")]
    DamagedPem,
    /// The file has no `PRIVATE KEY` block.
    #[error("it holds no private key: is it the right file?")]
    NoPrivateKey,
    /// The file has no `PUBLIC KEY` block.
    #[error("it has no \"BEGIN PUBLIC KEY\": is it the right file?")]
    NoPublicKey,
    /// The file has no `CERTIFICATE` block.
    #[error("it has no \"BEGIN CERTIFICATE\": is it the right file?")]
    NoCertificate,
    /// The file has several public keys, where one is wanted.
    #[error("it holds more than one key")]
    SeveralKeys,
    /// The private key must be decrypted first.
    #[error("it is encrypted, and needs a passphrase")]
    Encrypted,

    /// The key is of no [`Kem`](crate::Kem).
    #[error("it is not an ML-KEM or X-Wing key")]
    OtherAlgorithm,
    /// The key's DER cannot be parsed.
    #[error("the key is damaged")]
    Damaged,
    /// A public key has the wrong length, or fails the modulus check of FIPS 203.
    #[error("the public key is invalid")]
    InvalidPublicKey,
    /// A seed does not have [`Kem::seed_len`](crate::Kem::seed_len) bytes.
    #[error("the seed has the wrong length")]
    SeedLength,
    /// A private key disagrees with its own seed, its public key or its stated KEM.
    #[error("the parts of the key do not belong together")]
    Inconsistent,
    /// A semi-static key does not go with the server's long-term key.
    #[error("the semi-static key is not of the long-term key's KEM")]
    SemiStaticKem,
    /// A key that is kept elsewhere, such as in hardware, did not answer.
    #[error("the private key cannot be reached")]
    Unreachable,

    /// The certificate's DER cannot be parsed.
    #[error("the certificate is damaged")]
    DamagedCertificate,
    /// The first certificate of a chain is not the identity's own.
    #[error("the certificate is for another key")]
    CertificateForOtherKey,
    /// No peer would take a chain of this size.
    #[error("a chain has at most four certificates and 32 KiB")]
    ChainTooLong,
    /// A root may not issue certificates, or cannot be parsed.
    #[error("it is not a CA's certificate")]
    NotAnAuthority,
    /// Each of them must be compared with each.
    #[error("at most 4096 CAs can be trusted")]
    TooManyAuthorities,
    /// A revocation list's DER cannot be parsed.
    #[error("it is no revocation list, or a damaged one")]
    DamagedList,
    /// A certificate that a list does not name might yet be revoked.
    #[error(
        "the revocation list is a delta, is indirect, has only some reasons, or has an unknown critical extension"
    )]
    PartialList,
}

/// A TLS alert, by its number in RFC 8446.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Alert(pub u8);

macro_rules! alerts {
    ($($constant:ident = $number:literal $name:literal,)*) => {
        impl Alert {
            $(
                #[doc = concat!("`", $name, "`.")]
                pub const $constant: Self = Self($number);
            )*
        }

        impl fmt::Display for Alert {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    $($number => f.write_str($name),)*
                    other => write!(f, "{other}"),
                }
            }
        }
    };
}

alerts! {
    CLOSE_NOTIFY = 0 "close_notify",
    UNEXPECTED_MESSAGE = 10 "unexpected_message",
    BAD_RECORD_MAC = 20 "bad_record_mac",
    RECORD_OVERFLOW = 22 "record_overflow",
    HANDSHAKE_FAILURE = 40 "handshake_failure",
    BAD_CERTIFICATE = 42 "bad_certificate",
    ILLEGAL_PARAMETER = 47 "illegal_parameter",
    DECODE_ERROR = 50 "decode_error",
    DECRYPT_ERROR = 51 "decrypt_error",
    PROTOCOL_VERSION = 70 "protocol_version",
    INTERNAL_ERROR = 80 "internal_error",
    USER_CANCELED = 90 "user_canceled",
    MISSING_EXTENSION = 109 "missing_extension",
    UNSUPPORTED_EXTENSION = 110 "unsupported_extension",
    CERTIFICATE_REQUIRED = 116 "certificate_required",
    NO_APPLICATION_PROTOCOL = 120 "no_application_protocol",
}

impl Alert {
    pub(crate) const fn because(self, reason: &'static str) -> Error {
        Error::Protocol(self, reason)
    }

    /// Fails with this alert unless the condition holds.
    pub(crate) fn unless(self, condition: bool, reason: &'static str) -> Result<(), Error> {
        if condition { Ok(()) } else { Err(self.because(reason)) }
    }
}

impl Error {
    pub(crate) const OUT_OF_ORDER: Self =
        Alert::UNEXPECTED_MESSAGE.because("a message is out of order");

    /// What to tell the peer, if it can still be told.
    pub(crate) fn alert(self) -> Option<Alert> {
        match self {
            Self::Malformed(_) => Some(Alert::DECODE_ERROR),
            Self::Protocol(alert, _) => Some(alert),
            Self::Refused(_) => Some(Alert::BAD_CERTIFICATE),
            Self::InvalidKey(_)
            | Self::InvalidListedKey(..)
            | Self::Misuse(_)
            | Self::UnknownName(_) => Some(Alert::INTERNAL_ERROR),
            Self::PeerAlert(_) | Self::Truncated => None,
        }
    }
}

impl fmt::Debug for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::Malformed(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<KeyError> for Error {
    fn from(error: KeyError) -> Self {
        Self::InvalidKey(error)
    }
}
