//! What `sshd -T` does not show: which files sshd's configuration is in, and its `Match` blocks.
//!
//! This only finds the lines. What they mean is left to sshd.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::Context;
use crate::{Error, system};

pub(super) const DEFAULT_PATH: &str = "/etc/ssh/sshd_config";

/// sshd's own limit.
const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_FILES: usize = 4096;
const MAX_FILE_LEN: usize = 1 << 22;

#[derive(Default)]
pub(super) struct ConfigFile {
    /// The first file, and each that is included.
    pub(super) paths: Vec<PathBuf>,
    pub(super) blocks: Vec<Block>,
}

/// A `Match` line, and the settings under it.
pub(super) struct Block {
    place: String,
    criteria: String,
    pub(super) settings: Vec<String>,
}

impl ConfigFile {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let mut config = Self::default();
        config.include(path, None, 0).map(|()| config)
    }

    /// A port that no `Match LocalPort` names.
    pub(super) fn unmatched_port(&self) -> u16 {
        let words = self
            .blocks
            .iter()
            .flat_map(|block| block.criteria.split(|c: char| !c.is_ascii_digit()));
        let named: Vec<u16> = words.flat_map(str::parse).collect();
        (1..=u16::MAX).rfind(|port| !named.contains(port)).unwrap_or(1)
    }

    /// A file starts in the `block` of its `Include` line, and its own blocks end with it.
    fn include(
        &mut self,
        path: &Path,
        mut block: Option<usize>,
        depth: usize,
    ) -> Result<(), Error> {
        if depth > MAX_INCLUDE_DEPTH || self.paths.len() == MAX_FILES {
            return Err(Error::TooManyIncludes(path.into()));
        }
        self.paths.push(path.into());
        let (text, _) = system::read(path, MAX_FILE_LEN).at(path)?;
        for (number, line) in (1..).zip(String::from_utf8_lossy(&text).lines().map(str::trim)) {
            let (keyword, value) = system::split_setting(line);
            match &*keyword {
                "match" => {
                    block = Some(self.blocks.len());
                    let place = format!("{}:{number}", path.display());
                    self.blocks.push(Block { place, criteria: value.into(), settings: Vec::new() });
                }
                "include" => {
                    for file in included_files(value)? {
                        self.include(&file, block, depth + 1)?;
                    }
                }
                _ if line.is_empty() || line.starts_with('#') => {}
                _ => {
                    if let Some(block) = block.and_then(|index| self.blocks.get_mut(index)) {
                        block.settings.push(line.into());
                    }
                }
            }
        }
        Ok(())
    }
}

impl Block {
    /// Whether the block has a line for this setting, under its name of today or an older one.
    pub(super) fn has(&self, name: &str) -> bool {
        self.settings.iter().any(|line| match &*system::split_setting(line).0 {
            "challengeresponseauthentication" => name == "KbdInteractiveAuthentication",
            keyword => keyword.eq_ignore_ascii_case(name),
        })
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: Match {}", self.place, self.criteria)
    }
}

/// A relative pattern is in sshd's own directory, wherever the file that names it is.
fn included_files(patterns: &str) -> Result<Vec<PathBuf>, Error> {
    let invalid = || Error::UnreadableInclude(patterns.into());
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut files = Vec::new();
    for pattern in shlex::split(patterns).ok_or_else(invalid)? {
        let pattern = Path::new(DEFAULT_PATH).with_file_name("").join(pattern);
        for file in glob::glob_with(&pattern.to_string_lossy(), options).map_err(|_| invalid())? {
            files.push(file.map_err(|_| invalid())?);
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn blocks_reach_into_included_files_and_end_with_their_own() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            fs::write(dir.path().join(name), text.replace('@', dir.path().to_str().unwrap()))
                .unwrap();
        };
        write(
            "main",
            "A 1\nInclude \"@/a b*\" # first\nB 2\n  MATCH=LocalPort 65535\r\n# no\nInclude @/inner\nE 5",
        );
        write("a b", "Match User x\nC 3");
        write("inner", "D 4\nMatch all\nF 6");
        let config = ConfigFile::read(&dir.path().join("main")).unwrap();
        let blocks: Vec<_> = config
            .blocks
            .iter()
            .map(|b| format!("{}: {}", b.criteria, b.settings.join(", ")))
            .collect();
        assert_eq!(blocks, ["User x: C 3", "LocalPort 65535: D 4, E 5", "all: F 6"]);
        assert_eq!((config.paths.len(), config.unmatched_port()), (3, 65534));

        write("main", "Include @/main");
        assert!(ConfigFile::read(&dir.path().join("main")).is_err());
    }
}
