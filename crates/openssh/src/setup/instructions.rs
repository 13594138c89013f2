//! The lines that this host needs.

use std::path::Path;

use super::pam::{self, MODULE};
use super::sshd::Sshd;
use crate::Error;
use crate::host::config::{self, DEFAULT_PAD};

const GRANTS: &str = "/run/tacita";
const GUESSED: &str = "# `sshd -T` failed, so this assumes OpenSSH's defaults. Run it as root for this host's own lines.\n";
const DEFAULT_KEY_FILES: [&str; 2] = [".ssh/authorized_keys", ".ssh/authorized_keys2"];

/// What to install and configure, carrying over what sshd enforces on keys today.
///
/// `sshd_config` is the system's unless it is given.
///
/// # Errors
/// If `sshd -T` fails on the file that was given.
pub fn instructions(sshd_config: Option<&Path>) -> Result<String, Error> {
    let (sshd, caveat) = match Sshd::query(sshd_config, None) {
        Err(_) if sshd_config.is_none() => (Sshd::defaults(), GUESSED),
        queried => (queried?, ""),
    };
    let mut key_files: Vec<_> =
        sshd.words("AuthorizedKeysFile").filter(|path| !path.starts_with(GRANTS)).collect();
    if key_files.is_empty() {
        key_files = DEFAULT_KEY_FILES.into();
    }
    let arguments = module_arguments(&sshd, &key_files).join(" ");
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
{caveat}# Keep a root shell open on this host until a new login has worked.

# 1. Install the module: {install}.

# 2. In {pam_file}, replace the auth lines and `@include common-auth` with this one line:
auth requisite {MODULE} {arguments}

# 3. At the very top of {config_file}, above any Include:
UsePAM yes
KbdInteractiveAuthentication yes
PubkeyAuthentication yes
PasswordAuthentication no
AuthenticationMethods keyboard-interactive:pam,publickey
AuthorizedKeysFile {GRANTS}/%u

# While some users still have plain ssh, use these for the last two. They bring back key probing.
#   AuthenticationMethods keyboard-interactive:pam,publickey publickey
#   AuthorizedKeysFile {GRANTS}/%u {key_files}

# 4. Run `tacita ssh setup --check`, mend what it names, and reload sshd."
    ))
}

fn module_arguments(sshd: &Sshd, key_files: &[&str]) -> Vec<String> {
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
    if types != config::KEY_TYPES {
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
