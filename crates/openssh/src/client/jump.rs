//! `ProxyJump`.

use std::ffi::OsStr;

use super::arguments::Arguments;
use super::config::Config;
use super::log::Log;

/// The command that ssh would have made for itself, except that ssh would pass on the master's
/// configuration, where the jump host needs the user's.
pub(super) fn proxy_command(arguments: &Arguments, config: &Config, log: Log) -> Option<String> {
    let hops = config.get("proxyjump")?;
    log.warn("a jump host gets an ordinary login, and so sees your keys and where you go next");

    let (earlier, last) =
        hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    // Tokens such as %r are for the master to expand in a hop, but not in a path.
    let path = |path: &OsStr| quote(&path.to_string_lossy().replace('%', "%%"));

    let mut words = vec![path(config.ssh.as_os_str())];
    words.extend(arguments.values(b'F').last().map(|file| format!("-F {}", path(file))));
    words.extend(earlier.map(|hops| format!("-J {}", quote(hops))));
    Some(format!("{} -W '[%h]:%p' -- {}", words.join(" "), quote(&format!("ssh://{last}"))))
}
