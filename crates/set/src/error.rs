//! What can go wrong.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::fmt::{self, Display};
use core::net::IpAddr;
use core::time::Duration;

use base16ct::HexDisplay;

use crate::refusal::Refusal;

pub(crate) type Result<T, E = Error> = core::result::Result<T, E>;

type Cause = Box<dyn core::error::Error + Send + Sync>;

/// A failure: [what](Self::kind) went wrong, and [where](Self::context).
///
/// It is a struct around an enum because one kind of failure can come from any of several files or
/// hosts, and its reader needs to know which. It never holds a key, an item, a token or a URL's password.
///
/// `{error}` shows this failure, and `{error:#}` adds its [sources](core::error::Error::source).
#[derive(Debug)]
pub struct Error(Box<Parts>);

#[derive(Debug)]
struct Parts {
    context: Option<String>,
    kind: ErrorKind,
    cause: Option<Cause>,
    retry_after: Option<Duration>,
}

/// What went wrong, sorted by who must act.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    // The network, or whoever runs the servers.
    /// The query server takes no connections, drops them or stays silent, or a proxy in front of it says so.
    /// Further tries did not help.
    #[error("no answer: is it running?")]
    Unreachable,
    /// Something answers at the query server's address, but not as a query server does.
    #[error("no query server answers there")]
    NotAServer,
    /// The proxy that the environment names will not let this client through.
    #[error("it will not let this client through: are the user and password right?")]
    Proxy,
    /// A connection failed.
    #[error("the connection failed")]
    Connection,
    /// The TLS handshake with the query server failed.
    #[error("TLS failed")]
    Tls,
    /// A web server did not deliver one of the set's files.
    #[error("cannot fetch it")]
    Fetch,
    /// Rows were to be retrieved, and neither the query server nor the set's host offers that.
    #[error("no server retrieves rows of this set")]
    NoRetrieval,
    /// The query server would not answer.
    #[error("it refused the query: {0}")]
    Refused(Refusal),

    // A peer that cheats.
    /// The query server's messages are malformed, or its values are not those of the published key.
    #[error("{0}")]
    ServerCheated(ovuf::Error),
    /// A server's rows are malformed, or are not those of the published table.
    #[error("{0}")]
    WrongRows(tacita_pir::Error),
    /// A client's messages are malformed or inconsistent.
    #[error("{0}")]
    ClientCheated(ovuf::Error),
    /// This server refused a client.
    #[error("{0}")]
    TurnedAway(Refusal),

    // The publisher, or the host of its files.
    /// What should be the set's manifest is none, or is not signed by the pinned publisher.
    #[error("{0}")]
    NotSigned(ovuf::Error),
    /// The set's manifest has expired.
    #[error("the manifest has expired")]
    Expired {
        /// When, in Unix seconds.
        at: u64,
    },
    /// The manifest has this id, and another was asked for.
    #[error("its id is {:x}, not the one expected", HexDisplay(.0))]
    OtherId([u8; 32]),
    /// The manifest is of the set with this name, and another was asked for.
    #[error("it is of another set, {0:?}")]
    OtherSet(String),
    /// The manifest is of the set with this name, and nothing says that the client wants that one.
    #[error("it is of the set {0:?}, which the URL does not end in")]
    UnnamedSet(String),
    /// The manifest does not descend from one seen before: it is a rollback, a fork, or too far ahead.
    #[error("{0}")]
    NotASuccessor(ovuf::Error),
    /// A set's files are damaged, or a set would be outside the format's limits.
    #[error("{0}")]
    Set(ovuf::Error),
    /// A table's file is damaged, or the table was not made from its segment.
    #[error("{0}")]
    Table(tacita_pir::Error),
    /// Rows were to be retrieved, and a large segment has no table.
    #[error("the set has a large segment with no table, which could only be downloaded")]
    NoTable,

    // Whoever keeps this machine's files.
    /// A file cannot be read or written, or the system lacks something else.
    #[error("the system refused")]
    Io,
    /// A file is damaged.
    #[error("it is malformed")]
    Malformed,
    /// A client cannot write its cache, and so could not refuse a rollback.
    #[error("without a cache, an old version of the set would go unnoticed")]
    NoCache,
    /// A file in a client's cache has changed since it was written. The publisher is not at fault.
    #[error("the cache is damaged")]
    DamagedCache,
    /// A server cannot write its directory of state, and so could not count the answers under each key.
    #[error("the answers under each key could not be counted")]
    NoState,
    /// A key file is of another kind than is needed.
    #[error("it holds a {found}, where a {needed} is needed")]
    WrongKeyKind {
        /// What it holds.
        found: KeyKind,
        /// What it should hold.
        needed: KeyKind,
    },
    /// A line of a key file has no label that this crate knows.
    #[error("it is not a key of a set's publisher")]
    NotAKey,
    /// A key file is empty.
    #[error("it holds no key")]
    NoKey,
    /// A set or a shard was made with a key that the ring lacks.
    #[error("it was made with a key that is not in the ring")]
    KeyMissing,
    /// A file does not start as evidence does.
    #[error("it is not a file of evidence")]
    NotEvidence,
    /// A directory that should hold a set does not.
    #[error("it holds no set")]
    NoSet,
    /// A directory that should hold shards does not.
    #[error("it holds no shard")]
    NoShards,
    /// Two shards are not of one set.
    #[error("it was made with another {0}")]
    ShardsDiffer(Difference),
    /// Merging shards would change something about the set that the publisher did not ask to change.
    #[error("the shards have another {0} than the set")]
    ShardsChangeSet(Difference),

    // The caller.
    /// The set's rules refuse a text.
    #[error("{0}")]
    Text(ovuf::Error),
    /// The set has labels, and these texts bring none.
    #[error("the set has labels, and the items have none")]
    LabelsNeeded,
    /// The set has no labels, and these texts bring some.
    #[error("the items have labels, and the set has none")]
    LabelsUnwanted,
    /// A version would have another function than the last, under the same line of the key file.
    #[error("a set changes its function only together with its key")]
    OtherFunction,
    /// There is nothing to publish.
    #[error("there are no items, so nothing is published")]
    NoItems,
    /// A set has outgrown its capacity, and must be published again with a larger one.
    #[error("{count} items do not fit a capacity of {capacity}")]
    OverCapacity {
        /// How many items it would have.
        count: u64,
        /// How many it can have.
        capacity: u64,
    },
    /// A set's name has over 255 bytes.
    #[error("a set's name has at most {} bytes", ovuf::set::Contents::MAX_NAME_LEN)]
    NameTooLong,
    /// The query server's address is invalid.
    #[error("it is not an address")]
    Address,
    /// The query server's address has a password or a query in it.
    #[error("the server's address takes no password: give a token")]
    PasswordInAddress,
    /// TLS is needed, and this build has none.
    #[error("this build has no TLS: turn on the feature `tls`")]
    NoTls,
    /// A server was to listen on this address, beyond loopback, and has no tokens or accounts and is not
    /// public.
    #[error("anyone who reaches {0} could test any number of items")]
    Unguarded(IpAddr),
    /// Some other setting, or the environment's proxy, cannot be honoured.
    #[error("a setting is invalid")]
    Setting,
    /// The steps of a [`Lookup`](crate::machine::Lookup) were taken in the wrong order.
    #[error("the lookup is not ready for this step")]
    OutOfTurn,
    /// The caller's own code failed, and said so with [`Error::other`].
    #[error("the caller's code failed")]
    Other,
}

/// The cause of a failure to fetch a file that the web server lacks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Missing(pub(crate) String);

/// The three keys of a publisher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// It evaluates the function. Query servers hold it.
    Private,
    /// It signs manifests.
    Signing,
    /// Clients pin it.
    Public,
}

/// How two shards, or the shards and their set, differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    /// In the key that made their tags.
    Key,
    /// In that key's function.
    Function,
    /// In whether they have labels, or in how long those are.
    Labels,
    /// In their rules.
    Rules,
    /// In their capacity or their rate of false positives.
    Parameters,
    /// In how many shares the input was cut into.
    Count,
    /// In the texts that they are shares of.
    Input,
}

impl ErrorKind {
    /// A word for programs, such as `unreachable` or `over_quota`, which never changes. Kinds that call for
    /// the same remedy share one.
    #[must_use]
    pub fn code(&self) -> &'static str {
        match self {
            Self::Refused(refusal) | Self::TurnedAway(refusal) => refusal.code(),
            Self::Unreachable => "unreachable",
            Self::NotAServer => "not_a_server",
            Self::Connection => "connection",
            Self::Proxy => "proxy",
            Self::Tls => "tls",
            Self::Fetch => "fetch",
            Self::NoRetrieval | Self::NoTable => "no_retrieval",
            Self::ServerCheated(_) | Self::WrongRows(_) => "server_cheated",
            Self::ClientCheated(_) => "client_cheated",
            Self::NotSigned(_) => "not_signed",
            Self::Expired { .. } => "expired",
            Self::OtherId(_) | Self::OtherSet(_) | Self::UnnamedSet(_) => "other_set",
            Self::NotASuccessor(ovuf::Error::Rollback { .. }) => "rollback",
            Self::NotASuccessor(ovuf::Error::Fork(_)) => "fork",
            Self::NotASuccessor(_) => "too_far_behind",
            Self::Set(_) | Self::Table(_) => "damaged_set",
            Self::Io => "io",
            Self::NoCache => "no_cache",
            Self::DamagedCache => "damaged_cache",
            Self::NoState => "no_state",
            Self::WrongKeyKind { .. } | Self::NotAKey | Self::NoKey | Self::KeyMissing => {
                "wrong_key"
            }
            Self::Malformed | Self::NotEvidence | Self::NoSet | Self::NoShards => "malformed",
            Self::ShardsDiffer(_) | Self::ShardsChangeSet(_) => "shards_differ",
            Self::Text(_) | Self::NoItems | Self::LabelsNeeded | Self::LabelsUnwanted => {
                "bad_items"
            }
            Self::OverCapacity { .. } => "over_capacity",
            Self::NameTooLong
            | Self::Address
            | Self::PasswordInAddress
            | Self::NoTls
            | Self::OtherFunction
            | Self::Unguarded(_)
            | Self::Setting => "usage",
            Self::OutOfTurn | Self::Other => "other",
        }
    }
}

impl Error {
    /// Wraps a failure of the caller's own, such as one to read the texts that it publishes.
    pub fn other(cause: impl Into<Box<dyn core::error::Error + Send + Sync>>) -> Self {
        Self::caused(ErrorKind::Other, cause)
    }

    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// For how long the server asked to be left alone, such as until a quota fills up.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Where, for people: a file and a line, a URL or a server, and perhaps what was being done.
    #[must_use]
    pub fn context(&self) -> Option<&str> {
        self.0.context.as_deref()
    }

    /// The error that this one wraps, such as the system's or the one given to [`other`](Self::other).
    #[must_use]
    pub fn get_ref(&self) -> Option<&(dyn core::error::Error + Send + Sync + 'static)> {
        self.0.cause.as_deref()
    }

    pub(crate) fn caused(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        Self(Box::new(Parts { context: None, kind, cause: Some(cause.into()), retry_after: None }))
    }

    pub(crate) fn malformed(cause: impl Into<Cause>) -> Self {
        Self::caused(ErrorKind::Malformed, cause)
    }

    pub(crate) fn setting(cause: impl Into<Cause>) -> Self {
        Self::caused(ErrorKind::Setting, cause)
    }

    pub(crate) fn asking_to_wait(mut self, wait: Option<Duration>) -> Self {
        self.0.retry_after = wait;
        self
    }

    /// Makes it the cause of another.
    pub(crate) fn causing(self, kind: ErrorKind) -> Self {
        let wait = self.retry_after();
        Self::caused(kind, self).asking_to_wait(wait)
    }

    /// Whether a disk or a web server lacks a file.
    pub(crate) fn is_missing_file(&self) -> bool {
        let Some(cause) = self.get_ref() else { return false };
        #[cfg(feature = "std")]
        if let Some(error) = cause.downcast_ref::<std::io::Error>() {
            return error.kind() == std::io::ErrorKind::NotFound;
        }
        cause.is::<Missing>() || cause.downcast_ref().is_some_and(Self::is_missing_file)
    }

    /// Puts `place` before the context that it has.
    pub(crate) fn at(mut self, place: impl Display) -> Self {
        self.0.context = Some(match self.context() {
            Some(inner) => format!("{place}: {inner}"),
            None => format!("{place}"),
        });
        self
    }

    /// Some kinds say nothing that their cause does not say better, so it speaks in their place.
    fn speaker(&self) -> Option<&Cause> {
        use ErrorKind::{Address, Connection, Io, Malformed, Other, Setting};
        let is_general =
            matches!(self.kind(), Address | Connection | Io | Malformed | Other | Setting);
        self.0.cause.as_ref().filter(|_| is_general)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(context) = self.context() {
            write!(f, "{context}: ")?;
        }
        match self.speaker() {
            Some(cause) => write!(f, "{cause}")?,
            None => write!(f, "{}", self.kind())?,
        }
        let first = core::error::Error::source(self).filter(|_| f.alternate());
        core::iter::successors(first, |error| error.source()).try_for_each(|e| write!(f, ": {e}"))
    }
}

impl core::error::Error for Error {
    fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
        match self.speaker() {
            Some(cause) => cause.source(),
            None => Some(self.get_ref()?),
        }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Parts { context: None, kind, cause: None, retry_after: None }))
    }
}

impl From<ovuf::Error> for Error {
    fn from(error: ovuf::Error) -> Self {
        ErrorKind::Set(error).into()
    }
}

impl From<tacita_pir::Error> for Error {
    fn from(error: tacita_pir::Error) -> Self {
        ErrorKind::Table(error).into()
    }
}

impl From<ovuf::DecodeError> for Error {
    fn from(error: ovuf::DecodeError) -> Self {
        Self::malformed(error)
    }
}

#[cfg(feature = "std")]
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::caused(ErrorKind::Io, error)
    }
}

impl Display for KeyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "private key",
            Self::Signing => "signing key",
            Self::Public => "public key",
        })
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Key => "key",
            Self::Function => "function",
            Self::Labels => "length of labels",
            Self::Rules => "normalisation",
            Self::Parameters => "capacity or rate of false positives",
            Self::Count => "number of shards",
            Self::Input => "input",
        })
    }
}
