//! Where an account's keys come from: its files, and then the host's program.

use std::path::{Path, PathBuf};
use std::{io, mem};

use glob::Pattern;
use nix::unistd::User;
use tacita_core::Secret;

use super::account;
use super::config::{self, Config};
use crate::scope::Scope;
use crate::{AuthorizedKeys, Error, Skipped};

/// sshd reads its sources in turn, so they make one list.
#[derive(Default)]
pub(crate) struct Sources {
    text: Secret<Vec<u8>>,
    /// Under a scope, the user's files. They admit nobody there, but their options must not be escaped.
    pub(super) files_outside: Secret<Vec<u8>>,
    /// Each source, and how many lines of the list come before it.
    starts: Vec<(PathBuf, usize)>,
    /// A note on each source that could not be used.
    pub(crate) faults: Vec<String>,
    /// The program's exit status, if that was not 0. Under a scope, what it printed is in the list all the
    /// same, and must admit nobody: it gives the exchange the size and the time of a scope that exists.
    pub(super) failure: Option<i32>,
}

impl Sources {
    /// A scope has only the program's keys. Those in a file are not confined to it.
    pub(crate) fn read(config: &Config, user: &User, scope: Option<&Scope>) -> Result<Self, Error> {
        let (mut sources, mut parts, mut len) = (Self::default(), Vec::new(), 0);
        for path in paths(&config.authorized_keys, user)? {
            if parts.len() == account::MAX_MATCHES || len > AuthorizedKeys::MAX_LEN {
                sources.skip(&path, "there are too many keys or files, so none after it is read");
                break;
            }
            match account::read(user, &path, config.strict_modes)? {
                Ok(contents) => {
                    len += contents.len();
                    parts.push((path, contents));
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => sources.skip(&path, error),
            }
        }
        if scope.is_some() {
            sources.files_outside = join(&mem::take(&mut parts));
        }
        if let Some(command) = &config.keys_command {
            match command.run(user, scope)? {
                Ok(output) => {
                    sources.failure = Some(output.status).filter(|&status| status != 0);
                    if sources.failure.is_none() || scope.is_some() {
                        parts.push((command.program.clone(), output.text));
                    }
                }
                Err(error) => sources.skip(&command.program, error),
            }
        }

        sources.text = join(&parts);
        let mut lines_before = 0;
        for (path, text) in parts {
            sources.starts.push((path, lines_before));
            lines_before += text.split(|&byte| byte == b'\n').count();
        }
        Ok(sources)
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.text
    }

    /// The source of a line of the list, and its number there.
    pub(crate) fn place(&self, line: usize) -> String {
        let source = self.starts.iter().rfind(|(_, lines_before)| *lines_before < line);
        source
            .map(|(path, before)| format!("{}:{}", path.display(), line - before))
            .unwrap_or_default()
    }

    pub(crate) fn describe(&self, skipped: &Skipped) -> String {
        format!("{}: skipped: {}", self.place(skipped.line), skipped.reason)
    }

    fn skip(&mut self, source: &Path, cause: impl std::fmt::Display) {
        self.faults.push(format!("{}: skipped: {cause}", source.display()));
    }
}

fn join(parts: &[(PathBuf, Secret<Vec<u8>>)]) -> Secret<Vec<u8>> {
    let texts: Vec<_> = parts.iter().map(|(_, text)| text.as_slice()).collect();
    Secret::new(texts.join(&b'\n'))
}

/// As in sshd from 10.0, a pattern may have wildcards. Those in the user's name or home stand for themselves.
pub(crate) fn paths(patterns: &[String], user: &User) -> Result<Vec<PathBuf>, Error> {
    let (home, uid, mut paths) = (user.dir.to_string_lossy(), user.uid.as_raw(), Vec::new());
    for pattern in patterns {
        if !pattern.contains(['*', '?', '[']) {
            paths.extend(config::expand(pattern, &user.name, &home, uid));
        } else if let Some(pattern) =
            config::expand(pattern, &Pattern::escape(&user.name), &Pattern::escape(&home), uid)
        {
            paths.extend(account::matches(user, &pattern)?);
        }
    }
    Ok(paths)
}
