//! Handing a host to plain ssh, which shows it the user's keys.
//!
//! A host that has given a private login would then learn who that was. So it is refused, whether it is
//! recognised by its name or, once ssh has connected, by its key.

use std::ffi::OsString;
use std::process::Command;

use super::arguments::{Arguments, SCOPE_VARIABLE};
use super::config::{self, Config};
use super::failure::Failure;
use super::hosts::{Hosts, Mark};
use super::memory::Memory;
use super::process::{self, Ending};
use super::{hooks, jump};

/// The first argument when ssh calls this program about a host's key.
pub(super) const HOOK: &str = "--plain-host-key";

pub(super) fn is_wanted(config: &Config, hosts: &Hosts) -> bool {
    [Mark::Plain, Mark::FormerlyPrivate].into_iter().any(|mark| hosts.marks(mark, &config.names()))
}

/// Becomes ssh. Each jump host on the way still gets the login that it would get by itself.
pub(super) fn run(
    arguments: &Arguments,
    config: &Config,
    hosts: &Hosts,
) -> Result<Ending, Failure> {
    let mut ssh = Command::new(&config.ssh);
    ssh.env_remove(SCOPE_VARIABLE);
    if !hosts.marks(Mark::FormerlyPrivate, &config.names()) {
        if Memory::find()?.knows_name(config)? {
            return Err(Failure::PrivateHost(config.name().into()));
        }
        let (program, own) =
            (process::own_path()?, config.get("knownhostscommand").unwrap_or_default());
        let program = config::quote(&program.to_string_lossy());
        ssh.args([
            "-oFingerprintHash=sha256",
            &format!("-oKnownHostsCommand={program} {HOOK} %n %r %I %f {own}"),
        ]);
    }
    let jump = jump::proxy_command(arguments, config)?;
    if let Some(command) = &jump {
        ssh.args(["-oProxyUseFdpass=no", &format!("-oProxyCommand={command}")]);
    }
    // `-J none` must stay, or the configuration's jump host would come back.
    ssh.args(arguments.options(|letter| letter != b'J' || jump.is_none()));
    ssh.arg("--").arg(&arguments.destination);
    Err(process::become_program(ssh.args(&arguments.command)))
}

/// ssh gives up, before it has offered any key, if this fails.
pub(super) fn host_key(arguments: &[OsString]) -> Result<Ending, Failure> {
    let [host, user, arguments @ ..] = arguments else { return Ok(Ending::Code(1)) };
    hooks::host_key(arguments, |key| {
        if Memory::find()?.knows_key(&user.to_string_lossy(), key)? {
            return Err(Failure::PrivateHost(host.to_string_lossy().into()));
        }
        Ok(())
    })
}
