//! What can go wrong.

use tacita_core::codec::DecodeError;

use crate::KeyringError;

/// Why a step failed. "No key matched" is a result, and never an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message is truncated, oversized or of the wrong kind.
    #[error("the message is malformed: {0}")]
    Malformed(DecodeError),
    /// The server cheated: its first message holds a point that is not valid.
    #[error("the server sent an invalid point")]
    InvalidPoint,
    /// The server cheated: its challenge is out of order or repeats an entry.
    #[error("the server's table is not sorted, or repeats an entry")]
    UnsortedTable,
    /// The caller has too many keys, or asked for too much padding.
    #[error("there are {count} keys, where the limit is {limit}")]
    TooManyKeys {
        /// The number of keys.
        count: usize,
        /// The most that are allowed.
        limit: usize,
    },
    /// The client's keyring failed.
    #[error("the keys could not be used: {0}")]
    Keyring(KeyringError),
    /// The key encapsulation failed for another reason.
    #[error(transparent)]
    Kem(mkem::Error),
    /// The set intersection failed for another reason.
    #[error(transparent)]
    Psi(psi_plus::Error),
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::Malformed(error)
    }
}

impl From<mkem::Error> for Error {
    fn from(error: mkem::Error) -> Self {
        match error {
            mkem::Error::Malformed(error) => Self::Malformed(error),
            mkem::Error::InvalidPoint(_) => Self::InvalidPoint,
            other => Self::Kem(other),
        }
    }
}

impl From<psi_plus::Error> for Error {
    fn from(error: psi_plus::Error) -> Self {
        match error {
            psi_plus::Error::Malformed(error) => Self::Malformed(error),
            psi_plus::Error::InvalidPoint => Self::InvalidPoint,
            psi_plus::Error::UnsortedTable => Self::UnsortedTable,
            other => Self::Psi(other),
        }
    }
}
