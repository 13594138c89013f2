//! Making sure that sshd applied a grant, and so the options of the client's key.
//!
//! If sshd is content with keyboard-interactive alone, it never reads the grant. No setting shows that to
//! the module beforehand. But sshd lists the methods that succeeded just before it opens the session, so the
//! module leaves itself a *receipt*: the line that this list must have.

use std::env;

use base64ct::{Base64, Encoding};
use nix::unistd::geteuid;

use crate::pam_service::{self, Rule, Stack};
use crate::{Error, ReceiptGap, carrier};

/// Evidence that the client holds an authorized key, and that its one-time key now has a grant.
#[derive(Debug)]
#[must_use = "the key's options hold only if sshd uses the grant: take its receipt, and confirm that"]
pub struct Granted {
    pub(super) one_time_key: [u8; 32],
    /// Whether the account's keys have options.
    pub(super) has_options: bool,
    pub(super) is_root: bool,
}

impl Granted {
    /// What to keep for [`confirm`]. `service` is the name of sshd's PAM service.
    ///
    /// # Errors
    /// [`Error::SshdNotRoot`] or [`Error::ReceiptGap`] if this sshd could open a session or forward a port without
    /// calling the module again, and others if the service cannot be read. Refuse the login then.
    pub fn receipt(&self, service: &str) -> Result<String, Error> {
        // sshd makes that call as it drops root's rights for the user's.
        if !geteuid().is_root() {
            return Err(Error::SshdNotRoot);
        }
        if self.has_options {
            let file = pam_service::file(service);
            let (auth, session) = (
                pam_service::rules(&file, Stack::Auth)?,
                pam_service::rules(&file, Stack::Session)?,
            );
            if let Some(gap) = gap(&auth, &session, self.is_root && !is_split_sshd()) {
                return Err(Error::ReceiptGap { gap, service: file });
            }
        }
        let key = Base64::encode_string(&carrier::ed25519_blob(&self.one_time_key));
        Ok(format!("publickey ssh-ed25519 {key}"))
    }
}

/// Checks a [receipt](Granted::receipt) against `methods`, which is `SSH_AUTH_INFO_0` as sshd sets it before
/// `pam_open_session`.
///
/// # Errors
/// [`Error::GrantUnused`]. End the connection then.
///
/// # Examples
/// ```
/// use tacita_openssh::{Error, host};
///
/// # let receipt = "publickey ssh-ed25519 AAAA";
/// assert!(host::confirm(receipt, &format!("keyboard-interactive/pam\n{receipt}\n")).is_ok());
/// assert!(matches!(host::confirm(receipt, "keyboard-interactive/pam\n"), Err(Error::GrantUnused)));
/// ```
pub fn confirm(receipt: &str, methods: &str) -> Result<(), Error> {
    // The line feed counts too. A user's `~/.pam_environment` can change the variable, but cannot spell one.
    if methods.split_inclusive('\n').any(|line| line.strip_suffix('\n') == Some(receipt)) {
        return Ok(());
    }
    Err(Error::GrantUnused)
}

/// Why the module might never get to check its receipt under these rules, if there is a way.
pub(crate) fn gap(auth: &[Rule], session: &[Rule], is_root_before_9_8: bool) -> Option<ReceiptGap> {
    // Any earlier line could end the stack, or jump over ours.
    if session.first().is_some_and(Rule::is_ours) {
        return None;
    }
    if is_root_before_9_8 {
        return Some(ReceiptGap::RootUnderOldSshd);
    }
    let mut earlier = auth.iter().take_while(|rule| !rule.is_ours());
    let skipping =
        earlier.find(|rule| !matches!(&*rule.control, "required" | "requisite" | "optional"))?;
    Some(ReceiptGap::SkippedBy(skipping.module.clone()))
}

/// From 9.8, a connection runs in a program of its own. An upgrade adds " (deleted)" to its name.
fn is_split_sshd() -> bool {
    let program = env::current_exe().unwrap_or_default();
    program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"sshd-session"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_line_with_the_one_time_key_confirms() {
        let receipt = "publickey ssh-ed25519 AAAA";
        for (methods, is_confirmed) in [
            ("keyboard-interactive/pam\npublickey ssh-ed25519 AAAA\n", true),
            ("", false),
            ("keyboard-interactive/pam\n", false),
            ("keyboard-interactive/pam\npublickey ssh-ed25519 AAAB\n", false),
            ("keyboard-interactive/pam\npublickey ssh-ed25519 AAAA", false),
            ("publickey ssh-ed25519 AAAAkeyboard-interactive/pam\n", false),
        ] {
            assert_eq!(confirm(receipt, methods).is_ok(), is_confirmed, "{methods}");
        }
    }
}
