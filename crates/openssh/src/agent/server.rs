//! The agent itself.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use mkem::{Ciphertext, PrivateKey};
use sha2::{Digest, Sha256};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use super::front::{self, OwnAgent};
use super::keys::Keys;
use super::wire::{Reply, Request};
use crate::error::Context;
use crate::{Error, socket, system};

/// How long a copy may stay in memory once the ssh-agent has dropped its key. It is never used meanwhile.
const WIPING_PERIOD: Duration = Duration::from_secs(5);

/// An agent that has its socket.
#[derive(Debug)]
pub struct Server {
    listener: UnixListener,
    path: PathBuf,
    front: Option<Front>,
}

#[derive(Debug)]
struct Front {
    listener: UnixListener,
    behind: PathBuf,
    own_agent: Option<OwnAgent>,
}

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
        Ok(Self { listener: listen(&path)?, path, front: None })
    }

    /// Also speaks the ssh-agent protocol, at [`front_path`](super::front_path). Each request there goes to the
    /// agent at `ssh_agent` or, if none answers there, to an `ssh-agent` that this starts.
    ///
    /// A key that is loaded through that socket serves private logins too, for as long as that agent lists it.
    ///
    /// # Errors
    /// If the socket cannot be made, or `ssh-agent` cannot be started. The server is then as it was.
    pub fn stand_in_front_of(&mut self, ssh_agent: Option<&Path>) -> Result<(), Error> {
        // An earlier agent may have left its own address in the environment. Nothing answers there yet.
        let running = ssh_agent.filter(|path| UnixStream::connect(path).is_ok());
        let (behind, own_agent) = if let Some(path) = running {
            (std::path::absolute(path).at(path)?, None)
        } else {
            let path = self.path.with_added_extension(std::process::id().to_string());
            remove_stale(&path)?;
            let agent = OwnAgent::start(&path)?;
            (path, Some(agent))
        };
        self.front =
            Some(Front { listener: listen(&super::front_path(&self.path))?, behind, own_agent });
        Ok(())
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
        let (keys, stop) = (Arc::new(Mutex::new(Keys::default())), signals.handle());

        let mut own_agent = None;
        if let Some(front) = self.front {
            (lock(&keys).behind, own_agent) = (Some(front.behind), front.own_agent);
            accept(front.listener, &keys, front::serve);
            let keys = Arc::clone(&keys);
            thread::spawn(move || {
                loop {
                    thread::sleep(WIPING_PERIOD);
                    let _ = lock(&keys).refresh();
                }
            });
        }
        accept(self.listener, &keys, move |keys, stream| serve(keys, stream, &stop));

        signals.forever().next();
        *lock(&keys) = Keys::default();
        drop(own_agent);
        remove_stale(&super::front_path(&self.path))?;
        fs::remove_file(&self.path).at(&self.path)
    }
}

fn listen(path: &Path) -> Result<UnixListener, Error> {
    remove_stale(path)?;
    let listener = UnixListener::bind(path).at(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600)).at(path)?;
    Ok(listener)
}

fn remove_stale(path: &Path) -> Result<(), Error> {
    if fs::symlink_metadata(path).is_ok_and(|stale| stale.file_type().is_socket()) {
        fs::remove_file(path).at(path)?;
    }
    Ok(())
}

/// Serves each of this user's connections on a thread of its own.
fn accept(
    listener: UnixListener,
    keys: &Arc<Mutex<Keys>>,
    serve: impl Fn(&Mutex<Keys>, &UnixStream) -> io::Result<()> + Clone + Send + 'static,
) {
    let keys = Arc::clone(keys);
    thread::spawn(move || {
        for stream in
            listener.incoming().flatten().filter(|stream| socket::ensure_same_user(stream).is_ok())
        {
            let (keys, serve) = (Arc::clone(&keys), serve.clone());
            // A connection that fails, or finds no thread, troubles only its own client.
            let _ = thread::Builder::new().spawn(move || serve(&keys, &stream));
        }
    });
}

fn lock(keys: &Mutex<Keys>) -> std::sync::MutexGuard<'_, Keys> {
    keys.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(keys: &Mutex<Keys>, stream: &UnixStream, stop: &Handle) -> io::Result<()> {
    loop {
        let message = socket::receive(stream)?;
        let request = Request::from_bytes(&message);
        let is_stop = matches!(request, Ok(Request::Stop));
        let reply = request
            .map_err(|error| format!("the request is malformed: {error}").into())
            .and_then(|request| answer(keys, request));
        socket::send(
            stream,
            &reply.unwrap_or_else(|error| Reply::Refused(error.to_string())).to_bytes(),
        )?;
        if is_stop {
            stop.close();
        }
    }
}

fn answer(keys: &Mutex<Keys>, request: Request<'_>) -> Result<Reply, Box<dyn std::error::Error>> {
    Ok(match request {
        Request::Add { name, file, passphrase } => {
            let private = PrivateKey::from_file_contents(file, Some(passphrase))?;
            lock(keys).add(private, name, Sha256::digest(file).into())?;
            Reply::Done
        }
        Request::List => {
            Reply::Keys(lock(keys).usable()?.into_iter().map(|entry| entry.held).collect())
        }
        Request::Decapsulate { keys: wanted, ciphertext, context } => {
            let (ciphertext, rng) = (Ciphertext::from_bytes(ciphertext)?, &mut system::rng()?);
            let usable = lock(keys).usable()?;
            let secrets =
                wanted.iter().map(|key| match usable.iter().find(|entry| entry.held.key == *key) {
                    Some(entry) => entry.private.decapsulate(&ciphertext, context, rng),
                    None => Ok(None),
                });
            Reply::Secrets(secrets.collect::<Result<_, _>>()?)
        }
        Request::Stop => Reply::Done,
    })
}
