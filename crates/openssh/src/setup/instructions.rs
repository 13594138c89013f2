//! The lines that this host needs.

use std::path::Path;

use super::pam::{self, MODULE};
use super::sshd::Sshd;
use super::users;
use crate::Error;
use crate::host::config::DEFAULT_PAD;

const GRANTS: &str = "/run/tacita";

/// What to install and configure, carrying over what sshd enforces on keys today.
///
/// `sshd_config` is the system's unless it is given.
///
/// # Errors
/// If `sshd -T` fails on the file that was given, or sshd reads no file of keys.
pub fn instructions(sshd_config: Option<&Path>) -> Result<String, Error> {
    let (sshd, mut warnings) = match Sshd::query(sshd_config, None) {
        Ok(sshd) => {
            let warnings = what_would_be_lost(&sshd, sshd_config)?;
            (sshd, warnings)
        }
        Err(_) if sshd_config.is_none() => (
            Sshd::defaults(),
            vec!["`sshd -T` failed, so this assumes OpenSSH's defaults. Run it as root.".into()],
        ),
        Err(error) => return Err(error),
    };
    let key_files = key_files(&sshd, &mut warnings)?;
    let arguments = module_arguments(&sshd, &key_files).join(" ");
    let warnings =
        warnings.iter().map(|warning| ["# WARNING: ", warning, "\n"].concat()).collect::<String>();
    let installed = pam::module_directory()
        .map(|directory| directory.join(MODULE))
        .filter(|path| path.exists());
    let install = installed
        .map_or("from tacita's source, run scripts/install-pam".into(), |path| {
            format!("it is at {} already", path.display())
        });
    let (pam_file, key_files) = (sshd.pam_file(), key_files.join(" "));
    let (pam_file, config_file) =
        (pam_file.display(), sshd_config.unwrap_or("/etc/ssh/sshd_config".as_ref()).display());

    Ok(format!(
        "\
{warnings}# Keep a root shell open on this host until a new login has worked.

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

# 3. Reload sshd NOW. If the module runs under the old settings, keys can lose their restrictions.

# 4. In {pam_file}, replace the auth lines and `@include common-auth` with this one line:
auth requisite {MODULE} {arguments}

# 5. Run `tacita ssh setup --check`, and mend what it names."
    ))
}

/// Protections in today's configuration that the printed lines would replace.
fn what_would_be_lost(sshd: &Sshd, sshd_config: Option<&Path>) -> Result<Vec<String>, Error> {
    let is_two_factors =
        |list: &&str| list.contains(',') && *list != "keyboard-interactive:pam,publickey";
    let mut warnings: Vec<_> = (sshd.words("AuthenticationMethods").filter(is_two_factors))
        .map(|list| {
            format!("AuthenticationMethods asks for `{list}`. A private login has one factor only.")
        })
        .collect();
    for user in users::find(&[]).unwrap_or_default() {
        let own = Sshd::query(sshd_config, Some(&user.name))?;
        if own.get("AuthorizedKeysFile") != sshd.get("AuthorizedKeysFile") {
            warnings.push(format!("{} has an AuthorizedKeysFile of its own. The module reads the same files for all users.", user.name));
        }
    }
    Ok(warnings)
}

/// The files that users' keys are in today. Guessing could admit keys that sshd never did.
fn key_files(sshd: &Sshd, warnings: &mut Vec<String>) -> Result<Vec<String>, Error> {
    let (grants, files): (Vec<_>, Vec<_>) =
        sshd.key_files().into_iter().partition(|path| path.starts_with(GRANTS));
    if !files.is_empty() {
        return Ok(files);
    }
    if grants.is_empty() {
        return Err(Error::local(
            "AuthorizedKeysFile is none, and a private login needs a file of keys for each user",
        ));
    }
    let rules = pam::auth_rules(&sshd.pam_file()).unwrap_or_default();
    let installed = rules.iter().find(|rule| rule.is_ours()).and_then(|rule| rule.config().ok());
    Ok(installed.map_or_else(
        || {
            warnings.push(
                "sshd reads only grants by now. Set authorized_keys= to what it read before."
                    .into(),
            );
            vec![".ssh/authorized_keys".into()]
        },
        |config| config.authorized_keys,
    ))
}

fn module_arguments(sshd: &Sshd, key_files: &[String]) -> Vec<String> {
    let mut arguments: Vec<_> =
        key_files.iter().map(|path| format!("authorized_keys={path}")).collect();
    arguments.extend(sshd.host_keys().map(|path| format!("host_key={}", path.display())));
    arguments.extend([format!("grants={GRANTS}"), format!("pad={DEFAULT_PAD}")]);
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
