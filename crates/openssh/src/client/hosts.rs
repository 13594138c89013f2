//! The user's file of hosts: which go to plain ssh, and which may have what would name the user.
//!
//! Each line is a mark, and then patterns as in ssh's `Host` lines.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{env, io};

use tacita_core::text;

use super::failure::Failure;
use super::files;
use crate::error::Context;
use crate::origin::glob;
use crate::system;

const MAX_FILE_LEN: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// Goes to plain ssh, unless it has given a private login.
    Plain,
    /// Goes to plain ssh even then.
    FormerlyPrivate,
    /// Is told the repository in git's command.
    Forge,
    /// May ask the user for more, once a key has matched.
    SecondFactor,
    /// Gets what `ForwardAgent` says.
    Agent,
    /// Gets what `SendEnv` and `SetEnv` say.
    Env,
    /// Gets what `ForwardX11` says.
    X11,
}

#[derive(Default)]
pub(super) struct Hosts {
    pub(super) path: PathBuf,
    /// In lower case, and with any `!`.
    patterns: Vec<(Mark, String)>,
}

impl Mark {
    const ALL: [Self; 7] = [
        Self::Plain,
        Self::FormerlyPrivate,
        Self::Forge,
        Self::SecondFactor,
        Self::Agent,
        Self::Env,
        Self::X11,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::FormerlyPrivate => "formerly-private",
            Self::Forge => "forge",
            Self::SecondFactor => "second-factor",
            Self::Agent => "agent",
            Self::Env => "env",
            Self::X11 => "x11",
        }
    }
}

impl Hosts {
    /// A file that does not exist marks nothing.
    pub(super) fn load() -> Result<Self, Failure> {
        let named = env::var_os("TACITA_HOSTS").filter(|path| !path.is_empty()).map(PathBuf::from);
        let usual = || Some(files::own_directory("XDG_CONFIG_HOME", ".config")?.join("hosts"));
        let Some(path) = named.or_else(usual) else { return Ok(Self::default()) };
        let (contents, metadata) = match system::read(&path, MAX_FILE_LEN) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { path, ..Self::default() });
            }
            other => other.at(&path)?,
        };
        if metadata.mode() & 0o002 != 0 {
            return Err(Failure::HostsWritable(path));
        }
        Self::parse(path, &contents)
    }

    pub(super) fn parse(path: PathBuf, contents: &[u8]) -> Result<Self, Failure> {
        let text =
            String::from_utf8_lossy(&text::decode(contents)).replace("\r\n", "\n").to_lowercase();
        let mut patterns = Vec::new();
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let words = line
                .split('#')
                .next()
                .unwrap_or_default()
                .split(|c: char| c.is_whitespace() || ",;".contains(c));
            let words: Vec<_> =
                words.map(|word| word.trim_matches('"')).filter(|word| !word.is_empty()).collect();
            let Some((first, hosts)) = words.split_first() else { continue };
            let mark = Mark::ALL
                .into_iter()
                .find(|mark| mark.name() == *first)
                .filter(|_| !hosts.is_empty());
            let mark = mark.ok_or_else(|| {
                let marks = Mark::ALL.map(Mark::name).join(", ");
                Failure::InvalidMark { path: path.clone(), line: number, marks }
            })?;
            if hosts.iter().any(|host| {
                host.contains(['@', '/']) || host.matches(':').count() == 1 || *host == "!"
            }) {
                return Err(Failure::InvalidHost { path, line: number });
            }
            patterns.extend(hosts.iter().map(|&host| (mark, host.into())));
        }
        Ok(Self { path, patterns })
    }

    /// Whether one of a host's `names` has the mark, and none is excluded from it by a `!`.
    pub(super) fn marks(&self, mark: Mark, names: &[&str]) -> bool {
        let matches = |pattern: &str| {
            names.iter().any(|name| glob(pattern.as_bytes(), name.to_lowercase().as_bytes()))
        };
        let patterns =
            self.patterns.iter().filter(|entry| entry.0 == mark).map(|entry| entry.1.as_str());
        patterns.clone().any(matches)
            && !patterns.filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Hosts, Failure> {
        Hosts::parse("hosts".into(), text.as_bytes())
    }

    #[test]
    fn a_file_in_any_dress_marks_the_same_hosts() {
        for text in [
            "plain *.example !inner.example\nagent build",
            "\u{feff}# hosts\r\n\r\nPLAIN\t*.Example, !inner.example # ours\r\n  Agent \"build\"\r\n",
            "plain !inner.example\rplain *.example\ragent build",
        ] {
            let hosts = parse(text).unwrap();
            let is_plain = |names: &[&str]| hosts.marks(Mark::Plain, names);
            assert!(is_plain(&["A.example"]) && is_plain(&["alias", "a.example"]));
            assert!(!is_plain(&["example"]) && !is_plain(&["a.example", "inner.example"]));
            assert!(hosts.marks(Mark::Agent, &["build"]) && !hosts.marks(Mark::Env, &["build"]));
        }
    }

    #[test]
    fn a_line_that_is_not_understood_is_an_error() {
        for line in
            ["a.example", "plain", "plain git@a.example", "plain a.example:22", "plain * ! a"]
        {
            let error = parse(&format!("\n{line}")).err().unwrap().to_string();
            assert!(error.starts_with("hosts:2: give "), "{error}");
        }
    }
}
