//! A line's options.

use std::sync::LazyLock;
use std::{fmt, fs};

use super::{SkipReason, expiry};
use crate::origin::Patterns;

/// What `restrict` and the `no-` options take away, in the order that they are written back.
const PERMISSIONS: [&str; 5] =
    ["agent-forwarding", "port-forwarding", "pty", "user-rc", "x11-forwarding"];

/// These concern security keys, and mean nothing for any other.
const SECURITY_KEY_FLAGS: [&str; 2] = ["touch-required", "verify-required"];

/// sshd's limits.
const MAX_VARIABLES: usize = 1024;
const MAX_PERMITS: usize = 4096;
const MAX_HOST_LEN: usize = 1024;
const MAX_TUNNEL: i64 = 0x7fff_fffd;

#[derive(Debug, Default)]
pub(super) struct Options {
    pub(super) from: Option<Patterns>,
    /// In seconds since 1970.
    pub(super) expiry: Option<u64>,
    pub(super) restrictions: Restrictions,
    /// Why the line admits nobody, though it counts as its key's line.
    pub(super) unclear: Option<SkipReason>,
}

/// The options that bind a session after its login. Different spellings of them compare equal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Restrictions {
    /// Kept apart from `denied`, because it also covers permissions that sshd has yet to gain.
    restricted: bool,
    denied: [bool; PERMISSIONS.len()],
    command: Option<Vec<u8>>,
    /// The first value of a variable counts, so their order matters.
    environment: Vec<Vec<u8>>,
    permit_open: Vec<Vec<u8>>,
    permit_listen: Vec<Vec<u8>>,
    tunnel: Option<Vec<u8>>,
}

impl Options {
    pub(super) fn parse(mut text: &[u8]) -> Result<Self, SkipReason> {
        let mut options = Self::default();
        while !text.is_empty() {
            let len =
                text.iter().position(|byte| matches!(byte, b',' | b'=')).unwrap_or(text.len());
            let (name, rest) = text.split_at(len);
            let (value, rest) = match rest {
                [b'=', quoted @ ..] => {
                    let (value, rest) = unquote(quoted)
                        .ok_or_else(|| bad(name, "needs a value in double quotes"))?;
                    (Some(value), rest)
                }
                _ => (None, rest),
            };
            match options.apply(name, value) {
                Err(unclear @ SkipReason::Unclear(_)) => options.unclear = Some(unclear),
                other => other?,
            }
            text = match rest {
                [b',', rest @ ..] | rest @ [] => rest,
                _ => return Err(bad(name, "is not followed by a comma")),
            };
        }
        for permits in
            [&mut options.restrictions.permit_open, &mut options.restrictions.permit_listen]
        {
            permits.sort_unstable();
            permits.dedup();
        }
        Ok(options)
    }

    fn apply(&mut self, name: &[u8], value: Option<Vec<u8>>) -> Result<(), SkipReason> {
        let session = &mut self.restrictions;
        let invalid = || SkipReason::Unclear(format!("the value of `{}`", name.escape_ascii()));
        let push =
            |list: &mut Vec<_>, limit: usize, value: Vec<u8>, is_valid: fn(&[u8]) -> bool| {
                if list.len() > limit {
                    return Err(bad(name, "is given too often"));
                }
                is_valid(&value).then(|| list.push(value)).ok_or_else(invalid)
            };

        match (String::from_utf8_lossy(name).to_ascii_lowercase().as_str(), value) {
            ("", None) => {}
            ("restrict", None) => (session.restricted, session.denied) = (true, [true; _]),
            ("cert-authority", None) | ("principals", Some(_)) => {
                return Err(SkipReason::CertificateAuthority);
            }
            ("command", Some(_)) if session.command.is_some() => {
                return Err(bad(name, "is given twice"));
            }
            ("command", command @ Some(_)) => session.command = command,
            ("from", Some(_)) if self.from.is_some() => return Err(bad(name, "is given twice")),
            ("from", Some(list)) => self.from = Some(Patterns::new(list).ok_or_else(invalid)?),
            ("expiry-time", Some(time)) => {
                let time = expiry::parse(&time).ok_or_else(invalid)?;
                self.expiry = Some(self.expiry.map_or(time, |earlier| earlier.min(time)));
            }
            ("environment", Some(value)) => {
                push(&mut session.environment, MAX_VARIABLES, value, is_variable)?;
            }
            ("permitopen", Some(value)) => {
                push(&mut session.permit_open, MAX_PERMITS, value, is_endpoint)?;
            }
            ("permitlisten", Some(value)) => {
                push(&mut session.permit_listen, MAX_PERMITS, value, is_listener)?;
            }
            ("tunnel", Some(device)) => {
                session.tunnel = Some(Some(device).filter(|d| is_tunnel(d)).ok_or_else(invalid)?);
            }
            (flag, value) => {
                let (deny, flag) =
                    flag.strip_prefix("no-").map_or((false, flag), |flag| (true, flag));
                let permission =
                    session.denied.iter_mut().zip(PERMISSIONS).find(|(_, name)| *name == flag);
                match (permission, value) {
                    (Some((denied, _)), None) => *denied = deny,
                    (None, None) if SECURITY_KEY_FLAGS.contains(&flag) => {}
                    _ => return Err(bad(name, "is not an option, or not in that form")),
                }
            }
        }
        Ok(())
    }
}

impl Restrictions {
    pub(super) fn has_command(&self) -> bool {
        self.command.is_some()
    }

    /// The options as they would stand on a line.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut options: Vec<Vec<u8>> =
            self.restricted.then(|| b"restrict".into()).into_iter().collect();
        for (name, denied) in PERMISSIONS.into_iter().zip(self.denied) {
            if denied != self.restricted {
                options.push(format!("{}{name}", if denied { "no-" } else { "" }).into());
            }
        }
        for (name, values) in [
            ("command", self.command.as_slice()),
            ("environment", &self.environment),
            ("permitopen", &self.permit_open),
            ("permitlisten", &self.permit_listen),
            ("tunnel", self.tunnel.as_slice()),
        ] {
            for value in values {
                let escaped =
                    value.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\\\""[..]);
                options.push([name.as_bytes(), b"=\"", &escaped, b"\""].concat());
            }
        }
        options.join(&b',')
    }
}

// A forced command often names its user.
impl fmt::Debug for Restrictions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Restrictions(..)")
    }
}

fn bad(name: &[u8], fault: &str) -> SkipReason {
    SkipReason::BadOptions(format!("`{}` {fault}", name.get(..32).unwrap_or(name).escape_ascii()))
}

/// A quoted value, and what follows it. The only escape is `\"`.
fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (mut value, mut rest) = (Vec::new(), text.strip_prefix(b"\"")?);
    loop {
        match rest {
            [] => return None,
            [b'"', tail @ ..] => return Some((value, tail)),
            [b'\\', byte @ b'"', tail @ ..] | [byte, tail @ ..] => {
                value.push(*byte);
                rest = tail;
            }
        }
    }
}

fn is_variable(value: &[u8]) -> bool {
    let name_len =
        value.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    name_len > 0 && value.get(name_len) == Some(&b'=')
}

/// `host:port`, `[host]:port` or `host/port`.
fn is_endpoint(value: &[u8]) -> bool {
    let host_len = if value.starts_with(b"[") {
        value.iter().position(|&byte| byte == b']').map(|end| end + 1)
    } else {
        value.iter().position(|byte| matches!(byte, b':' | b'/'))
    };
    let after_host = host_len.filter(|&len| len <= MAX_HOST_LEN).and_then(|len| value.get(len..));
    matches!(after_host, Some([b':' | b'/', port @ ..]) if is_port(port))
}

fn is_listener(value: &[u8]) -> bool {
    if value.contains(&b':') { is_endpoint(value) } else { is_port(value) }
}

fn is_port(port: &[u8]) -> bool {
    port == b"*"
        || number(port).map_or_else(|| is_service(port), |port| (1..=65535).contains(&port))
}

fn is_service(name: &[u8]) -> bool {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let services = fs::read_to_string("/etc/services").unwrap_or_default();
        let entries = services.lines().filter_map(|line| line.split('#').next());
        let words = entries.filter(|entry| entry.contains("/tcp")).flat_map(str::split_whitespace);
        let mut names: Vec<_> =
            words.filter(|word| !word.ends_with("/tcp")).map(String::from).collect();
        names.sort_unstable();
        names
    });
    NAMES.binary_search_by(|known| known.as_bytes().cmp(name)).is_ok()
}

fn is_tunnel(device: &[u8]) -> bool {
    device.eq_ignore_ascii_case(b"any")
        || number(device).is_some_and(|n| (0..=MAX_TUNNEL).contains(&n))
}

fn number(text: &[u8]) -> Option<i64> {
    str::from_utf8(text.trim_ascii_start()).ok()?.parse().ok()
}
