//! Why a line takes no part.

/// A line that grants less than its author may think.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// The line's number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub reason: SkipReason,
}

/// Why a line was skipped. It displays as the cause and what to try, holds no key, and is safe to
/// print to a terminal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SkipReason {
    /// The line has no key type.
    #[error("it holds no key, so sshd ignores it: a line reads `[options] type base64 [comment]`")]
    NoKey,
    /// The key is broken, too small, or of a type that cannot take part.
    #[error("{0}")]
    BadKey(mkem::Error),
    /// An RSA exponent has over 64 bits, and its key has over 3072 or is not among the first 16 such.
    #[error("its RSA exponent is too large: make a new key")]
    HugeExponent,
    /// The named part is not valid here, though some sshd might take it. So that its restrictions
    /// cannot be lost, the line still hides any later one with the same key.
    #[error("{0} is not valid, and until it is mended no later line admits this key")]
    Unclear(String),
    /// The options are wrong, in the way given.
    #[error("sshd ignores it for its options: {0}")]
    BadOptions(String),
    /// The line has `cert-authority` or `principals=`.
    #[error("a cert-authority cannot take part in a private login: list its users' own keys")]
    CertificateAuthority,

    /// The line starts with a byte-order mark.
    #[error(
        "it starts with a byte-order mark, so sshd ignores it: save the file as UTF-8 without one"
    )]
    ByteOrderMark,
    /// The text is UTF-16 from here on.
    #[error(
        "the text is UTF-16, which sshd cannot read: save the file as UTF-8 without a byte-order mark"
    )]
    Utf16,
    /// A key in RFC 4716 format begins here.
    #[error(
        "this key is in RFC 4716 format, which sshd ignores: convert it with `ssh-keygen -i -f FILE`"
    )]
    Rfc4716,
    /// A public key in PEM begins here.
    #[error(
        "this is PEM, which sshd ignores: convert the key with `ssh-keygen -i -m PKCS8 -f FILE`"
    )]
    Pem,
    /// A private key begins here.
    #[error("this is a private key: remove it, and list the line of its .pub file")]
    PrivateKey,
    /// The key runs on over the next lines.
    #[error("the key is wrapped over several lines, so sshd ignores it: join them")]
    Wrapped,
    /// The line's comment holds another key. The line's own key is not affected.
    #[error(
        "a second key is part of the comment, so sshd ignores that one: end each line with a line feed"
    )]
    KeyInComment,

    /// The host has revoked the key.
    #[error("its key is revoked")]
    Revoked,
    /// The host does not accept the key's type or size.
    #[error("this host does not accept a key of its type or size")]
    NotAccepted,
    /// The `expiry-time=` has passed.
    #[error("its expiry-time has passed")]
    Expired,
    /// The `from=` does not admit the client.
    #[error("its from= does not admit this client")]
    WrongOrigin,
    /// An earlier line admits the same key, and sshd takes the first.
    #[error("an earlier line has the same key, and the first one counts")]
    Repeated,
    /// The line's options differ from those of the selected keys.
    #[error(
        "its options differ from those on line {first_selected}, and all keys in a private login must \
         have the same: give this key its own account, or the same options"
    )]
    OtherOptions {
        /// The first line that takes part.
        first_selected: usize,
    },
}
