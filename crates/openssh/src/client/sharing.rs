//! `ControlMaster`, `ControlPath` and `ControlPersist`.
//!
//! A master always listens in its private directory. Once a key has matched, the user's `ControlPath` becomes a link
//! to that socket. The link is also how a private master is told from one that plain ssh has logged in with the
//! user's real key, which must never be joined.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, symlink};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use base16ct::HexDisplay;
use nix::unistd::Pid;
use sha2::{Digest, Sha256};

use super::config::Config;
use super::failure::Failure;
use super::log::Log;
use super::mux::Control;
use super::process::{self, Ending};
use crate::error::Context;
use crate::scope::Scope;
use crate::system;

/// The name under which this executable cleans up after a master that persists.
pub(super) const KEEPER: &str = "tacita-keeper";

/// Files in a master's private directory.
pub(super) const CONTROL: &str = "control";
const SHARED: &str = "shared";
const OWN_SESSION: &str = "own-session";

/// `SHARED` holds this, and the size of the set that the login was among.
const SHARED_VERSION: &str = "tacita-shared-v1 ";

/// Where the user has asked for a connection to be shared, and how.
#[derive(Clone)]
pub(super) struct Sharing {
    path: PathBuf,
    pub(super) may_join: bool,
    pub(super) may_serve: bool,
    /// What the master is to have as its `ControlMaster`.
    pub(super) mode: &'static str,
    /// And as its `ControlPersist`, if it is to outlive us.
    pub(super) persist: Option<String>,
}

/// A private master that others may join.
pub(super) struct Shared {
    pub(super) socket: PathBuf,
    pub(super) control: Control,
    pub(super) set_size: usize,
}

impl Sharing {
    /// A connection serves one scope, so each scope has a path of its own.
    pub(super) fn new(config: &Config, scope: Option<&Scope>) -> Option<Self> {
        let mut path = std::path::absolute(config.get("controlpath")?).ok()?;
        if let Some(scope) = scope {
            path.add_extension(format!(
                "{:x}",
                HexDisplay(Sha256::digest(scope.as_str()).get(..8)?)
            ));
        }
        let master = config.get("controlmaster").unwrap_or("false");
        let persist = config.get("controlpersist").filter(|time| !matches!(*time, "no" | "false"));
        Some(Self {
            path,
            may_join: master == "false" || master.starts_with("auto"),
            may_serve: master != "false",
            mode: if master.ends_with("ask") { "ask" } else { "yes" },
            persist: persist.map(String::from),
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// The live masters that have this path under some scope.
    pub(super) fn of_each_scope(&self) -> Vec<Self> {
        let is_scoped = |path: &PathBuf| {
            path.with_extension("") == self.path
                && path.extension().is_some_and(|hash| hash.len() == 16)
                && path.exists()
        };
        let siblings = self.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let scoped = siblings
            .map(|entry| entry.path())
            .filter(is_scoped)
            .map(|path| Self { path, ..self.clone() });
        scoped.filter(|sharing| sharing.private_socket().is_some()).collect()
    }

    /// The socket that the path leads to, if one of our masters has put its link there.
    pub(super) fn private_socket(&self) -> Option<PathBuf> {
        fs::read_link(&self.path).ok().filter(|socket| socket.ends_with(CONTROL))
    }

    pub(super) fn find(&self, log: Log) -> Option<Shared> {
        let Some(socket) = self.private_socket() else {
            if UnixStream::connect(&self.path).is_ok() {
                let path = self.path.display();
                log.warn(format_args!(
                    "{path} is not joined, since plain ssh made it and showed the server your key"
                ));
            }
            return None;
        };
        let (text, _) = system::read(&socket.with_file_name(SHARED), 1024).ok()?;
        let set_size =
            str::from_utf8(&text).ok()?.strip_prefix(SHARED_VERSION)?.trim().parse().ok()?;
        Some(Shared { control: Control::connect(&socket).ok()?, socket, set_size })
    }

    /// Clears away what a dead master has left, and says whether the path is free.
    pub(super) fn make_room(&self, log: Log) -> bool {
        let Ok(file) = fs::symlink_metadata(&self.path) else { return true };
        let is_dead = |error: io::Error| {
            matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound)
        };
        let is_free = (file.file_type().is_socket() || self.private_socket().is_some())
            && UnixStream::connect(&self.path).is_err_and(is_dead)
            && fs::remove_file(&self.path).is_ok();
        if !is_free {
            self.report_taken(log);
        }
        is_free
    }

    /// Opens a master to others. It is false if another has taken the path meanwhile.
    pub(super) fn publish(
        &self,
        directory: &Path,
        set_size: usize,
        has_session: bool,
        log: Log,
    ) -> Result<bool, Failure> {
        if has_session {
            fs::write(directory.join(OWN_SESSION), "").at(directory)?;
        }
        fs::write(directory.join(SHARED), format!("{SHARED_VERSION}{set_size}\n")).at(directory)?;
        match symlink(directory.join(CONTROL), &self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.withdraw(directory);
                self.report_taken(log);
                Ok(false)
            }
            other => Ok(other.map(|()| true).at(&self.path)?),
        }
    }

    /// Takes back the link, unless it is another master's by now.
    pub(super) fn withdraw(&self, directory: &Path) {
        withdraw(&self.path, directory);
    }

    /// Starts the process that removes the link and the directory once `master` has ended.
    pub(super) fn start_keeper(&self, directory: &Path, master: Pid) -> Result<(), Failure> {
        let mut keeper = process::own_executable(KEEPER)?;
        keeper
            .args([&self.path, directory])
            .arg(master.to_string())
            .current_dir("/")
            .process_group(0);
        keeper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(keeper.spawn().map(drop).context("cannot start again")?)
    }

    fn report_taken(&self, log: Log) {
        log.warn(format_args!(
            "{} already exists, so this connection is not shared",
            self.path.display()
        ));
    }
}

pub(super) fn keep(arguments: &[OsString]) -> Ending {
    let [link, directory, master] = arguments else { return Ending::Code(255) };
    let Ok(master) = master.to_string_lossy().parse().map(Pid::from_raw) else {
        return Ending::Code(255);
    };
    // Whoever started the wrapper may be waiting for the end of a pipe that it left us.
    for descriptor in system::other_descriptors().unwrap_or_default() {
        let _ = nix::unistd::close(descriptor);
    }
    let directory = Path::new(directory);
    let wait_while = |condition: &dyn Fn() -> bool| {
        while process::is_running(master) && condition() {
            thread::sleep(Duration::from_millis(500));
        }
    };
    wait_while(&|| directory.join(CONTROL).exists());
    withdraw(link.as_ref(), directory);
    // After `-O stop`, sessions may still need the link to the agent.
    wait_while(&|| true);
    Ending::Code(u8::from(fs::remove_dir_all(directory).is_err()))
}

/// Under `ControlMaster ask`, whether a request to the master in `directory` is the wrapper's own. All are until it
/// is shared, and then one more: the session that the user started it for.
pub(super) fn is_own_request(directory: &Path) -> bool {
    !directory.join(SHARED).exists() || fs::remove_file(directory.join(OWN_SESSION)).is_ok()
}

fn withdraw(link: &Path, directory: &Path) {
    if fs::read_link(link).is_ok_and(|socket| socket == directory.join(CONTROL)) {
        let _ = fs::remove_file(link);
    }
    let _ = fs::remove_file(directory.join(SHARED));
}
