//! The server's side of a login under sshd: all that `pam_tacita.so` does, with no PAM in it.

mod account;
pub(crate) mod command;
pub(crate) mod config;
pub(crate) mod exchange;
pub(crate) mod grants;
pub(crate) mod policy;
pub(crate) mod receipt;
pub(crate) mod refusal;
pub(crate) mod revoked;
pub(crate) mod sources;
#[cfg(test)]
#[cfg(feature = "client")]
mod tests;

use std::net::IpAddr;
use std::time::{Instant, SystemTime};

use nix::unistd::User;

use self::config::Config;
pub use self::receipt::{Granted, confirm};
use self::refusal::Refusal;
use self::revoked::Revoked;
use self::sources::Sources;
use crate::scope::Scope;
use crate::{Origin, Selection};

/// So that one login cannot flood the log.
const MAX_LOGGED_LINES: usize = 20;

/// A keyboard-interactive exchange with one client.
pub trait Conversation {
    /// Sends a prompt and returns the answer, or `None` if the client has gone.
    fn ask(&mut self, prompt: &str) -> Option<Vec<u8>>;

    /// Tells the administrator something. The text names no key, and has been escaped.
    fn log(&mut self, message: &str);
}

/// Runs one login for `user`, under the module's `arguments`. `None` is a refusal, and has been logged.
///
/// `host_name` is the client's verified name, if sshd looked one up.
///
/// # Security
/// sshd applies the key's options only if it goes on to use the grant. Take the [receipt](Granted::receipt),
/// and [`confirm`] it before the session opens.
///
/// As root, this briefly takes on the user's identity to read their files, and that of
/// `keys_command_user=` to start its program. Both hold for the whole process.
///
/// # Examples
/// A client that hangs up at the first prompt is refused. `pam-tacita` is the whole of a real caller.
///
/// ```
/// use tacita_openssh::host::{self, Conversation};
///
/// #[derive(Default)]
/// struct Transcript(Vec<String>);
///
/// impl Conversation for Transcript {
///     fn ask(&mut self, prompt: &str) -> Option<Vec<u8>> {
///         self.0.push(prompt.into());
///         None
///     }
///
///     fn log(&mut self, message: &str) {
///         self.0.push(message.into());
///     }
/// }
///
/// # let temporary = tempfile::tempdir()?;
/// # let directory = temporary.path().display();
/// # let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm";
/// # std::fs::write(format!("{directory}/host_key.pub"), key)?;
/// let arguments = [
///     &format!("authorized_keys={directory}/keys/%u"),
///     &format!("host_key={directory}/host_key.pub"),
///     &format!("grants={directory}/grants"),
/// ];
/// let (address, mut transcript) = ([10, 1, 2, 3].into(), Transcript::default());
/// let granted =
///     host::authenticate(&arguments.map(String::as_str), "root", address, None, &mut transcript);
///
/// assert!(granted.is_none());
/// assert!(transcript.0.iter().any(|line| line.contains("log in with tacita-ssh")));
/// assert!(transcript.0.last().unwrap().ends_with("refused: the client stopped answering"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn authenticate(
    arguments: &[&str],
    user: &str,
    address: IpAddr,
    host_name: Option<&str>,
    conversation: &mut dyn Conversation,
) -> Option<Granted> {
    let mut client = Client { user, address, scope: None, conversation };
    let origin = host_name.map_or(Origin::address(address), |name| Origin::named(address, name));
    let result = client.log_in(arguments, &origin);
    result.inspect_err(|error| client.log(format_args!("refused: {error}"))).ok()
}

struct Client<'a> {
    user: &'a str,
    address: IpAddr,
    scope: Option<Scope>,
    conversation: &'a mut dyn Conversation,
}

struct Account {
    user: User,
    selection: Selection,
    /// Why the keys are only a decoy, if they are.
    refusal: Option<Refusal>,
}

impl Client<'_> {
    fn log_in(&mut self, arguments: &[&str], origin: &Origin) -> Result<Granted, Refusal> {
        let config = Config::parse(arguments)?;
        let host_keys = config.read_host_keys()?;
        let scope = if config.greeting { exchange::greet(self)? } else { Ok(None) };
        grants::sweep(&config.grants, config.grace)?;
        // This may take long, so it is done for users who do not exist, too.
        let revoked = Revoked::read(&config.revoked_keys);
        let lookup_time = revoked.as_ref().map(Revoked::lookup_time).unwrap_or_default();

        // Whatever is wrong with this user or scope, the exchange goes on as for any other.
        let start = Instant::now();
        let account = revoked.and_then(|revoked| self.find_keys(&config, &revoked, scope, origin));
        let set = exchange::Set {
            keys: account.as_ref().map_or(&[], |account| account.selection.keys()),
            is_decoy: account.as_ref().is_ok_and(|account| account.refusal.is_some()),
            start,
            lookup_time,
        };
        let one_time_key = exchange::run(self, &config, &host_keys, &set);
        let Account { user, selection, refusal } = account?;
        refusal.map_or(Ok(()), Err)?;

        let grant = grants::Grant {
            key: one_time_key?,
            address: self.address,
            options: selection.options(),
            lifetime: config.grace,
        };
        grant.write(&config.grants, &user, SystemTime::now())?;
        self.log(format_args!("granted, among {} keys", selection.keys().len()));
        Ok(Granted {
            one_time_key: grant.key,
            has_options: !grant.options.is_empty(),
            is_root: user.uid.is_root(),
        })
    }

    fn find_keys(
        &mut self,
        config: &Config,
        revoked: &Revoked,
        scope: Result<Option<Scope>, Refusal>,
        origin: &Origin,
    ) -> Result<Account, Refusal> {
        let user = User::from_name(self.user).ok().flatten().ok_or(Refusal::UnknownUser)?;
        self.scope = scope?;
        if self.scope.is_some() && !(config.scopes && config.keys_command.is_some()) {
            return Err(Refusal::NoScopes);
        }
        let sources = Sources::read(config, &user, self.scope.as_ref())?;
        let selection = policy::select(config, revoked, &sources, origin)?;

        let refusal = sources.failure.filter(|_| self.scope.is_some()).map(Refusal::UnknownScope);
        if let (Some(status), None) = (sources.failure, &refusal) {
            self.log(format_args!("keys_command= exited with {status}, so its keys are left out"));
        }
        let lines = selection.skipped().iter().map(|skipped| sources.describe(skipped));
        let mut notes = sources.faults.iter().cloned().chain(lines);
        for note in notes.by_ref().take(MAX_LOGGED_LINES) {
            self.log(note);
        }
        if notes.next().is_some() {
            self.log("more lines were skipped: run `tacita ssh setup --check`");
        }
        Ok(Account { user, selection, refusal })
    }

    fn log(&mut self, message: impl std::fmt::Display) {
        let scope = self.scope.as_ref().map(|scope| format!(", scope {scope}")).unwrap_or_default();
        let line = format!("user {} from {}{scope}: {message}", self.user, self.address);
        self.conversation.log(&tacita_core::text::escape(&line));
    }
}
