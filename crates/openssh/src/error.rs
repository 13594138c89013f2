//! What can go wrong.

use std::path::Path;
use std::{fmt, io};

/// Why something failed. A bad line of `authorized_keys` is a [`Skipped`](crate::Skipped), and no error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is over [`AuthorizedKeys::MAX_LEN`](crate::AuthorizedKeys::MAX_LEN).
    #[error("the file is over the limit of 64 MiB")]
    FileTooLarge,
    /// The file is over [`AuthorizedKeys::MAX_LINES`](crate::AuthorizedKeys::MAX_LINES).
    #[error("the file is over the limit of 262,144 lines")]
    TooManyLines,
    /// A setting, a file or a program on this machine is not as it must be. The text says which, and
    /// may quote a file's name, so escape it before showing it.
    #[error("{0}")]
    Local(String),
    /// The other side of a login or of the agent's socket broke the rules, or refused.
    #[error("{0}")]
    Peer(String),
}

impl Error {
    pub(crate) fn local(message: impl fmt::Display) -> Self {
        Self::Local(message.to_string())
    }

    pub(crate) fn peer(message: impl fmt::Display) -> Self {
        Self::Peer(message.to_string())
    }
}

/// Says what was being done when a call to the system failed.
pub(crate) trait Context<T> {
    fn context(self, what: impl fmt::Display) -> Result<T, Error>;

    fn at(self, path: &Path) -> Result<T, Error>
    where
        Self: Sized,
    {
        self.context(path.display())
    }
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, what: impl fmt::Display) -> Result<T, Error> {
        self.map_err(|error| Error::Local(format!("{what}: {}", error.into())))
    }
}
