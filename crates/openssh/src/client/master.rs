//! The ssh that connects and logs in, and can do nothing else until it is joined.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use mkem::{KeyType, PrivateKey};
use nix::sys::signal::Signal;
use tacita_core::{Prg, Secret};
use tempfile::TempDir;

use super::arguments::Arguments;
use super::config::Config;
use super::exchange::{self, Exchange, Limits};
use super::exposure::Exposure;
use super::failure::Failure;
use super::hooks::{self, Call, Hooks};
use super::identities::Identities;
use super::jump;
use super::log::Log;
use super::memory::Memory;
use super::process::{self, Ending, Signals};
use super::terminal::Asker;
use crate::error::Context;
use crate::{Error, system};

/// Files in the connection's private directory.
const KEY: &str = "key";
const CONFIG: &str = "config";
const CONTROL: &str = "control";
const AGENT: &str = "agent";

/// How long a server gets to hang up by itself once we have declined.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Master<'a> {
    pub(super) child: Child,
    directory: TempDir,
    hooks: Hooks,
    one_time_key: [u8; 32],
    config: &'a Config,
    forwards_agent: bool,
    log: Log,
}

impl<'a> Master<'a> {
    pub(super) fn start(
        arguments: &Arguments,
        config: &'a Config,
        exposure: &Exposure,
        in_background: bool,
        log: Log,
    ) -> Result<Self, Failure> {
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
            ("controlmaster", "yes".into()),
            ("controlpath", path(CONTROL)),
        ];
        // The master passes on only these of the variables that the joining ssh hands over.
        own.extend(exposure.variables.iter().map(|pattern| ("sendenv", pattern.clone())));
        // A server may ask for the agent the moment that it lets us in, so this leads nowhere until a match.
        own.extend(exposure.agent.then(|| ("forwardagent", path(AGENT))));
        own.extend((!exposure.x11).then(|| ("forwardx11", "no".into())));
        if let Some(command) = jump::proxy_command(arguments, config)? {
            own.extend([("proxycommand", command), ("proxyusefdpass", "no".into())]);
        }
        write(path(KEY).as_ref(), key_file.as_bytes())?;
        write(path(CONFIG).as_ref(), config.for_master(&own).as_bytes())?;

        let mut child = process::tethered(&config.ssh, in_background)?
            .args(["-N", "-F", &path(CONFIG)])
            .args(arguments.options(|letter| b"Ey".contains(&letter)))
            .args(
                config
                    .user_needs_an_option()
                    .then_some(["-l", config.user()])
                    .into_iter()
                    .flatten(),
            )
            // The bare name, since a user or a port in the destination would beat those in the file.
            .args(["--", config.name()])
            .envs([("SSH_ASKPASS", &*path(hooks::ASKPASS)), ("SSH_ASKPASS_REQUIRE", "force")])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(if in_background { Stdio::piped() } else { Stdio::inherit() })
            .spawn()
            .at(&config.ssh)?;
        // In the background our stderr may be let go, and the master must not keep it open.
        if let Some(mut stderr) = child.stderr.take() {
            thread::spawn(move || io::copy(&mut stderr, &mut io::stderr()));
        }
        Ok(Self {
            child,
            directory,
            hooks,
            one_time_key,
            config,
            forwards_agent: exposure.agent,
            log,
        })
    }

    pub(super) fn control_path(&self) -> PathBuf {
        self.directory.path().join(CONTROL)
    }

    /// Whether the connection still stands. A master greets each client of its control socket.
    pub(super) fn is_connected(&self) -> bool {
        let greeting = |mut socket: UnixStream| {
            socket.set_read_timeout(Some(Duration::from_secs(30)))?;
            socket.read(&mut [0; 64])
        };
        UnixStream::connect(self.control_path()).and_then(greeting).is_ok_and(|len| len > 0)
    }

    /// Serves the master's hooks until it is logged in and a key has matched. `Some` means a signal.
    #[expect(
        clippy::needless_pass_by_value,
        reason = "the keys are wiped as soon as the login is over"
    )]
    pub(super) fn log_in(
        &mut self,
        identities: Identities,
        limits: Limits,
        asker: &Asker,
        signals: &mut Signals,
    ) -> Result<Option<Ending>, Failure> {
        let mut exchange =
            Exchange::new(&identities, self.config.user(), self.one_time_key, limits);
        let memory = Memory::find_writable()?;
        let prefix = format!("({}@{}) ", self.config.user(), self.config.host());
        let (mut host_key, mut last_prompt) = (None, Instant::now());

        let is_logged_in = loop {
            if let Some(ending) = signals.pending() {
                return Ok(Some(ending));
            }
            let has_declined = exchange.verdict().is_some_and(|verdict| verdict.refusal.is_some());
            if self.child.try_wait().context("ssh")?.is_some()
                || has_declined && last_prompt.elapsed() > GRACE
            {
                break false;
            }
            // ssh makes its control socket once the server has let it in.
            if self.control_path().exists() {
                break true;
            }
            let patience = if exchange.verdict().is_some() { 2 } else { 50 };
            let Some((call, caller)) = self.hooks.next(patience).context("a helper failed")? else {
                continue;
            };
            let replied = match call {
                Call::HostKey(key) if *host_key.get_or_insert(key) == key => {
                    exchange.usual_set_size = memory.set_size(self.config, &key);
                    caller.answer("")
                }
                Call::HostKey(_) => {
                    return Err(Failure::HostKeyChanged);
                }
                // ssh's own questions never start with a bracket, and a jump host's come from another ssh.
                Call::Prompt { from_process, text }
                    if text.starts_with(&prefix)
                        || text.starts_with('(') && from_process == self.child.id() =>
                {
                    // ssh has verified the host key by now, or no prompt would have come.
                    let host_key = host_key.ok_or(Failure::NoHostKey)?;
                    let prompt =
                        text.strip_prefix(&prefix).or(text.split_once(") ").map(|parts| parts.1));
                    let answer = exchange.answer(prompt.unwrap_or(&text), &host_key)?;
                    last_prompt = Instant::now();
                    caller.answer(&answer)
                }
                Call::Prompt { .. } => caller.refer_to(asker),
            };
            replied.context("a helper failed")?;
        };

        self.report(&exchange, &identities);
        // The host has had the proof, whatever it did next.
        if let Some(verdict) = exchange.verdict().filter(|verdict| verdict.refusal.is_none()) {
            let host_key = host_key.unwrap_or_default();
            self.remember(&memory, &host_key, exchange.usual_set_size, verdict.set_size)?;
        }
        match (exchange.verdict(), is_logged_in) {
            (Some(verdict), _) if let Some(refusal) = &verdict.refusal => {
                Err(Failure::Declined(refusal.clone()))
            }
            (Some(_), true) => self.open().map(|()| None),
            (Some(_), false) => Err(Failure::Refused),
            (None, true) => Err(Failure::AdmittedWithoutProof),
            (None, false) => Err(Failure::NoExchange),
        }
    }

    /// A small change leaves the usual size as it is, or a server could halve its set at each login.
    fn remember(
        &self,
        memory: &Memory,
        host_key: &[u8; 32],
        usual: Option<usize>,
        size: usize,
    ) -> Result<(), Failure> {
        memory.keep_host(self.config, host_key)?;
        let kept = usual.filter(|&usual| !exchange::is_sharp_change(usual, size));
        if let (Some(usual), None) = (usual, kept) {
            self.log.warn(format_args!(
                "this host's set has gone from {usual} keys to {size}, as you allowed"
            ));
        }
        memory.keep_set_size(self.config, host_key, kept.unwrap_or(size))
    }

    fn report(&self, exchange: &Exchange<'_, Identities>, identities: &Identities) {
        let (Some(verdict), traffic) = (exchange.verdict(), &exchange.traffic) else { return };
        if traffic.was_late {
            self.log
                .warn("your keys took longer than --delay, which hints at their types: raise it");
        }
        self.log.verbose(format_args!(
            "{} prompts: {} bytes received, {} sent",
            traffic.prompts, traffic.received, traffic.sent
        ));
        for (name, key) in verdict.matches.iter().filter_map(|&index| identities.keys().nth(index))
        {
            self.log.verbose(format_args!(
                "matched {} {name}, hidden among up to {} keys",
                key.fingerprint(),
                verdict.set_size
            ));
        }
    }

    /// Retires the one-time key and, if the user asked, connects the forwarded agent.
    fn open(&self) -> Result<(), Failure> {
        fs::remove_file(self.directory.path().join(KEY)).at(self.directory.path())?;
        let source = match (
            self.config.get("forwardagent").filter(|_| self.forwards_agent),
            self.config.get("identityagent"),
        ) {
            (None | Some("no"), _) | (Some("yes"), Some("none")) => return Ok(()),
            (Some("yes"), None | Some("SSH_AUTH_SOCK")) => "$SSH_AUTH_SOCK",
            (Some("yes"), Some(source)) | (Some(source), _) => source,
        };
        let socket = match source.strip_prefix('$').filter(|name| !name.starts_with('{')) {
            Some(name) => env::var_os(name).map(PathBuf::from),
            None => self.config.expand(source),
        };
        let Some(socket) = socket.and_then(|socket| std::path::absolute(socket).ok()) else {
            return Ok(());
        };
        self.log
            .warn("ssh-agent is forwarded, so the server can list its keys and learn who you are");
        Ok(symlink(&socket, self.directory.path().join(AGENT)).at(&socket)?)
    }
}

impl Drop for Master<'_> {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // Once it is logged in, this lets it say goodbye. Before, it ends it at once.
            process::send(&self.child, Signal::SIGTERM);
            let start = Instant::now();
            while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < GRACE {
                thread::sleep(Duration::from_millis(1));
            }
            let _ = self.child.kill().and_then(|()| self.child.wait());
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
