//! What a host has today that the printed lines would weaken, or lock out.

use super::sshd::{Configuration, Sshd};
use crate::Error;
use crate::pam_service::Rule;

/// Other sources of keys, which the module does not read.
pub(super) const UNREAD: [&str; 2] = ["AuthorizedKeysCommand", "TrustedUserCAKeys"];

/// Settings that the module applies to every client, or needs to be the same for all.
const UNIFORM: [&str; 6] = [
    "AuthenticationMethods",
    "AuthorizedKeysFile",
    "PAMServiceName",
    "PubkeyAcceptedAlgorithms",
    "RequiredRSASize",
    "RevokedKeys",
];

/// The modules in the distributions' own `auth` stacks, which check a password or help those that do.
/// Password logins end anyway. Any other module may be a second factor.
const PASSWORD_MODULES: [&str; 25] = [
    "pam_cap",
    "pam_deny",
    "pam_ecryptfs",
    "pam_env",
    "pam_faildelay",
    "pam_faillock",
    "pam_fscrypt",
    "pam_gnome_keyring",
    "pam_group",
    "pam_krb5",
    "pam_kwallet5",
    "pam_ldap",
    "pam_localuser",
    "pam_nologin",
    "pam_permit",
    "pam_sepermit",
    "pam_shells",
    "pam_sss",
    "pam_succeed_if",
    "pam_systemd_home",
    "pam_tally2",
    "pam_unix",
    "pam_unix2",
    "pam_usertype",
    "pam_winbind",
];

/// One sentence for each.
pub(super) fn find(
    configuration: &Configuration,
    auth_rules: &[Rule],
) -> Result<Vec<String>, Error> {
    let general = &configuration.general;
    let in_general = in_settings(general);
    let mut found = in_general.clone();
    for (block, own) in configuration.blocks() {
        let own = own.map_err(|error| Error::local(format_args!("{block}: {error}")))?;
        let differs = |name: &&str| !own.words(name).eq(general.words(name));
        let differences = UNIFORM
            .into_iter()
            .filter(differs)
            .map(|name| format!("it has its own {name}, and the module treats all clients alike"));
        let others =
            in_settings(&own).into_iter().filter(|obstacle| !in_general.contains(obstacle));
        found.extend(differences.chain(others).map(|obstacle| format!("{block}: {obstacle}")));
    }
    for rule in
        auth_rules.iter().filter(|rule| !rule.is_ours() && !rule.is_among(&PASSWORD_MODULES))
    {
        found.push(format!(
            "{} has {}, which may be a second factor, and a private login would remove it",
            general.pam_file().display(),
            rule.module.display()
        ));
    }
    Ok(found)
}

/// Whether a list in `AuthenticationMethods` is the private login's.
pub(super) fn is_private(list: &str) -> bool {
    matches!(list, "keyboard-interactive:pam,publickey" | "keyboard-interactive,publickey")
}

fn in_settings(sshd: &Sshd) -> Vec<String> {
    let sources = UNREAD
        .into_iter()
        .filter(|name| sshd.get(name).is_some())
        .map(|name| format!("{name} is set, and those who log in through it would be locked out"));
    let factors =
        sshd.words("AuthenticationMethods").filter(|list| list.contains(',') && !is_private(list));
    let factors = factors.map(|list| {
        format!("AuthenticationMethods asks for `{list}`, and a private login would remove a second factor")
    });
    sources.chain(factors).collect()
}
