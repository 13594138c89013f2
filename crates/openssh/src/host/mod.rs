//! The server's side of a login under sshd: all that `pam_tacita.so` does, with no PAM in it.

mod account;
pub(crate) mod config;
pub(crate) mod exchange;
mod grants;
pub(crate) mod policy;
pub(crate) mod receipt;
pub(crate) mod refusal;
pub(crate) mod revoked;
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
/// As root, this briefly takes on the user's identity to read their files, for the whole process.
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
/// assert!(transcript.0.iter().any(|line| line.starts_with("tacita/1 ")));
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
    let mut client = Client { user, address, conversation };
    let origin = host_name.map_or(Origin::address(address), |name| Origin::named(address, name));
    let result = client.log_in(arguments, &origin);
    result.inspect_err(|error| client.log(format_args!("refused: {error}"))).ok()
}

struct Client<'a> {
    user: &'a str,
    address: IpAddr,
    conversation: &'a mut dyn Conversation,
}

impl Client<'_> {
    fn log_in(&mut self, arguments: &[&str], origin: &Origin) -> Result<Granted, Refusal> {
        let config = Config::parse(arguments)?;
        let host_keys = config.read_host_keys()?;
        grants::sweep(&config.grants)?;
        // This may take long, so it is done for users who do not exist, too.
        let revoked = Revoked::read(&config.revoked_keys);
        let lookup_time = revoked.as_ref().map(Revoked::lookup_time).unwrap_or_default();

        // Whatever is wrong with this user, the exchange goes on as for any other, with no keys.
        let start = Instant::now();
        let account = revoked.and_then(|revoked| self.find_keys(&config, &revoked, origin));
        let keys = account.as_ref().map_or(&[][..], |(_, selection)| selection.keys());
        let one_time_key = exchange::run(self, &config, &host_keys, keys, start, lookup_time);
        let (user, selection) = account?;

        let grant = grants::Grant {
            key: one_time_key?,
            address: self.address,
            options: selection.options(),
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
        origin: &Origin,
    ) -> Result<(User, Selection), Refusal> {
        let user = User::from_name(self.user).ok().flatten().ok_or(Refusal::UnknownUser)?;
        let (selection, notes) = policy::select(config, revoked, &user, origin)?;
        for note in notes.iter().take(MAX_LOGGED_LINES) {
            self.log(note);
        }
        if notes.len() > MAX_LOGGED_LINES {
            self.log("more lines were skipped: run `tacita ssh setup --check`");
        }
        Ok((user, selection))
    }

    fn log(&mut self, message: impl std::fmt::Display) {
        let line = format!("user {} from {}: {message}", self.user, self.address);
        self.conversation.log(&tacita_core::text::escape(&line));
    }
}
