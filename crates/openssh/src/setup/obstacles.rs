//! What a host has today that the printed lines would weaken, or lock out.

use mkem::KeyType;

use super::sshd::{Configuration, Sshd};
use super::{ordinary, plan};
use crate::Error;
use crate::host::config;
use crate::pam_service::Rule;

/// Where the printed lines put the grants.
pub(super) const GRANTS: &str = "/run/tacita";

/// Settings that the module applies to every client.
const UNIFORM: [&str; 4] =
    ["PAMServiceName", "PubkeyAcceptedAlgorithms", "RequiredRSASize", "RevokedKeys"];

/// Lists in `AuthenticationMethods` that ask for a key, and for what the PAM service asks.
const KEY_AND_PAM: [[&str; 2]; 3] = [
    ["publickey", "keyboard-interactive"],
    ["publickey", "keyboard-interactive:pam"],
    ["publickey", "password"],
];

/// Printed settings that a `Match` block would override, even if it only repeats what holds today.
const REPLACED: [&str; 4] = [
    "AuthenticationMethods",
    "AuthorizedKeysCommand",
    "AuthorizedKeysCommandUser",
    "AuthorizedKeysFile",
];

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
    keeps_ordinary: bool,
) -> Result<Vec<String>, Error> {
    let general = &configuration.general;
    let in_general = in_settings(general, keeps_ordinary);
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
        let others = in_settings(&own, keeps_ordinary)
            .into_iter()
            .filter(|obstacle| !in_general.contains(obstacle));
        found.extend(differences.chain(others).map(|obstacle| format!("{block}: {obstacle}")));
    }
    if let Some(cause) = second_factor(general, auth_rules).filter(|_| keeps_ordinary) {
        found.push(format!("{cause}, and under --keep-ordinary a key alone would log in"));
    }
    Ok(found)
}

/// Why the `auth` lines must stay, if they may ask for a second factor today.
pub(super) fn second_factor(sshd: &Sshd, auth_rules: &[Rule]) -> Option<String> {
    let (ours, others): (Vec<_>, Vec<_>) = auth_rules.iter().partition(|rule| rule.is_ours());
    // Until then, keyboard-interactive asks for a password or a code.
    let is_begun = !ours.is_empty() || sshd.key_files().iter().any(|path| path.starts_with(GRANTS));
    let mut lists = sshd.words("AuthenticationMethods");
    if let Some(list) = lists.find(|list| is_key_and_pam(list) && !(is_begun && is_private(list))) {
        return Some(format!("AuthenticationMethods asks for `{list}`"));
    }
    if ours.iter().any(|rule| rule.config().is_ok_and(|config| config.second_factor)) {
        return Some("the module's line has second_factor=yes".into());
    }
    let unknown = others.iter().find(|rule| !rule.is_among(&PASSWORD_MODULES))?;
    Some(format!("{} may be a second factor", unknown.module.display()))
}

fn is_key_and_pam(list: &str) -> bool {
    list.split_once(',')
        .is_some_and(|(a, b)| KEY_AND_PAM.contains(&[a, b]) || KEY_AND_PAM.contains(&[b, a]))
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

fn in_settings(sshd: &Sshd, keeps_ordinary: bool) -> Vec<String> {
    let mut found = Vec::new();
    let is_ours = ordinary::program(sshd).is_some();
    if is_ours && !keeps_ordinary {
        found.push("some keys keep their ordinary login today, and would be locked out: give --keep-ordinary".into());
    } else if !is_ours
        && sshd.get("AuthorizedKeysCommand").is_some()
        && plan::keys_command(sshd).is_none()
    {
        found.push(
            "AuthorizedKeysCommand takes more than the user's name, which is all that the module knows: put it in \
             a script that takes only that"
                .into(),
        );
    }
    if sshd.get("TrustedUserCAKeys").is_some() && !keeps_ordinary {
        found.push(
            "TrustedUserCAKeys is set, and those who log in through it would be locked out: give --keep-ordinary"
                .into(),
        );
    }
    let factors = sshd
        .words("AuthenticationMethods")
        .filter(|list| list.contains(',') && !is_key_and_pam(list));
    found.extend(factors.map(|list| {
        format!("AuthenticationMethods asks for `{list}`, and a private login would remove a second factor")
    }));
    found.extend(against_grants(sshd));
    found
}
