//! Why the wrapper gives up. Each is printed, and ends the program as a failure of ssh's would.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fmt, io};

use tacita_ssh_auth::MAX_CLIENT_KEYS;

use crate::Error;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Other(#[from] Error),

    // The command line or the configuration.
    #[error("{} needs a value", .0.display())]
    MissingValue(OsString),
    #[error("unknown option {}: try --help", .0.display())]
    UnknownOption(OsString),
    #[error("no destination was given: try --help")]
    NoDestination,
    #[error("{option} and {variable} take a whole number")]
    NotANumber { option: &'static str, variable: &'static str },
    #[error("ssh: {0}")]
    SshRefused(String),
    #[error("ssh's configuration is not UTF-8")]
    ConfigurationNotUtf8,
    #[error("-w and Tunnel are not supported: ssh would open the device before a key has matched")]
    Tunnel,
    #[error("there are over {0} jump hosts: does ProxyJump go in a circle?")]
    TooManyHops(u32),
    #[error("{0}: anyone could change it: `chmod o-w` it")]
    HostsWritable(PathBuf),
    #[error("{path}:{line}: give one of {marks}, and then hosts")]
    InvalidMark { path: PathBuf, line: usize, marks: String },
    #[error(
        "{path}:{line}: give only the host's name, with no user, port or path, and any ! right before it"
    )]
    InvalidHost { path: PathBuf, line: usize },
    #[error(
        "{0} has given you a private login, and plain ssh would show it your keys: in your file of hosts, add \
         `plain !{0}` to stay private, or `formerly-private {0}` to go on"
    )]
    PrivateHost(String),
    #[error(
        "\"{0}\" cannot be a scope: one has up to 255 letters, digits and + - . / : @ _ ~, starts with a letter or a \
         digit, and has no .. as a part"
    )]
    InvalidScope(String),
    #[error("{0} has a token that is not known")]
    UnknownToken(&'static str),
    #[error("-O needs a ControlPath")]
    NoControlPath,
    #[error("{0} is not used, since plain ssh made it and showed the server your key")]
    PlainMaster(PathBuf),
    #[error("there is no key to log in with: give -i KEY, or run `tacita ssh add`{0}")]
    NoKeys(Unused),
    #[error("{0} keys are over the limit of {MAX_CLIENT_KEYS}")]
    TooManyKeys(usize),

    // This machine.
    #[error("there is no ssh on the PATH: install OpenSSH's client")]
    NoSsh,
    #[error("a private login needs the ssh of OpenSSH 8.7 or later")]
    OldSsh,
    #[error("ssh gave no SHA-256 fingerprint")]
    NoFingerprint,
    #[error(
        "ssh did not report the host key: turn off NoHostAuthenticationForLocalhost and VerifyHostKeyDNS"
    )]
    NoHostKey,
    #[error("cannot make a temporary directory: set TMPDIR")]
    NoTemporaryDirectory,
    #[error("there is no home directory: set XDG_STATE_HOME")]
    NoHome,
    #[error(
        "{path}: {cause}, so this host could not be remembered: set XDG_STATE_HOME to a directory that lasts"
    )]
    CannotRemember { path: PathBuf, cause: io::Error },

    // The server broke the rules.
    #[error("the server asked for something else, which is never answered: \"{0}\"")]
    ForeignPrompt(String),
    #[error("the server started a second exchange, which could narrow down your key")]
    SecondExchange,
    #[error("the server went on before it had our whole answer")]
    AnswerCutShort,
    #[error("the server asked for more of an answer that has none")]
    NothingMore,
    #[error("the server's message is over the limit of 76 MB")]
    MessageTooLong,
    #[error("the server's first prompt is wrong: {0}")]
    InvalidHello(tacita_ssh_auth::Error),
    #[error("the server's second prompt is wrong: {0}")]
    InvalidChallenge(tacita_ssh_auth::Error),
    #[error("the server changed its host key during the login")]
    HostKeyChanged,
    #[error(
        "the server let us in without proving that it knows any key of yours, so nothing was sent to it"
    )]
    AdmittedWithoutProof,

    // One side said no.
    #[error(transparent)]
    Declined(Objection),
    #[error("none of your keys is authorized for {account}{unused}")]
    NoMatch { account: String, unused: Unused },
    #[error("this host takes no scope")]
    NoScopes,
    #[error(
        "a key matched, and the server now wants a second factor or a change of an expired password: \"{prompt}\". To \
         answer it, add `second-factor {host}` to your file of hosts"
    )]
    SecondFactor { prompt: String, host: String },
    #[error(
        "a key matched, but there is no terminal or SSH_ASKPASS to answer the server's \"{0}\""
    )]
    NobodyToAsk(String),
    #[error("the connection was lost, or the server refused the session")]
    Lost,
    #[error("a key matched, but the server refused the login: its log says why")]
    Refused,
    #[error(
        "no private login took place, and no key was offered in its stead: `tacita-ssh --help` says how to send a host to plain ssh"
    )]
    NoExchange,
    #[error("a forwarding failed")]
    Forwarding,
}

/// Why the client does not prove that it holds a key. The server cannot tell one from another.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Objection {
    #[error("none of your keys is authorized")]
    NoMatch,
    #[error("the server's set of {size} keys is smaller than your least, {min}")]
    TooSmall { size: usize, min: usize },
    #[error("the server's set of {size} keys is larger than your most, {max}")]
    TooLarge { size: usize, max: usize },
    #[error(
        "this host's set has gone from {usual} keys to {size}, so nothing was proved to it: if you expected \
         that, log in once with {option} {size} or {variable}={size}"
    )]
    Changed { usual: usize, size: usize, option: &'static str, variable: &'static str },
}

/// How many of the user's keys took no part, for each cause. It displays as sentences to follow another.
#[derive(Debug)]
pub(crate) struct Unused {
    pub(super) locked: usize,
    pub(super) in_ssh_agent: usize,
    /// In the ssh-agent, and of a type that cannot take part at all.
    pub(super) signing_only: usize,
}

impl Unused {
    pub(super) const REMEDY: &str = "which can only sign: run `eval \"$(tacita ssh agent)\"` and load it again, without -c or -h";
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = |count| if count == 1 { "1 key is".into() } else { format!("{count} keys are") };
        if self.locked > 0 {
            let keys = keys(self.locked);
            write!(
                f,
                ". {keys} still locked, since another matched here last time: run this again to be asked"
            )?;
        }
        if self.in_ssh_agent > 0 {
            write!(f, ". {} only in your ssh-agent, {}", keys(self.in_ssh_agent), Self::REMEDY)?;
        }
        if self.signing_only > 0 {
            let keys = keys(self.signing_only);
            write!(
                f,
                ". In your ssh-agent, {keys} of a kind that cannot take part, such as a security key or a certificate"
            )?;
        }
        Ok(())
    }
}
