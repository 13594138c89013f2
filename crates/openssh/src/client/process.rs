//! Finding ssh, and keeping its life, its signals and its exit status tied to ours.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, ExitCode, ExitStatus};
use std::{env, fs};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{self, AccessFlags, Pid};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::failure::Failure;
use crate::Error;
use crate::error::Context;

/// Names under which this executable runs itself.
pub(super) const TETHER: &str = "tacita-tether";
pub(super) const BACKGROUND: &str = "tacita-background";

/// How the wrapper is to end, once it has cleaned up.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Code(u8),
    Signal(i32),
}

/// The signals that end ssh, and the end of any child.
pub(super) struct Signals {
    queue: signal_hook::iterator::Signals,
    was_interrupted: bool,
}

impl Ending {
    pub(super) fn exit(self) -> ExitCode {
        match self {
            Self::Code(code) => code.into(),
            Self::Signal(signal) => {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                255.into()
            }
        }
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        let code = status.code().and_then(|code| code.try_into().ok()).unwrap_or(255);
        status.signal().map_or(Self::Code(code), Self::Signal)
    }
}

impl Signals {
    /// A signal that was being ignored, as under `nohup`, stays so for us and for ssh.
    pub(super) fn new() -> Result<Self, Error> {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let handled = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
            .into_iter()
            .filter(|signal| ignored.unwrap_or(0) >> (signal - 1) & 1 == 0);
        signal_hook::iterator::Signals::new(handled.chain([SIGCHLD]))
            .map(|queue| Self { queue, was_interrupted: false })
            .context("cannot handle signals")
    }

    pub(super) fn pending(&mut self) -> Option<Ending> {
        self.queue.pending().find(|&signal| signal != SIGCHLD).map(Ending::Signal)
    }

    /// Waits for `child`, and passes on any signal that comes meanwhile.
    pub(super) fn wait_for(&mut self, child: &mut Child) -> Result<Ending, Failure> {
        loop {
            if let Some(status) = child.try_wait().context("ssh")? {
                return Ok(status.into());
            }
            for signal in
                self.queue.wait().filter(|&signal| signal != SIGCHLD).flat_map(Signal::try_from)
            {
                self.was_interrupted = true;
                send(child, signal);
            }
        }
    }

    /// Whether a signal has come that is to end the session.
    pub(super) fn interrupt(&mut self) -> bool {
        self.was_interrupted |= self.pending().is_some();
        self.was_interrupted
    }

    pub(super) fn was_interrupted(&self) -> bool {
        self.was_interrupted
    }
}

/// `child` must not have been waited for, or its number may be another process's by now.
pub(super) fn send(child: &Child, signal: Signal) {
    let _ = kill(Pid::from_raw(child.id().cast_signed()), signal);
}

/// In a container, an orphan that has ended may never be waited for.
pub(super) fn is_running(process: Pid) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    kill(process, None).is_ok() && !status.contains("State:\tZ")
}

/// The first ssh on the path that is not this program under that name.
pub(super) fn find_ssh() -> Result<PathBuf, Failure> {
    let own = env::current_exe().and_then(fs::canonicalize).ok();
    let is_ssh = |path: &PathBuf| {
        path.is_file()
            && unistd::access(path, AccessFlags::X_OK).is_ok()
            && fs::canonicalize(path).ok() != own
    };
    let directories = env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    let ssh = env::split_paths(&directories).map(|directory| directory.join("ssh")).find(is_ssh);
    ssh.ok_or(Failure::NoSsh)
}

/// A command for `ssh` that, on Linux, ends when we do, even if we are killed outright.
pub(super) fn tethered(ssh: &Path, detach: bool) -> Result<Command, Failure> {
    let mut command = own_executable(TETHER)?;
    command.args([process::id().to_string(), detach.to_string()]).arg(ssh);
    Ok(command)
}

/// The step between [`tethered`] and ssh, where a C program would have used the moment after `fork`.
pub(super) fn tether(arguments: &[OsString]) -> Result<Ending, Failure> {
    let [parent, detach, ssh, arguments @ ..] = arguments else { return Ok(Ending::Code(255)) };
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_pdeathsig(Signal::SIGTERM).context("cannot tie ssh to its wrapper")?;
    if *parent != *parent_id().to_string() {
        return Ok(Ending::Code(255));
    }
    if detach == "true" {
        unistd::setsid().context("cannot leave the terminal")?;
    }
    Err(become_program(Command::new(ssh).args(arguments)))
}

/// Replaces this process with `command`, or says why it could not.
pub(super) fn become_program(command: &mut Command) -> Failure {
    let cause = command.exec();
    Error::File { path: command.get_program().into(), cause }.into()
}

/// `-f`: runs the login in a copy of this program, and returns as soon as that has logged in.
pub(super) fn run_in_background(arguments: &[OsString]) -> Result<Ending, Failure> {
    let (mut ours, theirs) = UnixStream::pair().context("cannot make a socket")?;
    let mut child = own_executable(BACKGROUND)?
        .args(arguments)
        .stdin(OwnedFd::from(theirs))
        .spawn()
        .context("cannot start again")?;
    match ours.read_exact(&mut [0]) {
        Ok(()) => Ok(Ending::Code(0)),
        Err(_) => Ok(child.wait().context("cannot wait")?.into()),
    }
}

/// Lets the copy's parent return. With `release_output`, a caller that reads ours sees its end.
pub(super) fn enter_background(release_output: bool) -> Result<(), Error> {
    let enter = || -> io::Result<()> {
        let null = fs::File::options().read(true).write(true).open("/dev/null")?;
        unistd::setsid()?;
        if release_output {
            unistd::dup2_stdout(&null)?;
            unistd::dup2_stderr(&null)?;
        }
        unistd::write(io::stdin(), &[0])?;
        Ok(unistd::dup2_stdin(&null)?)
    };
    enter().context("cannot go to the background")
}

pub(super) fn own_path() -> Result<PathBuf, Error> {
    env::current_exe().context("cannot find this program")
}

pub(super) fn own_executable(name: &str) -> Result<Command, Failure> {
    let mut command = Command::new(own_path()?);
    command.arg0(name);
    Ok(command)
}
