//! What sshd would have enforced on the real key, now that it sees only the one-time key.

use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use glob::Pattern;
use mkem::{KeyType, PublicKey};
use nix::unistd::User;
use tacita_core::Secret;

use super::config::{self, Config};
use super::refusal::Refusal;
use super::revoked::Revoked;
use super::{account, grants};
use crate::{AuthorizedKeys, Error, Origin, Selection, SkipReason};

/// The user's keys for one login, and a note on each file or line that was left out.
pub(crate) fn select(
    config: &Config,
    revoked: &Revoked,
    user: &User,
    origin: &Origin,
) -> Result<(Selection, Vec<String>), Refusal> {
    let mut notes = Vec::new();
    let (mut files, mut len) = (Vec::new(), 0);
    for path in paths(&config.authorized_keys, user)? {
        if files.len() == account::MAX_MATCHES || len > AuthorizedKeys::MAX_LEN {
            notes.push(format!(
                "{}: skipped, with all after it: there are too many keys or files",
                path.display()
            ));
            break;
        }
        match account::read(user, &path, config.strict_modes)? {
            Ok(contents) => {
                len += contents.len();
                files.push((path, contents));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => notes.push(format!("{}: skipped: {error}", path.display())),
        }
    }

    // sshd reads the files in turn, so they make one list.
    let text = Secret::new(
        files.iter().map(|(_, contents)| contents.as_slice()).collect::<Vec<_>>().join(&b'\n'),
    );
    let mut keys = AuthorizedKeys::parse(&text)?;
    let fault = |key| {
        let is_revoked = revoked.contains(key).then_some(SkipReason::Revoked);
        is_revoked.or((!accepts(config, key)).then_some(SkipReason::NotAccepted))
    };
    keys.skip(keys.keys().map(fault).collect());
    let selection = keys.select(origin, SystemTime::now());
    if selection.options().len() > grants::MAX_OPTIONS_LEN {
        return Err(Refusal::OptionsTooLong);
    }

    let mut skipped = selection.skipped().iter().peekable();
    let mut lines_before = 0;
    for (path, contents) in &files {
        let lines = contents.split(|&byte| byte == b'\n').count();
        while let Some(next) = skipped.next_if(|next| next.line <= lines_before + lines) {
            notes.push(format!(
                "{}:{}: skipped: {}",
                path.display(),
                next.line - lines_before,
                next.reason
            ));
        }
        lines_before += lines;
    }
    Ok((selection, notes))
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

fn accepts(config: &Config, key: &PublicKey) -> bool {
    config.key_types.contains(&key.key_type())
        && (key.key_type() != KeyType::Rsa || key.bits() >= config.min_rsa_bits)
}
