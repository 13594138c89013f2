//! `keys_command=`: a program that prints keys, run as sshd runs its `AuthorizedKeysCommand`.

use std::ffi::CString;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, User};
use tacita_core::Secret;

use super::account;
use crate::scope::Scope;
use crate::{AuthorizedKeys, Error, system};

const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeysCommand {
    pub(crate) program: PathBuf,
    /// Whom it runs as. It may have `%u`.
    pub(crate) user: String,
}

/// What a program printed before it ended by itself.
pub(super) struct Output {
    pub(super) text: Secret<Vec<u8>>,
    pub(super) status: i32,
}

impl KeysCommand {
    /// The outer error means that our own identity is in doubt. The inner one is about the program.
    pub(super) fn run(
        &self,
        account: &User,
        scope: Option<&Scope>,
    ) -> Result<io::Result<Output>, Error> {
        let checked = ensure_only_root_can_change(&self.program);
        let runner = match checked.and_then(|()| self.runner(&account.name)) {
            Ok(runner) => runner,
            Err(error) => return Ok(Err(error)),
        };
        let arguments = [Some(account.name.as_str()), scope.map(Scope::as_str)];
        let started = start(&self.program, arguments.into_iter().flatten(), &runner)?;
        Ok(started.and_then(|(process, pipe)| collect(process, &pipe, TIME_LIMIT)))
    }

    /// Whom the program runs as when it is asked about `account`.
    pub(crate) fn runner(&self, account: &str) -> io::Result<User> {
        let name =
            system::expand_tokens(&self.user, |letter| (letter == 'u').then(|| account.into()));
        let user = name.and_then(|name| User::from_name(&name).ok()?);
        user.ok_or_else(|| io::Error::other(format!("there is no user {}", self.user)))
    }
}

/// sshd's check on a program: it and every directory above it are root's, and nobody else may write there.
pub(crate) fn ensure_only_root_can_change(program: &Path) -> io::Result<()> {
    let file = fs::metadata(program)?;
    if !file.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    account::ensure_safe(None, program, &file)
}

/// Starts the program in a process group of its own, with nothing of ours but a pipe for its output.
fn start<'a>(
    program: &'a Path,
    arguments: impl Iterator<Item = &'a str>,
    runner: &User,
) -> Result<io::Result<(Pid, PipeReader)>, Error> {
    let prepare = || -> io::Result<_> {
        let (reader, writer) = io::pipe()?;
        let null = fs::File::options().read(true).write(true).open("/dev/null")?;
        let mut files = PosixSpawnFileActions::init()?;
        files.add_dup2(writer.as_raw_fd(), 1)?;
        files.add_dup2(null.as_raw_fd(), 0)?;
        files.add_dup2(null.as_raw_fd(), 2)?;
        // sshd leaves its sockets open across an exec. Through one of them a program could admit the client.
        for descriptor in system::other_descriptors()? {
            files.add_close(descriptor)?;
        }

        let mut attributes = PosixSpawnAttr::init()?;
        attributes.set_sigdefault(&SigSet::all())?;
        attributes.set_flags(
            PosixSpawnFlags::POSIX_SPAWN_SETPGROUP
                | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF
                | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK,
        )?;

        let name = program.as_os_str().as_encoded_bytes();
        let words = [name].into_iter().chain(arguments.map(str::as_bytes));
        let words = words.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let environment = [
            "PATH=/usr/local/bin:/usr/bin:/bin".into(),
            format!("USER={}", runner.name),
            format!("LOGNAME={}", runner.name),
            format!("HOME={}", runner.dir.display()),
        ];
        let environment =
            environment.map(CString::new).into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(move || {
            let process = posix_spawn(program, &files, &attributes, &words, &environment)?;
            drop((writer, null));
            Ok((process, reader))
        })
    };
    match prepare() {
        Ok(spawn) => account::wholly_as(runner, spawn),
        Err(error) => Ok(Err(error)),
    }
}

/// Reads all that the process prints, and waits for it. Past a limit, it is killed with all that it started.
fn collect(process: Pid, pipe: &PipeReader, time_limit: Duration) -> io::Result<Output> {
    let deadline = Instant::now() + time_limit;
    let time_left = || {
        let late = || io::Error::other(format!("it ran for over {} s", time_limit.as_secs()));
        deadline.checked_duration_since(Instant::now()).ok_or_else(late)
    };
    let ending = read(pipe, time_left).and_then(|text| {
        loop {
            match waitpid(process, Some(WaitPidFlag::WNOHANG))? {
                WaitStatus::StillAlive => thread::sleep(time_left()?.min(Duration::from_millis(1))),
                ending => return Ok((text, ending)),
            }
        }
    });
    match ending {
        Ok((text, WaitStatus::Exited(_, status))) => Ok(Output { text, status }),
        Ok(_) => Err(io::Error::other("a signal ended it")),
        Err(error) => {
            let _ = killpg(process, Signal::SIGKILL).and_then(|()| waitpid(process, None));
            Err(error)
        }
    }
}

fn read(
    mut pipe: &PipeReader,
    time_left: impl Fn() -> io::Result<Duration>,
) -> io::Result<Secret<Vec<u8>>> {
    let (mut text, mut len) = (Secret::new(vec![0; 1 << 14]), 0);
    loop {
        let timeout = PollTimeout::try_from(time_left()?).map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], timeout) {
            Ok(0) | Err(Errno::EINTR) => continue,
            other => other?,
        };
        let count = pipe.read(text.split_at_mut(len).1)?;
        len += count;
        if count == 0 {
            text.truncate(len);
            return Ok(text);
        } else if len > AuthorizedKeys::MAX_LEN {
            return Err(io::Error::other("it printed over 64 MiB"));
        } else if len == text.len() {
            // A vector that grew by itself would leave its old buffer unwiped.
            let mut larger = Secret::new(vec![0; (2 * len).min(AuthorizedKeys::MAX_LEN + 1)]);
            larger.split_at_mut(len).0.copy_from_slice(&text);
            text = larger;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str, time_limit: Duration) -> io::Result<Output> {
        let user = system::current_user().unwrap();
        let (process, pipe) =
            start("/bin/sh".as_ref(), ["-c", script].into_iter(), &user).unwrap()?;
        collect(process, &pipe, time_limit)
    }

    #[test]
    fn output_of_any_length_comes_whole_and_with_its_status() {
        for len in [0, 1 << 14, 100_000] {
            let output = run(&format!("head -c {len} /dev/zero; exit 3"), TIME_LIMIT).unwrap();
            assert_eq!((output.text.len(), output.status), (len, 3));
        }
    }

    #[test]
    fn a_program_that_hangs_floods_or_dies_gives_nothing() {
        let brief = Duration::from_millis(200);
        for (script, time_limit, reason) in [
            ("echo key; sleep 600", brief, "it ran for over"),
            ("exec >&-; sleep 600", brief, "it ran for over"),
            ("sleep 600 & exit", brief, "it ran for over"),
            ("cat /dev/zero", Duration::from_mins(2), "over 64 MiB"),
            ("echo key; kill -9 $$", TIME_LIMIT, "a signal ended it"),
        ] {
            assert!(
                run(script, time_limit).err().unwrap().to_string().contains(reason),
                "{script}"
            );
        }
    }
}
