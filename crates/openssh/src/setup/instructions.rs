//! The lines that this host needs.

use std::fmt::Write;
use std::path::Path;

use tacita_core::text::escape;

use super::obstacles::{self, GRANTS};
use super::sshd::{Configuration, Sshd};
use super::{pad, users};
use crate::host::config::Config;
use crate::host::policy;
use crate::host::revoked::Revoked;
use crate::pam_service::{self, MODULE, Rule, Stack};
use crate::{Error, Origin};

/// What to install and configure, carrying over what sshd enforces on keys today.
///
/// `sshd_config` is the system's unless it is given.
///
/// # Errors
/// [`Error::SshdFailed`], as for any user but root. [`Error::Obstacles`] if the lines would remove a second
/// factor or lock a source of keys out, and others if they would have to guess.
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
    let configuration = Configuration::read(sshd_config)?;
    let sshd = &configuration.general;
    let rules = pam_service::rules(&sshd.pam_file(), Stack::Auth)?;
    let obstacles = obstacles::find(&configuration, &rules)?;
    if !obstacles.is_empty() {
        return Err(Error::Obstacles(obstacles));
    }

    let key_files = key_files(sshd, &rules)?;
    let Accounts { largest, restricts_root, locked_out } = Accounts::survey(sshd, &key_files)?;
    let pad = pad::hiding(largest);
    let (arguments, cost) = (module_arguments(sshd, &key_files, pad).join(" "), pad::cost(pad)?);
    let session_line = if restricts_root && !sshd.is_split() {
        format!(
            "\n#    Root's keys have options. For this sshd to keep to them, also add above the first session line:\n\
             session requisite {MODULE}"
        )
    } else {
        String::new()
    };
    let mut warnings = String::new();
    if !locked_out.is_empty() {
        warnings += "\n\n# These keys cannot log in privately. Mend them first, or use the commented lines of step 2.";
    }
    for problem in locked_out {
        let _ = write!(warnings, "\n#   {}", escape(&problem));
    }
    let installed = pam_service::module_directory()
        .map(|directory| directory.join(MODULE))
        .filter(|path| path.exists());
    let install = installed
        .map_or("from tacita's source, run scripts/install-pam".into(), |path| {
            format!("it is at {} already", path.display())
        });
    let (pam_file, key_files) = (sshd.pam_file(), key_files.join(" "));
    // An upgrade would overwrite the distribution's own file.
    let copy = if pam_file.starts_with("/usr") { "a copy in /etc/pam.d of " } else { "" };
    let (pam_file, config_file) = (pam_file.display(), configuration.path.display());

    Ok(format!(
        "\
# Keep a root shell open on this host until a new login has worked.{warnings}

# 1. Install the module: {install}.

# 2. At the very top of {config_file}, above any Include:
UsePAM yes
KbdInteractiveAuthentication yes
PubkeyAuthentication yes
PasswordAuthentication no
AuthenticationMethods keyboard-interactive:pam,publickey
AuthorizedKeysFile {GRANTS}/%u

# While some users still have plain ssh, use these for the last two. They bring back key probing.
#   AuthenticationMethods keyboard-interactive:pam,publickey publickey
#   AuthorizedKeysFile {GRANTS}/%u {key_files}

# 3. Reload sshd. Under its old settings, the module would refuse every login.

# 4. In {copy}{pam_file}, replace the auth lines and `@include common-auth` with this one line:
auth requisite {MODULE} {arguments}
#    pad={pad} makes every account look like one that does not exist: the largest needs {largest}.
#    Each attempt to log in then costs {cost}.{session_line}

# 5. Run `tacita ssh setup --check`, and mend what it names."
    ))
}

/// What the lines depend on, of all the accounts that can be listed.
#[derive(Default)]
struct Accounts {
    /// The most places in the padding that one of them takes.
    largest: usize,
    /// Whether root's keys have options.
    restricts_root: bool,
    /// One line for each key or account that cannot take part.
    locked_out: Vec<String>,
}

impl Accounts {
    /// Keys that are revoked or badly protected today count too, since that can be undone.
    fn survey(sshd: &Sshd, key_files: &[String]) -> Result<Self, Error> {
        let config = Config {
            authorized_keys: key_files.into(),
            key_types: sshd.key_types(),
            strict_modes: false,
            ..Config::default()
        };
        let (revoked, mut accounts) = (Revoked::default(), Self::default());
        for user in users::find(&[])? {
            let mut lock_out =
                |why: &str| accounts.locked_out.push(format!("user {}: {why}", user.name));
            let (selection, notes) =
                match policy::select(&config, &revoked, &user, &Origin::unchecked()) {
                    Ok(selected) => selected,
                    Err(error) => {
                        lock_out(&error.to_string());
                        continue;
                    }
                };
            for note in &notes {
                lock_out(note);
            }
            if user.uid.is_root() && !selection.keys().is_empty() && !sshd.admits_root() {
                lock_out(
                    "its keys need `PermitRootLogin yes`, which admits no password under these lines",
                );
            }
            accounts.largest = accounts.largest.max(pad::places(&selection));
            accounts.restricts_root |= user.uid.is_root() && !selection.options().is_empty();
        }
        Ok(accounts)
    }
}

/// The files that users' keys are in today. Guessing could admit keys that sshd never did.
fn key_files(sshd: &Sshd, rules: &[Rule]) -> Result<Vec<String>, Error> {
    let (grants, files): (Vec<_>, Vec<_>) =
        sshd.key_files().into_iter().partition(|path| path.starts_with(GRANTS));
    if !files.is_empty() {
        return Ok(files);
    }
    if grants.is_empty() {
        return Err(Error::NoKeyFiles);
    }
    let installed = rules.iter().find(|rule| rule.is_ours()).and_then(|rule| rule.config().ok());
    installed.map(|config| config.authorized_keys).ok_or(Error::KeyFilesUnknown)
}

fn module_arguments(sshd: &Sshd, key_files: &[String], pad: usize) -> Vec<String> {
    let mut arguments: Vec<_> =
        key_files.iter().map(|path| format!("authorized_keys={path}")).collect();
    arguments.extend(sshd.host_keys().map(|path| format!("host_key={}", path.display())));
    arguments.extend([format!("grants={GRANTS}"), format!("pad={pad}")]);
    arguments.extend(sshd.words("RevokedKeys").map(|path| format!("revoked_keys={path}")));
    arguments.extend(
        sshd.get("RequiredRSASize")
            .filter(|bits| *bits != "1024")
            .map(|bits| format!("min_rsa_bits={bits}")),
    );
    arguments.extend((sshd.get("StrictModes") == Some("no")).then(|| "strict_modes=no".into()));

    let types = sshd.key_types();
    if types != mkem::KeyType::ALL {
        arguments.push(format!(
            "key_types={}",
            types.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
        ));
    }
    arguments
        .into_iter()
        .map(|argument| if argument.contains(' ') { format!("[{argument}]") } else { argument })
        .collect()
}
