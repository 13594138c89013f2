//! What can go wrong.

use crate::DecodeError;

/// Why a step failed.
///
/// Except under [`Protocol::Paper`](crate::Protocol::Paper), no error of a session depends on the client's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message or a file is truncated, oversized or of the wrong kind.
    #[error("the data is malformed: {0}")]
    Malformed(DecodeError),

    /// The server cheated: it did not use the key that it published.
    #[error("the server did not use the published key")]
    WrongKey,
    /// The server, or the author of some evidence, cheated: a value is not the function's.
    #[error("a value does not verify under the published key")]
    WrongValue,
    /// The client cheated, in a way that could have revealed the server's key.
    #[error("the client's messages are inconsistent")]
    InconsistentClient,
    /// The client asked for the one input on which the function has no value.
    #[error("the client asked for an input that has no value")]
    UndefinedInput,

    /// A manifest is not signed by the expected publisher.
    #[error("the manifest is not signed by this publisher")]
    BadSignature,
    /// A manifest is past its expiry.
    #[error("the manifest has expired")]
    Expired,
    /// A manifest is older than one seen before.
    #[error("the manifest is of epoch {found}, but epoch {seen} was seen before")]
    Rollback {
        /// The epoch on offer.
        found: u64,
        /// The epoch seen before.
        seen: u64,
    },
    /// The publisher signed two different manifests for one epoch.
    #[error("the publisher signed two different manifests for epoch {0}")]
    Fork(u64),
    /// An earlier manifest is not the one that its successor names.
    #[error("the manifest of epoch {0} is not the one that its successor names")]
    BrokenChain(u64),
    /// A set's files are not those that its manifest describes.
    #[error("the set's files do not match its manifest")]
    ChangedSet,
    /// Evidence is for an item that the set's rules would have changed.
    #[error("the item is not normalised as the set's are")]
    NotNormalized,

    /// A count or a length is outside its limits.
    #[error("{what} is {found}, but must be from {least} to {most}")]
    OutOfRange {
        /// What was counted.
        what: &'static str,
        /// The count.
        found: u64,
        /// The least allowed.
        least: u64,
        /// The most allowed.
        most: u64,
    },
    /// More tags were added than the set was sized for.
    #[error("{count} items would have been added to a set with a capacity of {capacity}")]
    OverCapacity {
        /// The tags in all segments that add.
        count: u64,
        /// The set's capacity.
        capacity: u64,
    },

    /// A request or a value belongs to another key than the one at hand.
    #[error("it is for another key")]
    OtherKey,
    /// A key, a value or a protocol is of one [`Function`](crate::Function), and this step needs the other.
    #[error("it is for the other function")]
    OtherFunction,
    /// A label has more bytes than the set gives each.
    #[error("the label has {found} bytes, and the set has room for {most}")]
    LabelTooLong {
        /// Its length.
        found: usize,
        /// The set's.
        most: usize,
    },
    /// A segment was written for other parameters than its set's.
    #[error("a segment was written for other parameters than the set's")]
    OtherParameters,
    /// The tags for a segment were not in order, not distinct, or not as many as announced.
    #[error("the tags are not sorted, distinct and as many as announced")]
    UnsortedTags,
    /// The signer given to [`Manifest::sign_with`](crate::set::Manifest::sign_with) reported an error.
    #[error("the signer did not sign the manifest")]
    SignerFailed,
    /// Two rules each name a hash.
    #[error("a set can hold SHA-1 or NTLM digests, but not both")]
    TwoHashes,
    /// The rules would take the plus sign from a phone number.
    #[error("a set can hold phone numbers or bare digits, but not both")]
    PhoneAndDigits,
    /// A set of phone numbers was given something else.
    #[error("it is not a whole phone number, since {0}")]
    NotAPhoneNumber(&'static str),
    /// A set of digests was given something else.
    #[error("it is not a digest of {0} hex digits")]
    NotADigest(usize),
    /// Keeping only the digits of a text would give another number than it stands for.
    #[error("its digits alone are another number, since {0}")]
    NotOnlyDigits(&'static str),
}

impl Error {
    #[inline]
    pub(crate) fn ensure_range(
        what: &'static str,
        found: u64,
        range: core::ops::RangeInclusive<u64>,
    ) -> Result<(), Self> {
        let (least, most) = (*range.start(), *range.end());
        if range.contains(&found) {
            Ok(())
        } else {
            Err(Self::OutOfRange { what, found, least, most })
        }
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::Malformed(error)
    }
}
