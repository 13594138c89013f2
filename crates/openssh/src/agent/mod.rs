//! An agent that holds unlocked keys, so that a passphrase is typed once.
//!
//! It cannot sign or decrypt. Its only use of a key is `mkem`'s hash, which is bound to one ciphertext and
//! one context. It talks only to its own user, on a socket in a directory that only that user can enter.

mod server;
mod wire;

use std::env;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mkem::{Ciphertext, PublicKey, SharedSecret};
use nix::unistd::getuid;

pub use self::server::Server;
use self::wire::{Reply, Request};
use crate::error::Context;
use crate::{Error, socket};

/// The variable that names the agent's socket.
pub const SOCKET_VARIABLE: &str = "TACITA_AGENT_SOCK";

/// Longer than the costliest key derivation that is allowed.
const TIMEOUT: Duration = Duration::from_mins(5);

/// A connection to a running agent.
#[derive(Debug)]
pub struct Agent(UnixStream);

/// A key that the agent holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldKey {
    /// Its public half.
    pub key: PublicKey,
    /// What it was added as: usually its file's path.
    pub name: String,
    /// The SHA-256 of its file, by which a client knows a locked file for a key that it need not unlock.
    pub(crate) file_hash: [u8; 32],
}

/// Where the agent listens: `$TACITA_AGENT_SOCK`, or else under `$XDG_RUNTIME_DIR` or `/tmp`.
#[must_use]
pub fn socket_path() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable(SOCKET_VARIABLE).unwrap_or_else(|| {
        let runtime = variable("XDG_RUNTIME_DIR").unwrap_or("/tmp".into());
        runtime.join(format!("tacita-{}/agent", getuid()))
    })
}

impl Agent {
    /// Connects to the agent at `path`.
    ///
    /// # Errors
    /// If no agent of this user's is there.
    pub fn connect(path: &Path) -> Result<Self, Error> {
        let connect = || {
            let stream = UnixStream::connect(path)?;
            socket::ensure_same_user(&stream)?;
            stream.set_read_timeout(Some(TIMEOUT)).map(|()| Self(stream))
        };
        connect().context(format_args!("cannot reach an agent at {}", path.display()))
    }

    /// Has the agent unlock a key file and keep its key, in place of any copy that it had.
    ///
    /// # Errors
    /// If the agent cannot load the key, or already holds 256.
    pub fn add(&self, name: &str, file: &[u8], passphrase: &[u8]) -> Result<(), Error> {
        self.call(&Request::Add { name, file, passphrase }).map(drop)
    }

    /// The keys that the agent holds.
    ///
    /// # Errors
    /// If the connection fails.
    pub fn list(&self) -> Result<Vec<HeldKey>, Error> {
        match self.call(&Request::List)? {
            Reply::Keys(keys) => Ok(keys),
            _ => Err(Error::peer("the agent gave the wrong kind of reply")),
        }
    }

    /// Has the agent wipe its keys and exit.
    ///
    /// # Errors
    /// If the connection fails.
    pub fn stop(self) -> Result<(), Error> {
        self.call(&Request::Stop).map(drop)
    }

    /// One entry for each of `keys`. A key that the agent does not hold gives `None`.
    pub(crate) fn decapsulate(
        &self,
        keys: &[PublicKey],
        ciphertext: &Ciphertext,
        context: &[u8],
    ) -> Result<Vec<Option<SharedSecret>>, Error> {
        let request = Request::Decapsulate {
            keys: keys.to_vec(),
            ciphertext: &ciphertext.to_bytes(),
            context,
        };
        match self.call(&request)? {
            Reply::Secrets(secrets) if secrets.len() == keys.len() => Ok(secrets),
            _ => Err(Error::peer("the agent gave the wrong kind of reply")),
        }
    }

    fn call(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let reply =
            socket::send(&self.0, &request.to_bytes()).and_then(|()| socket::receive(&self.0));
        match Reply::from_bytes(&reply.context("the agent did not answer")?) {
            Ok(Reply::Refused(reason)) => {
                Err(Error::peer(format_args!("the agent refused: {reason}")))
            }
            other => other.map_err(|error| {
                Error::peer(format_args!("the agent's reply is malformed: {error}"))
            }),
        }
    }
}

/// For fuzzers.
///
/// # Panics
/// If `bytes` are a message, and what that is written as does not read back the same.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    let rewrite = |bytes: &[u8]| {
        let request = Request::from_bytes(bytes).map(|request| request.to_bytes());
        request.or_else(|_| Reply::from_bytes(bytes).map(|reply| reply.to_bytes())).ok()
    };
    assert!(rewrite(bytes).is_none_or(|once| rewrite(&once).is_some_and(|twice| *twice == *once)));
}
