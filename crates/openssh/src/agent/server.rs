//! The agent itself.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::{fs, io, thread};

use mkem::{Ciphertext, PrivateKey};
use sha2::{Digest, Sha256};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};
use tacita_ssh_auth::MAX_CLIENT_KEYS;

use super::wire::{HeldKey, Reply, Request};
use crate::error::Context;
use crate::{Error, socket, system};

/// An agent that has its socket.
#[derive(Debug)]
pub struct Server {
    listener: UnixListener,
    path: PathBuf,
}

#[derive(Default)]
struct Keys(RwLock<Vec<(HeldKey, PrivateKey)>>);

impl Server {
    /// Listens at `path`. Its directory is made if it is missing, and must be closed to other users.
    ///
    /// # Errors
    /// [`Error::AgentRunning`], [`Error::UnsafeDirectory`] or [`Error::File`].
    pub fn bind(path: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(path).at(path)?;
        system::ensure_own_directory(path.parent().unwrap_or(&path), 0o700, 0o077)?;
        if UnixStream::connect(&path).is_ok() {
            return Err(Error::AgentRunning(path));
        }
        if fs::symlink_metadata(&path).is_ok_and(|stale| stale.file_type().is_socket()) {
            fs::remove_file(&path).at(&path)?;
        }
        let listener = UnixListener::bind(&path).at(&path)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).at(&path)?;
        Ok(Self { listener, path })
    }

    /// Serves until it is asked to stop or gets SIGINT, SIGTERM or SIGHUP. It then wipes its keys.
    ///
    /// This is meant to be all that a process does. On Linux it forbids core dumps and debuggers, and with
    /// `detach` it leaves its terminal's session.
    ///
    /// # Errors
    /// If the process cannot be set up so.
    pub fn run(self, detach: bool) -> Result<(), Error> {
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_dumpable(false).context("cannot forbid core dumps")?;
        if detach {
            nix::unistd::setsid().context("cannot leave the terminal")?;
        }
        let mut signals =
            Signals::new([SIGHUP, SIGINT, SIGTERM]).context("cannot handle signals")?;
        let (keys, stop) = (Arc::new(Keys::default()), signals.handle());

        let (listener, shared) = (self.listener, Arc::clone(&keys));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (keys, stop) = (Arc::clone(&shared), stop.clone());
                // A connection that fails, or finds no thread, troubles only its own client.
                let _ = thread::Builder::new().spawn(move || keys.serve(&stream, &stop));
            }
        });
        signals.forever().next();
        keys.0.write().unwrap_or_else(PoisonError::into_inner).clear();
        fs::remove_file(&self.path).at(&self.path)
    }
}

impl Keys {
    fn serve(&self, stream: &UnixStream, stop: &Handle) -> io::Result<()> {
        socket::ensure_same_user(stream)?;
        loop {
            let message = socket::receive(stream)?;
            let request = Request::from_bytes(&message);
            let is_stop = matches!(request, Ok(Request::Stop));
            let reply = request
                .map_err(|error| format!("the request is malformed: {error}").into())
                .and_then(|r| self.answer(r));
            socket::send(
                stream,
                &reply.unwrap_or_else(|error| Reply::Refused(error.to_string())).to_bytes(),
            )?;
            if is_stop {
                stop.close();
            }
        }
    }

    fn answer(&self, request: Request<'_>) -> Result<Reply, Box<dyn std::error::Error>> {
        let held = || self.0.read().unwrap_or_else(PoisonError::into_inner);
        Ok(match request {
            Request::Add { name, file, passphrase } => {
                let private = PrivateKey::from_file_contents(file, Some(passphrase))?;
                let (key, file_hash) = (private.public_key().clone(), Sha256::digest(file).into());
                let mut held = self.0.write().unwrap_or_else(PoisonError::into_inner);
                held.retain(|(other, _)| other.key != key);
                if held.len() == MAX_CLIENT_KEYS {
                    return Err(
                        format!("it holds the most keys that it can, {MAX_CLIENT_KEYS}").into()
                    );
                }
                held.push((HeldKey { key, name: name.into(), file_hash }, private));
                Reply::Done
            }
            Request::List => Reply::Keys(held().iter().map(|(key, _)| key.clone()).collect()),
            Request::Decapsulate { keys, ciphertext, context } => {
                let (ciphertext, rng, held) =
                    (Ciphertext::from_bytes(ciphertext)?, &mut system::rng()?, held());
                let secrets =
                    keys.iter().map(|key| match held.iter().find(|(other, _)| other.key == *key) {
                        Some((_, private)) => private.decapsulate(&ciphertext, context, rng),
                        None => Ok(None),
                    });
                Reply::Secrets(secrets.collect::<Result<_, _>>()?)
            }
            Request::Stop => Reply::Done,
        })
    }
}

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

    #[test]
    fn a_full_agent_refuses_a_new_key_and_keeps_the_others() {
        let (keys, prg) = (Keys::default(), &mut Prg::new(&[1; 32]));
        let file = |_| PrivateKey::generate(mkem::KeyType::Ed25519, prg)?.to_openssh("");
        let files: Vec<_> = (0..=MAX_CLIENT_KEYS).map(file).collect::<Result<_, _>>().unwrap();
        let add = |file: &str| {
            keys.answer(Request::Add { name: "", file: file.as_bytes(), passphrase: b"" })
        };
        assert!(files[1..].iter().all(|file| add(file).is_ok()));
        assert!(add(&files[0]).is_err_and(|error| error.to_string().contains("the most keys")));
        assert!(add(&files[1]).is_ok());
        assert_eq!(keys.0.read().unwrap().len(), MAX_CLIENT_KEYS);
    }
}
