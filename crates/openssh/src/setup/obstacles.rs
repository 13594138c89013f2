//! What a host has today that the printed lines would weaken, or lock out.

use mkem::KeyType;

use super::sshd::{Configuration, Sshd};
use crate::Error;
use crate::host::config;
use crate::pam_service::Rule;

/// Where the printed lines put the grants.
pub(super) const GRANTS: &str = "/run/tacita";

/// Other sources of keys, which the module does not read.
pub(super) const UNREAD: [&str; 2] = ["AuthorizedKeysCommand", "TrustedUserCAKeys"];

/// Settings that the module applies to every client.
const UNIFORM: [&str; 4] =
    ["PAMServiceName", "PubkeyAcceptedAlgorithms", "RequiredRSASize", "RevokedKeys"];

/// Printed settings that a `Match` block would override, even if it only repeats what holds today.
const REPLACED: [&str; 2] = ["AuthenticationMethods", "AuthorizedKeysFile"];

/// Printed settings that a block must not turn off.
const NEEDED: [&str; 2] = ["KbdInteractiveAuthentication", "PubkeyAuthentication"];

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
    // Until then, keyboard-interactive asks for a password or a code.
    let is_begun = auth_rules.iter().any(Rule::is_ours)
        || general.key_files().iter().any(|path| path.starts_with(GRANTS));
    let in_general = in_settings(general, is_begun);
    let mut found = in_general.clone();
    for path in general.host_keys() {
        found.extend(config::read_host_key(&path).err().map(|error| {
            format!("{error}, and the module needs each host key's public half: `ssh-keygen -y` prints it")
        }));
    }
    for (block, own) in configuration.blocks() {
        let own = own
            .map_err(|error| Error::MatchBlock { block: block.to_string(), cause: error.into() })?;
        let differs = |name: &&str| !own.words(name).eq(general.words(name));
        let differences = UNIFORM
            .into_iter()
            .filter(differs)
            .chain(REPLACED.into_iter().filter(|name| block.has(name)))
            .chain(
                NEEDED.into_iter().filter(|name| block.has(name) && own.get(name) != Some("yes")),
            )
            .map(|name| format!("it has its own {name}, and the module treats all clients alike"));
        let others = in_settings(&own, is_begun)
            .into_iter()
            .filter(|obstacle| !in_general.contains(obstacle));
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

/// Why this sshd could not use a grant.
pub(super) fn against_grants(sshd: &Sshd) -> impl Iterator<Item = String> {
    let faults = [
        (
            sshd.get("RequiredRSASize").is_none(),
            "sshd is older than 9.1, and cannot read a grant's expiry-time",
        ),
        (
            !sshd.key_types().contains(&KeyType::Ed25519),
            "PubkeyAcceptedAlgorithms lacks ssh-ed25519, the type of every one-time key",
        ),
    ];
    faults.into_iter().filter(|fault| fault.0).map(|fault| fault.1.into())
}

fn in_settings(sshd: &Sshd, is_begun: bool) -> Vec<String> {
    let sources = UNREAD
        .into_iter()
        .filter(|name| sshd.get(name).is_some())
        .map(|name| format!("{name} is set, and those who log in through it would be locked out"));
    let factors = sshd
        .words("AuthenticationMethods")
        .filter(|list| list.contains(',') && !(is_begun && is_private(list)));
    let factors = factors.map(|list| {
        format!("AuthenticationMethods asks for `{list}`, and a private login would remove a second factor")
    });
    sources.chain(factors).chain(against_grants(sshd)).collect()
}
