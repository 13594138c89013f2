//! What a key proof shows knowledge of.

use tacita_core::ct;

use super::schnorr::Scalar;
use crate::lattice::ml_kem;
use crate::ring::{self, Q, Vector};
use crate::{Error, KeyPair, PublicKey};

#[derive(Clone)]
pub(super) struct Witness<'a> {
    pub(super) key: &'a PublicKey,
    /// v: the coefficients of s and then of e.
    pub(super) entries: Vector,
    /// σ, for X-Wing.
    pub(super) scalar: Option<Scalar>,
}

impl<'a> Witness<'a> {
    /// A proof for a key that is out of range would fail, and would leak.
    pub(super) fn of(key: &'a KeyPair) -> Result<Self, Error> {
        let (witness, bound) = (Self::unchecked(key), key.kem().bound());
        let is_over = |most: u16, entry: u16| most.wrapping_sub(entry) >> 15;
        let ranges =
            witness.entries.iter().map(|&entry| is_over(2 * bound, ring::add(entry, bound)));
        let encoded =
            key.with_halves(|lattice, _| ml_kem::encoded_secret(key.kem().lattice(), lattice));
        let faults = ranges
            .chain(encoded.iter().map(|&entry| is_over(Q - 1, entry)))
            .fold(0, |all, one| all | one);
        // This is the one verdict that the caller hears.
        if ct::declassified(faults) == 0 { Ok(witness) } else { Err(Error::KeyOutOfRange) }
    }

    pub(super) fn unchecked(key: &'a KeyPair) -> Self {
        key.with_halves(|lattice, curve| Self {
            key: key.public_key(),
            entries: ml_kem::secret_and_error(
                key.kem().lattice(),
                lattice,
                key.public_key().lattice_half(),
            ),
            scalar: curve.map(Scalar::of_x25519),
        })
    }
}
