//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

use tacita_core::codec::DecodeError;

/// Why something failed. A bad line of `authorized_keys` is a [`Skipped`](crate::Skipped), and no error.
///
/// A message may quote a file's name or another program, so escape it before showing it. It includes the
/// text of any cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is over [`AuthorizedKeys::MAX_LEN`](crate::AuthorizedKeys::MAX_LEN).
    #[error("the file is over the limit of 64 MiB")]
    FileTooLarge,
    /// The file is over [`AuthorizedKeys::MAX_LINES`](crate::AuthorizedKeys::MAX_LINES).
    #[error("the file is over the limit of 262,144 lines")]
    TooManyLines,

    /// A file, a directory or a program could not be used.
    #[error("{path}: {cause}")]
    File {
        /// Which one.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Another call to the system failed.
    #[error("{context}: {cause}")]
    System {
        /// What could not be done, in words for the user.
        context: &'static str,
        /// What the system said.
        cause: io::Error,
    },
    /// A directory that must be private is another user's, or is open to others.
    #[error("{path}: it must be a directory of this user's, with mode {mode:o}")]
    UnsafeDirectory {
        /// The directory.
        path: PathBuf,
        /// The permissions that it should have.
        mode: u32,
    },
    /// This PAM service or `sshd_config` includes too many files, or includes itself.
    #[error("{0}: too many files are included")]
    TooManyIncludes(PathBuf),
    /// This side's own step of the protocol failed.
    #[error(transparent)]
    Protocol(#[from] tacita_ssh_auth::Error),

    /// sshd is not running as root, so a receipt would never be checked.
    #[error("sshd must run as root, or it never lets the module check its work")]
    SshdNotRoot,
    /// The keys have options, and under this PAM service a receipt might never be checked.
    #[error("{gap} in {service}")]
    ReceiptGap {
        /// How the check could be missed.
        gap: ReceiptGap,
        /// The service's file.
        service: PathBuf,
    },
    /// sshd let the client in without reading its grant.
    #[error(
        "sshd admitted the client without its grant, and so without its key's options: set \
         `AuthenticationMethods keyboard-interactive:pam,publickey` for every client, and reload sshd"
    )]
    GrantUnused,

    /// No agent of this user's is listening.
    #[error("cannot reach an agent at {path}: {cause}")]
    AgentUnreachable {
        /// The socket.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Another agent has this socket.
    #[error("an agent is already running at {0}")]
    AgentRunning(PathBuf),
    /// The agent refused, in these words.
    #[error("the agent refused: {0}")]
    AgentRefused(String),
    /// The agent's reply cannot be decoded.
    #[error("the agent's reply is malformed: {0}")]
    MalformedReply(DecodeError),
    /// The agent's reply does not answer the request.
    #[error("the agent gave the wrong kind of reply")]
    UnexpectedReply,

    /// The password database has no user of this name.
    #[error("there is no user {0}")]
    UnknownUser(String),
    /// `sshd -T` did not print the configuration.
    #[error("`sshd -T` failed{}: {complaint}", if *.is_root { "" } else { ", and needs root" })]
    SshdFailed {
        /// What it printed in its place.
        complaint: String,
        /// Whether it ran as root, as it must.
        is_root: bool,
    },
    /// This line of `sshd_config` is badly quoted.
    #[error("cannot read `{0}`")]
    UnreadableSetting(String),
    /// These patterns of an `Include` in `sshd_config` are badly quoted, or are no patterns.
    #[error("cannot follow `Include {0}`")]
    UnreadableInclude(String),
    /// What a `Match` block of `sshd_config` sets could not be found out.
    #[error("{block}: {cause}")]
    MatchBlock {
        /// The block, as the administrator would look for it.
        block: String,
        /// Why not.
        cause: Box<Self>,
    },
    /// A private login would weaken this host, or lock some users out. There is a sentence for each cause.
    #[error(
        "this host cannot have a private login as it is: {}. Remove what you can do without, and run this again",
        .0.join("; ")
    )]
    Obstacles(Vec<String>),
    /// This PAM service has no `auth` line for the module.
    #[error("{0}: no auth line names pam_tacita.so: `tacita ssh setup` prints it")]
    NoModuleLine(PathBuf),
    /// The module would admit nobody, for this reason.
    #[error("{0}")]
    Misconfigured(String),
    /// sshd has no source of keys.
    #[error(
        "AuthorizedKeysFile is none, and a private login needs a file of keys or a program that prints them"
    )]
    NoKeyFiles,
    /// The host is partly set up, and no setting still names its `authorized_keys` files.
    #[error(
        "sshd reads only grants by now, and no PAM line says where the keys are: put their files back in \
         AuthorizedKeysFile, and run this again"
    )]
    KeyFilesUnknown,
}

/// How sshd could open a session without letting the module check its receipt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReceiptGap {
    /// Before 9.8, sshd keeps root's connection in its first process, and calls `pam_setcred` again only to
    /// run a command.
    #[error("under sshd before 9.8, root's {NEEDS_SESSION_LINE}")]
    RootUnderOldSshd,
    /// The `auth` line of this other module can end the stack, or jump over ours.
    #[error("since the line of {0} can skip the module's, {NEEDS_SESSION_LINE}")]
    SkippedBy(PathBuf),
}

const NEEDS_SESSION_LINE: &str =
    "keys can have options only with `session requisite pam_tacita.so` as the first session line";

/// Says what was being done when a call to the system failed.
pub(crate) trait Context<T> {
    fn context(self, context: &'static str) -> Result<T, Error>;

    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, context: &'static str) -> Result<T, Error> {
        self.map_err(|cause| Error::System { context, cause: cause.into() })
    }

    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::File { path: path.into(), cause: cause.into() })
    }
}
