//! What a client, a publisher or a server has to tell while it works.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use ovuf::set::Rules;
use tacita_system::files;

use crate::error::{Error, Result};
pub(crate) use crate::task::Task;

/// Something for a progress bar or a log. It never holds a key, an item or a token.
///
/// A handler is called on whichever thread does the work. It should return quickly, and must not call
/// the client or publisher that called it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A task has begun, or has come further.
    Progress {
        /// The task.
        task: Task,
        /// How many of its steps are done.
        done: u64,
        /// How many it has, if that is known.
        total: Option<u64>,
    },
    /// A task has ended, whether or not it succeeded.
    Ended(Task),
    /// Someone else holds the lock on this cache, set or key file, and the work waits for it.
    Waiting(&'a Path),
    /// A set's web server lags, so a client goes on with a later version that it has seen.
    Stale {
        /// The epoch of the web server's manifest.
        offered: u64,
        /// That of the client's.
        used: u64,
    },
    /// A client could retrieve no rows, for this reason. So it downloads their segments.
    Downloading(&'a Error),

    /// A publisher is about to publish texts under these rules.
    Publishing(Rules),
    /// A publisher has read so many shards, and is merging them.
    Merging(usize),
    /// A publisher has dropped so many labels, each because its item came with another too.
    Conflicts(u64),

    /// A server answered a session.
    Answered {
        /// The client's address, if it is known.
        client: Option<IpAddr>,
        /// How many items it had.
        items: usize,
        /// The number of the token that paid for them: its line in the file, or its place in the list.
        token: Option<usize>,
        /// How long it took, from the request on.
        elapsed: Duration,
    },
    /// A server answered a request for rows. The other fields are as above.
    Retrieved {
        /// The client's address.
        client: Option<IpAddr>,
        /// How many rows it asked for.
        rows: usize,
        /// The number of its token.
        token: Option<usize>,
        /// How long it took.
        elapsed: Duration,
    },
    /// A server refused a client, or lost it.
    Failed {
        /// The client's address, if it is known.
        client: Option<IpAddr>,
        /// The number of its token, if it showed one that the server knows.
        token: Option<usize>,
        /// Why.
        error: &'a Error,
    },
    /// A server has read this file again.
    Read(&'a Path, Content),
    /// A server cannot read a file again. It keeps what it had, and will go on trying.
    Kept(&'a Error),
    /// A key has given half of the answers that it may. A server says so once an hour.
    RotationDue {
        /// The key's id, in hex.
        key: &'a str,
        /// How many items it has answered.
        answers: u64,
    },
    /// A server cannot count answers, and refuses all queries until it can.
    StoreDown(&'a Error),
    /// It can again.
    StoreUp,
    /// A server cannot keep its own copy of a store's count. It goes on answering.
    NoCopy(&'a Error),
    /// A server cannot accept a connection, and will try again.
    CannotAccept(&'a io::Error),
    /// A server has stopped listening, with so many connections open.
    Stopping(usize),
}

/// What a server has found in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// So many keys.
    Keys(usize),
    /// So many tokens.
    Tokens(usize),
    /// A certificate, whose key it has read too.
    Certificate,
    /// The manifest of a set that it serves.
    Manifest,
    /// A table, whose blocks now take so many bytes of memory.
    Table(usize),
}

/// The caller's handler, and its say in whether the work goes on.
#[derive(Clone, Default)]
pub(crate) struct Observer {
    pub(crate) handler: Option<Arc<Handler>>,
    pub(crate) go_on: Option<Arc<dyn Fn() -> Result<()> + Send + Sync>>,
}

type Handler = dyn Fn(Event<'_>) + Send + Sync;

/// A task that is under way until this is dropped.
pub(crate) struct Progress<'a> {
    observer: &'a Observer,
    task: Task,
    total: Option<u64>,
}

impl Observer {
    pub(crate) fn new(handler: Arc<Handler>) -> Self {
        Self { handler: Some(handler), go_on: None }
    }

    /// Fails if the caller wants the work to stop.
    pub(crate) fn go_on(&self) -> Result<()> {
        self.go_on.as_ref().map_or(Ok(()), |go_on| go_on())
    }

    pub(crate) fn tell(&self, event: Event<'_>) {
        if let Some(handler) = &self.handler {
            handler(event);
        }
    }

    pub(crate) fn tell_conflicts(&self, count: u64) {
        if count > 0 {
            self.tell(Event::Conflicts(count));
        }
    }

    pub(crate) fn begin(&self, task: Task, done: u64, total: Option<u64>) -> Progress<'_> {
        let progress = Progress { observer: self, task, total };
        progress.reach(done);
        progress
    }

    /// Takes the lock on `path`, and tells of any wait.
    pub(crate) fn lock(&self, path: &Path) -> io::Result<files::Lock> {
        files::lock(path, &|| self.tell(Event::Waiting(path)))
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer(..)")
    }
}

impl Progress<'_> {
    pub(crate) fn reach(&self, done: u64) {
        self.observer.tell(Event::Progress { task: self.task, done, total: self.total });
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.observer.tell(Event::Ended(self.task));
    }
}
