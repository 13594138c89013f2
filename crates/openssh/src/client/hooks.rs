//! The two programs that the master calls: its `SSH_ASKPASS` and its `KnownHostsCommand`.
//!
//! Both are this executable, through links in the connection's private directory. They pass what they
//! are told to the wrapper, over a socket in that directory.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use base64ct::{Base64Unpadded, Encoding};
use nix::poll::{PollFd, PollFlags, poll};
use tacita_core::Secret;
use tacita_core::text::escape;

use super::failure::Failure;
use super::process::{self, Ending};
use super::sharing;
use super::terminal::Asker;
use crate::error::Context;
use crate::socket;

pub(super) const ASKPASS: &str = "tacita-askpass";
pub(super) const HOST_KEY: &str = "tacita-host-key";
const SOCKET: &str = "hooks";

/// Holds the user's own `SSH_ASKPASS`.
pub(super) const USERS_ASKPASS: &str = "TACITA_ASKPASS";

/// The wrapper's end.
pub(super) struct Hooks(UnixListener);

/// A hook that is waiting for its reply. Dropping this refuses it.
pub(super) struct Caller(UnixStream);

pub(super) enum Call {
    /// The hash of the host key that ssh is about to verify.
    HostKey([u8; 32]),
    Prompt {
        from_process: u32,
        text: String,
    },
}

impl Hooks {
    pub(super) fn install(directory: &Path) -> io::Result<Self> {
        let executable = env::current_exe()?;
        symlink(&executable, directory.join(ASKPASS))?;
        symlink(&executable, directory.join(HOST_KEY))?;
        UnixListener::bind(directory.join(SOCKET)).map(Self)
    }

    /// The next call, if one comes within `milliseconds` and before any signal.
    pub(super) fn next(&self, milliseconds: u8) -> io::Result<Option<(Call, Caller)>> {
        if poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], milliseconds) != Ok(1) {
            return Ok(None);
        }
        let (stream, _) = self.0.accept()?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        let call = match socket::receive(&stream)?.split_first() {
            Some((b'k', hash)) => hash.try_into().ok().map(Call::HostKey),
            Some((b'p', rest)) => rest.split_first_chunk().map(|(process, text)| Call::Prompt {
                from_process: u32::from_be_bytes(*process),
                text: String::from_utf8_lossy(text).into(),
            }),
            _ => None,
        };
        Ok(Some((call.ok_or(io::ErrorKind::InvalidData)?, Caller(stream))))
    }
}

impl Caller {
    pub(super) fn answer(self, text: &str) -> io::Result<()> {
        socket::send(&self.0, &[b"a", text.as_bytes()].concat())
    }

    /// The hook does the asking, so that the wrapper can still see signals and ssh's exit.
    pub(super) fn refer_to(self, asker: &Asker) -> io::Result<()> {
        match asker {
            Asker::Terminal => socket::send(&self.0, b"t"),
            Asker::Program(program) => socket::send(&self.0, &[b"p", program.as_bytes()].concat()),
            Asker::Nobody => Ok(()),
        }
    }
}

pub(super) fn askpass(program: &Path, arguments: &[OsString]) -> Result<Ending, Failure> {
    // A notice, such as to touch a jump host's security key, wants no answer.
    let (Some(prompt), false) =
        (arguments.first(), env::var_os("SSH_ASKPASS_PROMPT").is_some_and(|kind| kind == "none"))
    else {
        return Ok(Ending::Code(1));
    };
    // Once it is logged in, a master under `ControlMaster ask` confirms each request. The wrapper may be gone.
    let directory = program.with_file_name("");
    if env::var_os("SSH_ASKPASS_PROMPT").is_some_and(|kind| kind == "confirm")
        && directory.join(sharing::CONTROL).exists()
    {
        if sharing::is_own_request(&directory) {
            return Ok(Ending::Code(0));
        }
        let users = env::var_os(USERS_ASKPASS).unwrap_or_default();
        return Err(process::become_program(Command::new(users).arg(prompt)));
    }
    let reply = call(program, &[b"p", &parent_id().to_be_bytes()[..], prompt.as_bytes()].concat())
        .unwrap_or_default();

    let question = prompt.to_string_lossy().lines().map(escape).collect::<Vec<_>>().join("\n");
    let is_confirmation = !question.starts_with('(')
        && (question.contains("(yes/no") || question.starts_with("Please type 'yes'"));
    let answer = match reply.split_first() {
        Some((b'a', text)) => Some(Secret::new(text.to_vec())),
        Some((b't', _)) => Asker::Terminal.ask(&question, is_confirmation),
        Some((b'p', program)) => {
            Asker::Program(OsStr::from_bytes(program).into()).ask(&question, false)
        }
        _ => None,
    };
    let Some(answer) = answer else { return Ok(Ending::Code(1)) };
    io::stdout()
        .write_all(&answer)
        .and_then(|()| io::stdout().write_all(b"\n"))
        .context("stdout")?;
    Ok(Ending::Code(0))
}

pub(super) fn report_host_key(program: &Path, arguments: &[OsString]) -> Result<Ending, Failure> {
    host_key(arguments, |key| {
        call(program, &[b"k", &key[..]].concat()).context("cannot report the host key")?;
        Ok(())
    })
}

/// Shows `inspect` the hash of the key that ssh is about to verify. The arguments are ssh's reason for
/// calling, the key's fingerprint, and then the user's own `KnownHostsCommand`, if there is one.
pub(super) fn host_key(
    arguments: &[OsString],
    inspect: impl FnOnce(&[u8; 32]) -> Result<(), Failure>,
) -> Result<Ending, Failure> {
    let [reason, fingerprint, own_command @ ..] = arguments else { return Ok(Ending::Code(1)) };
    if reason == "HOSTNAME" {
        let decode = |text: &str| {
            Base64Unpadded::decode_vec(text.strip_prefix("SHA256:")?).ok()?.try_into().ok()
        };
        inspect(&fingerprint.to_str().and_then(decode).ok_or(Failure::NoFingerprint)?)?;
    }
    match own_command {
        [own, arguments @ ..] => Err(process::become_program(Command::new(own).args(arguments))),
        [] => Ok(Ending::Code(0)),
    }
}

fn call(program: &Path, message: &[u8]) -> io::Result<Secret<Vec<u8>>> {
    let stream = UnixStream::connect(program.with_file_name(SOCKET))?;
    socket::send(&stream, message)?;
    socket::receive(&stream)
}
