//! `ProxyJump`.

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
    let mut words = vec![config.ssh.to_string_lossy().into_owned()];
    words.extend(
        arguments
            .values(b'F')
            .last()
            .into_iter()
            .flat_map(|file| ["-F".into(), file.to_string_lossy().into()]),
    );
    words.extend(earlier.into_iter().flat_map(|hops| ["-J".into(), hops.into()]));
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''").replace('%', "%%"));
    let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
    Some(format!("{} -W '[%h]:%p' -- {}", words.join(" "), quote(&format!("ssh://{last}"))))
}
