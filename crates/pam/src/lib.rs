#![doc = include_str!("../README.md")]
#![deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod ffi;

use std::net::IpAddr;

use tacita_openssh::host::{self, Conversation, Granted};

use crate::ffi::Pam;

fn authenticate(pam: &mut Pam, arguments: &[&str]) -> Option<Granted> {
    let (Some(user), Some(address)) =
        (pam.user(), pam.variable(c"SSH_CONNECTION").as_deref().and_then(client_address))
    else {
        pam.log("refused: this module works only under sshd, for a client with an IP address");
        return None;
    };
    host::authenticate(arguments, &user, address, pam.remote_host().as_deref(), pam)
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
