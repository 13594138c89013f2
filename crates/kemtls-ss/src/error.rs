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
    Refused(&'static str),
    /// The peer ended the connection with this alert.
    #[error("the peer sent the alert {0}")]
    PeerAlert(Alert),
    /// The input ended without `close_notify`, so data may be missing.
    #[error("the connection was cut off")]
    Truncated,

    /// A key or a certificate of our own cannot be used.
    #[error("{0}")]
    InvalidKey(&'static str),
    /// The caller asked for something that cannot be done, or not now. Nothing has changed.
    #[error("{0}")]
    Misuse(&'static str),
    /// A text names no KEM.
    #[error("it must be {0}")]
    UnknownName(&'static str),
}

/// A TLS alert, by its number in RFC 8446.
#[derive(Clone, Copy, PartialEq, Eq)]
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
            Self::InvalidKey(_) | Self::Misuse(_) | Self::UnknownName(_) => {
                Some(Alert::INTERNAL_ERROR)
            }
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
