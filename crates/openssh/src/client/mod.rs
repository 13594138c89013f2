//! `tacita-ssh`: the system's ssh, with a private login in place of its own.
//!
//! The login runs in a *master*: an ssh that has no key of the user's, no command and no forwarding, and
//! whose prompts come to us. The user's own command joins that connection only once a key has matched,
//! because a server is free to let anybody in without the exchange.

mod arguments;
mod config;
pub(crate) mod exchange;
mod exposure;
mod failure;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod hooks;
mod hosts;
mod identities;
mod jump;
mod log;
mod master;
mod memory;

mod plain;
mod process;
mod session;
mod terminal;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use self::arguments::{Arguments, Invocation};
use self::config::Config;
use self::exposure::Exposure;
use self::failure::Failure;
use self::hosts::Hosts;
use self::identities::Identities;
use self::log::Log;
use self::master::Master;
use self::process::{Ending, Signals};
use self::terminal::Asker;
use crate::Error;
use crate::error::Context;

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
            let cause = Command::new(process::find_ssh()?).args(words).exec();
            return Err(Error::System { context: "ssh", cause }.into());
        }
    };
    let config = Config::resolve(&process::find_ssh()?, &arguments)?;
    let hosts = Hosts::load()?;
    if plain::is_wanted(&config, &hosts) {
        return plain::run(&arguments, &config, &hosts);
    }
    config.ensure_fits_private_login()?;
    if config.is("forkafterauthentication", "yes") && !in_background {
        return process::run_in_background(words);
    }
    log_in(&arguments, &config, &hosts, in_background)
}

fn log_in(
    arguments: &Arguments,
    config: &Config,
    hosts: &Hosts,
    in_background: bool,
) -> Result<Ending, Failure> {
    let (log, asker) = (Log::new(config), Asker::new(config));
    let identities = Identities::load(arguments, config, &asker, log)?;

    let exposure = &Exposure::new(arguments, config, hosts, log);
    let signals = &mut Signals::new()?;
    let mut master = Master::start(arguments, config, exposure, in_background, log)?;
    if let Some(ending) = master.log_in(identities, arguments.limits, &asker, signals)? {
        return Ok(ending);
    }
    session::run(&mut master, arguments, config, exposure, in_background, signals)
}
