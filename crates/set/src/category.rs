//! Failures in a few groups, for a language whose errors are classes.

use crate::error::ErrorKind;
use crate::refusal::Refusal;

/// What a caller can do about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// A server could not be reached, or did not deliver. Try later.
    Unreachable,
    /// The quota is spent. Wait [until it fills up](crate::Error::retry_after).
    OverQuota,
    /// The server would not answer, for another reason.
    Refused,
    /// The server's answers failed their check.
    ServerCheated,
    /// The set is not one to trust: it is unsigned, expired, rolled back, damaged, or another set.
    BadSet,
    /// The caller's texts, keys or settings will not do.
    BadInput,
    /// This machine's files or cache, or anything else.
    Other,
}

impl Category {
    /// The name of its exception, in the packages for Python and JavaScript.
    #[must_use]
    pub fn class_name(self) -> &'static str {
        match self {
            Self::Unreachable => "Unreachable",
            Self::OverQuota => "OverQuota",
            Self::Refused => "Refused",
            Self::ServerCheated => "ServerCheated",
            Self::BadSet => "BadSet",
            Self::BadInput => "BadInput",
            Self::Other => "TacitaError",
        }
    }
}

impl ErrorKind {
    /// Its group. [`code`](Self::code) says more.
    #[must_use]
    pub fn category(&self) -> Category {
        match self {
            Self::Refused(Refusal::OverQuota(_)) => Category::OverQuota,
            Self::Refused(_) => Category::Refused,
            _ => match self.code() {
                "unreachable" | "not_a_server" | "connection" | "proxy" | "tls" | "fetch"
                | "no_retrieval" => Category::Unreachable,
                "server_cheated" => Category::ServerCheated,
                "not_signed" | "expired" | "other_set" | "rollback" | "fork" | "too_far_behind"
                | "damaged_set" => Category::BadSet,
                "bad_items" | "over_capacity" | "wrong_key" | "malformed" | "usage" => {
                    Category::BadInput
                }
                _ => Category::Other,
            },
        }
    }
}
