//! The scope that git's own command implies.

use std::ffi::OsString;

use super::failure::Failure;
use crate::scope::Scope;

/// `read:REPOSITORY` or `write:REPOSITORY`, or `None` if the command is not one of git's or of git-lfs's.
///
/// The repository is named as forges name it: with no slash at either end, and no `.git`.
pub(super) fn scope(command: &[OsString]) -> Result<Option<Scope>, Failure> {
    let words = shlex::split(&command.join(" ".as_ref()).to_string_lossy()).unwrap_or_default();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let (access, path) = match words[..] {
        ["git-upload-pack" | "git-upload-archive", path]
        | ["git", "upload-pack" | "upload-archive", path]
        | ["git-lfs-authenticate" | "git-lfs-transfer", path, "download"] => ("read", path),
        ["git-receive-pack", path]
        | ["git", "receive-pack", path]
        | ["git-lfs-authenticate" | "git-lfs-transfer", path, "upload"] => ("write", path),
        _ => return Ok(None),
    };
    let name = path.trim_matches('/');
    let scope = format!("{access}:{}", name.strip_suffix(".git").unwrap_or(name));
    Scope::new(&scope).map(Some).ok_or(Failure::InvalidScope(scope))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(command: &str) -> Result<Option<String>, Failure> {
        Ok(scope(&[command.into()])?.map(|scope| scope.to_string()))
    }

    #[test]
    fn every_spelling_of_a_repository_has_one_scope() {
        for (command, expected) in [
            ("git-upload-pack 'team/a.git'", "read:team/a"),
            ("git upload-archive '/team/a/'", "read:team/a"),
            ("git-receive-pack '/team/a.git/'", "write:team/a"),
            ("git-lfs-authenticate team/a.git upload", "write:team/a"),
        ] {
            assert_eq!(of(command).unwrap().unwrap(), expected);
        }
    }

    #[test]
    fn nothing_of_another_command_becomes_a_scope() {
        for command in ["", "cat secret", "git-upload-pack a; cat secret", "git-upload-pack 'a"] {
            assert_eq!(of(command).unwrap(), None, "{command}");
        }
        for command in
            ["git-upload-pack 'a b'", "git-upload-pack '../a'", "git-upload-pack '$(id)'"]
        {
            assert!(matches!(of(command), Err(Failure::InvalidScope(_))), "{command}");
        }
    }
}
