//! The lines of a PAM service.

use std::path::{Path, PathBuf};

use crate::error::Context;
#[cfg(feature = "setup")]
use crate::host::{config::Config, refusal::Refusal};
use crate::{Error, system};

pub(crate) const MODULE: &str = "pam_tacita.so";
/// The administrator's, and then those where a distribution keeps its own.
const DIRECTORIES: [&str; 3] = ["/etc/pam.d", "/usr/lib/pam.d", "/usr/etc/pam.d"];

/// Linux-PAM's own limit.
const MAX_INCLUDE_DEPTH: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Stack {
    Auth,
    Session,
}

pub(crate) struct Rule {
    pub(crate) control: String,
    pub(crate) module: PathBuf,
    #[cfg_attr(not(feature = "setup"), expect(dead_code, reason = "only an audit reads them"))]
    pub(crate) arguments: Vec<String>,
}

impl Rule {
    pub(crate) fn is_ours(&self) -> bool {
        self.module.to_string_lossy().ends_with(MODULE)
    }
}

#[cfg(feature = "setup")]
impl Rule {
    /// Whether the module is `NAME.so` for one of these names.
    pub(crate) fn is_among(&self, names: &[&str]) -> bool {
        self.module.file_stem().is_some_and(|stem| names.iter().any(|name| stem == *name))
    }

    pub(crate) fn config(&self) -> Result<Config, Refusal> {
        Config::parse(&self.arguments.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// The file that Linux-PAM reads for a service.
pub(crate) fn file(service: &str) -> PathBuf {
    first_of(DIRECTORIES.map(Path::new), service)
}

/// If none has it, where the first would.
fn first_of<'a>(directories: impl IntoIterator<Item = &'a Path>, name: &str) -> PathBuf {
    let paths: Vec<_> = directories.into_iter().map(|directory| directory.join(name)).collect();
    paths.iter().find(|path| path.exists()).or(paths.first()).cloned().unwrap_or_default()
}

/// A service in one of the system's directories may include a file from any of them.
fn included(from: &Path, name: &str) -> PathBuf {
    let beside = from.with_file_name("");
    if DIRECTORIES.iter().any(|directory| beside == Path::new(directory)) {
        file(name)
    } else {
        beside.join(name)
    }
}

/// The rules in the order that they run, with those of included files.
pub(crate) fn rules(path: &Path, stack: Stack) -> Result<Vec<Rule>, Error> {
    let (mut rules, mut includes) = (Vec::new(), 0..MAX_INCLUDE_DEPTH);
    let stack = match stack {
        Stack::Auth => "auth",
        Stack::Session => "session",
    };
    read(path, stack, &mut rules, &mut includes)?;
    Ok(rules)
}

/// Where Linux-PAM looks for a module that is named without a path.
#[cfg(feature = "setup")]
pub(crate) fn module_directory() -> Option<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let libraries = [multiarch.as_str(), "lib64", "lib"];
    let directories = libraries.into_iter().flat_map(|library| {
        ["/usr", "/"].map(|root| Path::new(root).join(library).join("security"))
    });
    directories.into_iter().find(|directory| directory.join("pam_permit.so").exists())
}

fn read(
    path: &Path,
    stack: &str,
    rules: &mut Vec<Rule>,
    includes: &mut std::ops::Range<usize>,
) -> Result<(), Error> {
    includes.next().ok_or_else(|| Error::TooManyIncludes(path.into()))?;
    let text =
        String::from_utf8_lossy(&system::read(path, 1 << 20).at(path)?.0).replace("\\\n", " ");
    for line in text.lines() {
        let words = words(line.split('#').next().unwrap_or_default());
        let is_wanted = |kind: &str| kind.trim_start_matches('-').eq_ignore_ascii_case(stack);
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["@include", file] => {
                read(&included(path, file), stack, rules, includes)?;
            }
            [kind, "include" | "substack", file] if is_wanted(kind) => {
                read(&included(path, file), stack, rules, includes)?;
            }
            [kind, control, module, ref arguments @ ..] if is_wanted(kind) => rules.push(Rule {
                control: control.to_ascii_lowercase(),
                module: module.into(),
                arguments: arguments.iter().map(|&argument| argument.into()).collect(),
            }),
            _ => {}
        }
    }
    Ok(())
}

/// A word in square brackets may hold blanks.
fn words(mut line: &str) -> Vec<String> {
    let mut words = Vec::new();
    loop {
        line = line.trim_start();
        let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (word, rest) = bracketed.or(line.split_once(char::is_whitespace)).unwrap_or((line, ""));
        if line.is_empty() {
            return words;
        }
        words.push(word.into());
        line = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_administrators_file_comes_before_the_distributions() {
        let [own, vendor] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for (directory, name) in [(&own, "both"), (&vendor, "both"), (&vendor, "sshd")] {
            std::fs::write(directory.path().join(name), "").unwrap();
        }
        for (name, directory) in [("both", &own), ("sshd", &vendor), ("missing", &own)] {
            assert_eq!(first_of([own.path(), vendor.path()], name), directory.path().join(name));
        }
    }
}
