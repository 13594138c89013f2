//! The user's configuration as `ssh -G` resolves it, and what of it the master may have.
//!
//! No option can take back an `IdentityFile` line, so the master reads a file of our own.

use std::cell::OnceCell;
use std::env;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base16ct::HexDisplay;
use nix::unistd::User;
use sha1::{Digest, Sha1};

use super::arguments::Arguments;
use super::failure::Failure;
use super::known_hosts;
use crate::error::Context;
use crate::system;

/// Set for the master, where this ssh knows the option.
const FORCED: &[(&str, &str)] = &[
    ("addkeystoagent", "no"),
    ("batchmode", "no"),
    ("fingerprinthash", "sha256"),
    ("gssapiauthentication", "no"),
    ("gssapikeyexchange", "no"),
    ("hostbasedauthentication", "no"),
    ("identitiesonly", "yes"),
    ("kbdinteractiveauthentication", "yes"),
    ("numberofpasswordprompts", "1"),
    ("passwordauthentication", "no"),
    ("pubkeyacceptedalgorithms", "ssh-ed25519"),
    ("pubkeyauthentication", "yes"),
];

/// Kept from the master, as is any option that begins with one of these.
const WITHHELD: &[&str] = &[
    // Sources of keys.
    "identity",
    "certificatefile",
    "pkcs11provider",
    "securitykeyprovider",
    "forwardagent",
    // It goes out before the login, and may have the user's name.
    "versionaddendum",
    // What happens after the login, which the user's own command asks for when it joins.
    "dynamicforward",
    "localforward",
    "remoteforward",
    "clearallforwardings",
    "exitonforwardfailure",
    "remotecommand",
    "localcommand",
    "permitlocalcommand",
    "sessiontype",
    "requesttty",
    "stdinnull",
    "forkafterauthentication",
    "sendenv",
    "setenv",
    "escapechar",
    // Already applied, or replaced by ours.
    "canonical",
    "control",
    "ignoreunknown",
    "tag",
    "kbdinteractivedevices",
    "knownhostscommand",
    "proxyjump",
];

pub(super) struct Config {
    pub(super) ssh: PathBuf,
    lines: Vec<(String, String)>,
    /// What this ssh has without any configuration.
    defaults: OnceCell<Vec<(String, String)>>,
}

impl Config {
    pub(super) fn resolve(ssh: &Path, arguments: &Arguments) -> Result<Self, Failure> {
        let destination = vec!["--".into(), arguments.destination.clone()];
        let options = arguments.options(|letter| letter != b'E');
        let config = Self::query(ssh, &[options, destination, arguments.command.clone()].concat())?;
        Ok(config.named(&arguments.destination.to_string_lossy()))
    }

    /// Before 9.2, `ssh -G` leaves out the name that the user typed.
    fn named(mut self, destination: &str) -> Self {
        if self.get("host").is_none() {
            let host = match destination.strip_prefix("ssh://") {
                Some(hop) => split_hop(hop.trim_end_matches('/')).1,
                None => destination.rsplit('@').next().unwrap_or_default(),
            };
            self.lines.push(("host".into(), host.into()));
        }
        self
    }

    pub(super) fn ensure_fits_private_login(&self) -> Result<(), Failure> {
        if self.get("sessiontype").is_none() {
            return Err(Failure::OldSsh);
        }
        if !self.is("tunnel", "false") {
            return Err(Failure::Tunnel);
        }
        Ok(())
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(move |line| line.0 == name).map(|line| line.1.as_str())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(super) fn is(&self, name: &str, value: &str) -> bool {
        self.get(name) == Some(value)
    }

    pub(super) fn user(&self) -> &str {
        self.get("user").unwrap_or_default()
    }

    /// Whether ssh would expand the user's name a second time if it read that from a file, as it does from 10.0.
    pub(super) fn user_needs_an_option(&self) -> bool {
        self.user().contains('%')
    }

    /// The user's name for `-l`, which only ssh 10.0 expands.
    pub(super) fn user_as_option(&self) -> String {
        let probe = Self::query(&self.ssh, &["-Fnone", "-l%%", "host"].map(OsString::from));
        if probe.is_ok_and(|probe| probe.user() == "%") {
            self.user().replace('%', "%%")
        } else {
            self.user().into()
        }
    }

    /// The host, as the user named it.
    pub(super) fn name(&self) -> &str {
        self.get("host").unwrap_or_default()
    }

    /// That name, and the one that it stands for.
    pub(super) fn names(&self) -> [&str; 2] {
        [self.name(), self.get("hostname").unwrap_or_default()]
    }

    /// The host, as ssh names it before each of the server's prompts.
    pub(super) fn host(&self) -> &str {
        self.get("hostkeyalias").or(self.get("hostname")).unwrap_or_default()
    }

    /// The ssh-agent that ssh would use.
    pub(super) fn ssh_agent(&self) -> Option<PathBuf> {
        match self.get("identityagent") {
            Some("none") => None,
            None | Some("SSH_AUTH_SOCK") => socket("$SSH_AUTH_SOCK"),
            Some(source) => socket(source),
        }
    }

    /// The one that it would forward.
    pub(super) fn forwarded_agent(&self) -> Option<PathBuf> {
        match self.get("forwardagent")? {
            "no" => None,
            "yes" => self.ssh_agent(),
            source => socket(source),
        }
    }

    /// Expands the tokens of `ssh_config`, which `ssh -G` leaves in some values.
    pub(super) fn expand_tokens(&self, value: &str) -> Option<String> {
        let local = || nix::unistd::gethostname().ok()?.into_string().ok();
        let jump = self
            .get("proxyjump")
            .and_then(|hops| hops.rsplit(',').next())
            .map_or("", |hop| split_hop(hop).1);
        let token = |letter| match letter {
            'C' => {
                // The jump host joined the hash in 9.6, the version that added this option.
                let jump = self.get("channeltimeout").map_or("", |_| jump);
                let parts =
                    [&*local()?, self.get("hostname")?, self.get("port")?, self.user(), jump];
                Some(format!("{:x}", HexDisplay(&Sha1::digest(parts.concat()))))
            }
            'd' => system::current_user()?.dir.to_str().map(String::from),
            'h' => self.get("hostname").map(String::from),
            'i' => Some(nix::unistd::getuid().to_string()),
            'j' => Some(jump.into()),
            'k' => self.get("hostkeyalias").or(self.get("host")).map(String::from),
            'L' => local()?.split('.').next().map(String::from),
            'l' => local(),
            'n' => self.get("host").map(String::from),
            'p' => self.get("port").map(String::from),
            'r' => Some(self.user().into()),
            'T' => Some("NONE".into()),
            'u' => Some(system::current_user()?.name),
            _ => None,
        };
        system::expand_tokens(value, token)
    }

    /// Expands those, `${NAME}`, `~` and `~USER`.
    pub(super) fn expand(&self, path: &str) -> Option<PathBuf> {
        let path = self.expand_tokens(path)?;
        let mut parts = path.split("${");
        let mut expanded = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) = part.split_once('}')?;
            expanded.extend([&env::var(name).ok()?, rest]);
        }
        let Some(rest) = expanded.strip_prefix('~') else { return Some(expanded.into()) };
        let (name, rest) = rest.split_once('/').unwrap_or((rest, ""));
        let user = if name.is_empty() {
            system::current_user()?
        } else {
            User::from_name(name).ok()??
        };
        Some(user.dir.join(rest.trim_start_matches('/')))
    }

    /// The master's file. ssh takes an option's first value, so `own` and the forced ones lead.
    pub(super) fn for_master(&self, own: &[(&str, String)]) -> String {
        let forced = FORCED
            .iter()
            .filter(|(name, _)| self.get(name).is_some())
            .map(|&(name, value)| (name, value.into()));
        let inherited = (self.lines.iter())
            .filter(|line| line.0 != "host" && !self.would_silence_a_warning(&line.0, &line.1))
            .filter(|line| !WITHHELD.iter().any(|prefix| line.0.starts_with(prefix)))
            .map(|(name, value)| (name.as_str(), self.requote(name, value)));

        let mut file = String::new();
        for (name, value) in own.iter().cloned().chain(forced).chain(inherited) {
            let _ = writeln!(file, "{name} {value}");
        }
        file
    }

    fn query(ssh: &Path, arguments: &[OsString]) -> Result<Self, Failure> {
        let output =
            Command::new(ssh).arg("-G").args(arguments).stdin(Stdio::null()).output().at(ssh)?;
        if !output.status.success() {
            let text = String::from_utf8_lossy(&output.stderr);
            let complaint = text
                .lines()
                .find(|line| !line.starts_with("debug") && !line.starts_with("OpenSSH_"));
            return Err(Failure::SshRefused(
                complaint.unwrap_or("it refused its arguments").into(),
            ));
        }
        let text = String::from_utf8(output.stdout).map_err(|_| Failure::ConfigurationNotUtf8)?;
        Ok(Self::parse(ssh, &text))
    }

    pub(super) fn parse(ssh: &Path, text: &str) -> Self {
        Self { ssh: ssh.into(), lines: system::settings(text), defaults: OnceCell::new() }
    }

    fn default(&self, name: &str) -> Option<&str> {
        let query =
            || Self::query(&self.ssh, &["-F".into(), "none".into(), "unused.invalid".into()]);
        let defaults =
            self.defaults.get_or_init(|| query().map(|config| config.lines).unwrap_or_default());
        defaults.iter().find(|line| line.0 == name).map(|line| line.1.as_str())
    }

    /// ssh warns of a key exchange that is not post-quantum only if nobody has set the list of them.
    fn would_silence_a_warning(&self, name: &str, value: &str) -> bool {
        name == "kexalgorithms"
            && self.get("warnweakcrypto").is_some()
            && self.default(name) == Some(value)
    }

    /// ssh prefers the key types that it already knows for a host only if this list is given as a change
    /// to its default. Without that, a host that is known by its second key would seem to have changed.
    fn host_key_algorithms(&self, list: &str) -> String {
        // If the first type is known, ssh keeps the order. To tell it so saves a call of our hook, and the pause for
        // that call would cost another 40 ms under Nagle's algorithm.
        if self.knows_host_by(list.split(',').next().unwrap_or_default()) {
            return list.into();
        }
        // These two lists have one default. While they agree, and have no type that must be asked for,
        // "the default, less all but these" saves starting another ssh, and can never allow more.
        let has_legacy_type = list.contains("ssh-rsa") || list.contains("ssh-dss");
        if self.is("hostbasedacceptedalgorithms", list) && !has_legacy_type {
            return format!("-*,!{}", list.replace(',', ",!"));
        }
        match self.default("hostkeyalgorithms") {
            Some(default) if default != list => relative_list(list, default),
            Some(_) => format!("+{list}"),
            None => list.into(),
        }
    }

    fn knows_host_by(&self, algorithm: &str) -> bool {
        let name = match (self.get("hostkeyalias"), self.get("port")) {
            (None, Some(port)) if port != "22" => format!("[{}]:{port}", self.host()),
            _ => self.host().into(),
        };
        let key_type = algorithm.trim_end_matches("-cert-v01@openssh.com");
        let files = split_paths(self.get("userknownhostsfile").unwrap_or_default());
        let mut files = files.iter().flat_map(|path| system::read(path.as_ref(), 1 << 20));
        files.any(|(file, _)| known_hosts::has(&file, &name, key_type))
    }

    /// Turns a value that `ssh -G` printed back into one that means the same in a file.
    fn requote(&self, name: &str, value: &str) -> String {
        let paths = |list: &str| {
            split_paths(list).iter().map(|path| quote(path)).collect::<Vec<_>>().join(" ")
        };
        match name {
            // A class with no name is printed in hex, which ssh 10 does not read.
            "ipqos" => {
                let number = |class: &str| u8::from_str_radix(class.strip_prefix("0x")?, 16).ok();
                let classes = value
                    .split(' ')
                    .map(|class| number(class).map_or(class.into(), |n| n.to_string()));
                classes.collect::<Vec<_>>().join(" ")
            }
            "hostname" => value.replace('%', "%%"),
            "userknownhostsfile" => paths(&value.replace('%', "%%")),
            // ssh expands this one from 9.4. The option that shows a version is from 9.5.
            "revokedhostkeys" if self.get("obscurekeystroketiming").is_some() => {
                paths(&value.replace('%', "%%"))
            }
            "globalknownhostsfile" | "revokedhostkeys" => paths(value),
            "user" | "hostkeyalias" | "xauthlocation" => quote(value),
            "obscurekeystroketiming" if value.parse::<u32>().is_ok() => format!("interval:{value}"),
            // A question after the login would find nobody listening.
            "updatehostkeys" if value == "ask" => "no".into(),
            "hostkeyalgorithms" => self.host_key_algorithms(value),
            _ => value.into(),
        }
    }
}

/// A path that ssh has expanded, or `$NAME` for one in a variable.
fn socket(source: &str) -> Option<PathBuf> {
    let path = source.strip_prefix('$').map_or(Some(source.into()), env::var_os)?;
    std::path::absolute(path).ok()
}

/// Splits `[USER@]HOST[:PORT]`, where the host may be in brackets.
pub(super) fn split_hop(hop: &str) -> (Option<&str>, &str, Option<&str>) {
    let (user, place) =
        hop.rsplit_once('@').map_or((None, hop), |(user, place)| (Some(user), place));
    let (host, port) = (place.rsplit_once(':').filter(|_| !place.ends_with(']')))
        .map_or((place, None), |(host, port)| (host, Some(port)));
    (user, host.trim_matches(['[', ']']), port)
}

/// One word, as ssh's configuration spells it.
pub(super) fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
}

/// `ssh -G` puts a space between paths, and does not mark a space within one.
fn split_paths(list: &str) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for word in list.split(' ') {
        let is_whole = |path: &str| Path::new(path).metadata().is_ok_and(|file| !file.is_dir());
        match paths.last_mut() {
            Some(path) if !word.starts_with(['/', '~']) && !is_whole(path) => {
                path.extend([" ", word]);
            }
            _ => paths.push(word.into()),
        }
    }
    paths
}

/// `list` as an addition to `default` or a removal from it, if it is either.
fn relative_list(list: &str, default: &str) -> String {
    if let Some(added) = list.strip_prefix(default).and_then(|rest| rest.strip_prefix(',')) {
        return format!("+{added}");
    }
    let (kept, removed): (Vec<_>, Vec<_>) =
        default.split(',').partition(|name| list.split(',').any(|kept| kept == *name));
    if kept.join(",") == list { format!("-{}", removed.join(",")) } else { list.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(lines: &str) -> Config {
        Config::parse("ssh".as_ref(), lines)
    }

    #[test]
    fn the_master_gets_no_key_and_nothing_to_run() {
        let config = config(
            "host h\nhostname fe80::1%eth0\nport 22\nbatchmode yes\nidentityfile ~/k\nidentityagent /s\ncertificatefile c\n\
             pkcs11provider p\nremoteforward 1 [h]:2\nremotecommand ls\nhostkeyalias a\nuserknownhostsfile /a b/c /d",
        );
        let expected = "identityfile own\nbatchmode no\nhostname fe80::1%%eth0\nport 22\nbatchmode yes\nhostkeyalias \"a\"\n\
                        userknownhostsfile \"/a b/c\" \"/d\"\n";
        assert_eq!(config.for_master(&[("identityfile", "own".into())]), expected);
    }

    #[test]
    fn host_key_algorithms_stay_relative_where_they_can() {
        for (list, expected) in [("a,b,c,d", "+d"), ("a,c", "-b"), ("c,a", "c,a"), ("d", "d")] {
            assert_eq!(relative_list(list, "a,b,c"), expected);
        }
    }

    #[test]
    fn a_path_that_exists_is_not_joined_to_the_next() {
        assert_eq!(
            split_paths("/dev/null relative /a b ~/c"),
            ["/dev/null", "relative", "/a b", "~/c"]
        );
    }

    #[test]
    fn a_host_keeps_its_typed_name_under_an_ssh_that_does_not_print_it() {
        for destination in ["work", "a@b@work", "ssh://a@work:2/"] {
            assert_eq!(config("hostname h").named(destination).names(), ["work", "h"]);
        }
    }

    #[test]
    fn a_hop_has_any_of_a_user_and_a_port() {
        assert_eq!(split_hop("_gate+1"), (None, "_gate+1", None));
        assert_eq!(split_hop("a@corp@gate:2"), (Some("a@corp"), "gate", Some("2")));
        assert_eq!(split_hop("[::1]"), (None, "::1", None));
        assert_eq!(split_hop("a@[::1]:2"), (Some("a"), "::1", Some("2")));
    }

    #[test]
    fn paths_expand() {
        let (config, home) = (
            config("host h\nhostname host.example\nuser git\nport 2"),
            system::current_user().unwrap().dir,
        );
        assert_eq!(config.expand("~/%r@%h:%p.%n%%"), Some(home.join("git@host.example:2.h%")));
        assert_eq!(config.expand("${CARGO_PKG_NAME}/k"), Some("tacita-openssh/k".into()));
        assert_eq!(config.expand("%z"), None);
        let own = format!("~{}/k%j", system::current_user().unwrap().name);
        assert_eq!(self::config("proxyjump a,b@gate:2").expand(&own), Some(home.join("kgate")));
    }
}
