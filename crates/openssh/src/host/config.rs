//! The module's arguments.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mkem::KeyType;
use sha2::{Digest, Sha256};
use tacita_ssh_auth::MAX_AUTHORIZED_KEYS;

use super::command::KeysCommand;
use super::refusal::Refusal;
use crate::error::Context;
use crate::{Error, carrier, system};

/// Most people have fewer keys, so by default they all look alike, and like an unknown user.
pub(crate) const DEFAULT_PAD: usize = 16;

/// sshd's default `LoginGraceTime`. A second factor or a new password may take all of it.
pub(crate) const DEFAULT_GRACE: Duration = Duration::from_mins(2);
pub(crate) const MAX_GRACE: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is an argument")]
pub(crate) struct Config {
    /// Patterns with `%u` and `%h`.
    pub(crate) authorized_keys: Vec<String>,
    pub(crate) keys_command: Option<KeysCommand>,
    /// Whether that program is told of a scope. One that was written for sshd expects no second argument.
    pub(crate) scopes: bool,
    pub(crate) host_keys: Vec<PathBuf>,
    pub(crate) grants: PathBuf,
    /// How long a grant lasts.
    pub(crate) grace: Duration,
    pub(crate) greeting: bool,
    /// Whether the `auth` lines after the module's are meant to ask for more.
    pub(crate) second_factor: bool,
    pub(crate) pad: usize,
    pub(crate) revoked_keys: Vec<PathBuf>,
    pub(crate) min_rsa_bits: usize,
    pub(crate) key_types: Vec<KeyType>,
    pub(crate) strict_modes: bool,
    /// In place of the one that follows from the padded size.
    pub(crate) delay: Option<Duration>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            authorized_keys: Vec::new(),
            keys_command: None,
            scopes: true,
            host_keys: Vec::new(),
            grants: PathBuf::new(),
            grace: DEFAULT_GRACE,
            greeting: true,
            second_factor: false,
            pad: DEFAULT_PAD,
            revoked_keys: Vec::new(),
            min_rsa_bits: 1024,
            key_types: KeyType::ALL.into(),
            strict_modes: true,
            delay: None,
        }
    }
}

impl Config {
    /// Anything that is not understood is an error, since it may have been meant as a restriction.
    pub(crate) fn parse(arguments: &[&str]) -> Result<Self, Refusal> {
        let mut config = Self::default();
        for argument in arguments {
            let applied =
                argument.split_once('=').and_then(|(name, value)| config.set(name, value));
            applied.ok_or_else(|| Refusal::InvalidArgument((*argument).into()))?;
        }
        let has_keys = match &config.keys_command {
            Some(command) => command.program.is_absolute() && !command.user.is_empty(),
            None => !config.authorized_keys.is_empty(),
        };
        if !has_keys || config.host_keys.is_empty() || !config.grants.is_absolute() {
            return Err(Refusal::MissingArgument);
        }
        Ok(config)
    }

    /// The hashes in the host keys' fingerprints. The keys may be of any type.
    ///
    /// Like sshd, it passes over one that has been retired, so long as another is left.
    pub(crate) fn read_host_keys(&self) -> Result<Vec<[u8; 32]>, Refusal> {
        let is_gone = |key: &Result<_, _>| matches!(key, Err(Refusal::Failed(Error::File { cause, .. })) if cause.kind() == ErrorKind::NotFound);
        let keys = self.host_keys.iter().map(|path| read_host_key(path));
        let (gone, left): (Vec<_>, Vec<_>) = keys.partition(is_gone);
        if left.is_empty() { gone } else { left }.into_iter().collect()
    }

    fn set(&mut self, name: &str, value: &str) -> Option<()> {
        let absolute = |path: &str| Some(PathBuf::from(path)).filter(|path| path.is_absolute());
        let number = |limit: usize| value.parse().ok().filter(|&number| number <= limit);
        let flag = || ["no", "yes"].iter().position(|word| *word == value).map(|index| index == 1);
        match name {
            "keys_command" => self.keys_command.get_or_insert_default().program = absolute(value)?,
            "keys_command_user" => {
                system::expand_tokens(value, |letter| (letter == 'u').then(String::new))?;
                self.keys_command.get_or_insert_default().user = value.into();
            }
            "authorized_keys" => {
                self.authorized_keys.push(expand(value, "", "", 0).map(|_| value.into())?);
            }
            "host_key" => {
                self.host_keys.extend(value.split(',').map(absolute).collect::<Option<Vec<_>>>()?);
            }
            "grants" => self.grants = absolute(value)?,
            "pad" => self.pad = number(MAX_AUTHORIZED_KEYS)?,
            "revoked_keys" => self.revoked_keys.push(absolute(value)?),
            "min_rsa_bits" => self.min_rsa_bits = number(usize::MAX)?,
            "key_types" => {
                self.key_types = Some(key_types(value)).filter(|types| !types.is_empty())?;
            }
            "strict_modes" => self.strict_modes = flag()?,
            "scopes" => self.scopes = flag()?,
            "greeting" => self.greeting = flag()?,
            "second_factor" => self.second_factor = flag()?,
            "grace" => {
                let grace = value.parse().ok().map(Duration::from_secs);
                self.grace = grace.filter(|grace| !grace.is_zero() && *grace <= MAX_GRACE)?;
            }
            "delay" => self.delay = Some(Duration::from_millis(number(60_000)? as u64)),
            _ => return None,
        }
        Some(())
    }
}

/// The types that can take part, out of a list such as sshd's `PubkeyAcceptedAlgorithms`.
pub(crate) fn key_types(list: &str) -> Vec<KeyType> {
    let is_listed = |key_type: &KeyType| {
        list.split(',').flat_map(KeyType::from_name).any(|listed| listed == *key_type)
    };
    KeyType::ALL.iter().copied().filter(is_listed).collect()
}

/// Expands `%u`, `%U`, `%h` and `%%` as sshd does, and takes a relative path to be in `home`.
pub(crate) fn expand(pattern: &str, user: &str, home: &str, uid: u32) -> Option<PathBuf> {
    let token = |letter| match letter {
        'u' => Some(user.into()),
        'U' => Some(uid.to_string()),
        'h' => Some(home.into()),
        _ => None,
    };
    let path = system::expand_tokens(pattern, token).filter(|_| !pattern.is_empty())?;
    Some(Path::new(home).join(path.strip_prefix("~/").unwrap_or(&path)))
}

pub(crate) fn read_host_key(path: &Path) -> Result<[u8; 32], Refusal> {
    let (line, _) = system::read(path, 1 << 16).at(path)?;
    let encoded =
        line.split(u8::is_ascii_whitespace).nth(1).filter(|word| word.starts_with(b"AAAA"));
    let blob = encoded.and_then(|encoded| carrier::decode(encoded).ok());
    let blob = blob.ok_or_else(|| Refusal::InvalidHostKey(path.into()))?;
    Ok(Sha256::digest(blob).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUIRED: [&str; 3] =
        ["authorized_keys=%h/keys", "host_key=/a.pub,/b.pub", "grants=/run/tacita"];

    #[test]
    fn reads_every_argument() {
        let optional = [
            "host_key=/c.pub",
            "pad=64",
            "revoked_keys=/r",
            "min_rsa_bits=2048",
            "strict_modes=no",
            "delay=5",
            "keys_command=/bin/keys",
            "keys_command_user=%u",
            "grace=300",
            "greeting=no",
            "scopes=no",
            "second_factor=yes",
        ];
        let types = "key_types=rsa-sha2-512,ssh-rsa,sk-ssh-ed25519@openssh.com,ssh-ed25519";
        let expected = Config {
            authorized_keys: vec!["%h/keys".into()],
            host_keys: vec!["/a.pub".into(), "/b.pub".into(), "/c.pub".into()],
            keys_command: Some(KeysCommand { program: "/bin/keys".into(), user: "%u".into() }),
            grants: "/run/tacita".into(),
            grace: Duration::from_mins(5),
            greeting: false,
            scopes: false,
            second_factor: true,
            pad: 64,
            revoked_keys: vec!["/r".into()],
            min_rsa_bits: 2048,
            key_types: vec![KeyType::Ed25519, KeyType::Rsa],
            strict_modes: false,
            delay: Some(Duration::from_millis(5)),
        };
        assert_eq!(
            Config::parse(&[&REQUIRED[..], &optional, &[types]].concat()).unwrap(),
            expected
        );
    }

    #[test]
    fn refuses_what_it_does_not_understand() {
        for bad in [
            "revoked=/r",
            "debug",
            "pad=65537",
            "pad=-1",
            "grants=run",
            "key_types=rsa",
            "strict_modes=0",
            "authorized_keys=%x",
            "authorized_keys=",
            "keys_command=keys",
            "keys_command_user=%h",
            "grace=0",
            "grace=3601",
        ] {
            let error = Config::parse(&[&REQUIRED[..], &[bad]].concat()).unwrap_err();
            assert_eq!(error.to_string(), format!("the module's argument `{bad}` is not valid"));
        }
        for half in ["keys_command=/bin/keys", "keys_command_user=nobody"] {
            assert!(Config::parse(&[&REQUIRED[..], &[half]].concat()).is_err());
        }
        for missing in 0..3 {
            assert!(
                Config::parse(&[&REQUIRED[..missing], &REQUIRED[missing + 1..]].concat()).is_err()
            );
        }
    }

    #[test]
    fn expands_as_sshd_does() {
        for (pattern, path) in [
            (".ssh/k", "/home/a/.ssh/k"),
            ("~/k", "/home/a/k"),
            ("%h/%%", "/home/a/%"),
            ("/k/%u.%U", "/k/a.7"),
        ] {
            assert_eq!(expand(pattern, "a", "/home/a", 7), Some(path.into()));
        }
    }
}
