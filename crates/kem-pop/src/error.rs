//! What can go wrong.

use core::fmt;

use crate::{Kem, Preset};

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A key or a proof has the wrong length for its parameters.
    #[error("the {what} has {found} bytes, where {expected} are due")]
    Length {
        /// What was measured.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The only length allowed.
        expected: usize,
    },
    /// A key or a proof holds a number that is not reduced or padding that is not zero, or a private key
    /// holds the wrong hash of its public key.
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
    /// A key proof was made for another key, context or message, or by someone who lacks the key.
    #[error("the proof was not made with this key and for this message")]
    Unproven,
    /// A private key's secret or error has an entry that its KEM's generation never gives.
    #[error("the private key is damaged: its secret is not a small solution for its public key")]
    KeyOutOfRange,
    /// The key is not of the algorithm that the proof is for.
    #[error("the key's algorithm is not the proof's")]
    WrongAlgorithm,
    /// A request's preset is not one that the verifier named.
    #[error("the preset {0} is not accepted")]
    NotAccepted(Preset),

    /// A file is not a key, a request or a certificate that this crate can read.
    #[error("it is malformed: {0}")]
    Malformed(&'static str),
    /// A request is signed in the usual way, or by an algorithm that this release does not know.
    #[error("it carries a signature, and no proof for a KEM key")]
    NoProof,
    /// A subject, a name or an attribute cannot go into a request.
    #[error("{0}")]
    InvalidField(&'static str),
    /// A request or a file is over a limit on its size.
    #[error("{0}")]
    Limit(&'static str),
    /// A certificate cannot issue others.
    #[error("it cannot issue certificates: {0}")]
    InvalidIssuer(&'static str),
    /// A request does not carry the CA's challenge.
    #[error("it does not answer this challenge, and may be an old one sent again")]
    WrongChallenge,
    /// A request is not for the key, the subject and the names of the certificate that it is to renew.
    #[error("it is no renewal of that certificate: {0}")]
    NotARenewal(&'static str),
    /// The name constraints of the CA, or of one above it, rule this out.
    #[error("{0} is outside the CA's name constraints")]
    NotPermitted(&'static str),
    /// A certificate for the request's key has been revoked.
    #[error("its key has been revoked")]
    Revoked,
    /// A revocation list cannot say whether a key is revoked.
    #[error("the revocation list will not do: {0}")]
    InvalidList(&'static str),
    /// A revocation list has this serial number, from a release whose numbers did not name their keys.
    #[error("the revoked certificate {} is needed, to know its key", Hex(.0))]
    UnknownRevokedKey([u8; 17]),
    /// A signing key is not the one in the CA's certificate.
    #[error("the signing key is not the CA's")]
    WrongSigner,
    /// A CA's signer gave an error, in place of a signature or of its own description.
    #[error("the CA's signer failed")]
    SignerFailed,

    /// A KEM does not have this preset.
    #[error("{0} has no preset {1}")]
    NoSuchPreset(Kem, Preset),
    /// A text names no KEM or no preset.
    #[error("it must be {0}")]
    UnknownName(&'static str),
}

impl Error {
    /// Passes only bytes of the one length that `what` can have.
    pub(crate) fn check_len(what: &'static str, bytes: &[u8], expected: usize) -> Result<(), Self> {
        let found = bytes.len();
        if found == expected { Ok(()) } else { Err(Self::Length { what, found, expected }) }
    }
}

/// A serial number, as OpenSSL shows it.
pub(crate) struct Hex<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02X}"))
    }
}
