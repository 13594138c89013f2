//! What can go wrong.

use crate::{Kem, Preset};

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A public key or a proof has the wrong length for its parameters.
    #[error("the {what} has {found} bytes, where {expected} are due")]
    Length {
        /// What was measured.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The only length allowed.
        expected: usize,
    },
    /// A public key or a proof holds a number that is not reduced, or padding that is not zero.
    #[error("the encoding of the {0} is invalid")]
    Encoding(&'static str),
    /// The audit opened a value that is too large for a secret key.
    #[error("an audited value is out of range")]
    LargeAuditedValue,
    /// The proof of work on the last challenge is missing.
    #[error("the proof's last challenge is invalid")]
    InvalidChallenge,
    /// The key was generated for other attributes, or with another proof.
    #[error("the key was not generated with this proof and these attributes")]
    NotBound,
    /// The public key was not computed from the values that the proof commits to.
    #[error("the key does not match the values in the proof")]
    WrongKey,
    /// A request's key is not of the algorithm that its proof is for.
    #[error("the key's algorithm is not the proof's")]
    WrongAlgorithm,
    /// A request's preset is not one that the verifier named.
    #[error("the preset {0} is not accepted")]
    NotAccepted(Preset),

    /// A file is not a request or a certificate that this crate can read.
    #[error("it is malformed: {0}")]
    Malformed(&'static str),
    /// A request is signed in the usual way, or by an algorithm that this release does not know.
    #[error("it carries a signature, and no proof for a KEM key")]
    NoProof,
    /// A subject, a name or an attribute cannot go into a request.
    #[error("{0}")]
    InvalidField(&'static str),
    /// A request, or its file, is over a limit on its size.
    #[error("{0}")]
    Limit(&'static str),
    /// A certificate cannot issue others.
    #[error("it cannot issue certificates: {0}")]
    InvalidIssuer(&'static str),

    /// A KEM does not have this preset.
    #[error("{0} has no preset {1}")]
    NoSuchPreset(Kem, Preset),
    /// A text names no KEM or no preset.
    #[error("it must be {0}")]
    UnknownName(&'static str),
}
