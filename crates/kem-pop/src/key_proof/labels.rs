//! What each hash of a key proof is for. The number is the t of the specification's `H_t`.

#[derive(Clone, Copy)]
pub(super) enum Label {
    /// Shortens the public key and the message to a digest.
    Statement,
    /// Mixes the seed with the statement and the witness. All the prover's randomness comes from it.
    Coins,
    Salt,
    /// The random entries of U.
    Rows,
    /// What hides one leaf.
    Tape,
    Leaf,
    Node,
    /// A round's digest, of the last round's state and the prover's answer. There are four, from 7.
    Digest(Round),
    /// A round's challenge. There are four, from 11.
    Challenge(Round),
    /// The two scalars of X-Wing's Schnorr proof.
    Nonce,
    Schnorr,
}

/// The rounds, by what each draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Round {
    Test,
    Weights,
    Point,
    Leaves,
}

impl From<Label> for u8 {
    fn from(label: Label) -> Self {
        match label {
            Label::Statement => 0,
            Label::Coins => 1,
            Label::Salt => 2,
            Label::Rows => 3,
            Label::Tape => 4,
            Label::Leaf => 5,
            Label::Node => 6,
            Label::Digest(round) => 7 + round as u8,
            Label::Challenge(round) => 11 + round as u8,
            Label::Nonce => 15,
            Label::Schnorr => 16,
        }
    }
}
