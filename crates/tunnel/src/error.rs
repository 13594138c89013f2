//! Why a connection has failed, by the side that is at fault.

use std::io;

use kemtls_ss::Alert;

use crate::Address;

/// The alerts by which a server says that a key is wrong: its own, or the client's.
const REFUSALS: [Alert; 5] = [
    Alert::HANDSHAKE_FAILURE,
    Alert::BAD_CERTIFICATE,
    Alert::CERTIFICATE_REQUIRED,
    Alert::BAD_RECORD_MAC,
    Alert::DECRYPT_ERROR,
];

/// Why a connection has failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A balancer's header is missing or damaged, or came unasked.
    #[error("{0}")]
    ProxyHeader(&'static str),
    /// The dialling or the handshake has failed.
    #[error("no handshake: {0}")]
    Handshake(io::Error),
    /// The service behind a server does not answer.
    #[error("cannot reach {0}: {1}")]
    Unreachable(Address, io::Error),
    /// The other end of the tunnel has failed.
    #[error("{0}")]
    Peer(io::Error),
    /// Reading the plain side has failed.
    #[error("cannot read from the plain side: {0}")]
    Input(io::Error),
    /// Writing to it has.
    #[error("cannot write to the plain side: {0}")]
    Output(io::Error),
    /// No data has passed for too long.
    #[error("it was idle for all of --idle-timeout")]
    Idle,
    /// The client was trusted, until the server's files changed.
    #[error("the tunnel is ended, since {0}")]
    Removed(kemtls_ss::Error),
}

impl Error {
    /// The cause, if one side has refused the other's key.
    #[must_use]
    pub fn refusal(&self) -> Option<kemtls_ss::Error> {
        let (Self::Handshake(error) | Self::Peer(error)) = self else { return None };
        let cause = *error.get_ref()?.downcast_ref()?;
        let is_refusal = match cause {
            // A client's handshake is over before the server has judged its key.
            kemtls_ss::Error::PeerAlert(Alert::BAD_CERTIFICATE | Alert::CERTIFICATE_REQUIRED)
            | kemtls_ss::Error::Refused(_) => true,
            // A server answers an id that it does not know as if it were another key's. Later, such an alert means damage.
            kemtls_ss::Error::PeerAlert(alert) | kemtls_ss::Error::Protocol(alert, _) => {
                matches!(self, Self::Handshake(_)) && REFUSALS.contains(&alert)
            }
            _ => false,
        };
        is_refusal.then_some(cause)
    }

    /// A word for scripts and metrics.
    #[must_use]
    pub fn code(&self) -> &'static str {
        match self {
            _ if self.refusal().is_some() => "refused",
            Self::ProxyHeader(_) => "proxy_header",
            Self::Handshake(_) => "handshake",
            Self::Unreachable(..) => "unreachable",
            Self::Peer(_) => "peer",
            Self::Input(_) | Self::Output(_) => "plain_side",
            Self::Idle => "idle",
            Self::Removed(_) => "removed",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_after_the_handshake_is_no_refusal() {
        let alert = |alert| io::Error::from(kemtls_ss::Error::PeerAlert(alert));
        assert_eq!(Error::Handshake(alert(Alert::BAD_RECORD_MAC)).code(), "refused");
        assert_eq!(Error::Peer(alert(Alert::BAD_CERTIFICATE)).code(), "refused");
        assert_eq!(Error::Peer(alert(Alert::BAD_RECORD_MAC)).code(), "peer");
    }
}
