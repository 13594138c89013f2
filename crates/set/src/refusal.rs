//! Why a query server would not answer.

use alloc::string::String;

/// A client keeps so many characters of a server's own words.
const MAX_TEXT_LEN: usize = 200;

/// Why a query server would not answer.
///
/// Any text in it is the server's own. Escape it before it reaches a terminal or a log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It answers only those who show a token.
    #[error("it needs a token")]
    NoToken,
    /// It does not know the token.
    #[error("it does not know this token")]
    UnknownToken,
    /// The query has more items than the quota has left. The text says when it fills up.
    #[error("{0}")]
    OverQuota(String),
    /// The client's token or address has all the sessions that it may have at once.
    #[error("this token or address has too many requests open")]
    TooManyRequests,
    /// Other clients have all of its sessions.
    #[error("it is too busy")]
    Overloaded,
    /// It cannot count the answers, since its store is down or its disk has failed.
    #[error("it cannot reach the store of its counts")]
    StoreDown,
    /// It does not run the protocol that was asked for.
    #[error("it does not run this protocol")]
    Protocol,
    /// One session had too many items.
    #[error("the batch is too large")]
    BatchTooLarge,
    /// It lacks the set's key: it has not got the new one yet, or has dropped the old one.
    #[error("it does not hold the key of this set")]
    UnknownKey,
    /// It does not retrieve rows of this table: it was not given the set, or has another version.
    #[error("it does not hold this table of the set")]
    UnknownTable,
    /// The set's key has given all the answers that it safely can.
    #[error("the key of this set has given all of its answers, and its publisher must rotate it")]
    WornKey,
    /// It cannot read the request.
    #[error("the request is malformed")]
    BadRequest,
    /// Any other reason.
    #[error("{0}")]
    Other(String),
}

impl Refusal {
    /// Reads a server's response: the value of its header `Tacita-Refusal`, and its body.
    #[must_use]
    pub fn from_response(code: &str, body: &[u8]) -> Self {
        let text: String =
            String::from_utf8_lossy(body).trim().chars().take(MAX_TEXT_LEN).collect();
        let known = [
            Self::NoToken,
            Self::UnknownToken,
            Self::OverQuota(text.clone()),
            Self::TooManyRequests,
            Self::Overloaded,
            Self::StoreDown,
            Self::Protocol,
            Self::BatchTooLarge,
            Self::UnknownKey,
            Self::UnknownTable,
            Self::WornKey,
            Self::BadRequest,
        ];
        known.into_iter().find(|refusal| refusal.code() == code).unwrap_or(Self::Other(text))
    }

    /// A word for programs, such as `over_quota`, which never changes.
    #[must_use]
    pub fn code(&self) -> &'static str {
        self.on_the_wire().0
    }

    /// The HTTP status that comes with it.
    #[must_use]
    pub fn status(&self) -> u16 {
        self.on_the_wire().1
    }

    /// Whether the same request may well succeed in a moment, or at another replica.
    #[must_use]
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::TooManyRequests | Self::Overloaded | Self::StoreDown)
    }

    fn on_the_wire(&self) -> (&'static str, u16) {
        match self {
            Self::NoToken => ("no_token", 401),
            Self::UnknownToken => ("unknown_token", 401),
            Self::OverQuota(_) => ("over_quota", 429),
            Self::TooManyRequests => ("too_many_requests", 429),
            Self::Overloaded => ("overloaded", 503),
            Self::StoreDown => ("store_down", 503),
            Self::Protocol => ("unsupported_protocol", 422),
            Self::BatchTooLarge => ("batch_too_large", 413),
            Self::UnknownKey => ("unknown_key", 409),
            Self::UnknownTable => ("unknown_table", 404),
            Self::WornKey => ("worn_key", 503),
            Self::BadRequest => ("bad_request", 400),
            Self::Other(_) => ("refused", 403),
        }
    }
}
