//! Why a login is refused. Only the administrator is told, through the log or an audit.

use std::path::PathBuf;

use tacita_core::codec::DecodeError;

use crate::Error;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    // The host is at fault.
    #[error(transparent)]
    Failed(#[from] Error),
    #[error("the module's argument `{0}` is not valid")]
    InvalidArgument(String),
    #[error(
        "the module needs host_key=, grants=, and authorized_keys= or both keys_command= and keys_command_user="
    )]
    MissingArgument,
    #[error("{0}: it is not a .pub file")]
    InvalidHostKey(PathBuf),
    #[error("{path}: the KRL is malformed: {cause}")]
    InvalidKrl { path: PathBuf, cause: DecodeError },
    #[error("{path}: line {line} is not a public key")]
    InvalidRevokedKey { path: PathBuf, line: usize },
    #[error("the system's clock is out of range")]
    Clock,

    // The account is.
    #[error("no such user")]
    UnknownUser,
    #[error("the user's name cannot be a file's")]
    UnusableName,
    #[error("the keys' options are over the limit of 16 KiB")]
    OptionsTooLong,

    #[error("no such scope: keys_command= exited with {0}")]
    UnknownScope(i32),
    #[error("no such scope: there is no keys_command=, or there is scopes=no")]
    NoScopes,

    // The client is.
    #[error("the client is not tacita-ssh")]
    OtherClient,
    #[error("the client stopped answering")]
    NoAnswer,
    #[error("the answer was junk, as sshd makes it for a user it will not admit")]
    Junk,
    #[error("the client saw a host key that is not among host_key=")]
    OtherHostKey,
    #[error("the client proved no key")]
    NoProof,
}
