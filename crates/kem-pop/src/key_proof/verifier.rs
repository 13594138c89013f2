//! Checking a key proof. The steps are those of the specification's Verify, and all inputs are public.
//!
//! A proof omits all that can be recomputed. So a lie shows as a digest that is not the prover's.

use super::challenge::{Draw, State};
use super::interpolation::Completion;
use super::labels::Round;
use super::schnorr;
use super::shape::{Scheme, WIDTH};
use super::tree::{self, Hasher};
use super::wire::Fields;
use crate::{Error, PublicKey};

/// The check that a proof fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Counter(Round),
    UnusedNode,
    CurveKey,
    Identity,
    LastDigest,
}

/// `proof` has passed step 1, which is [`Proof::from_bytes`](crate::Proof::from_bytes).
pub(super) fn check(
    scheme: &Scheme,
    key: &PublicKey,
    message: &[&[u8]],
    proof: &[u8],
) -> Result<(), Flaw> {
    let Fields { salt, last_digest, counters, test, mut values, fold, opening, response } =
        Fields::read(scheme, proof);
    let rounds = Rounds { scheme, counters };

    // Step 2.
    let (last, leaves) = rounds.replay(Round::Leaves, last_digest, scheme.draw_leaves())?;
    let root = Hasher { scheme, salt }.root(&leaves, &opening).ok_or(Flaw::UnusedNode)?;
    let announcement = match key.curve_half().zip(response) {
        Some((key, response)) => {
            &schnorr::announcement(scheme, key, &response, &last).ok_or(Flaw::CurveKey)?[..]
        }
        None => &[],
    };
    let digest = scheme.first_digest(salt, &scheme.statement(key, message), &root, announcement);
    let (first, gamma) = rounds.replay(Round::Test, &digest, scheme.draw_test())?;

    // Step 3.
    let (columns, completion) =
        (opening.columns.transposed(), Completion::new(&tree::points(leaves), WIDTH));
    let test = completion.complete(&test, scheme.test(&gamma, &columns));
    let digest = scheme.digest(Round::Weights, &first, &test);
    let (second, weights) = rounds.replay(Round::Weights, &digest, scheme.draw_weights(key))?;

    // Step 4.
    weights.set_first_value(&mut values);
    let digest = scheme.digest(Round::Point, &second, &values);
    let (third, z) = rounds.replay(Round::Point, &digest, scheme.draw_point())?;

    // Step 5.
    if z.interpolate(&values).row(0) != weights.value_at(scheme, &z, &fold).row(0) {
        return Err(Flaw::Identity);
    }

    // Step 6.
    let fold = completion.complete(&fold, scheme.fold(&z, &columns));
    if scheme.digest(Round::Leaves, &third, &fold) != last_digest {
        return Err(Flaw::LastDigest);
    }
    Ok(())
}

struct Rounds<'a> {
    scheme: &'a Scheme,
    counters: [u32; 4],
}

impl Rounds<'_> {
    fn replay<T>(
        &self,
        round: Round,
        digest: &[u8],
        draw: impl Draw<T>,
    ) -> Result<(State, T), Flaw> {
        let state = State { digest: digest.into(), counter: self.counters[round as usize] };
        let challenge = self.scheme.replay(round, &state, draw).ok_or(Flaw::Counter(round))?;
        Ok((state, challenge))
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::Counter(Round::Leaves) => Self::InvalidChallenge,
            Flaw::UnusedNode => Self::Encoding("proof"),
            Flaw::CurveKey => Self::Encoding("public key"),
            Flaw::Counter(_) | Flaw::Identity | Flaw::LastDigest => Self::Unproven,
        }
    }
}
