//! Running a command through a master by ourselves, which saves starting an ssh to do it.
//!
//! This is only for the plainest session. Any with a terminal, or with more to ask for, is left to ssh.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{env, io};

use super::Login;
use super::mux::{Control, Opening, Session};
use super::process::{Ending, Signals};
use crate::origin::glob;

pub(super) fn is_plain(Login { arguments, config, .. }: &Login<'_>) -> bool {
    let has_no_terminal = config.is("requesttty", "auto") || config.is("requesttty", "false");
    !arguments.command.is_empty() && has_no_terminal && !config.is("sessiontype", "none")
}

/// `None` if the master would not open the session.
pub(super) fn run(login: &Login<'_>, socket: &Path, signals: &mut Signals) -> Option<Ending> {
    let Login { arguments, config, exposure, log, .. } = login;
    let null = config.is("stdinnull", "yes").then(|| File::open("/dev/null")).transpose().ok()?;
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let session = Session {
        command: arguments.command.join(" ".as_ref()).into_vec(),
        is_subsystem: config.is("sessiontype", "subsystem"),
        agent: exposure.agent.is_some(),
        x11: exposure.x11,
        variables: variables(login),
        files: [null.as_ref().map_or(stdin.as_fd(), File::as_fd), stdout.as_fd(), stderr.as_fd()],
    };

    let control = Control::connect(socket).ok()?;
    match control.run(&session, || signals.interrupt()) {
        Ok(Opening::Ended(status)) => {
            Some(Ending::Code(status.and_then(|code| code.try_into().ok()).unwrap_or(255)))
        }
        Ok(Opening::Refused(reason)) => {
            log.warn(format_args!("the connection gave no session: {reason}"));
            None
        }
        // The master starts nothing before it has the whole request.
        Ok(Opening::Lost) | Err(_) => None,
    }
}

/// Each `NAME=VALUE` that ssh would send, and that this host may have.
fn variables(Login { config, exposure, .. }: &Login<'_>) -> Vec<Vec<u8>> {
    let is_sent = |name: &OsString| {
        config.all("sendenv").any(|pattern| glob(pattern.as_bytes(), name.as_bytes()))
    };
    let inherited = env::vars_os().filter(|(name, _)| is_sent(name));
    let set = config.all("setenv").filter_map(|setting| setting.split_once('='));
    inherited
        .chain(set.map(|(name, value)| (name.into(), value.into())))
        .filter(|(name, _)| {
            exposure.variables.iter().any(|pattern| glob(pattern.as_bytes(), name.as_bytes()))
        })
        .map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat())
        .collect()
}
