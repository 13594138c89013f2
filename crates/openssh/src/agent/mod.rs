//! An agent that holds unlocked keys, so that a passphrase is typed once.
//!
//! It cannot sign or decrypt. Its only use of a key is `mkem`'s hash, which is bound to one ciphertext and
//! one context. It talks only to its own user, on a socket in a directory that only that user can enter.
//!
//! On a second socket it can [stand in front of](Server::stand_in_front_of) an ssh-agent, so that `ssh-add` loads both.

mod front;
mod keys;
mod server;
pub(crate) mod ssh;
mod wire;

use std::env;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mkem::{Ciphertext, PublicKey, SharedSecret};
use nix::unistd::getuid;

pub use self::server::Server;
pub use self::wire::HeldKey;
use self::wire::{Reply, Request};
use crate::error::Context;
use crate::{Error, socket};

/// The variable that names the agent's socket.
pub const SOCKET_VARIABLE: &str = "TACITA_AGENT_SOCK";

/// Longer than the costliest key derivation that is allowed.
const TIMEOUT: Duration = Duration::from_mins(5);

/// A connection to a running agent.
///
/// ```
/// use tacita_openssh::Error;
/// use tacita_openssh::agent::{Agent, Server};
/// use tacita_openssh::tacita_ssh_auth::rand_core::UnwrapErr;
/// use tacita_openssh::tacita_ssh_auth::{KeyType, PrivateKey};
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("private/agent");
/// assert!(matches!(Agent::connect(&path), Err(Error::AgentUnreachable { .. })));
/// // This is usually another process, which `tacita ssh agent` starts at `socket_path()`.
/// let server = Server::bind(&path)?;
/// let server = std::thread::spawn(|| server.run(false));
///
/// let key = PrivateKey::generate(KeyType::Ed25519, &mut UnwrapErr(getrandom::SysRng))?;
/// let agent = Agent::connect(&path)?;
/// agent.add("laptop", key.to_openssh("")?.as_bytes(), b"")?;
/// assert_eq!(agent.list()?[0].key, *key.public_key());
/// agent.stop()?;
/// # server.join().unwrap()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Agent(UnixStream);

/// Where the agent listens: `$TACITA_AGENT_SOCK`, or else under `$XDG_RUNTIME_DIR` or `/tmp`.
#[must_use]
pub fn socket_path() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable(SOCKET_VARIABLE).unwrap_or_else(|| {
        let runtime = variable("XDG_RUNTIME_DIR").unwrap_or("/tmp".into());
        runtime.join(format!("tacita-{}/agent", getuid()))
    })
}

/// Where the agent that listens at `path` stands in for an ssh-agent: the value for `SSH_AUTH_SOCK`.
#[must_use]
pub fn front_path(path: &Path) -> PathBuf {
    path.with_added_extension("ssh")
}

impl Agent {
    /// Connects to the agent at `path`.
    ///
    /// # Errors
    /// [`Error::AgentUnreachable`].
    pub fn connect(path: &Path) -> Result<Self, Error> {
        let connect = || {
            let stream = UnixStream::connect(path)?;
            socket::ensure_same_user(&stream)?;
            stream.set_read_timeout(Some(TIMEOUT)).map(|()| Self(stream))
        };
        connect().map_err(|cause| Error::AgentUnreachable { path: path.into(), cause })
    }

    /// Has the agent unlock a key file and keep its key, in place of any copy that it had.
    ///
    /// # Errors
    /// [`Error::AgentRefused`] if the agent cannot load the key, or already holds 256.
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
            _ => Err(Error::UnexpectedReply),
        }
    }

    /// Has the agent wipe its keys and exit.
    ///
    /// # Errors
    /// If the connection fails.
    pub fn stop(self) -> Result<(), Error> {
        self.call(&Request::Stop).map(drop)
    }

    /// [`mkem::PrivateKey::decapsulate`] for each of `keys`, of which there are at most 256. A key that the
    /// agent does not hold gives `None`. This is all that a [`Keyring`](tacita_ssh_auth::Keyring) needs.
    ///
    /// # Errors
    /// If the connection fails, or there are too many keys.
    pub fn decapsulate(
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
            _ => Err(Error::UnexpectedReply),
        }
    }

    fn call(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let reply =
            socket::send(&self.0, &request.to_bytes()).and_then(|()| socket::receive(&self.0));
        match Reply::from_bytes(&reply.context("the agent did not answer")?) {
            Ok(Reply::Refused(reason)) => Err(Error::AgentRefused(reason)),
            other => other.map_err(Error::MalformedReply),
        }
    }
}

/// For fuzzers.
///
/// # Panics
/// If `bytes` are a message, and what that is written as does not read back the same.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    drop((ssh::Change::parse(bytes), ssh::is_session_bind(bytes), ssh::read_list(bytes)));
    let rewrite = |bytes: &[u8]| {
        let request = Request::from_bytes(bytes).map(|request| request.to_bytes());
        request.or_else(|_| Reply::from_bytes(bytes).map(|reply| reply.to_bytes())).ok()
    };
    assert!(rewrite(bytes).is_none_or(|once| rewrite(&once).is_some_and(|twice| *twice == *once)));
}
