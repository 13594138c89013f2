//! The ordinary login of keys that cannot take part in a private one.
//!
//! sshd reads no user's file, since anyone could then probe for each key in it. It runs `tacita` instead, which
//! prints only the lines of these keys.

use std::path::Path;

use nix::unistd::User;

use super::sshd::Sshd;
use crate::authorized_keys::starts_with_other_type;
use crate::host::policy;
use crate::host::refusal::Refusal;
use crate::host::revoked::Revoked;
use crate::host::sources::Sources;
use crate::pam_service::{self, Rule, Stack};
use crate::{Error, Origin, Selection, SkipReason, Skipped};

/// What follows the program in sshd's `AuthorizedKeysCommand`.
pub(super) const ARGUMENTS: &str = "ssh ordinary-keys %u";

/// The lines of a user's keys that keep their ordinary login, as they are written.
///
/// Those are security keys and other types that can only sign, certificate authorities, and a key with
/// options that no other shares, such as a backup's forced command. The keys are found as
/// the module finds them, under its line in `pam_config` or else in sshd's own PAM service.
///
/// # Errors
/// [`Error::UnknownUser`], or [`Error::Misconfigured`] if the module would admit none of the user's keys.
pub fn ordinary_keys(pam_config: Option<&Path>, user: &str) -> Result<Vec<Vec<u8>>, Error> {
    let misconfigured = |refusal: Refusal| Error::Misconfigured(refusal.to_string());
    let service = pam_config.map_or(pam_service::file("sshd"), Path::to_path_buf);
    let rule = pam_service::rules(&service, Stack::Auth)?.into_iter().find(Rule::is_ours);
    let config = rule.ok_or(Error::NoModuleLine(service))?.config().map_err(misconfigured)?;
    let revoked = Revoked::read(&config.revoked_keys).map_err(misconfigured)?;
    let user = User::from_name(user).ok().flatten().ok_or(Error::UnknownUser(user.into()))?;

    let sources = Sources::read(&config, &user, None)?;
    let selection =
        policy::select(&config, &revoked, &sources, &Origin::unchecked()).map_err(misconfigured)?;
    let (text, numbers) =
        ((1..).zip(sources.text().split(|&byte| byte == b'\n')), lines(&selection));
    let kept = text.filter(|(number, _)| numbers.binary_search(number).is_ok());
    Ok(kept.map(|(_, line)| line.trim_ascii_end().into()).collect())
}

/// Their numbers, in order.
pub(super) fn lines(selection: &Selection) -> Vec<usize> {
    let skipped =
        selection.skipped().iter().filter(|line| covers(selection, line)).map(|line| line.line);
    let mut lines: Vec<_> = skipped.chain(selection.lone_command).collect();
    lines.sort_unstable();
    lines
}

/// Whether the line is sound to sshd, and is not one of a private key's.
pub(super) fn covers(selection: &Selection, skipped: &Skipped) -> bool {
    match &skipped.reason {
        // Keys that share their options are a team. It may log in privately from elsewhere, or have until today.
        SkipReason::OtherOptions { .. } => {
            selection.lone_options.binary_search(&skipped.line).is_ok()
        }
        SkipReason::CertificateAuthority => true,
        SkipReason::BadKey(mkem::Error::UnsupportedKeyType(name)) => {
            starts_with_other_type(name.as_bytes())
        }
        _ => false,
    }
}

/// The program that this sshd asks for the ordinary keys, if it does.
pub(super) fn program(sshd: &Sshd) -> Option<&Path> {
    let (program, arguments) = sshd.get("AuthorizedKeysCommand")?.split_once(' ')?;
    arguments.starts_with(ARGUMENTS).then_some(program.as_ref())
}

/// Whether this sshd gives those keys their login.
pub(super) fn are_kept(sshd: &Sshd) -> bool {
    program(sshd).is_some() && sshd.words("AuthenticationMethods").any(|list| list == "publickey")
}
