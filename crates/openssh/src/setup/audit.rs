//! Each setting that would break the login or its privacy, and each key that would be locked out.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::User;

use super::obstacles::{self, UNREAD};
use super::sshd::{Configuration, Sshd};
use super::{pad, users};
use crate::host::config::{self, Config};
use crate::host::refusal::Refusal;
use crate::host::revoked::Revoked;
use crate::host::{policy, receipt};
use crate::pam_service::{self, MODULE, Rule, Stack};
use crate::{Error, Origin};

/// Settings that must have one value, and what follows if they do not.
const REQUIRED: [(&str, &str, &str); 4] = [
    ("UsePAM", "yes", "the module never runs"),
    ("KbdInteractiveAuthentication", "yes", "nothing carries the exchange"),
    ("PubkeyAuthentication", "yes", "no grant can be used"),
    ("PasswordAuthentication", "no", "sshd passes passwords to the module, which takes none"),
];

/// Checks sshd's configuration, its PAM service, and the keys of the named `users` or else of all. It
/// returns one line for each problem, unescaped, and none for a sound host.
///
/// `sshd_config` and `pam_config` are the system's unless they are given.
///
/// # Errors
/// If `sshd -T` fails, as it does for users other than root, or the PAM service cannot be read.
pub fn audit(
    sshd_config: Option<&Path>,
    pam_config: Option<&Path>,
    users: &[String],
) -> Result<Vec<String>, Error> {
    let configuration = Configuration::read(sshd_config)?;
    let sshd = &configuration.general;
    let pam_file = pam_config.map_or(sshd.pam_file(), Path::to_path_buf);
    let auth = pam_service::rules(&pam_file, Stack::Auth)?;
    let session = pam_service::rules(&pam_file, Stack::Session)?;
    let (config, stack_problems) = stack(&auth);
    // Before the module has a line, the others are about to go.
    let auth = if config.is_some() { &auth[..] } else { &[] };

    let general = settings(sshd, config.as_ref());
    let mut problems: Vec<_> =
        stack_problems.iter().map(|problem| format!("{}: {problem}", pam_file.display())).collect();
    problems.extend(general.iter().cloned());
    problems.extend(
        configuration
            .unloaded_file()
            .map(|path| format!("{} has changed since sshd read it: reload sshd", path.display())),
    );
    let particular = |sshd: &Sshd| {
        settings(sshd, config.as_ref()).into_iter().filter(|problem| !general.contains(problem))
    };

    // Before the module is configured, say who would be locked out once it is.
    let unconfigured = Config { authorized_keys: sshd.key_files(), ..Config::default() };
    let in_force = config.as_ref().unwrap_or(&unconfigured);
    let patterns = [&in_force.authorized_keys[..], &unconfigured.authorized_keys].concat();
    let revoked = Revoked::read(&in_force.revoked_keys);
    for user in users::find(users)? {
        if users.is_empty()
            && !policy::paths(&patterns, &user)?
                .iter()
                .any(|path| fs::symlink_metadata(path).is_ok())
        {
            continue;
        }
        let sshd = configuration.for_user(&user.name)?;
        let gap = receipt::gap(auth, &session, user.uid.is_root() && !sshd.is_split())
            .map(|gap| gap.to_string());
        let own = particular(&sshd).chain(keys(&sshd, in_force, revoked.as_ref(), &user, gap));
        problems.extend(own.map(|problem| format!("user {}: {problem}", user.name)));
    }
    for (block, sshd) in configuration.blocks() {
        let own =
            sshd.map_or_else(|error| vec![error.to_string()], |sshd| particular(&sshd).collect());
        problems.extend(own.iter().map(|problem| format!("{block}: {problem}")));
    }
    Ok(problems)
}

/// The module's configuration, if it has a valid one, and what is wrong with the stack.
fn stack(rules: &[Rule]) -> (Option<Config>, Vec<String>) {
    let (ours, others): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.is_ours());
    let [rule, repeats @ ..] = &ours[..] else {
        return (None, vec![format!("no auth line names {MODULE}: `tacita ssh setup` prints it")]);
    };
    let mut problems = Vec::new();
    if !repeats.is_empty() {
        problems.push(format!("{MODULE} is named twice, and clients stop at a second exchange"));
    }
    if !matches!(&*rule.control, "requisite" | "required") {
        problems.push(format!(
            "{MODULE} is `{}`, so a refusal may not count: make it `requisite`",
            rule.control
        ));
    }
    if !pam_service::module_directory().unwrap_or_default().join(&rule.module).exists() {
        problems
            .push(format!("{} is not installed: run scripts/install-pam", rule.module.display()));
    }
    let is_silent = |rule: &Rule| {
        // Under this argument, a user's own file could take the module's receipt away.
        rule.is_among(&["pam_env", "pam_nologin", "pam_sepermit", "pam_faildelay"])
            && !rule.arguments.iter().any(|argument| argument == "user_readenv=1")
    };
    for other in others.iter().filter(|rule| !is_silent(rule)) {
        problems.push(format!(
            "{} also authenticates, and clients answer no prompt but the module's: remove it",
            other.module.display()
        ));
    }

    let config = rule.config();
    let config = config.inspect_err(|error| problems.push(error.to_string())).ok();
    if let Some(config) = &config {
        problems.extend(config.read_host_keys().err().map(|error| error.to_string()));
        // sshd's StrictModes looks at every directory above the grants.
        let is_unsafe = |path: &&Path| {
            fs::metadata(path)
                .is_ok_and(|metadata| metadata.uid() != 0 || metadata.mode() & 0o022 != 0)
        };
        problems.extend(config.grants.ancestors().find(is_unsafe).map(|path| {
            format!("grants= lies in {}, which others than root can change", path.display())
        }));
    }
    (config, problems)
}

fn settings(sshd: &Sshd, config: Option<&Config>) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, wanted, consequence) in REQUIRED {
        if sshd.get(name) != Some(wanted) {
            problems.push(format!("{name} is not {wanted}, so {consequence}"));
        }
    }
    for name in UNREAD.into_iter().filter(|name| sshd.get(name).is_some()) {
        problems.push(format!("{name} is set, and its keys cannot take part in a private login"));
    }
    problems.extend(obstacles::against_grants(sshd));
    problems.extend(sshd.words("AuthenticationMethods").filter_map(method_list));
    problems.extend(config.into_iter().flat_map(|config| agreement(sshd, config)));
    problems
}

/// What is wrong with one of the lists in `AuthenticationMethods`.
fn method_list(list: &str) -> Option<String> {
    let is_ours =
        |method: &str| matches!(method, "keyboard-interactive" | "keyboard-interactive:pam");
    let fault = match list.split(',').collect::<Vec<_>>()[..] {
        _ if obstacles::is_private(list) => return None,
        ref methods
            if list == "any"
                || methods.iter().any(|method| is_ours(method))
                    && !methods.contains(&"publickey") =>
        {
            "which would admit a client WITHOUT ITS KEY'S OPTIONS, so the module refuses every private login: use keyboard-interactive:pam,publickey"
        }
        ["publickey", ..] => {
            "under which anyone can probe for authorized keys: remove it once every user has tacita-ssh"
        }
        _ => "which is not a private login",
    };
    Some(format!("AuthenticationMethods allows `{list}`, {fault}"))
}

/// Where sshd and the module disagree.
fn agreement(sshd: &Sshd, config: &Config) -> Vec<String> {
    let mut problems = Vec::new();
    let grants = config.grants.join("%u");
    let (ours, others): (Vec<_>, Vec<_>) =
        sshd.words("AuthorizedKeysFile").partition(|path| Path::new(path) == grants);
    if ours.is_empty() {
        problems
            .push(format!("AuthorizedKeysFile lacks {}, so no grant is read", grants.display()));
    }
    problems.extend(others.iter().map(|path| {
        format!("AuthorizedKeysFile has {path}, so sshd still takes real keys and logs their names")
    }));

    let known = config.read_host_keys().unwrap_or_default();
    for path in sshd.host_keys().filter(|path| {
        config::read_host_key(path).is_ok_and(|key| !known.contains(&key)) || !path.exists()
    }) {
        problems.push(format!(
            "HostKey {} is not among host_key=, so clients that are shown it fail",
            path.display()
        ));
    }
    for path in sshd
        .words("RevokedKeys")
        .filter(|path| !config.revoked_keys.iter().any(|ours| ours == Path::new(path)))
    {
        problems.push(format!("RevokedKeys {path} is bypassed: add revoked_keys={path}"));
    }
    if let Some(bits) = sshd
        .get("RequiredRSASize")
        .filter(|bits| bits.parse().is_ok_and(|bits: usize| bits > config.min_rsa_bits))
    {
        problems.push(format!("RequiredRSASize {bits} is bypassed: add min_rsa_bits={bits}"));
    }
    if sshd.get("StrictModes") == Some("yes") && !config.strict_modes {
        problems.push("StrictModes is bypassed: remove strict_modes=no".into());
    }
    let accepted = sshd.key_types();
    for key_type in config.key_types.iter().filter(|key_type| !accepted.contains(key_type)) {
        problems
            .push(format!("PubkeyAcceptedAlgorithms is bypassed for {key_type}: set key_types="));
    }
    problems
}

fn keys(
    sshd: &Sshd,
    config: &Config,
    revoked: Result<&Revoked, &Refusal>,
    user: &User,
    receipt_gap: Option<String>,
) -> Vec<String> {
    let selected = revoked.map_err(ToString::to_string).and_then(|revoked| {
        policy::select(config, revoked, user, &Origin::unchecked())
            .map_err(|error| error.to_string())
    });
    let (selection, mut problems) = match selected {
        Ok(selected) => selected,
        Err(error) => return vec![format!("every key is locked out: {error}")],
    };
    let [read, mut sshds] = [&config.authorized_keys, &sshd.key_files()]
        .map(|patterns| policy::paths(patterns, user).unwrap_or_default());
    sshds.retain(|path| !path.starts_with(&config.grants));
    for path in sshds.iter().filter(|path| path.exists() && !read.contains(path)) {
        problems.push(format!(
            "{} is not among authorized_keys=, so its keys cannot log in privately",
            path.display()
        ));
    }
    // Once sshd reads only grants, there is nothing left to compare with.
    for path in
        read.iter().filter(|path| !sshds.is_empty() && path.exists() && !sshds.contains(path))
    {
        problems.push(format!(
            "the module reads {}, which sshd does not trust for this user",
            path.display()
        ));
    }

    let count = selection.keys().len();
    if count > 0 && user.uid.is_root() && !sshd.admits_root() {
        problems.push(
            "PermitRootLogin is not yes, so sshd spoils root's answers and its keys are locked out"
                .into(),
        );
    }
    if let Some(gap) = receipt_gap.filter(|_| !selection.options().is_empty()) {
        problems.push(format!("its keys are locked out: {gap}"));
    }
    let places = pad::places(&selection);
    if places > config.pad {
        problems.push(format!(
            "its {count} keys are more than pad={} has room for, so anyone can tell that the account exists: \
             set pad={}",
            config.pad,
            pad::hiding(places)
        ));
    }
    problems
}
