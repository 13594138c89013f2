//! What can go wrong.

/// Why a whole file was refused. A bad line is a [`Skipped`](crate::Skipped), and no error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is over [`AuthorizedKeys::MAX_LEN`](crate::AuthorizedKeys::MAX_LEN).
    #[error("the file is over the limit of 64 MiB")]
    FileTooLarge,
    /// The file is over [`AuthorizedKeys::MAX_LINES`](crate::AuthorizedKeys::MAX_LINES).
    #[error("the file is over the limit of 262,144 lines")]
    TooManyLines,
}
