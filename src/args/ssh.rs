//! The arguments of `tacita ssh`.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run both sides of a login, and print the fingerprint of each key that matched
    ///
    /// Every line that takes no part is named on stderr, with the reason. Exits 0 if a key matched, 1 if
    /// none did, and 2 for anything else. Any one FILE or KEY may be `-`, for stdin.
    Check(Check),
    /// Print what to install and configure on this host, or audit it; changes nothing
    Setup(Setup),
    /// Print a user's keys that cannot log in privately; sshd runs this after `setup --keep-ordinary`
    OrdinaryKeys(OrdinaryKeys),
    /// Start an agent that holds unlocked keys for tacita-ssh, in front of your ssh-agent
    ///
    /// It listens at `$TACITA_AGENT_SOCK`, or else at a fixed place under `$XDG_RUNTIME_DIR` or /tmp. Run it as
    /// `eval "$(tacita ssh agent)"`, and each key that ssh-add loads serves both ssh and tacita-ssh.
    Agent(Agent),
    /// Unlock keys and hand them to the agent, for private logins alone
    Add(Add),
    /// Print the fingerprint of each key that the agent holds; exits 1 if it has none
    List,
}

#[derive(clap::Args)]
pub(crate) struct Setup {
    /// Name each setting that breaks the login or its privacy and each key that is locked out; exits 1 if any
    #[arg(long)]
    pub(crate) check: bool,

    /// Let keys that cannot take part, such as a security key or a backup's, keep their ordinary login
    #[arg(long, conflicts_with = "check")]
    pub(crate) keep_ordinary: bool,

    /// sshd's configuration [default: the system's]
    #[arg(long, value_name = "FILE")]
    pub(crate) sshd_config: Option<PathBuf>,

    /// sshd's PAM service [default: the one in /etc/pam.d]
    #[arg(long, value_name = "FILE", requires = "check")]
    pub(crate) pam_config: Option<PathBuf>,

    /// Check only these users' keys [default: every user that can be listed]
    #[arg(long = "user", value_name = "NAME", requires = "check", num_args = 1..)]
    pub(crate) users: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct OrdinaryKeys {
    /// The account
    pub(crate) user: String,

    /// sshd's PAM service [default: the one in /etc/pam.d]
    #[arg(long, value_name = "FILE")]
    pub(crate) pam_config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Agent {
    /// Stay in the foreground
    #[arg(long)]
    pub(crate) foreground: bool,

    /// Have the running agent wipe its keys and exit
    #[arg(long, conflicts_with = "foreground")]
    pub(crate) stop: bool,

    /// Leave the terminal's session, as the copy that is started in the background does
    #[arg(long, hide = true, requires = "foreground")]
    pub(crate) detach: bool,
}

#[derive(clap::Args)]
pub(crate) struct Add {
    #[arg(
        value_name = "KEY",
        help = "Private key files [default: ~/.ssh/id_ed25519, id_ecdsa and id_rsa]"
    )]
    pub(crate) identities: Vec<PathBuf>,

    /// Unlock keys with this file's first line, and never ask on the terminal
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Check {
    /// The server's list of keys
    #[arg(long, value_name = "FILE")]
    pub(crate) authorized_keys: PathBuf,

    /// The client's private keys, in OpenSSH, PuTTY, PKCS#1, SEC1 or PKCS#8 format
    #[arg(short, long = "identity", value_name = "KEY", required = true, num_args = 1..)]
    pub(crate) identities: Vec<PathBuf>,

    /// Unlock keys with this file's first line, and never ask on the terminal
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,

    /// The client's address, to test from= options against [default: they all pass]
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) from: Option<IpAddr>,

    /// Make every list of up to N keys, with RSA up to 4096 bits, look alike to the client
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub(crate) pad: usize,
}
