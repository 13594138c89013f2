//! What a portable client needs from the place where it runs.

#![expect(async_fn_in_trait, reason = "a browser's futures cannot be sent to another thread")]

use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::policy::Failure;
use crate::task::Task;

/// The network, storage, the time and randomness.
pub trait Platform {
    /// An open WebSocket.
    type Socket: Socket;

    /// In Unix seconds.
    fn now(&self) -> u64;

    /// Fills a seed from a generator that is fit for keys.
    ///
    /// # Errors
    /// If there is none.
    fn fill(&self, seed: &mut [u8; 32]) -> Result<()>;

    /// Waits.
    async fn sleep(&self, time: Duration);

    /// Hears how many of a task's steps are done. A platform follows a download by itself.
    fn report(&self, task: Task, done: u64, total: u64);

    /// Makes one try at an HTTP request. A response of any status is a success.
    ///
    /// # Errors
    /// If none comes, or it breaks off.
    async fn fetch(&self, request: Request<'_>) -> Result<Response, Broken>;

    /// Opens a WebSocket to this path and query below the query server's URL, with any token. No message on it
    /// should be longer than `limit`.
    ///
    /// # Errors
    /// If it does not open. The client then asks for the reason with a plain request.
    async fn connect(&self, path: &str, limit: usize) -> Result<Self::Socket, Broken>;

    /// The names of all that is stored. They are made of ASCII letters, digits and dots.
    ///
    /// # Security
    /// Storage must outlast the process: that is how the next one refuses a rollback. Clients can share it with
    /// no lock, if each of these four steps is atomic.
    ///
    /// # Errors
    /// Any, here and in the other three.
    async fn list(&self) -> Result<Vec<String>>;

    /// What is stored under a name, if anything is.
    async fn load(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Stores bytes under a name, in place of any others.
    async fn store(&self, name: &str, bytes: &[u8]) -> Result<()>;

    /// Deletes a name, if it is there.
    async fn remove(&self, name: &str) -> Result<()>;
}

/// A WebSocket that carries binary messages.
pub trait Socket {
    /// Queues a message. Any failure shows in the next [`receive`](Self::receive).
    fn send(&mut self, message: &[u8]);

    /// The next message.
    ///
    /// # Errors
    /// If none comes.
    async fn receive(&mut self) -> Result<Vec<u8>, Broken>;

    /// Returns once the server can no longer time the client by it.
    async fn close(self);
}

/// An HTTP request.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Whom it is for.
    pub route: Route,
    /// What comes after that host's URL: a slash, a path, and perhaps a query.
    pub path: &'a str,
    /// That of a POST. Without one it is a GET.
    pub body: Option<&'a [u8]>,
    /// Stop reading a response's body once it has more bytes than this.
    pub limit: usize,
}

/// Whom a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The query server, which gets the token.
    Server,
    /// The set's URL, for something that no cache may answer unasked.
    Host,
    /// The set's URL, for a file that never changes and has exactly `limit` bytes.
    Download,
}

/// An HTTP response.
#[derive(Clone, Debug)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// The header `Tacita-Refusal`.
    pub refusal: Option<String>,
    /// The header `Retry-After`.
    pub retry_after: Option<Duration>,
    /// As much as was read.
    pub body: Vec<u8>,
}

/// Why nothing came. Any text in it is for people, and holds no secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Broken {
    /// The request is known not to have left.
    #[error("{0}")]
    Unsent(String),
    /// It may have.
    #[error("{0}")]
    Lost(String),
    /// The peer was silent for too long, or the caller has given up. There is no further try.
    #[error("it timed out")]
    TimedOut,
    /// A WebSocket was closed with this code.
    #[error("the peer closed the connection in mid-session, with code {0}")]
    Closed(u16),
}

impl Broken {
    /// Whether the server may have charged for what did not come.
    pub(super) fn may_have_cost(&self) -> bool {
        /// The code with which a server gives a session up.
        const ASK_AGAIN: u16 = 1013;
        !matches!(self, Self::Unsent(_) | Self::Closed(ASK_AGAIN))
    }
}

impl From<Broken> for Failure {
    fn from(broken: Broken) -> Self {
        Self::passing_if(
            !matches!(broken, Broken::TimedOut),
            Error::caused(ErrorKind::Connection, broken),
        )
    }
}
