//! Knowledge of X-Wing's X25519 key: a Schnorr proof on edwards25519 that shares the lattice proof's transcript.
//!
//! Its announcement goes into the first digest, and its challenge comes from the last state. So neither half can be
//! split off or replaced.

use curve25519_dalek::scalar::clamp_integer;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint};
use tacita_core::Secret;

use super::challenge::State;
use super::labels::Label;
use super::shape::Scheme;

type Plain = curve25519_dalek::Scalar;

/// A secret scalar.
#[derive(Clone)]
pub(super) struct Scalar(Secret<Plain>);

impl Scalar {
    /// σ. The public key fixes a point only up to its sign, so this is the logarithm of the one whose sign bit is 0.
    pub(super) fn of_x25519(private: &[u8; 32]) -> Self {
        let scalar = Secret::new(Plain::from_bytes_mod_order(clamp_integer(*private)));
        let sign = Plain::from(EdwardsPoint::mul_base(&scalar).compress().0[31] >> 7);
        Self(Secret::new(*scalar * (Plain::ONE - sign - sign)))
    }

    pub(super) fn nonce(scheme: &Scheme, coins: &[u8]) -> Self {
        Self(Secret::new(hash(scheme, Label::Nonce, &[coins])))
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// R, if this is the nonce.
    pub(super) fn announcement(&self) -> [u8; 32] {
        EdwardsPoint::mul_base(&self.0).compress().0
    }

    pub(super) fn respond(&self, scheme: &Scheme, nonce: &Self, last: &State) -> [u8; 32] {
        (*nonce.0 + challenge(scheme, last) * *self.0).to_bytes()
    }
}

pub(super) fn is_reduced(response: &[u8; 32]) -> bool {
    Plain::from_canonical_bytes(*response).is_some().into()
}

/// The R that a response stands for. `None` unless the key is the one encoding of a point of prime order.
pub(super) fn announcement(
    scheme: &Scheme,
    key: &[u8; 32],
    response: &[u8; 32],
    last: &State,
) -> Option<[u8; 32]> {
    let point = MontgomeryPoint(*key).to_edwards(0);
    let point = point.filter(|point| point.to_montgomery().0 == *key && point.is_torsion_free())?;
    let (challenge, response) = (challenge(scheme, last), Plain::from_bytes_mod_order(*response));
    Some(
        EdwardsPoint::vartime_double_scalar_mul_basepoint(&-challenge, &point, &response)
            .compress()
            .0,
    )
}

fn challenge(scheme: &Scheme, last: &State) -> Plain {
    hash(scheme, Label::Schnorr, &[&last.digest, &last.counter.to_le_bytes()])
}

fn hash(scheme: &Scheme, label: Label, parts: &[&[u8]]) -> Plain {
    let mut wide = Secret::new([0; 64]);
    scheme.p.stream(label, parts).fill(&mut *wide);
    Plain::from_bytes_mod_order_wide(&wide)
}
