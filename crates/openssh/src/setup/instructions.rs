//! The lines that this host needs.

use std::fmt::Write;
use std::path::Path;

use tacita_core::text::escape;

use super::obstacles::{self, GRANTS};
use super::plan::{self, Accounts};
use super::sshd::{Configuration, Sshd};
use super::{ordinary, pad};
use crate::Error;
use crate::host::config::Config;
use crate::host::{command, grants};
use crate::pam_service::{self, MODULE, Stack};

const PRIVATE: &str = "AuthenticationMethods keyboard-interactive:pam,publickey";

/// Where a program goes if sshd would not run it from where it is.
const SAFE_PROGRAM: &str = "/usr/local/bin/tacita";

/// What to install and configure, carrying over what sshd enforces on keys today.
///
/// `sshd_config` is the system's unless it is given.
///
/// # Errors
/// [`Error::SshdFailed`], as for any user but root. [`Error::Obstacles`] if the lines would weaken
/// the host or lock a source of keys out, and others if they would have to guess.
///
/// # Examples
/// This needs root and an sshd, so it is not run as a test.
///
/// ```no_run
/// use tacita_openssh::{Error, setup};
///
/// match setup::instructions(None) {
///     Ok(lines) => println!("{lines}"),
///     Err(Error::Obstacles(causes)) => causes.iter().for_each(|cause| eprintln!("{cause}")),
///     Err(other) => return Err(other),
/// }
/// // Once the lines are in place, nothing should be left to mend.
/// assert!(setup::audit(None, None, &[])?.is_empty());
/// # Ok::<(), Error>(())
/// ```
pub fn instructions(sshd_config: Option<&Path>) -> Result<String, Error> {
    write(sshd_config, None)
}

/// The same, for a host where the keys that cannot take part [keep their ordinary login](super::ordinary_keys).
/// `tacita` is that program's path.
///
/// # Errors
/// Those of [`instructions`].
pub fn instructions_with_ordinary_logins(
    sshd_config: Option<&Path>,
    tacita: &Path,
) -> Result<String, Error> {
    write(sshd_config, Some(tacita))
}

fn write(sshd_config: Option<&Path>, tacita: Option<&Path>) -> Result<String, Error> {
    let configuration = Configuration::read(sshd_config)?;
    let (sshd, pam_file) = (&configuration.general, configuration.general.pam_file());
    let rules = pam_service::rules(&pam_file, Stack::Auth)?;
    let obstacles = obstacles::find(&configuration, &rules, tacita.is_some())?;
    if !obstacles.is_empty() {
        return Err(Error::Obstacles(obstacles));
    }
    let config = plan::config(sshd, &rules)?;
    let accounts = Accounts::survey(sshd, &config, tacita.is_some())?;
    let config = Config { pad: pad::hiding(accounts.largest), ..config };

    let can_keep = tacita.is_none() && !config.second_factor;
    let warnings = [
        listing(
            "These keys keep their ordinary login, so anyone can probe for them:",
            &accounts.ordinary,
        ),
        listing(
            &format!(
                "These keys cannot log in privately. Mend them first{}.",
                if can_keep { ", or see whether --keep-ordinary admits them" } else { "" }
            ),
            &accounts.locked_out,
        ),
    ]
    .concat();
    let installed = pam_service::module_directory()
        .map(|directory| directory.join(MODULE))
        .filter(|path| path.exists());
    let install = installed
        .map_or("from tacita's source, run scripts/install-pam".into(), |path| {
            format!("it is at {} already", path.display())
        });
    let (key_lines, config_file) = (key_lines(sshd, &config, tacita), configuration.path.display());
    // An upgrade would overwrite the distribution's own file.
    let copy = if pam_file.starts_with("/usr") { "a copy in /etc/pam.d of " } else { "" };
    let edit = match obstacles::second_factor(sshd, &rules) {
        None => "replace the auth lines and `@include common-auth` with this one line".into(),
        Some(cause) => format!(
            "keep the auth lines, since {}.\n#    Each login will be asked what they ask, and each user must mark \
             this host `second-factor`. Put this line above them",
            escape(&cause)
        ),
    };
    let session_line = if accounts.restricts_root && !sshd.is_split() {
        format!(
            "\n#    Root's keys have options. For this sshd to keep to them, also add above the first session line:\n\
             session requisite {MODULE}"
        )
    } else {
        String::new()
    };
    let (arguments, cost) = (plan::arguments(&config), pad::cost(&config)?);
    let hiding = if tacita.is_some() {
        "hides each account's keys, though sshd's time for an ordinary login shows which accounts exist"
    } else {
        "makes every account look like one that does not exist"
    };
    let (pam_file, pad, largest) = (pam_file.display(), config.pad, accounts.largest);

    Ok(format!(
        "\
# Keep a root shell open on this host until a new login has worked.{warnings}

# 1. Install the module: {install}.

# 2. At the very top of {config_file}, above any Include:
UsePAM yes
KbdInteractiveAuthentication yes
PubkeyAuthentication yes
PasswordAuthentication no
{key_lines}

# 3. Reload sshd. Under its old settings, the module would refuse every login.

# 4. In {copy}{pam_file}, {edit}:
auth requisite {MODULE} {arguments}
#    pad={pad} {hiding}: the largest needs {largest}.
#    Each attempt to log in then costs {cost}.{session_line}

# 5. Run `tacita ssh setup --check`, and mend what it names."
    ))
}

/// The lines that say which keys sshd takes.
fn key_lines(sshd: &Sshd, config: &Config, tacita: Option<&Path>) -> String {
    let grants = grants::FILE_PATTERNS.map(|name| format!("{GRANTS}/{name}")).join(" ");
    let grants = format!("AuthorizedKeysFile {grants}");
    if let Some(tacita) = tacita {
        return format!("{PRIVATE} publickey\n{grants}\n{}", ordinary_lines(sshd, tacita));
    }

    let has_command = sshd.get("AuthorizedKeysCommand").is_some();
    let mut lines = format!("{PRIVATE}\n{grants}");
    if has_command {
        lines += "\nAuthorizedKeysCommand none";
    }
    // A grant is written before the second factor is asked for, so publickey alone must never be enough.
    if !config.second_factor {
        let _ = write!(
            lines,
            "\n\n# While some users still have plain ssh, use these for the last {}. They bring back key probing.\n\
             #   {PRIVATE} publickey\n#   {grants} {}",
            if has_command { "three" } else { "two" },
            config.authorized_keys.join(" ")
        );
    }
    lines
}

fn ordinary_lines(sshd: &Sshd, tacita: &Path) -> String {
    let path = escape(&tacita.to_string_lossy());
    let is_fit =
        command::ensure_only_root_can_change(tacita).is_ok() && !path.contains([' ', '\\']);
    let (advice, program) = if is_fit {
        (String::new(), &*path)
    } else {
        let path = shlex::try_quote(&path).unwrap_or_default();
        let copy = format!("install -m 755 {path} {SAFE_PROGRAM}");
        (
            format!("# sshd runs only what nobody but root can change, so first run: {copy}\n"),
            SAFE_PROGRAM,
        )
    };
    let service = (sshd.get("PAMServiceName").filter(|&name| name != "sshd"))
        .map(|name| format!(" --pam-config /etc/pam.d/{name}"))
        .unwrap_or_default();
    format!(
        "{advice}AuthorizedKeysCommand {program} {}{service}\nAuthorizedKeysCommandUser root",
        ordinary::ARGUMENTS
    )
}

/// Nothing if there are no lines.
fn listing(heading: &str, lines: &[String]) -> String {
    let mut text = if lines.is_empty() { String::new() } else { format!("\n\n# {heading}") };
    for line in lines {
        let _ = write!(text, "\n#   {}", escape(line));
    }
    text
}
