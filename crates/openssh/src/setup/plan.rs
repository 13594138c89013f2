//! What a host has today that the printed lines must carry over.

use std::path::Path;
use std::time::Duration;

use super::obstacles::{self, GRANTS};
use super::sshd::Sshd;
use super::{ordinary, pad, users};
use crate::host::command::KeysCommand;
use crate::host::config::{Config, DEFAULT_GRACE, MAX_GRACE};
use crate::host::policy;
use crate::host::revoked::Revoked;
use crate::host::sources::Sources;
use crate::pam_service::Rule;
use crate::{Error, Origin};

/// What the lines depend on, of all the accounts that can be listed.
#[derive(Default)]
pub(super) struct Accounts {
    /// The most places in the padding that one of them takes.
    pub(super) largest: usize,
    /// Whether root's keys have options.
    pub(super) restricts_root: bool,
    /// One line for each key or account that cannot take part, and would be locked out.
    pub(super) locked_out: Vec<String>,
    /// One for each key that keeps its ordinary login.
    pub(super) ordinary: Vec<String>,
}

impl Accounts {
    /// Keys that are revoked or badly protected today count too, since that can be undone.
    pub(super) fn survey(
        sshd: &Sshd,
        config: &Config,
        keeps_ordinary: bool,
    ) -> Result<Self, Error> {
        let config = Config { strict_modes: false, min_rsa_bits: 0, ..config.clone() };
        let (revoked, mut accounts) = (Revoked::default(), Self::default());
        for user in users::find(&[])? {
            let of_user = |text: &str| format!("user {}: {text}", user.name);
            let sources = Sources::read(&config, &user, None)?;
            let selection = match policy::select(&config, &revoked, &sources, &Origin::unchecked())
            {
                Ok(selection) => selection,
                Err(error) => {
                    accounts.locked_out.push(of_user(&error.to_string()));
                    continue;
                }
            };
            let lost = selection
                .skipped()
                .iter()
                .filter(|line| !(keeps_ordinary && ordinary::covers(&selection, line)));
            let lost =
                sources.faults.iter().cloned().chain(lost.map(|line| sources.describe(line)));
            accounts.locked_out.extend(lost.map(|note| of_user(&note)));
            if keeps_ordinary {
                let lines = ordinary::lines(&selection).into_iter();
                accounts.ordinary.extend(lines.map(|line| of_user(&sources.place(line))));
            }

            let needs_private_login = !selection.keys().is_empty()
                && (!keeps_ordinary || selection.lone_command.is_none());
            if user.uid.is_root() && needs_private_login && !sshd.admits_root() {
                accounts.locked_out.push(of_user(
                    "its keys need `PermitRootLogin yes`, which admits no password under these lines",
                ));
            }
            accounts.largest = accounts.largest.max(pad::places(&selection));
            accounts.restricts_root |= user.uid.is_root() && !selection.options().is_empty();
        }
        Ok(accounts)
    }
}

/// The module's configuration, but for its padding.
///
/// Where sshd has stopped naming the sources of keys, an installed line does. Guessing could admit keys that
/// sshd never did.
pub(super) fn config(sshd: &Sshd, rules: &[Rule]) -> Result<Config, Error> {
    let installed = rules.iter().find(|rule| rule.is_ours()).and_then(|rule| rule.config().ok());
    let (grants, files): (Vec<_>, Vec<_>) =
        sshd.key_files().into_iter().partition(|path| path.starts_with(GRANTS));
    let keys_command_of_sshd = keys_command(sshd);
    let (authorized_keys, keys_command) = match (&installed, keys_command_of_sshd.clone()) {
        (None, _) if files.is_empty() && !grants.is_empty() => return Err(Error::KeyFilesUnknown),
        (None, None) if files.is_empty() => return Err(Error::NoKeyFiles),
        (None, command) => (files, command),
        (Some(installed), command) => (
            if files.is_empty() { installed.authorized_keys.clone() } else { files },
            command.or(installed.keys_command.clone()),
        ),
    };
    let grace = match sshd.get("LoginGraceTime").and_then(|seconds| seconds.parse().ok()) {
        Some(0) => MAX_GRACE,
        seconds => Duration::from_secs(seconds.unwrap_or(0)).clamp(DEFAULT_GRACE, MAX_GRACE),
    };
    let default = Config::default();
    Ok(Config {
        authorized_keys,
        keys_command,
        scopes: keys_command_of_sshd.is_none()
            && installed.is_none_or(|installed| installed.scopes),
        host_keys: sshd.host_keys().collect(),
        grants: GRANTS.into(),
        grace,
        second_factor: obstacles::second_factor(sshd, rules).is_some(),
        revoked_keys: sshd.words("RevokedKeys").map(Into::into).collect(),
        min_rsa_bits: (sshd.get("RequiredRSASize").and_then(|bits| bits.parse().ok()))
            .unwrap_or(default.min_rsa_bits),
        key_types: sshd.key_types(),
        strict_modes: sshd.get("StrictModes") != Some("no"),
        ..default
    })
}

/// sshd's `AuthorizedKeysCommand`, if it takes the user's name and nothing else.
pub(super) fn keys_command(sshd: &Sshd) -> Option<KeysCommand> {
    let words: Vec<_> = sshd.words("AuthorizedKeysCommand").collect();
    let ([program] | [program, "%u"]) = words[..] else { return None };
    Some(KeysCommand {
        program: program.into(),
        user: sshd.get("AuthorizedKeysCommandUser")?.into(),
    })
}

/// The arguments that give the module this configuration.
pub(super) fn arguments(config: &Config) -> String {
    let (default, path) = (Config::default(), |path: &Path| path.display().to_string());
    let mut arguments: Vec<_> =
        config.authorized_keys.iter().map(|pattern| ("authorized_keys", pattern.clone())).collect();
    if let Some(KeysCommand { program, user }) = &config.keys_command {
        arguments.extend([("keys_command", path(program)), ("keys_command_user", user.clone())]);
    }
    arguments.extend(config.host_keys.iter().map(|key| ("host_key", path(key))));
    arguments.extend([("grants", path(&config.grants)), ("pad", config.pad.to_string())]);
    arguments.extend(config.revoked_keys.iter().map(|list| ("revoked_keys", path(list))));

    let types = config.key_types.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    let optional = [
        (
            config.min_rsa_bits != default.min_rsa_bits,
            "min_rsa_bits",
            config.min_rsa_bits.to_string(),
        ),
        (!config.strict_modes, "strict_modes", "no".into()),
        (config.key_types != default.key_types, "key_types", types),
        (config.grace != default.grace, "grace", config.grace.as_secs().to_string()),
        (!config.scopes, "scopes", "no".into()),
        (config.second_factor, "second_factor", "yes".into()),
    ];
    arguments
        .extend(optional.into_iter().filter(|row| row.0).map(|(_, name, value)| (name, value)));

    let spell = |(name, value): (&str, String)| {
        if value.contains(' ') { format!("[{name}={value}]") } else { format!("{name}={value}") }
    };
    arguments.into_iter().map(spell).collect::<Vec<_>>().join(" ")
}
