//! `ProxyJump`.

use std::env;
use std::ffi::OsStr;

use super::arguments::Arguments;
use super::config::{Config, split_hop};
use super::failure::Failure;
use super::process;

/// Counts the hops, since ssh sees a circle only if it has one host.
const DEPTH_VARIABLE: &str = "TACITA_JUMP_DEPTH";
const MAX_HOPS: u32 = 16;

/// The command that ssh would have made for itself, but with this program in ssh's place. So each hop gets a
/// private login, under the user's own configuration.
pub(super) fn proxy_command(
    arguments: &Arguments,
    config: &Config,
) -> Result<Option<String>, Failure> {
    let Some(hops) = config.get("proxyjump") else { return Ok(None) };
    let depth: u32 =
        env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= MAX_HOPS {
        return Err(Failure::TooManyHops(MAX_HOPS));
    }

    let (earlier, last) =
        hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));

    let mut words =
        vec![format!("env {DEPTH_VARIABLE}={}", depth + 1), path(process::own_path()?.as_os_str())];
    words.extend(arguments.values(b'F').last().map(|file| format!("-F {}", path(file))));
    words.extend(earlier.map(|hops| format!("-J {}", quote(hops))));
    let (user, host, port) = split_hop(last);
    words.extend(user.map(|user| format!("-l {}", quote(user))));
    words.extend(port.map(|port| format!("-p {}", quote(port))));
    Ok(Some(format!("{} -W '[%h]:%p' -- {}", words.join(" "), quote(host))))
}

/// The master's proxy, if it has one. The master has no agent, so this gives the proxy back the user's.
pub(super) fn for_master(
    arguments: &Arguments,
    config: &Config,
) -> Result<Option<String>, Failure> {
    let own = config.get("proxycommand").filter(|command| *command != "-").map(String::from);
    let command = proxy_command(arguments, config)?.or(own);
    Ok(match (command, config.ssh_agent()) {
        (Some(command), Some(agent)) => {
            Some(format!("env SSH_AUTH_SOCK={} {command}", path(agent.as_os_str())))
        }
        (command, _) => command,
    })
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Tokens such as %r are for ssh to expand in a hop, but not in a path.
fn path(path: &OsStr) -> String {
    quote(&path.to_string_lossy().replace('%', "%%"))
}
