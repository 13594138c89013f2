//! What the user asked for, run through a master once a key has matched.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use signal_hook::consts::SIGUSR1;

use super::config::Config;
use super::failure::Failure;
use super::master::Master;
use super::mux::Control;
use super::process::{self, Ending, Signals};
use super::sharing::{Shared, Sharing};
use super::{Login, command};
use crate::error::Context;

/// Options that concern the connection or its keys, which the master has seen to.
const NOT_FOR_JOINING: &[u8] = b"IJMOSfi";

/// ssh connects by itself if it cannot join, with an ordinary login. It must start its proxy first, and this one
/// ends it with a signal that nobody else sends.
const NO_PROXY: &str = "-oProxyCommand=/bin/sh -c 'kill -USR1 $PPID'";

/// Runs the session on a master that was started for it.
pub(super) fn run(
    login: &Login<'_>,
    master: &mut Master<'_>,
    signals: &mut Signals,
) -> Result<Ending, Failure> {
    let Login { arguments, config, .. } = login;
    let socket = master.control_path();
    let control = Control::connect(&socket).or(Err(Failure::Lost))?;

    if let Some(signal) = forward(login, &socket, signals)? {
        return Ok(signal);
    }
    // An ssh that joins always opens a session, even under -N.
    let has_session = !config.is("sessiontype", "none") || arguments.has(b'W');
    let persists = master.share(&control, has_session)?;
    run_local_command(login)?;
    if login.in_background {
        process::enter_background(!has_session)?;
    }
    if !has_session {
        if persists {
            return Ok(Ending::Code(0));
        }
        return master.wait(control, signals);
    }

    let ending = if command::is_plain(login) {
        command::run(login, &socket, signals)
    } else {
        let mut session =
            join(login, &socket, &["-oClearAllForwardings=yes", "-oForkAfterAuthentication=no"]);
        wait(session.args(&arguments.command), signals)?
    };
    let ending = after_session(login, ending.ok_or(Failure::Lost)?, &control);
    if persists || signals.was_interrupted() {
        return Ok(ending);
    }
    Ok(master.finish(control, signals)?.unwrap_or(ending))
}

/// Runs the session on a master that is there already. `None` means that it had no room, or has just ended.
pub(super) fn run_shared(
    login: &Login<'_>,
    shared: &Shared,
    signals: &mut Signals,
) -> Result<Option<Ending>, Failure> {
    if command::is_plain(login)
        && !has_forwardings(login.config)
        && login.config.is("forkafterauthentication", "no")
    {
        return Ok(command::run(login, &shared.socket, signals));
    }
    let own: &[&str] = if login.arguments.has(b'f') { &["-f"] } else { &[] };
    let ending = wait(join(login, &shared.socket, own).args(&login.arguments.command), signals)?;
    Ok(ending.map(|ending| after_session(login, ending, &shared.control)))
}

/// `-O`.
pub(super) fn control(
    login: &Login<'_>,
    request: &str,
    sharing: Option<&Sharing>,
) -> Result<Ending, Failure> {
    let sharing = sharing.ok_or(Failure::NoControlPath)?;
    let (ends, signals) = (matches!(request, "exit" | "stop"), &mut Signals::new()?);
    let mut masters = if ends { sharing.of_each_scope() } else { Vec::new() };
    if masters.is_empty() || sharing.path().exists() {
        masters.push(sharing.clone());
    }
    let mut ending = Ending::Code(0);
    for sharing in masters {
        let private = sharing.private_socket().filter(|socket| socket.exists());
        if !ends && private.is_none() && Control::connect(sharing.path()).is_ok() {
            return Err(Failure::PlainMaster(sharing.path().into()));
        }
        let socket = private.as_deref().unwrap_or(sharing.path());
        match (
            wait(&mut join(login, socket, &["-O", request]), signals)?.ok_or(Failure::Lost)?,
            private,
        ) {
            (Ending::Code(0), Some(socket)) if ends => sharing.withdraw(&socket.with_file_name("")),
            (Ending::Code(0), _) => {}
            (failed, _) => ending = failed,
        }
    }
    Ok(ending)
}

/// Asks for the forwardings by themselves. As part of a session, one that fails would end it, which is not ssh's
/// default. `Some` means a signal.
fn forward(
    login: &Login<'_>,
    socket: &Path,
    signals: &mut Signals,
) -> Result<Option<Ending>, Failure> {
    let config = login.config;
    if !has_forwardings(config) {
        return Ok(None);
    }
    let (reader, writer) = io::pipe().context("cannot make a pipe")?;
    let ending =
        wait(join(login, socket, &["-Oforward"]).stdin(Stdio::null()).stdout(writer), signals)?;

    // It prints only the number of each port that the server has picked.
    let picked = config.all("remoteforward").filter_map(|forward| forward.split_once(' '));
    let picked = picked.filter(|(listener, _)| *listener == "0" || listener.ends_with("]:0"));
    for (port, (_, target)) in io::read_to_string(reader).unwrap_or_default().lines().zip(picked) {
        login.log.as_ssh(format_args!(
            "Allocated port {port} for remote forward to {}",
            target.replace(['[', ']'], "")
        ));
    }
    match ending.ok_or(Failure::Lost)? {
        Ending::Code(1..) if config.is("exitonforwardfailure", "yes") => Err(Failure::Forwarding),
        Ending::Code(_) => Ok(None),
        signal @ Ending::Signal(_) => Ok(Some(signal)),
    }
}

fn has_forwardings(config: &Config) -> bool {
    ["localforward", "remoteforward", "dynamicforward"]
        .iter()
        .any(|name| config.get(name).is_some())
}

fn join(login: &Login<'_>, socket: &Path, own: &[&str]) -> Command {
    let mut command = Command::new(&login.config.ssh);
    command.args([NO_PROXY, "-oProxyUseFdpass=no", "-oControlMaster=no"]).args(own);
    command.args(login.exposure.agent.is_none().then_some("-oForwardAgent=no"));
    command.args((!login.exposure.x11).then_some("-oForwardX11=no"));
    command.arg("-S").arg(socket.to_string_lossy().replace('%', "%%"));
    command.args(login.arguments.options(|letter| !NOT_FOR_JOINING.contains(&letter)));
    command.arg("--").arg(&login.arguments.destination);
    command
}

/// `None` if this ssh could not join.
fn wait(ssh: &mut Command, signals: &mut Signals) -> Result<Option<Ending>, Failure> {
    let mut child = ssh.spawn().at(ssh.get_program().as_ref())?;
    Ok(Some(signals.wait_for(&mut child)?)
        .filter(|ending| !matches!(ending, Ending::Signal(SIGUSR1))))
}

/// Under -W, an ssh that has joined takes a lost connection for the end of its stream.
fn after_session(login: &Login<'_>, ending: Ending, control: &Control) -> Ending {
    match ending {
        Ending::Code(0) if login.arguments.has(b'W') && control.process().is_err() => {
            Ending::Code(255)
        }
        ending => ending,
    }
}

/// ssh runs it after its own login, and not when it joins.
fn run_local_command(Login { config, .. }: &Login<'_>) -> Result<(), Failure> {
    let command = config.get("localcommand").filter(|_| config.is("permitlocalcommand", "yes"));
    let Some(command) = command else { return Ok(()) };
    let command = config.expand_tokens(command).ok_or(Failure::UnknownToken("LocalCommand"))?;
    let shell = env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh".into());
    Command::new(&shell).arg("-c").arg(command).status().at(shell.as_ref())?;
    Ok(())
}
