//! The ssh that connects and logs in, and can do nothing else until it is joined.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use mkem::{KeyType, PrivateKey};
use nix::sys::signal::{Signal, kill};
use tacita_core::{Prg, Secret};
use tempfile::TempDir;

use super::arguments::SCOPE_VARIABLE;
use super::failure::Failure;
use super::hooks::{self, Hooks};
use super::mux::Control;
use super::process::{self, Ending, Signals};
use super::sharing::{CONTROL, Sharing};
use super::{Login, jump};
use crate::error::Context;
use crate::{Error, system};

/// Files in the connection's private directory.
const KEY: &str = "key";
const CONFIG: &str = "config";
const AGENT: &str = "agent";

/// How long ssh gets to end by itself.
pub(super) const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Master<'a> {
    /// Under `ControlPersist` this ends at the login, and a copy of it goes on.
    pub(super) child: Child,
    pub(super) hooks: Hooks,
    pub(super) one_time_key: [u8; 32],
    directory: TempDir,
    login: &'a Login<'a>,
    sharing: Option<Sharing>,
    /// The size of the set in which a key has matched.
    set_size: usize,
    /// Whether it is to go on without us.
    is_left: bool,
}

impl<'a> Master<'a> {
    pub(super) fn start(login: &'a Login<'a>, sharing: Option<Sharing>) -> Result<Self, Failure> {
        let Login { arguments, config, exposure, in_background, .. } = login;
        let sharing = sharing.filter(|sharing| sharing.make_room(login.log));
        let directory = private_directory()?;
        let path = |name: &str| directory.path().join(name).display().to_string();
        let hooks = Hooks::install(directory.path()).at(directory.path())?;
        let (one_time_key, key_file) =
            generate_key(&mut system::rng()?).map_err(|error| Error::Protocol(error.into()))?;

        let users_command = config.get("knownhostscommand").unwrap_or_default();
        let mut own = vec![
            ("identityfile", path(KEY)),
            ("identityagent", "none".into()),
            ("preferredauthentications", "keyboard-interactive,publickey".into()),
            ("knownhostscommand", format!("{} %I %f {users_command}", path(hooks::HOST_KEY))),
            ("controlmaster", sharing.as_ref().map_or("yes", |sharing| sharing.mode).into()),
            ("controlpath", path(CONTROL)),
        ];
        own.extend(
            sharing.as_ref().and_then(|sharing| Some(("controlpersist", sharing.persist.clone()?))),
        );
        // The master passes on only these of the variables that the joining ssh hands over.
        own.extend(exposure.variables.iter().map(|pattern| ("sendenv", pattern.clone())));
        // A server may ask for the agent the moment that it lets us in, so this is an empty file until a match.
        if exposure.agent.is_some() {
            write(path(AGENT).as_ref(), b"")?;
            own.push(("forwardagent", path(AGENT)));
        }
        own.extend((!exposure.x11).then(|| ("forwardx11", "no".into())));
        own.extend(jump::for_master(arguments, config)?.map(|command| ("proxycommand", command)));
        own.extend(config.get("proxyjump").map(|_| ("proxyusefdpass", "no".into())));
        write(path(KEY).as_ref(), key_file.as_bytes())?;
        write(path(CONFIG).as_ref(), config.for_master(&own).as_bytes())?;

        let users_askpass = [hooks::USERS_ASKPASS, "SSH_ASKPASS"].into_iter().find_map(env::var_os);
        let mut child = process::tethered(&config.ssh, *in_background)?
            .args(["-N", "-F", &path(CONFIG)])
            .args(arguments.options(|letter| b"Ey".contains(&letter)))
            .args(config.user_needs_an_option().then(|| format!("-l{}", config.user_as_option())))
            // The bare name, since a user or a port in the destination would beat those in the file.
            .args(["--", config.name()])
            .envs([("SSH_ASKPASS", &*path(hooks::ASKPASS)), ("SSH_ASKPASS_REQUIRE", "force")])
            .env(hooks::USERS_ASKPASS, users_askpass.unwrap_or("ssh-askpass".into()))
            // The scope is this host's, and no jump host's.
            .env_remove(SCOPE_VARIABLE)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(if *in_background { Stdio::piped() } else { Stdio::inherit() })
            .spawn()
            .at(&config.ssh)?;
        // In the background our stderr may be let go, and the master must not keep it open.
        if let Some(mut stderr) = child.stderr.take() {
            thread::spawn(move || io::copy(&mut stderr, &mut io::stderr()));
        }
        Ok(Self {
            child,
            hooks,
            one_time_key,
            directory,
            login,
            sharing,
            set_size: 0,
            is_left: false,
        })
    }

    pub(super) fn control_path(&self) -> PathBuf {
        self.directory.path().join(CONTROL)
    }

    /// For after a match. It retires the one-time key and, if the user asked, connects the forwarded agent.
    pub(super) fn open(&mut self, set_size: usize) -> Result<(), Failure> {
        let directory = self.directory.path();
        self.set_size = set_size;
        fs::remove_file(directory.join(KEY)).at(directory)?;
        let Some(socket) = &self.login.exposure.agent else { return Ok(()) };
        self.login
            .log
            .warn("ssh-agent is forwarded, so the server can list its keys and learn who you are");
        let link = directory.join(AGENT);
        Ok(fs::remove_file(&link).and_then(|()| symlink(socket, &link)).at(socket)?)
    }

    /// Lets others join, if the user asked. It is true if the master will then outlive us.
    pub(super) fn share(&mut self, control: &Control, has_session: bool) -> Result<bool, Failure> {
        let (Some(sharing), directory) = (&self.sharing, self.directory.path()) else {
            return Ok(false);
        };
        let is_shared = sharing.publish(directory, self.set_size, has_session, self.login.log)?;
        if is_shared && sharing.persist.is_some() {
            sharing.start_keeper(directory, control.process().or(Err(Failure::Lost))?)?;
            self.is_left = true;
            self.directory.disable_cleanup(true);
        }
        Ok(self.is_left)
    }

    /// Waits for the master's end, or for a signal.
    pub(super) fn wait(
        &mut self,
        control: Control,
        signals: &mut Signals,
    ) -> Result<Ending, Failure> {
        if !self.persists() {
            drop(control);
            return signals.wait_for(&mut self.child);
        }
        // It was to persist, and lost its path to another. So it is no child of ours.
        while control.process().is_ok() {
            if let Some(ending) = signals.pending() {
                return Ok(ending);
            }
            thread::sleep(GRACE / 10);
        }
        Ok(Ending::Code(255))
    }

    /// For after our own session. Like ssh, it waits for the other sessions and for each forwarded connection.
    /// `Some` means a signal.
    pub(super) fn finish(
        &mut self,
        control: Control,
        signals: &mut Signals,
    ) -> Result<Option<Ending>, Failure> {
        self.withdraw();
        if self.persists() || control.stop().is_err() {
            return Ok(None);
        }
        let ending = self.wait(control, signals)?;
        Ok(signals.was_interrupted().then_some(ending))
    }

    fn persists(&self) -> bool {
        self.sharing.as_ref().is_some_and(|sharing| sharing.persist.is_some())
    }

    fn withdraw(&self) {
        if let Some(sharing) = &self.sharing {
            sharing.withdraw(self.directory.path());
        }
    }
}

impl Drop for Master<'_> {
    fn drop(&mut self) {
        if self.is_left {
            return;
        }
        self.withdraw();
        if let Ok(None) = self.child.try_wait() {
            // Once it is logged in, this lets it say goodbye. Before, it ends it at once.
            process::send(&self.child, Signal::SIGTERM);
            let start = Instant::now();
            while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < GRACE {
                thread::sleep(Duration::from_millis(1));
            }
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
        if self.persists() {
            let copy = Control::connect(&self.control_path()).and_then(|control| control.process());
            let _ = copy.map(|copy| kill(copy, Signal::SIGTERM));
        }
    }
}

/// The only key that ssh gets to offer: a fresh Ed25519 point, and its private key's file.
fn generate_key(prg: &mut Prg) -> Result<([u8; 32], Secret<String>), mkem::Error> {
    let key = PrivateKey::generate(KeyType::Ed25519, prg)?;
    let point = key.public_key().as_blob().last_chunk().ok_or(mkem::Error::Fault)?;
    Ok((*point, key.to_openssh("")?))
}

/// Its path goes into ssh's configuration and into sockets' addresses, so it must be plain and short.
fn private_directory() -> Result<TempDir, Failure> {
    let is_plain = |path: &String| {
        path.starts_with('/')
            && path.len() < 55
            && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte))
    };
    let parents = ["XDG_RUNTIME_DIR", "TMPDIR"]
        .into_iter()
        .flat_map(env::var)
        .filter(is_plain)
        .chain(["/tmp".into()]);
    let make = |parent| {
        tempfile::Builder::new()
            .prefix("tacita-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
            .ok()
    };
    parents.into_iter().find_map(make).ok_or(Failure::NoTemporaryDirectory)
}

fn write(path: &Path, contents: &[u8]) -> Result<(), Error> {
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
        .and_then(|mut file| file.write_all(contents))
        .at(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_holds_the_one_time_key() {
        let (point, file) = generate_key(&mut Prg::new(&[1; 32])).unwrap();
        let key = PrivateKey::from_file_contents(file.as_bytes(), None).unwrap();
        assert_eq!(key.public_key().as_blob(), crate::carrier::ed25519_blob(&point));
    }
}
