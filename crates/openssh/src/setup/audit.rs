//! Each setting that would break the login or its privacy, and each key that would be locked out.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::User;

use super::sshd::{Configuration, Sshd};
use super::{obstacles, ordinary, pad, plan, users};
use crate::host::config::{self, Config};
use crate::host::refusal::Refusal;
use crate::host::revoked::Revoked;
use crate::host::sources::{self, Sources};
use crate::host::{command, grants, policy, receipt};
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
    let unconfigured = Config {
        authorized_keys: sshd.key_files(),
        keys_command: plan::keys_command(sshd),
        ..Config::default()
    };
    let in_force = config.as_ref().unwrap_or(&unconfigured);
    let patterns = [&in_force.authorized_keys[..], &unconfigured.authorized_keys].concat();
    let revoked = Revoked::read(&in_force.revoked_keys);
    for user in users::find(users)? {
        if users.is_empty()
            && in_force.keys_command.is_none()
            && !sources::paths(&patterns, &user)?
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
    let ours: Vec<_> = rules.iter().filter(|rule| rule.is_ours()).collect();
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
    let config = rule.config();
    let config = config.inspect_err(|error| problems.push(error.to_string())).ok();
    problems.extend(other_rules(rules, config.as_ref().is_some_and(|config| config.second_factor)));
    if let Some(config) = &config {
        if let Some(command) = &config.keys_command {
            let checked = command::ensure_only_root_can_change(&command.program);
            let fault = checked.and_then(|()| command.runner("root")).err();
            problems.extend(fault.map(|fault| format!("keys_command= cannot run: {fault}")));
        }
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

/// What is wrong with the `auth` lines around the module's.
fn other_rules(rules: &[Rule], has_second_factor: bool) -> Vec<String> {
    let is_silent = |rule: &Rule| {
        // Under this argument, a user's own file could take the module's receipt away.
        rule.is_among(&["pam_env", "pam_nologin", "pam_sepermit", "pam_faildelay"])
            && !rule.arguments.iter().any(|argument| argument == "user_readenv=1")
    };
    let (earlier, later) = rules.split_at(rules.iter().take_while(|rule| !rule.is_ours()).count());
    let [earlier, later] = [earlier, later].map(|rules| {
        let others = rules.iter().filter(|rule| !rule.is_ours() && !is_silent(rule));
        others.map(|rule| rule.module.display()).collect::<Vec<_>>()
    });

    let mut problems: Vec<_> = (earlier.iter())
        .map(|module| format!("{module} also authenticates, and clients answer nothing before the module's prompts: remove it, or move it down"))
        .collect();
    match (later.first(), has_second_factor) {
        (Some(module), false) => problems.push(format!(
            "{module} also authenticates: remove it, or add second_factor=yes if each login is to pass it"
        )),
        (None, true) => problems.push("second_factor=yes, but no auth line after the module's asks for one".into()),
        _ => {}
    }
    problems
}

fn settings(sshd: &Sshd, config: Option<&Config>) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, wanted, consequence) in REQUIRED {
        if sshd.get(name) != Some(wanted) {
            problems.push(format!("{name} is not {wanted}, so {consequence}"));
        }
    }
    problems.extend(ordinary_logins(sshd));
    problems.extend(obstacles::against_grants(sshd));

    let lists: Vec<_> = sshd.words("AuthenticationMethods").collect();
    let is_meant = |list: &&str| *list == "publickey" && ordinary::are_kept(sshd);
    problems.extend(lists.iter().copied().filter(|list| !is_meant(list)).filter_map(method_list));
    if !lists.iter().any(|list| obstacles::is_private(list)) && lists.iter().any(is_meant) {
        problems.push("AuthenticationMethods lacks keyboard-interactive:pam,publickey, so nobody logs in privately".into());
    }
    if lists.contains(&"publickey") && config.is_some_and(|config| config.second_factor) {
        problems.push("AuthenticationMethods allows `publickey`, under which A KEY ALONE LOGS IN, without its second factor".into());
    }
    problems.extend(config.into_iter().flat_map(|config| agreement(sshd, config)));
    problems
}

/// What is wrong with sshd's other sources of keys.
fn ordinary_logins(sshd: &Sshd) -> Vec<String> {
    let mut problems = Vec::new();
    if let Some(program) = ordinary::program(sshd) {
        let fault = command::ensure_only_root_can_change(program).err();
        problems
            .extend(fault.map(|fault| format!("sshd cannot run {}: {fault}", program.display())));
        if sshd.get("AuthorizedKeysCommandUser") != Some("root") {
            problems.push(
                "AuthorizedKeysCommandUser is not root, so tacita cannot read the users' keys"
                    .into(),
            );
        }
    } else if sshd.get("AuthorizedKeysCommand").is_some() {
        problems.push(
            "AuthorizedKeysCommand is set, so sshd still takes real keys: give it to keys_command="
                .into(),
        );
    }
    if sshd.get("TrustedUserCAKeys").is_some() && !ordinary::are_kept(sshd) {
        problems.push(
            "TrustedUserCAKeys is set, and its keys cannot take part in a private login".into(),
        );
    }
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
    let grants = grants::FILE_PATTERNS.map(|name| config.grants.join(name));
    let files: Vec<_> = sshd.words("AuthorizedKeysFile").map(Path::new).collect();
    let [usual, _] = &grants;
    if !files.contains(&usual.as_path()) {
        problems.push(format!("AuthorizedKeysFile lacks {}, so no grant is read", usual.display()));
    }
    let others = files
        .iter()
        .filter(|&path| !grants.iter().any(|ours| ours == path))
        .map(|path| path.display());
    problems.extend(others.map(|path| {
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
        let sources = Sources::read(config, user, None).map_err(|error| error.to_string())?;
        let selection = policy::select(config, revoked, &sources, &Origin::unchecked());
        Ok((selection.map_err(|error| error.to_string())?, sources))
    });
    let (selection, sources) = match selected {
        Ok(selected) => selected,
        Err(error) => return vec![format!("every key is locked out: {error}")],
    };
    let keeps_ordinary = ordinary::are_kept(sshd);
    let lost = selection
        .skipped()
        .iter()
        .filter(|line| !(keeps_ordinary && ordinary::covers(&selection, line)));
    let mut problems = sources.faults.clone();
    problems.extend(lost.map(|line| sources.describe(line)));
    problems.extend(backslash(sshd, config, user));

    let [read, mut sshds] = [&config.authorized_keys, &sshd.key_files()]
        .map(|patterns| sources::paths(patterns, user).unwrap_or_default());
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
    let needs_private_login = count > 0 && (!keeps_ordinary || selection.lone_command.is_none());
    if needs_private_login && user.uid.is_root() && !sshd.admits_root() {
        problems.push(
            "PermitRootLogin is not yes, so sshd spoils root's answers and its keys are locked out"
                .into(),
        );
    }
    if let Some(gap) =
        receipt_gap.filter(|_| needs_private_login && !selection.options().is_empty())
    {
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

/// What becomes of a name such as `CORP\name`, under an sshd that takes it for a glob.
fn backslash(sshd: &Sshd, config: &Config, user: &User) -> Option<String> {
    if !sshd.has_globs() || !user.name.contains('\\') {
        return None;
    }
    let [_, second] = grants::FILE_PATTERNS.map(|name| config.grants.join(name));
    if !sshd.words("AuthorizedKeysFile").any(|path| second == Path::new(path)) {
        let second = second.display();
        return Some(format!(
            "sshd drops the backslash from its name and finds no grant: add {second} to AuthorizedKeysFile"
        ));
    }
    let twin = User::from_name(&user.name.replace('\\', "")).ok()??;
    Some(format!(
        "sshd drops the backslash from its name and reads the grants of {} too: rename one",
        twin.name
    ))
}
