//! X25519 beside ML-KEM-768. Both hybrids put it last in keys and ciphertexts, and differ only in how they
//! combine the secrets.

use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake256, Update, XofReader};
use subtle::ConstantTimeEq;
use tacita_core::{Secret, ct};

use super::x25519;
use crate::suite::Key;
use crate::{Alert, Error, Kem};

/// What a key is for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// One use. The secrets are joined, which leans on the transcript and is not secure against chosen
    /// ciphertexts by itself.
    Ephemeral,
    /// Many uses, as X-Wing.
    Static,
}

/// The ML-KEM part of a key or a ciphertext, and any point.
pub(super) fn split(kem: Kem, bytes: &[u8]) -> (&[u8], Option<&[u8; 32]>) {
    match bytes.split_last_chunk() {
        Some((lattice, point)) if kem == Kem::MlKem768X25519 => (lattice, Some(point)),
        _ => (bytes, None),
    }
}

/// ML-KEM's seed, and any key for X25519.
pub(super) fn expand(kem: Kem, seed: &[u8]) -> (Secret<[u8; 64]>, Option<x25519::Key>) {
    let mut lattice = Secret::new([0; 64]);
    if kem != Kem::MlKem768X25519 {
        lattice.copy_from_slice(seed);
        return (lattice, None);
    }
    let (mut stream, mut scalar) =
        (Shake256::default().chain(seed).finalize_xof(), Secret::new([0; 32]));
    stream.read(&mut *lattice);
    stream.read(&mut *scalar);
    (lattice, Some(x25519::Key::new(&scalar)))
}

pub(super) fn combine(
    role: Role,
    lattice: &[u8],
    curve: &[u8; 32],
    sent: &[u8; 32],
    own: &[u8; 32],
) -> Result<Key, Error> {
    match role {
        Role::Ephemeral => {
            // Only the peer's point decides this.
            let is_sound = ct::declassified(curve.ct_ne(&[0; 32]));
            Alert::ILLEGAL_PARAMETER
                .unless(is_sound.into(), "the peer's point has a small order")?;
            Ok(Secret::new([lattice, curve].concat()))
        }
        Role::Static => {
            let parts = [lattice, curve, sent, own, br"\.//^\"];
            Ok(Secret::new(
                parts.iter().fold(Sha3_256::new(), Digest::chain_update).finalize().to_vec(),
            ))
        }
    }
}
