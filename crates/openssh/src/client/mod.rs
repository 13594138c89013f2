//! `tacita-ssh`: the system's ssh, with a private login in place of its own.
//!
//! The login runs in a *master*: an ssh that has no key of the user's, no command and no forwarding, and
//! whose prompts come to us. The user's own command joins that connection only once a key has matched,
//! because a server is free to let anybody in without the exchange.

mod arguments;
mod command;
mod config;
pub(crate) mod exchange;
mod exposure;
mod failure;
mod files;
mod forge;
#[cfg(fuzzing)]
pub mod fuzzing;
mod hooks;
mod hosts;
mod identities;
mod jump;
mod known_hosts;
mod log;
mod master;
mod memory;
mod mux;
mod plain;
mod process;
mod prompts;
mod session;
mod sharing;
mod terminal;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use self::arguments::{Arguments, Invocation};
use self::config::Config;
use self::exposure::Exposure;
use self::failure::Failure;
use self::hosts::{Hosts, Mark};
use self::identities::Identities;
use self::log::Log;
use self::master::Master;
use self::memory::Memory;
use self::process::{Ending, Signals};
use self::sharing::Sharing;
use self::terminal::Asker;
use crate::error::Context;
use crate::scope::Scope;

/// What one run of the wrapper is to do.
struct Login<'a> {
    arguments: &'a Arguments,
    config: &'a Config,
    scope: Option<Scope>,
    exposure: Exposure,
    /// Whether the host may ask the user for more, once a key has matched.
    has_second_factor: bool,
    in_background: bool,
    log: Log,
}

/// The whole program, given its arguments with its own name first.
///
/// It takes over the process: it handles signals, may replace itself with ssh, and runs its own executable
/// again as ssh's helper. So it must be all that `main` does.
///
/// ```
/// use std::process::ExitCode;
///
/// // A real `main` passes `std::env::args_os().collect()`, and returns the result.
/// let code = tacita_openssh::client::main(vec!["tacita-ssh".into(), "--version".into()]);
/// assert_eq!(code, ExitCode::SUCCESS);
/// ```
#[must_use]
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let mut arguments = arguments.into_iter();
    let program = arguments.next().unwrap_or_default();
    let (program, arguments) = (Path::new(&program), arguments.collect::<Vec<_>>());
    let ending = match program.file_name().and_then(|name| name.to_str()) {
        Some(hooks::ASKPASS) => hooks::askpass(program, &arguments),
        Some(hooks::HOST_KEY) => hooks::report_host_key(program, &arguments),
        Some(sharing::KEEPER) => Ok(sharing::keep(&arguments)),
        Some(process::TETHER) => process::tether(&arguments),
        _ if let [first, rest @ ..] = &arguments[..]
            && first == plain::HOOK =>
        {
            plain::host_key(rest)
        }
        name => run(&arguments, name == Some(process::BACKGROUND)),
    };
    ending.map_or_else(log::failure, Ending::exit)
}

fn run(words: &[OsString], in_background: bool) -> Result<Ending, Failure> {
    let arguments = match Invocation::parse(words)? {
        Invocation::Login(arguments) => arguments,
        Invocation::Print(text) => {
            io::stdout().write_all(text.as_bytes()).context("stdout")?;
            return Ok(Ending::Code(0));
        }
        Invocation::Local(words) => {
            return Err(process::become_program(Command::new(process::find_ssh()?).args(words)));
        }
    };
    let config = Config::resolve(&process::find_ssh()?, &arguments)?;
    let hosts = Hosts::load()?;
    if plain::is_wanted(&config, &hosts) {
        return plain::run(&arguments, &config, &hosts);
    }
    config.ensure_fits_private_login()?;

    let (log, is_marked) = (Log::new(&config), |mark| hosts.marks(mark, &config.names()));
    let login = &Login {
        arguments: &arguments,
        config: &config,
        scope: match &arguments.scope {
            None if is_marked(Mark::Forge) => forge::scope(&arguments.command)?,
            named => named.clone(),
        },
        exposure: Exposure::new(&arguments, &config, &hosts, log),
        has_second_factor: is_marked(Mark::SecondFactor),
        in_background,
        log,
    };
    let sharing = Sharing::new(&config, login.scope.as_ref());
    // `-O proxy` asks for a session, which is what joining gives.
    if let Some(request) = arguments.values(b'O').next().filter(|request| *request != "proxy") {
        return session::control(login, &request.to_string_lossy(), sharing.as_ref());
    }
    let shared = sharing.as_ref().filter(|sharing| sharing.may_join && !in_background);
    if let Some(shared) = shared.and_then(|sharing| sharing.find(log))
        && arguments.limits.objection(shared.set_size, None).is_none()
        && let Some(ending) = session::run_shared(login, &shared, &mut Signals::new()?)?
    {
        return Ok(ending);
    }

    if config.is("forkafterauthentication", "yes") && !in_background {
        return process::run_in_background(words);
    }
    log_in(login, sharing.filter(|sharing| sharing.may_serve))
}

fn log_in(login: &Login<'_>, sharing: Option<Sharing>) -> Result<Ending, Failure> {
    let (asker, memory) = (Asker::new(login.config), Memory::find_writable()?);
    let identities = Identities::load(login, &memory, &asker)?;

    let signals = &mut Signals::new()?;
    let mut master = Master::start(login, sharing)?;
    if let Some(ending) = prompts::serve(login, &mut master, identities, &memory, &asker, signals)?
    {
        return Ok(ending);
    }
    session::run(login, &mut master, signals)
}
