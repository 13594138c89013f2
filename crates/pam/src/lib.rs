#![doc = include_str!("../README.md")]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod ffi;

use std::ffi::CStr;
use std::net::IpAddr;
use std::sync::OnceLock;

use tacita_core::text::escape;
use tacita_openssh::host::{self, Conversation};

use crate::ffi::Pam;

/// sshd runs the exchange in a child, and takes back only its variables. It keeps those with this prefix out
/// of the user's environment.
const RECEIPT_VARIABLE: &CStr = c"SSH_AUTH_INFO_TACITA";

/// That variable as it was before the session's modules ran, since they may let a user unset it. A process
/// of sshd serves one login, and `None` means that it was not ours.
static RECEIPT: OnceLock<Option<String>> = OnceLock::new();

fn authenticate(pam: &mut Pam, arguments: &[&str]) -> Option<()> {
    let (Some(user), Some(address)) =
        (pam.user(), pam.variable(c"SSH_CONNECTION").as_deref().and_then(client_address))
    else {
        pam.log("refused: this module works only under sshd, for a client with an IP address");
        return None;
    };
    let granted = host::authenticate(arguments, &user, address, pam.remote_host().as_deref(), pam)?;
    let receipt =
        granted.receipt(&pam.service()?).inspect_err(|error| log_refusal(pam, error)).ok()?;
    pam.set_variable(RECEIPT_VARIABLE, &receipt)
}

/// Whether the login may go on. At the first call, sshd has not yet listed the methods that succeeded.
fn set_credentials(pam: &mut Pam) -> bool {
    RECEIPT.set(pam.variable(RECEIPT_VARIABLE)).is_ok() || confirm(pam)
}

/// Whether sshd used the grant, if this login had one.
fn confirm(pam: &mut Pam) -> bool {
    let Some(receipt) = RECEIPT.get_or_init(|| pam.variable(RECEIPT_VARIABLE)) else { return true };
    let methods = pam.variable(c"SSH_AUTH_INFO_0").unwrap_or_default();
    host::confirm(receipt, &methods).inspect_err(|error| log_refusal(pam, error)).is_ok()
}

fn log_refusal(pam: &mut Pam, error: &tacita_openssh::Error) {
    pam.log(&escape(&format!("user {}: refused: {error}", pam.user().unwrap_or_default())));
}

/// The first word of `SSH_CONNECTION`, less any zone.
fn client_address(connection: &str) -> Option<IpAddr> {
    connection.split([' ', '%']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_clients_address() {
        assert_eq!(client_address("10.1.2.3 50000 10.0.0.1 22"), Some([10, 1, 2, 3].into()));
        assert_eq!(client_address("fe80::1%eth0 50000 fe80::2%eth0 22"), "fe80::1".parse().ok());
        assert_eq!(client_address("UNKNOWN 65535 UNKNOWN 65535"), None);
    }
}
