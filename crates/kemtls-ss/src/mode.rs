//! Which handshake runs, and in which flights.

/// Which handshake ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// The client had a semi-static key that the server still has: one round trip. These are the paper's
    /// matching time periods (Figure 4).
    Matching = 1,
    /// The client knew only the server's long-term key, or its semi-static one was stale: two round trips.
    /// These are the paper's unmatching time periods (Figure 5).
    Retry = 2,
    /// The client knew no key, and verified the one that the server showed: three round trips, or two if it
    /// shows none of its own. This is plain KEMTLS, with which the paper's Section 3.1 makes first contact.
    Full = 3,
}

/// When a client shows its identity, if it cannot send it under a semi-static key.
///
/// Anyone on the path can bring that about, by posing as a server whose period has moved on. Every server
/// answers both policies, in as many round trips, and a client never falls back from one to the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RetryPolicy {
    /// At once, in the paper's flights. Whoever posed as the server reads the identity if they ever steal the
    /// server's long-term key.
    Identify,
    /// Only after the server has proved that it holds its key. These flights are our own. Give the handshake
    /// a time limit, since a thief who gets the key while the client still waits can make that proof.
    #[default]
    Anonymous,
}
