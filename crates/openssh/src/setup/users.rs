//! The host's accounts.

use std::process::{Command, Stdio};

use nix::unistd::User;

use crate::Error;
use crate::error::Context;

/// The named users or, with no name, all that the password database will list.
pub(super) fn find(names: &[String]) -> Result<Vec<User>, Error> {
    let find = |name: &str| User::from_name(name).ok().flatten();
    if !names.is_empty() {
        return names
            .iter()
            .map(|name| find(name).ok_or_else(|| Error::UnknownUser(name.clone())))
            .collect();
    }
    let output = Command::new("getent")
        .arg("passwd")
        .stdin(Stdio::null())
        .output()
        .context("cannot list the users")?;
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| find(line.split(':').next()?))
        .collect())
}
