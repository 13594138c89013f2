//! `ProxyJump`.

use std::env;
use std::ffi::OsStr;

use super::arguments::Arguments;
use super::config::Config;
use super::process;
use crate::Error;

/// Counts the hops, since ssh sees a circle only if it has one host.
const DEPTH_VARIABLE: &str = "TACITA_JUMP_DEPTH";
const MAX_HOPS: u32 = 16;

/// The command that ssh would have made for itself, but with this program in ssh's place. So each hop gets a
/// private login, under the user's own configuration.
pub(super) fn proxy_command(
    arguments: &Arguments,
    config: &Config,
) -> Result<Option<String>, Error> {
    let Some(hops) = config.get("proxyjump") else { return Ok(None) };
    let depth: u32 =
        env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= MAX_HOPS {
        return Err(Error::local(format_args!(
            "there are over {MAX_HOPS} jump hosts: does ProxyJump go in a circle?"
        )));
    }

    let (earlier, last) =
        hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    // Tokens such as %r are for ssh to expand in a hop, but not in a path.
    let path = |path: &OsStr| quote(&path.to_string_lossy().replace('%', "%%"));

    let mut words =
        vec![format!("env {DEPTH_VARIABLE}={}", depth + 1), path(process::own_path()?.as_os_str())];
    words.extend(arguments.values(b'F').last().map(|file| format!("-F {}", path(file))));
    words.extend(earlier.map(|hops| format!("-J {}", quote(hops))));
    let (user, host, port) = split_hop(last);
    words.extend(user.map(|user| format!("-l {}", quote(user))));
    words.extend(port.map(|port| format!("-p {}", quote(port))));
    Ok(Some(format!("{} -W '[%h]:%p' -- {}", words.join(" "), quote(host))))
}

/// Splits `[USER@]HOST[:PORT]`, where the host may be in brackets.
pub(super) fn split_hop(hop: &str) -> (Option<&str>, &str, Option<&str>) {
    let (user, place) =
        hop.rsplit_once('@').map_or((None, hop), |(user, place)| (Some(user), place));
    let (host, port) = (place.rsplit_once(':').filter(|_| !place.ends_with(']')))
        .map_or((place, None), |(host, port)| (host, Some(port)));
    (user, host.trim_matches(['[', ']']), port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hop_has_any_of_a_user_and_a_port() {
        assert_eq!(split_hop("_gate+1"), (None, "_gate+1", None));
        assert_eq!(split_hop("a@corp@gate:2"), (Some("a@corp"), "gate", Some("2")));
        assert_eq!(split_hop("[::1]"), (None, "::1", None));
        assert_eq!(split_hop("a@[::1]:2"), (Some("a"), "::1", Some("2")));
    }
}
